//! What Brama reads of every Messages answer, translated or not: its end, its errors and its usage.

use std::borrow::Cow;

use serde::{Deserialize, de::IgnoredAny};

use crate::{
    codec::{EventKind, StreamInspector},
    frames, json,
    summary::{RawField, Summary, Usage, is_blank, label, parse},
};

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    id: RawField<'a>,
    model: RawField<'a>,
    error: RawField<'a>,
    content: Option<Vec<IgnoredAny>>,
    stop_reason: RawField<'a>,
    usage: RawField<'a>,
}

#[derive(Deserialize)]
struct WireEvent<'a> {
    #[serde(rename = "type", borrow, default)]
    kind: Cow<'a, str>,
    message: Option<Message<'a>>,
    content_block: Option<WireBlock<'a>>,
    delta: Option<Delta<'a>>,
    usage: RawField<'a>,
}

#[derive(Deserialize)]
struct WireBlock<'a> {
    #[serde(rename = "type", borrow, default)]
    kind: Cow<'a, str>,
    text: RawField<'a>,
    thinking: RawField<'a>,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    stop_reason: RawField<'a>,
}

/// Running totals, in which `input_tokens` leaves the cached ones out.
#[derive(Clone, Copy, Default, Deserialize)]
struct Tokens {
    input_tokens: Option<u32>,
    cache_read_input_tokens: Option<u32>,
    cache_creation_input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    output_tokens_details: Option<Details>,
}

#[derive(Clone, Copy, Deserialize)]
struct Details {
    thinking_tokens: Option<u32>,
}

impl Tokens {
    fn updated(self, newer: Self) -> Self {
        Self {
            input_tokens: newer.input_tokens.or(self.input_tokens),
            cache_read_input_tokens: newer
                .cache_read_input_tokens
                .or(self.cache_read_input_tokens),
            cache_creation_input_tokens: newer
                .cache_creation_input_tokens
                .or(self.cache_creation_input_tokens),
            output_tokens: newer.output_tokens.or(self.output_tokens),
            output_tokens_details: newer.output_tokens_details.or(self.output_tokens_details),
        }
    }

    fn usage(self) -> Usage {
        let cached = [
            self.cache_read_input_tokens,
            self.cache_creation_input_tokens,
        ];
        let with_cached = |fresh| {
            cached
                .into_iter()
                .flatten()
                .fold(fresh, u32::saturating_add)
        };
        Usage {
            input: self.input_tokens.map(with_cached),
            cache_read: self.cache_read_input_tokens,
            cache_write: self.cache_creation_input_tokens,
            output: self.output_tokens,
            reasoning: self
                .output_tokens_details
                .and_then(|details| details.thinking_tokens),
        }
    }
}

pub fn summarise(json: &str) -> Option<Summary> {
    let message = json::parse_object::<Message>(json).filter(|message| is_blank(message.error))?;
    Some(Summary {
        id: label(message.id),
        model: label(message.model),
        finish_reason: label(message.stop_reason),
        has_output: !is_blank(message.stop_reason)
            || message.content.is_some_and(|it| !it.is_empty()),
        usage: parse::<Tokens>(message.usage).unwrap_or_default().usage(),
        ..Summary::default()
    })
}

#[derive(Default)]
pub struct Inspector {
    tokens: Tokens,
}

impl StreamInspector for Inspector {
    fn inspect(&mut self, event: &frames::StreamEvent<'_>, summary: &mut Summary) -> EventKind {
        let data = match json::parse_object::<WireEvent>(&event.data) {
            _ if event.name == "error" => return EventKind::Error,
            Some(data) => data,
            None => return EventKind::Unrecognized,
        };
        match &*data.kind {
            "error" => EventKind::Error,
            "message_stop" => EventKind::End,
            "message_start" => {
                if let Some(message) = data.message {
                    summary.identify(message.id, message.model);
                    // Its output count is a placeholder, not a measurement.
                    self.tokens = parse(message.usage).unwrap_or_default();
                    self.tokens.output_tokens = None;
                    summary.usage = self.tokens.usage();
                }
                EventKind::NoOutput
            }
            "message_delta" => {
                summary.finish_reason = data.delta.and_then(|delta| label(delta.stop_reason));
                self.tokens = self.tokens.updated(parse(data.usage).unwrap_or_default());
                summary.usage = self.tokens.usage();
                EventKind::Output
            }
            "content_block_start"
                if data.content_block.as_ref().is_some_and(WireBlock::is_empty) =>
            {
                EventKind::NoOutput
            }
            "ping" => EventKind::NoOutput,
            "" => EventKind::Unrecognized,
            _ => EventKind::Output,
        }
    }
}

impl WireBlock<'_> {
    fn is_empty(&self) -> bool {
        matches!(&*self.kind, "text" | "thinking") && is_blank(self.text) && is_blank(self.thinking)
    }
}
