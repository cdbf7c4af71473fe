//! Providers: where each one lives, how it is called, and what its refusals mean.

mod answer;
mod check;
mod classify;
pub mod client;
mod echo;
mod oauth;
mod profiles;
mod read;
mod redact;
mod reset;

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderValue};
use brama_actors::{Class, Credential, Fault, ProviderId, Route, Scope};
use secrecy::ExposeSecret;
use url::Url;

pub use self::{
    answer::Answer,
    oauth::{Encoding, KnownOAuth, OAuth},
    profiles::{PROFILES, Profile},
    read::ReadError,
    redact::Redactor,
    reset::retry_after,
};
use crate::{
    catalog::{Inventory, Model},
    dialects::{Dialect, Endpoint},
};

/// A profile at an address, as the operator configured it.
#[derive(Debug)]
pub struct Provider {
    pub id: ProviderId,
    pub profile: &'static Profile,
    pub base_url: Url,
    /// The models that the config names; with none, they are discovered.
    pub configured: Arc<Inventory>,
    pub vision_models: Vec<String>,
    pub usage_url: Option<Url>,
    /// The dialect for a caller whose own it does not speak.
    pub translate_to: Dialect,
    /// Sent on every call.
    pub headers: HeaderMap,
    pub http: client::Http,
    pub oauth: Option<OAuth>,
    pub oauth_http: reqwest::Client,
    /// The name that Weles knows it by.
    pub weles_name: String,
}

impl Provider {
    /// Adds the configured headers and the credential's.
    pub fn authorize(&self, headers: &mut HeaderMap, credential: &Credential) -> Result<(), Fault> {
        let unusable = |_| Fault {
            scope: Scope::Account,
            ..Fault::new(Class::CredentialRefused, "the credential fits in no header")
        };
        headers.extend(self.headers.clone());
        if let Some(secret) = &credential.secret {
            let secret = secret.expose_secret();
            let (name, value) = match self.profile.key_header.filter(|_| !credential.is_grant) {
                Some(name) => (name, secret.to_owned()),
                None => ("authorization", format!("Bearer {secret}")),
            };
            let mut value = HeaderValue::try_from(value).map_err(unusable)?;
            value.set_sensitive(true);
            headers.insert(name, value);
        }
        if let Some((name, tenant)) = self
            .profile
            .oauth
            .tenant_header
            .zip(credential.tenant.as_ref())
        {
            headers.insert(name, HeaderValue::try_from(&**tenant).map_err(unusable)?);
        }
        Ok(())
    }

    /// Knows every secret that a call with this credential carries.
    pub fn redactor(&self, credential: &Credential) -> Redactor {
        let configured = self.headers.values().filter(|value| value.is_sensitive());
        let configured = configured.filter_map(|value| Some(Arc::new(value.to_str().ok()?.into())));
        Redactor::of(configured.chain(credential.secret.clone()).collect())
    }

    pub fn below_base(&self, path: &str) -> Url {
        let mut url = self.base_url.clone();
        // Not `Url::join`, which would drop a query such as Azure's `api-version`.
        let base = self.base_url.path().trim_end_matches('/');
        url.set_path(&format!("{base}{}{path}", self.profile.path_prefix));
        url
    }

    pub fn models_url(&self) -> Url {
        let mut url = self.below_base("/models");
        for (name, value) in self.profile.models_query {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }

    pub fn endpoint_for(&self, asked: Endpoint) -> Endpoint {
        if self.profile.endpoints.contains(&asked) {
            asked
        } else {
            self.translate_to.endpoint()
        }
    }

    pub fn route(&self, model: &str) -> Route {
        Route {
            provider: self.id.clone(),
            model: model.into(),
        }
    }

    pub fn is_discovered(&self) -> bool {
        self.profile.lists_models && self.configured.models.is_empty()
    }

    pub fn sees(&self, model: &Model) -> bool {
        model.sees || self.vision_models.iter().any(|named| **named == *model.id)
    }
}
