//! From neutral blocks to a Responses answer or its events.

use crate::{
    codec::Events,
    neutral::{
        answer::{
            Answer, AnswerEvent, BlockKind, ContentBlock, ResponseOptions, Stop, WrappedTool,
        },
        read::{Node, TranslateError},
        seal::ReasoningSeal,
        write::{Json, NULL, Text, object},
    },
};

/// One block as an output item.
struct Item<'a> {
    index: usize,
    id: String,
    block: &'a ContentBlock,
    wrapped: Option<&'a WrappedTool>,
    /// The output limit truncated this item, even if its text looks complete.
    is_cut: bool,
}

pub fn whole<'a>(
    answer: &'a Answer,
    response_options: &'a ResponseOptions,
) -> Result<Json<'a>, TranslateError> {
    // Messages returns a truncated tool call as valid JSON with fewer arguments, so only the stop
    // reason reveals it.
    let cut = answer
        .blocks
        .len()
        .checked_sub(1)
        .filter(|_| answer.stop == Stop::Length);
    Ok(finished(answer, response_options, cut))
}

pub fn event(
    event: &AnswerEvent,
    answer: &Answer,
    response_options: &ResponseOptions,
    out: &mut Events,
) {
    let mut send = |kind: &str, fields: Json<'_>| {
        out.push_typed(
            &format!("response.{kind}"),
            object! { "sequence_number": out.count }.and(fields),
        );
    };
    let last = answer
        .blocks
        .len()
        .checked_sub(1)
        .map(|index| Item::new(answer, index, response_options));
    match (event, last) {
        (AnswerEvent::Start { .. }, _) => {
            for kind in ["created", "in_progress"] {
                let empty = response(answer, response_options, "in_progress", Vec::new());
                send(kind, object! { "response": empty });
            }
        }
        (AnswerEvent::End(stop), _) => send(
            status(*stop),
            object! { "response": finished(answer, response_options, None) },
        ),
        (AnswerEvent::Open(kind), Some(item)) => {
            send(
                "output_item.added",
                object! { "output_index": item.index, "item": item.json(false) },
            );
            if !matches!(kind, BlockKind::ToolCall { .. }) {
                send(
                    &format!("{}.added", item.part_event()),
                    item.position_fields().and(object! { "part": item.part() }),
                );
            }
        }
        // A free-text tool's input can be extracted only once its JSON wrapper is complete.
        (AnswerEvent::Delta(_), Some(item)) if item.is_freeform() => {}
        (AnswerEvent::Delta(text), Some(item)) => {
            let logprobs = (item.block.kind == BlockKind::Text).then(Vec::new);
            send(
                &format!("{}.delta", item.text_event().0),
                item.position_fields()
                    .and(object! { "delta": text, "logprobs": logprobs }),
            );
        }
        (AnswerEvent::Close(_), Some(item)) => {
            if item.is_freeform() {
                send(
                    "custom_tool_call_input.delta",
                    item.position_fields().and(object! { "delta": item.text() }),
                );
            }
            let (event, field) = item.text_event();
            let logprobs = (item.block.kind == BlockKind::Text).then(Vec::new);
            send(
                &format!("{event}.done"),
                item.position_fields()
                    .and(object! { field: item.text(), "name": item.name(), "logprobs": logprobs }),
            );
            if item.name().is_none() {
                send(
                    &format!("{}.done", item.part_event()),
                    item.position_fields().and(object! { "part": item.part() }),
                );
            }
            send(
                "output_item.done",
                object! { "output_index": item.index, "item": item.json(true) },
            );
        }
        (_, None) => {}
    }
}

fn finished<'a>(
    answer: &'a Answer,
    response_options: &'a ResponseOptions,
    cut: Option<usize>,
) -> Json<'a> {
    let item = |index| Item {
        is_cut: cut == Some(index),
        ..Item::new(answer, index, response_options)
    };
    let output = (0..answer.blocks.len()).map(|index| item(index).json(true));
    let reason = match answer.stop {
        Stop::Length => Some("max_output_tokens"),
        Stop::Filtered => Some("content_filter"),
        Stop::Finished | Stop::ToolUse => None,
    };
    let usage = answer.usage;
    let counts = usage.input.zip(usage.output).map(|(input, output)| {
        object! {
            "input_tokens": input,
            "input_tokens_details": object! {
                "cached_tokens": usage.cache_read.unwrap_or_default(),
                "cache_write_tokens": usage.cache_write.unwrap_or_default(),
            },
            "output_tokens": output,
            "output_tokens_details": object! {
                "reasoning_tokens": usage.reasoning.unwrap_or_default(),
            },
            "total_tokens": input.saturating_add(output),
        }
    });
    let ending = object! {
        "incomplete_details": object! { "reason": reason }.if_any().or_null(),
        "usage": counts,
    };
    response(
        answer,
        response_options,
        status(answer.stop),
        output.collect(),
    )
    .and(ending)
}

