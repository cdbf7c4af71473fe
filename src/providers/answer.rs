//! Reads a provider's refusal, in whichever of the known shapes it comes.

use axum::http::{HeaderMap, StatusCode, header};
use brama_actors::Fault;
use jiff::Timestamp;
use serde_json::Value;

use super::{Profile, Redactor, classify, reset};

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

/// An answer that is not the one asked for: an error status, or an error inside a 200.
pub struct Answer<'a> {
    pub status: StatusCode,
    pub headers: &'a HeaderMap,
    pub body: &'a [u8],
    /// An estimate of the request that it refuses.
    pub request_tokens: u64,
}

/// The structured part of a refusal. Its message is not here, so no rule can read it.
pub(super) struct Refused<'a> {
    pub status: StatusCode,
    pub headers: &'a HeaderMap,
    /// The provider's error object; null when the body holds none.
    pub error: &'a Value,
    pub request_tokens: u64,
    pub now: Timestamp,
}

impl Answer<'_> {
    pub fn read(&self, profile: &Profile, redactor: &Redactor, now: Timestamp) -> Fault {
        let document = serde_json::from_slice(self.body).unwrap_or_default();
        let (error, sentence) = take_apart(document);
        let refused = Refused {
            status: self.status,
            headers: self.headers,
            error: &error,
            request_tokens: self.request_tokens,
            now,
        };
        let sentence = sentence.filter(|text| !text.trim().is_empty());
        let quoted = sentence.map(|text| redactor.clean(&text));
        let message = match &quoted {
            Some(text) => redactor.for_record(text),
            None => self.describe(&refused, redactor),
        };
        let (class, scope) = classify::classify(profile, &refused);
        let mut fault = Fault {
            scope,
            for_caller: quoted.filter(|text| *text != message).map(Into::into),
            status: (!self.status.is_success()).then_some(self.status.as_u16()),
            reset: reset::stated(&refused),
            ..Fault::new(class, message)
        };
        (profile.refine)(&refused, &mut fault);
        fault
    }

    /// A body that is not the provider's error object is described, never quoted.
    fn describe(&self, refused: &Refused<'_>, redactor: &Redactor) -> String {
        let is_slug = |code: &&str| {
            let slug_byte = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.".contains(&byte);
            code.len() <= 64 && code.bytes().all(slug_byte)
        };
        let what = match refused.codes().find(is_slug) {
            Some(code) => format!("the code {}", redactor.for_record(&redactor.clean(code))),
            None if self.status.is_redirection() => "a redirect, which is not followed".into(),
            None if self.body.is_empty() => "an empty body".into(),
            None if refused.is_web_page() => "an HTML page".into(),
            None => format!("{} bytes that Brama cannot read", self.body.len()),
        };
        let status = self.status.as_u16();
        format!("the provider answered HTTP {status} with {what}")
    }
}

impl Refused<'_> {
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

/// Finds the error object and lifts its sentence out of it.
fn take_apart(mut document: Value) -> (Value, Option<String>) {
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
    let said = ["message", "error", "detail"].map(|field| error.remove(field));
    let flat_and_foreign = nested.is_none()
        && said.iter().all(Option::is_none)
        && !["code", "type"].iter().any(|key| error.contains_key(*key));
    if flat_and_foreign {
        return (Value::Null, None);
    }
    let sentence = said.into_iter().find_map(|value| match value? {
        Value::String(text) => Some(text),
        _ => None,
    });
    (Value::Object(error), sentence)
}
