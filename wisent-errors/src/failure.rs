//! The envelope and its JSON form.

use std::collections::BTreeMap;

use serde_json::{Map, Value};

use crate::{Code, Severity, point};

/// Facts about a failure, written in key order. Numbers travel as strings.
pub type Context = BTreeMap<String, String>;

/// One failure, as an operator reads it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Failure {
    pub failure_point: String,
    pub code: Code,
    pub service: String,
    pub impact: Option<String>,
    pub detail: Option<String>,
    pub context: Context,
}

impl Failure {
    /// Starts an envelope. Reporting a failure must not fail, so a blank or malformed name is
    /// noted in the context instead of being refused.
    pub fn or_fallback(point: impl Into<String>, code: Code, service: impl Into<String>) -> Self {
        let (point, service) = (trimmed(point), trimmed(service));
        let mut context = Context::new();
        let mut note = |field: &str, flaw: &str| {
            context.insert(format!("wisent_errors.{field}"), flaw.to_owned());
        };
        if point.is_none() {
            note("failure_point", "absent");
        }
        if let Some(flaw) = point.as_deref().and_then(point::flaw) {
            note("failure_point", "malformed");
            note("failure_point_cause", flaw);
        }
        if service.is_none() {
            note("service", "absent");
        }
        Self {
            failure_point: point.unwrap_or_else(|| "unknown".to_owned()),
            code,
            service: service.unwrap_or_else(|| "unknown".to_owned()),
            impact: None,
            detail: None,
            context,
        }
    }

    /// What the failure costs its caller.
    #[must_use]
    pub fn impact(mut self, impact: impl Into<String>) -> Self {
        self.impact = trimmed(impact);
        self
    }

    /// The reason that the layer below gave. It is trimmed but never cut or redacted.
    #[must_use]
    pub fn detail(mut self, detail: impl Into<String>) -> Self {
        self.detail = trimmed(detail);
        self
    }

    /// Adds a fact, replacing any earlier one of that key.
    #[must_use]
    pub fn with_context(mut self, key: impl Into<String>, value: impl Into<String>) -> Self {
        self.context.insert(key.into(), value.into());
        self
    }

    pub fn severity(&self) -> Severity {
        self.code.severity()
    }

    pub fn retryable(&self) -> bool {
        self.code.retryable()
    }

    pub fn outage(&self) -> bool {
        self.code.outage()
    }

    /// The envelope as one line of JSON.
    pub fn to_json(&self) -> String {
        self.to_value().to_string()
    }

    /// The order of keys is part of the format; serde_json's `preserve_order` feature keeps it.
    fn to_value(&self) -> Value {
        let mut fields = Map::new();
        let mut put = |key: &str, value: Value| fields.insert(key.to_owned(), value);
        put("failure_point", self.failure_point.as_str().into());
        put("error_code", self.code.as_str().into());
        put("service", self.service.as_str().into());
        put("impact", self.impact.as_deref().into());
        put("severity", self.severity().as_str().into());
        put("retryable", self.retryable().into());
        put("outage", self.outage().into());
        put("detail", self.detail.as_deref().into());
        if !self.context.is_empty() {
            put("context", self.context.clone().into_iter().collect());
        }
        Value::Object(fields)
    }
}

/// The text without surrounding whitespace, unless nothing is left.
fn trimmed(text: impl Into<String>) -> Option<String> {
    let text = text.into();
    Some(text.trim())
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}