fn response<'a>(
    answer: &Answer,
    response_options: &'a ResponseOptions,
    status: &str,
    output: Vec<Json<'a>>,
) -> Json<'a> {
    let echo = &response_options.echo;
    object! {
        "id": &*answer.id,
        "object": "response",
        "created_at": answer.created,
        "status": status,
        "model": &*answer.model,
        "output": output,
        "error": NULL,
        "tools": Json::Raw(echo.tools.as_deref().unwrap_or("[]").into()),
        "tool_choice": Json::Raw(echo.tool_choice.as_deref().unwrap_or("\"auto\"").into()),
        "parallel_tool_calls": echo.parallel_tools.unwrap_or(true),
    }
}

const fn status(stop: Stop) -> &'static str {
    match stop {
        Stop::Finished | Stop::ToolUse => "completed",
        Stop::Length | Stop::Filtered => "incomplete",
    }
}

impl<'a> Item<'a> {
    fn new(answer: &'a Answer, index: usize, response_options: &'a ResponseOptions) -> Self {
        let block = &answer.blocks[index];
        let is_called = |tool: &&WrappedTool| match &block.kind {
            BlockKind::ToolCall { name, .. } => *name == tool.function,
            _ => false,
        };
        let wrapped = response_options.wrapped_tools.iter().find(is_called);
        // OpenAI checks the prefix when the item comes back as history.
        let prefix = match block.kind {
            BlockKind::Text | BlockKind::Refusal => "msg",
            BlockKind::Reasoning => "rs",
            BlockKind::ToolCall { .. } if wrapped.is_some_and(|tool| tool.freeform) => "ctc",
            BlockKind::ToolCall { .. } => "fc",
        };
        Self {
            index,
            id: format!("{prefix}_{}_{index}", answer.id),
            block,
            wrapped,
            is_cut: false,
        }
    }

    fn is_freeform(&self) -> bool {
        self.wrapped.is_some_and(|tool| tool.freeform)
    }

    fn name(&self) -> Option<&'a Text<'static>> {
        match &self.block.kind {
            BlockKind::ToolCall { name, .. } => Some(self.wrapped.map_or(name, |tool| &tool.name)),
            _ => None,
        }
    }

    fn text(&self) -> Json<'a> {
        let free_text = || {
            let arguments = self.block.text.decoded()?;
            Some(
                Node::root(arguments.as_bytes())
                    .ok()?
                    .fields()
                    .ok()?
                    .text("input")
                    .ok()??
                    .owned(),
            )
        };
        self.is_freeform()
            .then(free_text)
            .flatten()
            .map_or((&self.block.text).into(), Json::from)
    }

    /// The name of the events that carry the item's text, and the text's field in the `.done`
    /// event.
    fn text_event(&self) -> (&'static str, &'static str) {
        match self.block.kind {
            BlockKind::Text => ("output_text", "text"),
            BlockKind::Refusal => ("refusal", "refusal"),
            BlockKind::Reasoning => ("reasoning_summary_text", "text"),
            BlockKind::ToolCall { .. } if self.is_freeform() => ("custom_tool_call_input", "input"),
            BlockKind::ToolCall { .. } => ("function_call_arguments", "arguments"),
        }
    }

    fn part_event(&self) -> &'static str {
        if self.block.kind == BlockKind::Reasoning {
            "reasoning_summary_part"
        } else {
            "content_part"
        }
    }

    fn position_fields(&self) -> Json<'a> {
        let part = object! { "item_id": &*self.id, "output_index": self.index };
        match self.block.kind {
            BlockKind::Text | BlockKind::Refusal => part.and(object! { "content_index": 0u32 }),
            BlockKind::Reasoning => part.and(object! { "summary_index": 0u32 }),
            BlockKind::ToolCall { .. } => part,
        }
    }

    fn part(&self) -> Json<'a> {
        match self.block.kind {
            BlockKind::Reasoning => object! { "type": "summary_text", "text": self.text() },
            BlockKind::Refusal => object! { "type": "refusal", "refusal": self.text() },
            _ => object! { "type": "output_text", "text": self.text(), "annotations": Vec::new() },
        }
    }

    fn json(&self, is_done: bool) -> Json<'a> {
        let status = match self.block.kind {
            _ if !is_done => "in_progress",
            _ if self.is_cut => "incomplete",
            BlockKind::ToolCall { .. }
                if !self.is_freeform() && self.block.text.as_object().is_none() =>
            {
                "incomplete"
            }
            _ => "completed",
        };
        let parts = vec![Json::from(is_done.then(|| self.part()))];
        let fields = match &self.block.kind {
            BlockKind::Text | BlockKind::Refusal => {
                object! {
                    "type": "message",
                    "status": status,
                    "role": "assistant",
                    "content": parts,
                }
            }
            BlockKind::Reasoning => {
                let seal = self.block.seal.as_ref();
                let sealed = is_done.then(|| ReasoningSeal::wrap_or_placeholder(seal));
                object! { "type": "reasoning", "summary": parts, "encrypted_content": sealed }
            }
            BlockKind::ToolCall { id, .. } => object! {
                "type": if self.is_freeform() { "custom_tool_call" } else { "function_call" },
                "status": status,
                "call_id": id,
                "namespace": self.wrapped.and_then(|tool| tool.namespace.as_ref()),
                "name": self.name(),
                (self.text_event().1): self.text(),
            },
        };
        object! { "id": &*self.id }.and(fields)
    }
}
