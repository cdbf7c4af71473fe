//! A provider's stream, read one event at a time.

use axum::http::{HeaderMap, StatusCode};
use brama_actors::{Class, Fault};
use bytes::Bytes;
use reqwest::Response;
use tokio::time::timeout;

use super::{attempt::Attempt, call, outgoing::Outgoing};
use crate::{
    dialects::{
        Beat, Watch,
        sse::{Event, Frames},
    },
    translate::{Render, estimate, read::Misfit},
};

pub(super) struct Upstream {
    response: Response,
    headers: HeaderMap,
    frames: Frames,
    watch: Box<dyn Watch>,
    render: Option<Box<dyn Render>>,
    /// The whole answer has been read.
    pub complete: bool,
    /// The success terminator has been read, or its dialect needs none.
    ended: bool,
    /// The provider has sent its last byte.
    closed: bool,
    spoke_dialect: bool,
    /// The usage chunk was asked for by Brama, and not by the caller.
    hides_usage: bool,
}

/// Why the events in the buffer could not all be read.
pub(super) enum Interruption {
    /// An error event's data, as yet unread.
    Error(Bytes),
    Untranslatable(Misfit),
}

impl Upstream {
    pub fn new(
        response: Response,
        headers: HeaderMap,
        attempt: &Attempt,
        outgoing: &Outgoing,
    ) -> Box<Self> {
        Box::new(Self {
            response,
            headers,
            frames: Frames::default(),
            watch: outgoing.endpoint.dialect().watch(),
            render: outgoing.render(&attempt.errand),
            complete: false,
            ended: false,
            closed: false,
            spoke_dialect: false,
            hides_usage: outgoing.asks_for_usage,
        })
    }

    /// Holds the opening events back until the first real output, so that a refusal inside a 200
    /// can be rotated past like any other.
    pub async fn begin(mut self: Box<Self>, attempt: &mut Attempt) -> Result<Box<Self>, Fault> {
        while !self.ended {
            match self.next_beat(attempt) {
                Ok(Some(Beat::Output)) => return Ok(self),
                Ok(Some(_)) => {}
                unread => self.go_on(unread.err(), attempt).await?,
            }
        }
        let empty = || Fault::new(Class::Unreadable, "the provider's stream holds no output");
        let has_finished = attempt.summary.finish_reason.is_some();
        has_finished.then_some(self).ok_or_else(empty)
    }

    /// Lets through every whole event that has arrived.
    pub fn read_buffered(&mut self, attempt: &mut Attempt) -> Option<Interruption> {
        loop {
            match self.next_beat(attempt) {
                Ok(Some(_)) => {}
                Err(interruption) if !self.ended => return Some(interruption),
                Ok(None) | Err(_) => break,
            }
        }
        if self.ended
            && let Some(Err(misfit)) = self
                .render
                .as_mut()
                .map(|render| render.finish(&attempt.summary))
        {
            return Some(Interruption::Untranslatable(misfit));
        }
        self.complete = self.ended;
        None
    }

    /// What the caller gets of the events let through since the last call.
    pub fn take(&mut self) -> Bytes {
        let frames = self.frames.take();
        self.render.as_mut().map_or(frames, |render| render.take())
    }

    pub const fn is_rendered(&self) -> bool {
        self.render.is_some()
    }

    /// The sequence number of the caller's next event.
    pub fn next_sequence(&self) -> u64 {
        self.render
            .as_ref()
            .map_or(self.watch.next_sequence(), |render| render.count())
    }

    /// Waits for more bytes, unless the stream was interrupted.
    pub async fn go_on(
        &mut self,
        interruption: Option<Interruption>,
        attempt: &Attempt,
    ) -> Result<(), Fault> {
        match interruption {
            None => self.fill(attempt).await,
            Some(Interruption::Untranslatable(misfit)) => Err(call::untranslatable(&misfit)),
            Some(Interruption::Error(data)) => Err(attempt
                .read(StatusCode::OK, std::mem::take(&mut self.headers), data)
                .await),
        }
    }

    /// Reads to the end of the body, which frees the connection for another call.
    pub async fn finish(mut self: Box<Self>) {
        while let Ok(Some(_)) = self.response.chunk().await {}
    }

    fn next_beat(&mut self, attempt: &mut Attempt) -> Result<Option<Beat>, Interruption> {
        let Some(frame) = self.frames.next_frame() else {
            return Ok(None);
        };
        attempt.note_reasoning(frame);
        let text = String::from_utf8_lossy(frame);
        let mut beat = Beat::Foreign;
        if let Some(event) = Event::parse(&text) {
            beat = self.watch.see(&event, &mut attempt.summary);
            if beat == Beat::Output {
                attempt.estimated_output += estimate::event_tokens(&event.data);
            }
            match (beat, &mut self.render) {
                (Beat::Error, _) => {
                    return Err(Interruption::Error(event.data.into_owned().into()));
                }
                (_, Some(render)) => render
                    .event(&event.data, &attempt.summary)
                    .map_err(Interruption::Untranslatable)?,
                (_, None) => {}
            }
        }
        self.spoke_dialect |= beat != Beat::Foreign;
        self.ended |= beat == Beat::End;
        // What a cut leaves of an event would only make the client's parser fail.
        if self.closed && beat == Beat::Foreign || self.hides_usage && beat == Beat::Usage {
            self.frames.discard();
        } else {
            self.frames.accept();
        }

        Ok(Some(beat))
    }

    /// A stream that has no bytes left has ended, or else failed.
    async fn fill(&mut self, attempt: &Attempt) -> Result<(), Fault> {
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
        self.ended = self.watch.may_end_here();
        if self.ended { Ok(()) } else { Err(fault) }
    }
}
