//! Providers: where each one lives, how it is called, and what its refusals mean.

mod answer;
mod auth;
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

use axum::http::HeaderMap;
use brama_actors::{Credential, Fault, ProviderId, Route};
use brama_protocol::{Destination, Dialect, Endpoint, UpstreamRequest, url_below};
use url::Url;

pub use self::{
    answer::Answer,
    oauth::{Encoding, KnownOAuth, OAuth},
    profiles::{PROFILES, Profile},
    read::ReadError,
    redact::Redactor,
    reset::retry_after,
};
use crate::catalog::{Inventory, Model};

/// A profile at an address, as the operator configured it.
#[derive(Debug)]
pub struct Provider {
    pub id: ProviderId,
    pub profile: &'static Profile,
    pub base_url: Url,
    /// What the endpoints' paths are appended to.
    pub api_url: Url,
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
    /// Where a request for `model` goes, when its caller asked at `endpoint`.
    pub fn destination<'a>(
        &'a self,
        endpoint: Endpoint,
        model: &'a str,
        stream: bool,
    ) -> Destination<'a> {
        let endpoint = self.endpoint_for(endpoint);
        let manners = &self.profile.manners;
        Destination {
            api_url: &self.api_url,
            endpoint,
            model,
            stream: stream || manners.insists_on_stream(endpoint),
            manners,
        }
    }

    /// Adds the configured headers and the credential. Every call to the provider is made so.
    pub fn authenticate(
        &self,
        mut request: UpstreamRequest,
        credential: &Credential,
    ) -> Result<reqwest::Request, Fault> {
        request.headers.extend(self.headers.clone());
        self.profile
            .authenticator
            .authenticate(&mut request, credential)?;
        Ok(client::sendable(request))
    }

    /// Knows every secret that a call with this credential carries.
    pub fn redactor(&self, credential: &Credential) -> Redactor {
        let configured = self.headers.values().filter(|value| value.is_sensitive());
        let configured = configured.filter_map(|value| Some(Arc::new(value.to_str().ok()?.into())));
        Redactor::of(configured.chain(credential.secret.clone()).collect())
    }

    pub fn models_url(&self) -> Url {
        let mut url = url_below(&self.api_url, "/models");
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
