//! The three wire dialects: what Brama must read of their requests, answers and streams.

mod chat;
mod errors;
mod messages;
mod request;
mod responses;
pub mod sse;
mod summary;

use axum::http::{HeaderMap, HeaderValue};
use bytes::Bytes;

pub use self::{
    request::Scanned,
    summary::{Summary, Usage},
};
use crate::translate::Codec;

/// Each names one conversation.
pub const SESSION_HEADERS: [&str; 5] = [
    "session_id",
    "session-id",
    "conversation_id",
    "x-session-id",
    "x-claude-code-session-id",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Dialect {
    Chat,
    Messages,
    Responses,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Endpoint {
    Chat,
    Messages,
    CountTokens,
    Responses,
    Compact,
    Embeddings,
    Moderations,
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

impl Endpoint {
    pub const ALL: [Self; 7] = [
        Self::Chat,
        Self::Messages,
        Self::CountTokens,
        Self::Responses,
        Self::Compact,
        Self::Embeddings,
        Self::Moderations,
    ];

    /// Below `/v1`.
    pub const fn path(self) -> &'static str {
        match self {
            Self::Chat => "/chat/completions",
            Self::Messages => "/messages",
            Self::CountTokens => "/messages/count_tokens",
            Self::Responses => "/responses",
            Self::Compact => "/responses/compact",
            Self::Embeddings => "/embeddings",
            Self::Moderations => "/moderations",
        }
    }

    pub const fn dialect(self) -> Dialect {
        match self {
            Self::Chat | Self::Embeddings | Self::Moderations => Dialect::Chat,
            Self::Messages | Self::CountTokens => Dialect::Messages,
            Self::Responses | Self::Compact => Dialect::Responses,
        }
    }

    /// It generates an answer, and can stream it.
    pub const fn generates(self) -> bool {
        matches!(self, Self::Chat | Self::Messages | Self::Responses)
    }

    /// Its request is a conversation.
    pub const fn converses(self) -> bool {
        !matches!(self, Self::Embeddings | Self::Moderations)
    }

    /// `gen_ai.operation.name`.
    pub const fn operation(self) -> &'static str {
        match self {
            Self::Chat | Self::Messages | Self::Responses => "chat",
            Self::CountTokens => "count_tokens",
            Self::Compact => "compact",
            Self::Embeddings => "embeddings",
            Self::Moderations => "moderations",
        }
    }

    /// Whether `usage` says all that a call to this endpoint spends.
    pub const fn is_measured_by(self, usage: &Usage) -> bool {
        match self {
            Self::CountTokens | Self::Moderations => true,
            Self::Embeddings => usage.input.is_some(),
            _ => usage.input.is_some() && usage.output.is_some(),
        }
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

    /// The caller's headers that go upstream: the dialect's own, and session hints.
    pub fn forwarded(self, sent: &HeaderMap) -> HeaderMap {
        let mut forwarded = HeaderMap::new();
        for (name, value) in sent {
            let allowed = match name.as_str() {
                "anthropic-version" | "anthropic-beta" => self == Self::Messages,
                "openai-beta" => self != Self::Messages,
                name => SESSION_HEADERS.contains(&name) || name == "x-codex-turn-state",
            };
            if allowed {
                forwarded.append(name, value.clone());
            }
        }
        if self == Self::Messages {
            let oldest = HeaderValue::from_static("2023-06-01");
            forwarded.entry("anthropic-version").or_insert(oldest);
        }
        forwarded
    }
}

pub fn session_hints(sent: &HeaderMap) -> HeaderMap {
    let hints = sent
        .iter()
        .filter(|(name, _)| SESSION_HEADERS.contains(&name.as_str()));
    hints
        .map(|(name, value)| (name.clone(), value.clone()))
        .collect()
}

/// Parses a JSON object, and nothing else: serde would also fill a struct from an array.
fn object<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Option<T> {
    let is_object = json.trim_start().starts_with('{');
    is_object.then(|| serde_json::from_str(json).ok())?
}
