//! A profile at an address, as the operator configured it. It holds no secret and no client.

use std::sync::Arc;

use brama_actors::{ProviderId, Route};
use brama_protocol::{Destination, Dialect, Endpoint, url_below};
use url::Url;

use crate::{Model, Profile, oauth::OAuth};

#[derive(Clone, Debug)]
pub struct ProviderSettings {
    pub id: ProviderId,
    pub profile: &'static Profile,
    pub base_url: Url,
    /// What the endpoints' paths are appended to.
    pub api_url: Url,
    /// The models that the config names; with none, they are discovered.
    pub models: Arc<[Model]>,
    pub vision_models: Vec<String>,
    pub usage_url: Option<Url>,
    /// The dialect to translate into when the provider does not speak the caller's.
    pub translate_to: Dialect,
    pub oauth: Option<OAuth>,
    /// The name that Weles knows it by.
    pub weles_name: String,
}

impl ProviderSettings {
    /// With the profile's defaults, and no OAuth.
    pub fn new(id: ProviderId, profile: &'static Profile, base_url: Url) -> Self {
        let folder = Url::parse(&format!("{}/", base_url.as_str().trim_end_matches('/')));
        Self {
            id,
            profile,
            api_url: url_below(&base_url, profile.path_prefix),
            usage_url: profile
                .usage_path
                .and_then(|path| folder.ok()?.join(path).ok()),
            base_url,
            models: Arc::default(),
            vision_models: Vec::new(),
            translate_to: profile.native(),
            oauth: None,
            weles_name: profile.name.into(),
        }
    }

    /// Where a request for `model` goes, when its caller asked at `endpoint`.
    pub fn destination<'a>(
        &'a self,
        endpoint: Endpoint,
        model: &'a str,
        stream: bool,
    ) -> Destination<'a> {
        let endpoint = self.endpoint_for(endpoint);
        let quirks = &self.profile.quirks;
        Destination {
            api_url: &self.api_url,
            endpoint,
            model,
            stream: stream || quirks.requires_stream(endpoint),
            quirks,
        }
    }

    pub(crate) fn models_url(&self) -> Url {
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
        self.profile.lists_models && self.models.is_empty()
    }

    pub fn supports_vision(&self, model: &Model) -> bool {
        model.sees || self.vision_models.iter().any(|named| **named == *model.id)
    }
}
