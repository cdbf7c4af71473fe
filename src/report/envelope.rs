//! Describes, for `/openapi.json`, the envelope that `wisent-errors` writes.

#![expect(dead_code, reason = "nothing is read into it")]

use std::collections::BTreeMap;

use utoipa::ToSchema;

/// A failure as an operator reads it, in reports and in the log.
#[derive(ToSchema)]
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
    #[schema(required = false)]
    pub context: BTreeMap<String, String>,
}
