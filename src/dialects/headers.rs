//! Which of a caller's headers reach a provider.

use axum::http::{HeaderMap, HeaderValue};

use super::Dialect;

/// Each names one conversation.
pub const SESSION_HEADERS: [&str; 5] = [
    "session_id",
    "session-id",
    "conversation_id",
    "x-session-id",
    "x-claude-code-session-id",
];

impl Dialect {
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
