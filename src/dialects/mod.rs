//! The three wire dialects: what Brama must read of their requests, answers and streams.

mod chat;
mod endpoint;
mod errors;
mod headers;
mod messages;
mod request;
mod responses;
pub mod sse;
mod summary;

use bytes::Bytes;

pub use self::{
    endpoint::Endpoint,
    headers::{SESSION_HEADERS, session_hints},
    request::Scanned,
    summary::{Summary, Usage},
};
use crate::translate::Codec;

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Chat,
    Messages,
    Responses,
}

/// What one event means for its stream.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Beat {
    /// It carries no output, so the stream can still be given up unseen.
    Quiet,
    Output,
    /// It carries only the usage.
    Usage,
    /// The dialect's success terminator.
    End,
    Error,
    /// Its data is not of this dialect.
    Foreign,
}

/// Follows one stream, event by event.
pub trait Watch: Send {
    fn see(&mut self, event: &sse::Event<'_>, summary: &mut Summary) -> Beat;

    /// Whether the answer is whole even though no terminator came.
    fn may_end_here(&self) -> bool {
        false
    }

    /// For the dialect that numbers its events.
    fn next_sequence(&self) -> u64 {
        0
    }
}

impl Dialect {
    pub const fn codec(self) -> &'static Codec {
        match self {
            Self::Chat => &chat::CODEC,
            Self::Messages => &messages::CODEC,
            Self::Responses => &responses::CODEC,
        }
    }

    pub const fn endpoint(self) -> Endpoint {
        match self {
            Self::Chat => Endpoint::Chat,
            Self::Messages => Endpoint::Messages,
            Self::Responses => Endpoint::Responses,
        }
    }

    pub fn watch(self) -> Box<dyn Watch> {
        match self {
            Self::Chat => Box::<chat::watch::Stream>::default(),
            Self::Messages => Box::<messages::watch::Stream>::default(),
            Self::Responses => Box::<responses::watch::Stream>::default(),
        }
    }

    /// Reads a buffered 200; `None` when it is an error, or no answer at all.
    pub fn summarise(self, body: &[u8]) -> Option<Summary> {
        let json = std::str::from_utf8(body).ok()?;
        match self {
            Self::Chat => chat::watch::summarise(json),
            Self::Messages => messages::watch::summarise(json),
            Self::Responses => responses::watch::summarise(json),
        }
    }

    pub const fn keep_alive(self) -> Bytes {
        Bytes::from_static(match self {
            Self::Messages => b"event: ping\ndata: {\"type\":\"ping\"}\n\n",
            Self::Chat | Self::Responses => b": keep-alive\n\n",
        })
    }
}

/// Parses a JSON object, and nothing else: serde would also fill a struct from an array.
fn object<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Option<T> {
    let is_object = json.trim_start().starts_with('{');
    is_object.then(|| serde_json::from_str(json).ok())?
}
