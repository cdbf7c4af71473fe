//! What a client reads. Clients branch on these shapes, so they gain and lose no key.

use brama_actors::{Refusal, RequestId};
use serde_json::{Value, json};

/// The object under `error`, in a response and in a stream's error event alike.
pub fn error(refusal: &Refusal) -> Value {
    let mut error = json!({
        "message": refusal.message,
        "type": refusal.kind.family(),
        "code": refusal.kind.code(),
        "retryable": refusal.kind.retryable(),
    });
    if let Some(attempts) = refusal.attempts {
        error["attempts"] = attempts.into();
    }
    error
}

/// The RFC 9457 document, for a caller that asks for one.
pub fn problem(refusal: &Refusal, request: RequestId, endpoint: &str) -> Value {
    let status = axum::http::StatusCode::from_u16(refusal.kind.status()).ok();
    let mut problem = json!({
        "type": "about:blank",
        "title": status.and_then(|status| status.canonical_reason()),
        "status": refusal.kind.status(),
        "code": refusal.kind.code(),
        "detail": refusal.message,
        "request_id": request.to_string(),
        "retryable": refusal.kind.retryable(),
        "fixer": refusal.fixer.as_str(),
        "recovery": refusal.recovery(),
        "endpoint": endpoint,
    });
    if let Some(attempts) = refusal.attempts {
        problem["attempts"] = attempts.into();
    }
    if let Some(reason) = refusal.reason {
        problem["reason"] = reason.into();
    }
    if let Some(path) = &refusal.field {
        problem["errors"] = json!([{ "path": path, "message": refusal.message }]);
    }
    problem
}
