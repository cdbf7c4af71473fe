//! Anthropic Messages.

mod effort;
mod inspect;
mod read_answer;
mod read_request;
mod write_answer;
mod write_request;

use brama_actors::{Kind, Refusal};
use bytes::Bytes;
use http::{HeaderMap, HeaderValue};
use serde_json::json;

use crate::{
    Codec, Destination, Summary, TranslateError,
    codec::{Events, StreamInspector, forwarded_headers},
    error_body::ErrorObject,
    frames::sse,
    neutral::{
        Sequence,
        answer::{Answer, AnswerEvent, ResponseOptions},
        read::{Dropped, Fields},
        request::Request,
        write::Json,
    },
};

/// Claude Code compacts its history when an error contains this text. It ignores error codes.
const TOO_LONG: &str = "prompt is too long";

pub(super) struct Messages;

impl Codec for Messages {
    fn headers(&self, callers_headers: &HeaderMap) -> HeaderMap {
        let mut headers =
            forwarded_headers(callers_headers, &["anthropic-version", "anthropic-beta"]);
        let oldest = HeaderValue::from_static("2023-06-01");
        headers.entry("anthropic-version").or_insert(oldest);
        headers
    }

    fn read_request<'a>(
        &self,
        body: &mut Fields<'a>,
        dropped: &mut Dropped,
    ) -> Result<Request<'a>, TranslateError> {
        read_request::read(body, dropped)
    }

    fn write_request<'a>(
        &self,
        request: Request<'a>,
        to: &Destination<'_>,
        dropped: &mut Dropped,
    ) -> Result<Json<'a>, TranslateError> {
        write_request::write(request, to, dropped)
    }

    fn summarise(&self, json: &str) -> Option<Summary> {
        inspect::summarise(json)
    }

    fn inspector(&self) -> Box<dyn StreamInspector> {
        Box::<inspect::Inspector>::default()
    }

    fn read_answer(&self, answer: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
        read_answer::whole(answer, blocks)
    }

    fn read_event(&self, event: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
        read_answer::event(event, blocks)
    }

    fn write_answer<'a>(
        &self,
        answer: &'a Answer,
        options: &'a ResponseOptions,
    ) -> Result<Json<'a>, TranslateError> {
        write_answer::whole(answer, options)
    }

    fn write_event(
        &self,
        event: &AnswerEvent,
        answer: &Answer,
        options: &ResponseOptions,
        out: &mut Events,
    ) {
        write_answer::event(event, answer, options, out);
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
