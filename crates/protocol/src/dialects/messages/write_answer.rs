//! From neutral blocks to a Messages answer or its events.

use crate::{
    codec::Events,
    neutral::{
        answer::{Answer, AnswerEvent, BlockKind, ResponseOptions, Stop},
        seal::ReasoningSeal,
        write::{Json, NULL, Text, object},
    },
};

pub fn whole<'a>(answer: &'a Answer, _: &'a ResponseOptions) -> Json<'a> {
    let mut content = Vec::new();
    for each in &answer.blocks {
        let input = match (&each.kind, each.text.as_object()) {
            (BlockKind::ToolCall { .. }, Some(input)) => input,
            // Truncated arguments are not an object, so the call is left out. The stop reason tells
            // the caller why.
            (BlockKind::ToolCall { .. }, None) => continue,
            _ => Json::Absent,
        };
        content.push(block(
            &each.kind,
            (&each.text).into(),
            input,
            ReasoningSeal::wrap_or_placeholder(each.seal.as_ref()),
        ));
    }
    message(answer, content, stop_reason(answer).into())
}

pub fn event(event: &AnswerEvent, answer: &Answer, _: &ResponseOptions, out: &mut Events) {
    let index = answer.blocks.len().saturating_sub(1);
    let kind = answer.blocks.last().map(|block| &block.kind);
    let mut delta = |delta: Json<'_>| {
        out.push_typed(
            "content_block_delta",
            object! { "index": index, "delta": delta },
        )
    };
    match event {
        AnswerEvent::Start { .. } => out.push_typed(
            "message_start",
            object! { "message": message(answer, Vec::new(), NULL) },
        ),
        AnswerEvent::Open(kind) => {
            let empty = block(kind, "".into(), object! {}, Text::default());
            out.push_typed(
                "content_block_start",
                object! { "index": index, "content_block": empty },
            );
        }
        AnswerEvent::Delta(text) => delta(match kind {
            Some(BlockKind::Reasoning) => object! { "type": "thinking_delta", "thinking": text },
            Some(BlockKind::ToolCall { .. }) => {
                object! { "type": "input_json_delta", "partial_json": text }
            }
            _ => object! { "type": "text_delta", "text": text },
        }),
        AnswerEvent::Close(seal) => {
            if kind == Some(&BlockKind::Reasoning) {
                let signature = ReasoningSeal::wrap_or_placeholder(seal.as_ref());
                delta(object! { "type": "signature_delta", "signature": signature });
            }
            out.push_typed("content_block_stop", object! { "index": index });
        }
        AnswerEvent::End(_) => {
            let delta = object! { "stop_reason": stop_reason(answer), "stop_sequence": stop_sequence(answer) };
            out.push_typed(
                "message_delta",
                object! { "delta": delta, "usage": usage(answer) },
            );
            out.push_typed("message_stop", object! {});
        }
    }
}

fn message<'a>(answer: &Answer, content: Vec<Json<'a>>, stop_reason: Json<'a>) -> Json<'a> {
    object! {
        "id": &*answer.id,
        "type": "message",
        "role": "assistant",
        "model": &*answer.model,
        "content": content,
        "stop_reason": stop_reason,
        "stop_sequence": stop_sequence(answer),
        "usage": usage(answer),
    }
}

fn block<'a>(
    kind: &'a BlockKind,
    text: Json<'a>,
    input: Json<'a>,
    signature: Text<'a>,
) -> Json<'a> {
    match kind {
        BlockKind::Text | BlockKind::Refusal => object! { "type": "text", "text": text },
        BlockKind::Reasoning => {
            object! { "type": "thinking", "thinking": text, "signature": signature }
        }
        BlockKind::ToolCall { id, name } => {
            object! { "type": "tool_use", "id": id, "name": name, "input": input }
        }
    }
}

fn stop_sequence<'a>(answer: &Answer) -> Json<'a> {
    let met = answer.stop_sequence.as_deref();
    met.map_or(NULL, |stop| Text::plain(stop).into())
}

const fn stop_reason(answer: &Answer) -> &'static str {
    match answer.stop {
        Stop::Finished if answer.stop_sequence.is_some() => "stop_sequence",
        Stop::Finished => "end_turn",
        Stop::ToolUse => "tool_use",
        Stop::Length => "max_tokens",
        Stop::Filtered => "refusal",
        Stop::Paused => "pause_turn",
    }
}

/// In Messages, `input_tokens` excludes cached tokens. The input and output counts are required, so
/// an unknown one is written as zero.
fn usage(answer: &Answer) -> Json<'static> {
    let usage = answer.usage;
    let cached = [usage.cache_read, usage.cache_write].into_iter().flatten();
    object! {
        "input_tokens": cached.fold(usage.input.unwrap_or_default(), u32::saturating_sub),
        "cache_read_input_tokens": usage.cache_read,
        "cache_creation_input_tokens": usage.cache_write,
        "output_tokens": usage.output.unwrap_or_default(),
        "output_tokens_details": object! { "thinking_tokens": usage.reasoning }.if_any(),
    }
}
