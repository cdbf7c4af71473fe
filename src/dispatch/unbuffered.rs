//! Relays an answer as it arrives: sound, plain text, or JSON that is too large to buffer. It is
//! already billed, so it is not refused.

use std::io;

use axum::http::HeaderValue;
use brama_actors::{Class, Fault, Walk};
use brama_protocol::{Endpoint, Summary, estimate};
use brama_providers::client::ResponseBody;
use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};
use memchr::memmem;
use serde::Deserialize;
use serde_json::value::RawValue;
use tokio::time::timeout;

use super::{attempt::Attempt, call, relay};

/// How much of the answer's end is kept to read the usage, which providers put last.
const KEPT_END: usize = 4096;

pub(super) struct Unbuffered {
    /// `None` for JSON.
    pub raw_type: Option<HeaderValue>,
    pub start: Bytes,
    pub rest: ResponseBody,
}

impl Unbuffered {
    pub fn content_type(&self) -> HeaderValue {
        let json = HeaderValue::from_static("application/json");
        self.raw_type.clone().unwrap_or(json)
    }

    /// An answer that breaks off ends with an error, which cuts the caller's connection.
    pub fn relay(
        mut self: Box<Self>,
        mut attempt: Box<Attempt>,
        mut walk: Walk,
    ) -> BoxStream<'static, io::Result<Bytes>> {
        async_stream::stream! {
            let time_limit = attempt.limits().buffered_answer;
            let mut end = Vec::new();
            let mut length = 0;
            let mut piece = self.start;
            let fault = loop {
                end.extend_from_slice(&piece[piece.len().saturating_sub(KEPT_END)..]);
                end.drain(..end.len().saturating_sub(KEPT_END));
                length += piece.len();
                if self.raw_type.is_some() {
                    attempt.summary.estimated_output = estimate::text_tokens(length) as u64;
                }
                yield Ok(piece);
                piece = match timeout(time_limit, self.rest.chunk()).await {
                    Ok(Ok(Some(piece))) => piece,
                    Ok(Ok(None)) if self.raw_type.is_some() => {
                        let medium = attempt.context.info.endpoint.medium();
                        attempt.summary.billing.units.seconds = medium.and_then(|it| it.seconds_in(&end));
                        return attempt.completed();
                    }
                    Ok(Ok(None)) if end.trim_ascii_end().ends_with(b"}") => {
                        let stated = usage(attempt.context.info.endpoint, &end).unwrap_or_default();
                        attempt.summary.usage = stated.usage;
                        attempt.summary.billing = stated.billing;
                        return attempt.completed();
                    }
                    Ok(Ok(None)) => break Fault::new(Class::Unreadable, call::GARBLED),
                    Ok(Err(error)) => break call::outage(call::CUT, error),
                    Err(_) => break call::silence(time_limit),
                };
            };
            let context = attempt.context.clone();
            let recorder = attempt.recorder.clone();
            let refusal = relay::broken(attempt, fault.billed(), &mut walk).await;
            recorder.refused(&context, Some(&walk), &refusal);
            yield Err(io::Error::other(refusal));
        }
        .boxed()
    }
}

fn usage(endpoint: Endpoint, end: &[u8]) -> Option<Summary> {
    const KEY: &[u8] = b"\"usage\"";
    let value = end.get(memmem::rfind(end, KEY)? + KEY.len()..)?;
    let value = value.trim_ascii_start().strip_prefix(b":")?;
    let usage = <&RawValue>::deserialize(&mut serde_json::Deserializer::from_slice(value)).ok()?;
    let alone = format!("{{\"usage\":{usage}}}");
    endpoint.codec().summarise(&alone)
}
