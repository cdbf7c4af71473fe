//! Providers: where each one lives, how it is called, and what its refusals mean.

mod answer;
mod classify;
pub mod client;
mod profiles;
mod redact;
mod reset;

use std::sync::Arc;

use axum::http::HeaderMap;
use brama_actors::ProviderId;
use url::Url;

pub use self::{
    answer::Answer,
    profiles::{PROFILES, Profile},
    redact::Redactor,
};
use crate::dialects::Endpoint;

/// A profile at an address, as the operator configured it.
#[derive(Debug)]
pub struct Provider {
    pub id: ProviderId,
    pub profile: &'static Profile,
    pub base_url: Url,
    pub models: Vec<Arc<str>>,
    /// Sent on every call.
    pub headers: HeaderMap,
    pub http: reqwest::Client,
}

impl Provider {
    /// `None` when the provider does not offer the endpoint.
    pub fn url(&self, endpoint: Endpoint) -> Option<Url> {
        let path = self.profile.path(endpoint)?;
        let mut url = self.base_url.clone();
        // Not `Url::join`, which would drop a query such as Azure's `api-version`.
        let base = self.base_url.path().trim_end_matches('/');
        url.set_path(&format!("{base}{}{path}", self.profile.path_prefix));
        Some(url)
    }
}
