//! From neutral blocks to a Chat answer or its chunks.

use crate::{
    codec::Events,
    neutral::{
        answer::{Answer, AnswerEvent, BlockKind, ContentBlock, ResponseOptions, Stop},
        read::TranslateError,
        write::{Json, NULL, Text, object},
    },
};

pub fn whole<'a>(answer: &'a Answer, _: &'a ResponseOptions) -> Result<Json<'a>, TranslateError> {
    let text_of = |kind: BlockKind| {
        let blocks = answer
            .blocks
            .iter()
            .filter(|block| block.kind == kind && !block.text.is_empty());
        Text::join(blocks.map(|block| Text::escaped(&*block.text)), "")
    };
    let calls = answer
        .tool_calls()
        .map(|(id, name, block)| call(id, name, (&block.text).into()));
    let details = sealed(answer)
        .enumerate()
        .map(|(index, block)| detail(index, block));
    let message = object! {
        "role": "assistant",
        "content": Json::from(text_of(BlockKind::Text)).or_null(),
        "refusal": text_of(BlockKind::Refusal),
        "reasoning_content": text_of(BlockKind::Reasoning),
        "reasoning_details": Json::list(details.collect()),
        "tool_calls": Json::list(calls.collect()),
    };
    let choice =
        object! { "index": 0u32, "message": message, "finish_reason": finish_reason(answer.stop) };
    Ok(head(answer, "chat.completion")
        .and(object! { "choices": vec![choice], "usage": usage(answer) }))
}

pub fn event(
    event: &AnswerEvent,
    answer: &Answer,
    response_options: &ResponseOptions,
    out: &mut Events,
) {
    let calls = |call: Json<'_>| -> Json<'static> {
        let call = object! { "index": answer.tool_calls().count().saturating_sub(1) }.and(call);
        object! { "tool_calls": vec![Json::Raw(call.to_string().into())] }
    };
    let delta = match (event, answer.blocks.last()) {
        (AnswerEvent::Start { .. }, _) => object! { "role": "assistant" },
        (AnswerEvent::Open(BlockKind::ToolCall { id, name }), _) => {
            calls(call(id, name, "".into()))
        }
        (AnswerEvent::Delta(text), Some(block)) => match block.kind {
            BlockKind::Text => object! { "content": text },
            BlockKind::Refusal => object! { "refusal": text },
            BlockKind::Reasoning => object! { "reasoning_content": text },
            BlockKind::ToolCall { .. } => {
                calls(object! { "function": object! { "arguments": text } })
            }
        },
        (AnswerEvent::Close(Some(_)), Some(block)) => {
            let index = sealed(answer).count().saturating_sub(1);
            object! { "reasoning_details": vec![detail(index, block)] }
        }
        (AnswerEvent::End(_), _) => object! {},
        _ => return,
    };
    let chunk = |rest| head(answer, "chat.completion.chunk").and(rest);
    let ends = matches!(event, AnswerEvent::End(_));
    let reason = if ends {
        finish_reason(answer.stop).into()
    } else {
        NULL
    };
    let choice = object! { "index": 0u32, "delta": delta, "finish_reason": reason };
    out.push(None, chunk(object! { "choices": vec![choice] }));
    if ends {
        if let Some(usage) = usage(answer).filter(|_| response_options.usage_chunk) {
            out.push(
                None,
                chunk(object! { "choices": Vec::new(), "usage": usage }),
            );
        }
        out.push(None, Json::Raw("[DONE]".into()));
    }
}

fn head<'a>(answer: &Answer, object: &str) -> Json<'a> {
    object! {
        "id": &*answer.id,
        "object": object,
        "created": answer.created,
        "model": &*answer.model,
    }
}

fn call<'a>(id: &'a Text<'_>, name: &'a Text<'_>, arguments: Json<'a>) -> Json<'a> {
    object! {
        "id": id,
        "type": "function",
        "function": object! { "name": name, "arguments": arguments },
    }
}

fn sealed(answer: &Answer) -> impl Iterator<Item = &ContentBlock> {
    answer.blocks.iter().filter(|block| block.seal.is_some())
}

/// A `reasoning_details` entry. It repeats the text, because a signature is valid only with the
/// exact text that it signs.
fn detail(index: usize, block: &ContentBlock) -> Json<'_> {
    let signature = block.seal.as_ref().map(|seal| seal.wrap());
    object! {
        "index": index,
        "type": "reasoning.text",
        "text": &block.text,
        "signature": signature,
    }
}

const fn finish_reason(stop: Stop) -> &'static str {
    match stop {
        Stop::Finished => "stop",
        Stop::ToolUse => "tool_calls",
        Stop::Length => "length",
        Stop::Filtered => "content_filter",
    }
}

fn usage(answer: &Answer) -> Option<Json<'static>> {
    let usage = answer.usage;
    let (input, output) = usage.input.zip(usage.output)?;
    Some(object! {
        "prompt_tokens": input,
        "completion_tokens": output,
        "total_tokens": input.saturating_add(output),
        "prompt_tokens_details": object! { "cached_tokens": usage.cache_read }.if_any(),
        "completion_tokens_details": object! { "reasoning_tokens": usage.reasoning }.if_any(),
    })
}
