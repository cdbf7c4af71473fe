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
    Codec, Destination, Endpoint, ScannedRequest, Summary,
    codec::{Passthrough, StreamInspector, Translator, forwarded_headers},
    error_body::ErrorObject,
    frames::sse,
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

    fn summarise(&self, json: &str) -> Option<Summary> {
        inspect::summarise(json)
    }

    fn translator(&self) -> &'static Translator {
        &Translator {
            read_request: read_request::read,
            write_request: write_request::write,
            read_answer: read_answer::whole,
            read_event: read_answer::event,
            write_answer: write_answer::whole,
            write_event: write_answer::event,
        }
    }

    fn inspector(&self) -> Box<dyn StreamInspector> {
        Box::<inspect::Inspector>::default()
    }

    fn seals_reasoning(&self) -> bool {
        false
    }

    fn error_event(&self, refusal: &Refusal, _: u64) -> Bytes {
        sse::encode(None, &json!({ "error": ErrorObject::from(refusal) }))
    }
}
