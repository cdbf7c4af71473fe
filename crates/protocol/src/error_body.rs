//! The error bodies that clients get. Clients depend on their shape: add or remove no key.

use brama_actors::{Refusal, RequestId};
use http::StatusCode;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

/// A refusal, the same on every route and in every dialect.
#[derive(Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ErrorBody {
    pub error: ErrorObject,
}

#[derive(Serialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ErrorObject {
    pub message: String,
    #[schema(example = "capacity_error")]
    pub r#type: &'static str,
    /// Decide by this, never by the message.
    #[schema(example = "provider_rate_limited")]
    pub code: &'static str,
    pub retryable: bool,
    /// Provider calls made; absent when the refusal came before any dispatch.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub attempts: Option<u32>,
}

/// A refusal as an RFC 9457 document, for a caller that accepts `application/problem+json`.
#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Problem {
    pub r#type: String,
    pub title: String,
    pub status: u16,
    pub code: String,
    pub detail: String,
    pub request_id: String,
    pub retryable: bool,
    /// Who has to act: `caller`, `person` or `brama`.
    pub fixer: String,
    /// The next step, in one sentence.
    pub recovery: String,
    #[schema(example = "POST /v1/messages")]
    pub endpoint: String,
    /// Provider calls made; absent when the refusal came before any dispatch.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub attempts: Option<u32>,
    /// The exact cause of a 403.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub reason: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub errors: Vec<FieldError>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct FieldError {
    pub path: String,
    pub message: String,
}

impl From<&Refusal> for ErrorObject {
    fn from(refusal: &Refusal) -> Self {
        Self {
            message: refusal.callers_message().into(),
            r#type: refusal.kind.family(),
            code: refusal.kind.code(),
            retryable: refusal.kind.retryable(),
            attempts: refusal.attempts,
        }
    }
}

impl Problem {
    pub const MEDIA_TYPE: &str = "application/problem+json";

    pub fn new(refusal: &Refusal, request: RequestId, endpoint: String) -> Self {
        let status = refusal.kind.status();
        let title = StatusCode::from_u16(status)
            .ok()
            .and_then(|status| status.canonical_reason());
        let field = refusal.field.iter().map(|path| FieldError {
            path: path.to_string(),
            message: refusal.callers_message().into(),
        });
        Self {
            r#type: "about:blank".into(),
            title: title.unwrap_or_default().into(),
            status,
            code: refusal.kind.code().into(),
            detail: refusal.callers_message().into(),
            request_id: request.to_string(),
            retryable: refusal.kind.retryable(),
            fixer: refusal.fixer.as_str().into(),
            recovery: refusal.recovery().into(),
            endpoint,
            attempts: refusal.attempts,
            reason: refusal.reason.map(Into::into),
            errors: field.collect(),
        }
    }
}
