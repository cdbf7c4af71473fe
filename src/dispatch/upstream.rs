//! A provider's stream, read from the network within its time limit.

use std::pin::pin;

use axum::http::{HeaderMap, StatusCode};
use brama_actors::{Class, Fault};
use brama_protocol::{Interruption, StreamReader, StreamStart};
use brama_providers::client::ResponseBody;
use tokio::time::timeout;

use super::{attempt::Attempt, call};
use crate::config::Limits;

pub(super) struct Upstream {
    pub reader: StreamReader,
    body: ResponseBody,
    headers: HeaderMap,
}

impl Upstream {
    /// Buffers the opening events until the first real output, so that an error inside a 200 can
    /// still fail over to another account.
    pub async fn begin(
        body: ResponseBody,
        headers: HeaderMap,
        reader: StreamReader,
        attempt: &mut Attempt,
    ) -> Result<Box<Self>, Fault> {
        let mut upstream = Box::new(Self {
            reader,
            body,
            headers,
        });
        loop {
            match upstream.reader.read_start(&mut attempt.summary) {
                Ok(StreamStart::Output) => return Ok(upstream),
                // It runs on whatever becomes of this call, and its caller needs the id to resume or cancel.
                Ok(StreamStart::Pending) if attempt.job_id().is_some() => return Ok(upstream),
                Ok(StreamStart::Ended) if attempt.summary.finish_reason.is_some() => {
                    return Ok(upstream);
                }
                Ok(StreamStart::Ended) => {
                    return Err(Fault::new(
                        Class::Unreadable,
                        "the provider's stream holds no output",
                    ));
                }
                Ok(StreamStart::Pending) => {
                    let limits = *attempt.limits();
                    attempt.waiting_for(pin!(upstream.fill(&limits))).await?;
                }
                Err(interruption) => upstream.read_more(Some(interruption), attempt).await?,
            }
        }
    }

    /// Waits for more bytes, unless the stream was interrupted.
    pub async fn read_more(
        &mut self,
        interruption: Option<Interruption>,
        attempt: &Attempt,
    ) -> Result<(), Fault> {
        match interruption {
            None => self.fill(attempt.limits()).await,
            Some(Interruption::Untranslatable(error)) => Err(call::untranslatable(&error)),
            Some(Interruption::Error(data)) => {
                let headers = std::mem::take(&mut self.headers);
                Err(attempt.read(StatusCode::OK, headers, data).await)
            }
        }
    }

    /// Reads to the end of the body, which frees the connection for another call.
    pub async fn finish(mut self: Box<Self>) {
        while let Ok(Some(_)) = self.body.chunk().await {}
    }

    /// Reads one more chunk. With no more to read, it fails unless the answer is already complete.
    async fn fill(&mut self, limits: &Limits) -> Result<(), Fault> {
        if self.reader.buffered_len() > limits.max_body {
            return Err(call::oversized(limits.max_body));
        }
        let fault = match timeout(limits.stream_idle, self.body.chunk()).await {
            Ok(Ok(Some(chunk))) => {
                self.reader.push(&chunk);
                return Ok(());
            }
            Ok(Ok(None)) if self.reader.close() => return Ok(()),
            Ok(Ok(None)) if self.reader.spoke_dialect() => Fault::new(
                Class::Outage,
                "the provider's stream ended before its answer did",
            ),
            Ok(Ok(None)) => Fault::new(Class::Unreadable, "the provider's stream held no event"),
            Ok(Err(error)) => call::outage("the provider's stream was cut", error),
            Err(_) => call::silence(limits.stream_idle),
        };
        if self.reader.end_early() {
            Ok(())
        } else {
            Err(fault)
        }
    }
}
