//! Providers: where each one lives, how it is called, and what its refusals mean.

mod answer;
mod classify;
pub mod client;
mod oauth;
mod profiles;
mod redact;
mod reset;

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderValue};
use brama_actors::{Credential, ProviderId};
use secrecy::ExposeSecret;
use url::Url;

pub use self::{
    answer::Answer,
    oauth::{Encoding, KnownOAuth, OAuth},
    profiles::{PROFILES, Profile},
    redact::Redactor,
    reset::retry_after,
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
    pub oauth: Option<OAuth>,
    pub oauth_http: reqwest::Client,
    /// The name that Weles knows it by.
    pub weles_name: String,
}

impl Provider {
    /// Adds the configured headers and the credential's. `None` if the secret fits in no header.
    pub fn authorize(&self, headers: &mut HeaderMap, credential: &Credential) -> Option<()> {
        headers.extend(self.headers.clone());
        if let Some(secret) = &credential.secret {
            let secret = secret.expose_secret();
            let (name, value) = match self.profile.key_header.filter(|_| !credential.is_grant) {
                Some(name) => (name, secret.to_owned()),
                None => ("authorization", format!("Bearer {secret}")),
            };
            let mut value = HeaderValue::try_from(value).ok()?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        if let Some((name, tenant)) = self
            .profile
            .oauth
            .tenant_header
            .zip(credential.tenant.as_ref())
        {
            headers.insert(name, HeaderValue::try_from(&**tenant).ok()?);
        }
        Some(())
    }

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
