//! Anthropic Messages.

mod client_tools;
mod inspect;
mod read_answer;
mod read_request;
mod tokens;
mod write_answer;
mod write_request;

use brama_actors::{Kind, Refusal};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use serde_json::json;

use crate::{
    Body, Codec, Endpoint, Summary, UpstreamRequest,
    codec::{CallerCodec, CallerTranslator, StreamInspector, Translator, forwarded_headers},
    error_body::ErrorObject,
    frames::sse,
    hints::{Hint, Ordinary},
    neutral::{read::Node, request::CACHE_MARKER},
    url_below,
};

/// Claude Code compacts its history when an error contains this text. It ignores error codes.
const TOO_LONG: &str = "prompt is too long";

const HINTS: &[Hint] = &[
    Hint::new("thinking", Ordinary::Nothing).bounded_by(&["max_tokens", "tool_choice.type"]),
    Hint::new("output_config.effort", Ordinary::Nothing),
    Hint::new("temperature", Ordinary::Fraction).beside(&["thinking"]),
    Hint::new("top_p", Ordinary::Fraction).beside(&["thinking", "temperature"]),
    Hint::new("top_k", Ordinary::Nothing).beside(&["thinking"]),
    Hint::new("stop_sequences", Ordinary::Stops),
    Hint::new("context_management", Ordinary::Nothing).beside(&["thinking"]),
    Hint::terms("service_tier"),
    Hint::new("cache_control", Ordinary::Exactly(CACHE_MARKER)),
    Hint::new("metadata.user_id", Ordinary::Id),
];

pub(super) struct Messages;

impl Codec for Messages {
    fn headers(&self, callers_headers: &HeaderMap) -> HeaderMap {
        let mut headers =
            forwarded_headers(callers_headers, &["anthropic-version", "anthropic-beta"]);
        let oldest = HeaderValue::from_static("2023-06-01");
        headers.entry("anthropic-version").or_insert(oldest);
        headers
    }

    fn summarise(&self, json: &str) -> Option<Summary> {
        inspect::summarise(json)
    }

    fn translator(&self) -> &'static Translator {
        &Translator {
            write_request: write_request::write,
            read_answer: read_answer::whole,
            read_event: read_answer::event,
        }
    }

    fn hints(&self) -> &'static [Hint] {
        HINTS
    }

    fn inspector(&self) -> Box<dyn StreamInspector> {
        Box::<inspect::Inspector>::default()
    }

    fn counting_request(&self, request: &UpstreamRequest) -> Option<(Endpoint, UpstreamRequest)> {
        const COUNTED: [&str; 6] = [
            "model",
            "system",
            "messages",
            "tools",
            "tool_choice",
            "thinking",
        ];
        let body = request.body.joined();
        let mut fields = Node::root(&body).ok()?.fields().ok()?;
        fields.keep_only(&COUNTED);
        let counting = UpstreamRequest {
            url: url_below(&request.url, "/count_tokens"),
            body: Body::of([fields.into_json().to_bytes()]),
            ..request.clone()
        };
        Some((Endpoint::CountTokens, counting))
    }
}

impl CallerCodec for Messages {
    fn translator(&self) -> &'static CallerTranslator {
        &CallerTranslator {
            read_request: read_request::read,
            write_answer: write_answer::whole,
            write_event: write_answer::event,
            needs_object_arguments: true,
            ends_with_output: true,
        }
    }

    fn keep_alive(&self) -> Bytes {
        Bytes::from_static(b"event: ping\ndata: {\"type\":\"ping\"}\n\n")
    }

    fn reword(&self, refusal: Refusal) -> Refusal {
        if refusal.kind != Kind::ContextLengthExceeded {
            return refusal;
        }
        refusal.reworded(|message| {
            if message.contains(TOO_LONG) {
                message.into()
            } else {
                format!("{TOO_LONG}: {message}")
            }
        })
    }

    fn error_event(&self, refusal: &Refusal, _: u64) -> Bytes {
        let event = json!({ "type": "error", "error": ErrorObject::from(refusal) });
        sse::encode(Some("error"), &event)
    }
}
