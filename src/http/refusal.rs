//! A refusal as an HTTP response.

use std::sync::Arc;

use axum::{
    http::{HeaderName, HeaderValue, StatusCode},
    response::{IntoResponse, Response},
};
use brama_actors::{Kind, Refusal};
use brama_protocol::ErrorBody;
use brama_store::DbError;
use serde_json::json;

use crate::{clients::Rejected, registry::RegistryError};

/// Also stored in the response's extensions, where `scope::enter` finds and logs it.
#[derive(Clone)]
pub struct Refused {
    pub refusal: Box<Refusal>,
    /// Set once the request has been dispatched.
    pub model: Option<Arc<str>>,
    /// Whose key it was, if that is known.
    pub client: Option<Arc<str>>,
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        Self {
            refusal: Box::new(refusal),
            model: None,
            client: None,
        }
    }
}

impl From<Rejected> for Refused {
    fn from(Rejected { client, refusal }: Rejected) -> Self {
        Self {
            refusal,
            client,
            model: None,
        }
    }
}

impl From<DbError> for Refused {
    fn from(error: DbError) -> Self {
        Refusal::from(RegistryError::from(error)).into()
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let refusal = &*self.refusal;
        let status = StatusCode::from_u16(refusal.kind.status());
        let mut response = status
            .unwrap_or(StatusCode::INTERNAL_SERVER_ERROR)
            .into_response();
        let body = json!(ErrorBody {
            error: refusal.into()
        });
        set_body(&mut response, "application/json", body.to_string());
        set(&mut response, "x-brama-fixer", refusal.fixer.as_str());
        set(&mut response, "x-brama-recovery", refusal.recovery());
        set(
            &mut response,
            "x-should-retry",
            refusal.should_retry().to_string(),
        );
        if let Some(seconds) = refusal.retry_after_seconds() {
            set(&mut response, "retry-after", seconds);
            // The SDKs prefer this one, and so do not sleep through a second rounding.
            let millis = refusal.retry_after.unwrap_or_default().as_millis() + 1;
            set(&mut response, "retry-after-ms", millis.to_string());
        }
        if refusal.kind == Kind::Unauthenticated {
            set(&mut response, "www-authenticate", "Bearer");
        }
        response.extensions_mut().insert(self);
        response
    }
}

pub fn set_body(response: &mut Response, content_type: &'static str, body: String) {
    set(response, "content-type", content_type);
    set(response, "content-length", body.len());
    *response.body_mut() = body.into();
}

pub fn set(response: &mut Response, name: &'static str, value: impl TryInto<HeaderValue>) {
    if let Ok(value) = value.try_into() {
        response
            .headers_mut()
            .insert(HeaderName::from_static(name), value);
    }
}
