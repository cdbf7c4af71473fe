//! OpenAI Chat Completions.

mod inspect;
mod read_answer;
mod read_request;
mod write_answer;
mod write_request;

use brama_actors::Refusal;
use bytes::Bytes;
use http::HeaderMap;
use serde_json::json;

use crate::{
    Codec, Destination, Endpoint, ScannedRequest, Summary, TranslateError,
    codec::{Events, Passthrough, StreamInspector, forwarded_headers},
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

pub(super) struct Chat;

impl Codec for Chat {
    fn headers(&self, callers_headers: &HeaderMap) -> HeaderMap {
        forwarded_headers(callers_headers, &["openai-beta"])
    }

    /// A Chat stream reports its usage only when asked.
    fn pass_request(&self, request: &ScannedRequest, to: &Destination<'_>) -> Passthrough {
        let can_ask = to.endpoint == Endpoint::Chat && to.stream && to.quirks.takes_stream_options;
        let asking = can_ask
            .then(|| request.asking_for_usage(to.model))
            .flatten();
        Passthrough {
            asks_for_usage: asking.is_some(),
            body: asking.unwrap_or_else(|| request.with_model(to.model)),
        }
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

    fn seals_reasoning(&self) -> bool {
        false
    }

    fn error_event(&self, refusal: &Refusal, _: u64) -> Bytes {
        sse::encode(None, &json!({ "error": ErrorObject::from(refusal) }))
    }
}
