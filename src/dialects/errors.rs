//! How a refusal is put for each dialect's clients. The error object itself is always the same.

use brama_actors::{Kind, Refusal};
use bytes::Bytes;
use serde_json::json;

use super::{Dialect, sse};
use crate::core::error_body::ErrorObject;

/// Claude Code compacts on these words, and on no code.
const TOO_LONG: &str = "prompt is too long";

impl Dialect {
    pub fn phrase(self, refusal: Refusal) -> Refusal {
        if self != Self::Messages || refusal.kind != Kind::ContextLengthExceeded {
            return refusal;
        }
        refusal.reworded(|message| match message.contains(TOO_LONG) {
            true => message.into(),
            false => format!("{TOO_LONG}: {message}"),
        })
    }

    /// The event that ends a stream. Each has a top-level `error`, which is what makes the SDKs raise.
    pub fn error_event(self, refusal: &Refusal, sequence_number: u64) -> Bytes {
        let error = ErrorObject::from(refusal);
        let (code, message) = (error.code, &error.message);
        let event = match self {
            Self::Chat => json!({ "error": error }),
            Self::Messages => json!({ "type": "error", "error": error }),
            // Codex compacts on this code in this event.
            Self::Responses if refusal.kind == Kind::ContextLengthExceeded => json!({
                "type": "response.failed",
                "sequence_number": sequence_number,
                "response": { "object": "response", "status": "failed", "output": [], "error": error },
                "error": error,
            }),
            Self::Responses => {
                json!({ "type": "error", "sequence_number": sequence_number, "code": code, "message": message, "param": null, "error": error })
            }
        };
        sse::encode(event["type"].as_str(), &event)
    }
}
