//! OpenAI Responses.

mod inspect;
mod read_answer;
mod read_request;
mod write_answer;
mod write_request;

use brama_actors::{Kind, Refusal};
use bytes::Bytes;
use http::HeaderMap;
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

pub(super) struct Responses;

impl Codec for Responses {
    fn headers(&self, callers_headers: &HeaderMap) -> HeaderMap {
        forwarded_headers(callers_headers, &["openai-beta"])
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

    fn error_event(&self, refusal: &Refusal, sequence_number: u64) -> Bytes {
        let error = ErrorObject::from(refusal);
        let event = if refusal.kind == Kind::ContextLengthExceeded {
            // Codex compacts its history only when it gets this code in a `response.failed` event.
            json!({
                "type": "response.failed",
                "sequence_number": sequence_number,
                "response": {
                    "object": "response",
                    "status": "failed",
                    "output": [],
                    "error": error,
                },
                "error": error,
            })
        } else {
            json!({
                "type": "error",
                "sequence_number": sequence_number,
                "code": error.code,
                "message": error.message,
                "param": null,
                "error": error,
            })
        };
        sse::encode(event["type"].as_str(), &event)
    }
}
