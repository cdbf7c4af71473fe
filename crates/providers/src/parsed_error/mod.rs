//! Finds the error object in a provider's refusal, in whichever of the known shapes it comes.

pub mod reset;

use http::{HeaderMap, StatusCode, header};
use jiff::Timestamp;
use serde_json::Value;

/// Where providers put a code, most specific first.
const CODE_FIELDS: &[&str] = &[
    "/details/error_code",
    "/availability/code",
    "/metadata/limit_source",
    "/metadata/error_type",
    "/error_type",
    "/code",
    "/type",
    "/status",
];

/// The structured part of a refusal. Its message is not here, so no rule can read it.
pub(crate) struct ParsedError<'a> {
    pub status: StatusCode,
    pub headers: &'a HeaderMap,
    /// The provider's error object; null when the body holds none.
    pub error: &'a Value,
    pub request_tokens: u64,
    pub now: Timestamp,
}

impl ParsedError<'_> {
    pub fn codes(&self) -> impl Iterator<Item = &str> {
        let details = self.error["details"].as_array().into_iter().flatten();
        let fields = CODE_FIELDS.iter().filter_map(|at| self.error.pointer(at));
        details
            .map(|detail| &detail["reason"])
            .chain(fields)
            .filter_map(Value::as_str)
    }

    pub fn has_code(&self, wanted: &str) -> bool {
        self.codes().any(|code| code == wanted)
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn is_web_page(&self) -> bool {
        let kind = self.header(header::CONTENT_TYPE.as_str());
        self.error.is_null() && kind.is_some_and(|kind| kind.starts_with("text/html"))
    }
}

/// Finds the error object, and returns it and its message separately.
pub fn split_error(mut document: Value) -> (Value, Option<String>) {
    if let Some(first) = document.get_mut(0) {
        document = first.take();
    }
    let nested = [
        "/error",
        "/response/error",
        "/detail",
        "/x_groq/error",
        "/choices/0/error",
    ]
    .into_iter()
    .find(|at| document.pointer(at).is_some_and(Value::is_object));
    let error = nested.and_then(|at| document.pointer_mut(at).map(Value::take));
    let Value::Object(mut error) = error.unwrap_or(document) else {
        return (Value::Null, None);
    };
    let messages = ["message", "error", "detail"].map(|field| error.remove(field));
    let is_unknown_shape = nested.is_none()
        && messages.iter().all(Option::is_none)
        && !["code", "type"].iter().any(|key| error.contains_key(*key));
    if is_unknown_shape {
        return (Value::Null, None);
    }
    let message = messages.into_iter().find_map(|value| match value? {
        Value::String(text) => Some(text),
        _ => None,
    });
    (Value::Object(error), message)
}
