//! How a failure reads on the wire. `core::error_body` and `wisent-errors` write these shapes.

#![expect(dead_code, reason = "most fields are here for `/openapi.json`")]

use std::collections::BTreeMap;

use serde::Deserialize;
use utoipa::ToSchema;

/// A refusal, the same on every route and in every dialect.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ErrorBody {
    pub error: ErrorObject,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct ErrorObject {
    pub message: String,
    #[schema(example = "capacity_error")]
    pub r#type: String,
    /// Decide by this, never by the message.
    #[schema(example = "provider_rate_limited")]
    pub code: String,
    pub retryable: bool,
    /// Provider calls made; absent when the refusal came before any dispatch.
    #[schema(nullable = false)]
    pub attempts: Option<u32>,
}

/// A refusal as an RFC 9457 document, for a caller that accepts `application/problem+json`.
#[derive(Debug, Deserialize, ToSchema)]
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
    #[schema(nullable = false)]
    pub attempts: Option<u32>,
    /// The exact cause of a 403.
    #[schema(nullable = false)]
    pub reason: Option<String>,
    #[serde(default)]
    pub errors: Vec<FieldError>,
}

#[derive(Debug, Deserialize, ToSchema)]
pub struct FieldError {
    pub path: String,
    pub message: String,
}

/// A failure as an operator reads it, in reports and in the log.
#[derive(Deserialize, ToSchema)]
pub struct Envelope {
    #[schema(example = "brama.subscriptions.usage")]
    pub failure_point: String,
    pub error_code: String,
    pub service: String,
    pub impact: Option<String>,
    /// `warning`, `error` or `critical`.
    pub severity: String,
    pub retryable: bool,
    pub outage: bool,
    pub detail: Option<String>,
    #[schema(no_recursion)]
    pub cause: Option<Box<Envelope>>,
    /// In a report it has `attempted_at_ms`, and `subscription` if one account is concerned.
    #[serde(default)]
    pub context: BTreeMap<String, String>,
}

impl Problem {
    pub const MEDIA_TYPE: &str = "application/problem+json";
}
