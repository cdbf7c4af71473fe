//! A provider's stream, read one event at a time.

use axum::http::{HeaderMap, StatusCode};
use brama_actors::{Class, Fault};
use bytes::Bytes;
use reqwest::Response;
use tokio::time::timeout;

use super::{attempt::Attempt, call};
use crate::dialects::{
    Beat, Watch,
    sse::{Event, Frames},
};

pub(super) struct Upstream {
    response: Response,
    headers: HeaderMap,
    frames: Frames,
    pub watch: Box<dyn Watch>,
    /// The success terminator has been read, or its dialect needs none.
    pub complete: bool,
    /// The provider has sent its last byte.
    closed: bool,
    spoke_dialect: bool,
}

/// An error event's data, as yet unread.
pub(super) struct ErrorEvent(Bytes);

impl Upstream {
    pub fn new(response: Response, headers: HeaderMap, attempt: &Attempt) -> Box<Self> {
        Box::new(Self {
            response,
            headers,
            frames: Frames::default(),
            watch: attempt.errand.endpoint.dialect().watch(),
            complete: false,
            closed: false,
            spoke_dialect: false,
        })
    }

    /// Holds the opening events back until the first real output, so that a refusal inside a 200
    /// can be rotated past like any other.
    pub async fn begin(mut self: Box<Self>, attempt: &mut Attempt) -> Result<Box<Self>, Fault> {
        while !self.complete {
            match self.next_beat(attempt) {
                Ok(Some(Beat::Output)) => break,
                Ok(Some(_)) => {}
                Ok(None) => self.fill(attempt).await?,
                Err(event) => return Err(self.fault(event, attempt).await),
            }
        }
        Ok(self)
    }

    /// Reads the next buffered event and lets it through, unless it is an error.
    pub fn next_beat(&mut self, attempt: &mut Attempt) -> Result<Option<Beat>, ErrorEvent> {
        let Some(frame) = self.frames.next_frame() else {
            return Ok(None);
        };
        attempt.note_reasoning(frame);
        let text = String::from_utf8_lossy(frame);
        let beat = match Event::parse(&text) {
            Some(event) => match self.watch.see(&event, &mut attempt.summary) {
                Beat::Error => return Err(ErrorEvent(event.data.into_owned().into())),
                beat => beat,
            },
            None => Beat::Foreign,
        };
        self.spoke_dialect |= beat != Beat::Foreign;
        self.complete |= beat == Beat::End;
        // What a cut leaves of an event would only make the client's parser fail.
        if !(self.closed && beat == Beat::Foreign) {
            self.frames.accept();
        }
        Ok(Some(beat))
    }

    /// The events let through since the last call.
    pub fn take(&mut self) -> Bytes {
        self.frames.take()
    }

    /// Waits for more bytes. A stream that has none left is complete, or else a fault.
    pub async fn fill(&mut self, attempt: &Attempt) -> Result<(), Fault> {
        let limits = attempt.limits();
        if self.frames.held() > limits.max_body {
            return Err(call::oversized(limits.max_body));
        }
        let fault = match timeout(limits.stream_idle, self.response.chunk()).await {
            Ok(Ok(Some(chunk))) => {
                self.frames.push(&chunk);
                return Ok(());
            }
            Ok(Ok(None)) if !self.closed && self.frames.close() => {
                self.closed = true;
                return Ok(());
            }
            Ok(Ok(None)) if self.spoke_dialect => Fault::new(
                Class::Outage,
                "the provider's stream ended before its answer did",
            ),
            Ok(Ok(None)) => Fault::new(Class::Unreadable, "the provider's stream held no event"),
            Ok(Err(error)) => call::outage("the provider's stream was cut", error),
            Err(_) => call::silence(limits.stream_idle),
        };
        self.complete = self.watch.may_end_here();
        if self.complete { Ok(()) } else { Err(fault) }
    }

    pub async fn fault(&mut self, ErrorEvent(data): ErrorEvent, attempt: &Attempt) -> Fault {
        let headers = std::mem::take(&mut self.headers);
        attempt.read(StatusCode::OK, headers, data).await
    }

    /// Reads to the end of the body, which frees the connection for another call.
    pub async fn finish(mut self: Box<Self>) {
        while let Ok(Some(_)) = self.response.chunk().await {}
    }
}
