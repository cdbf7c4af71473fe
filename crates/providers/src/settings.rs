//! A profile at an address, as the operator configured it. It holds no secret and no client.

use std::sync::Arc;

use brama_actors::{ProviderId, Route};
use brama_protocol::{Destination, Dialect, Endpoint, ModelFacts, url_below};
use url::Url;

use crate::{Model, Profile, oauth::OAuth};

#[derive(Clone, Debug)]
pub struct ProviderSettings {
    pub id: ProviderId,
    pub profile: &'static Profile,
    pub base_url: Url,
    /// Set for each provider of a cloud that has regions.
    pub region: Option<Arc<str>>,
    /// Google Cloud's project.
    pub project: Option<Arc<str>>,
    /// What the endpoints' paths are appended to.
    pub api_url: Url,

    /// Those of its profile, unless the config says which dialects it speaks.
    pub endpoints: Vec<Endpoint>,
    /// The models that the config names; with none, they are discovered.
    pub models: Arc<[Model]>,
    pub usage_url: Option<Url>,
    /// The dialect to translate into when the provider does not speak the caller's.
    pub translate_to: Dialect,
    pub oauth: Option<OAuth>,
    /// The name that Weles knows it by.
    pub weles_name: String,
}

/// What a caller asks for, as far as that decides where the request goes.
#[derive(Clone, Copy)]
pub struct Asked {
    pub endpoint: Endpoint,
    pub stream: bool,
    pub offers_tools: bool,
    /// An alias or a selector chose the model.
    pub is_chosen: bool,
}

impl ProviderSettings {
    /// With the profile's defaults, and no OAuth.
    pub fn new(id: ProviderId, profile: &'static Profile, base_url: Url) -> Self {
        let folder = Url::parse(&format!("{}/", base_url.as_str().trim_end_matches('/')));
        // Azure's older addresses, which name a deployment, have no Responses below them.
        let is_deployment = base_url.path().contains("/openai/deployments/");
        let mut settings = Self {
            id,
            region: None,
            project: None,
            endpoints: profile.endpoints.into(),
            profile,
            api_url: url_below(&base_url, profile.path_prefix),
            usage_url: profile
                .usage_path
                .and_then(|path| folder.ok()?.join(path).ok()),
            base_url,
            models: Arc::default(),
            translate_to: profile.native(),
            oauth: None,
            weles_name: profile.name.into(),
        };
        if is_deployment || settings.names_googles_chat() {
            settings.speak(&[Dialect::Chat]);
            settings.endpoints.retain(|endpoint| !endpoint.stores());
        }
        settings
    }

    /// The same provider at another address, for an account that has its own.
    pub fn at(&self, base_url: Url, region: Option<Arc<str>>) -> Self {
        let moved = Self::new(self.id.clone(), self.profile, base_url);
        Self {
            region,
            base_url: moved.base_url,
            api_url: moved.api_url,

            usage_url: moved.usage_url,
            ..self.clone()
        }
    }

    /// Speaks exactly these dialects. It translates into its profile's choice if that is among
    /// them, and otherwise into the first.
    pub fn speak(&mut self, dialects: &[Dialect]) {
        let others = self.profile.endpoints.iter().copied().filter(|endpoint| {
            let goes_with_dialect =
                endpoint.is_conversation() || endpoint.dialect() == Dialect::Gemini;
            !endpoint.generates() && (!goes_with_dialect || dialects.contains(&endpoint.dialect()))
        });
        self.endpoints = dialects
            .iter()
            .map(|dialect| dialect.endpoint())
            .chain(others)
            .collect();
        if !dialects.contains(&self.translate_to) {
            self.translate_to = dialects.first().copied().unwrap_or(self.translate_to);
        }
    }

    pub fn destination<'a>(
        &'a self,
        asked: Asked,
        model: &'a str,
        facts: &'a ModelFacts,
    ) -> Destination<'a> {
        let endpoint = self.endpoint_for(asked, facts);
        let quirks = self.profile.quirks_for(
            endpoint.dialect(),
            facts.base_model.as_deref().unwrap_or(model),
        );
        Destination {
            api_url: self.url_for(endpoint.dialect()),
            endpoint,
            model,
            stream: asked.stream || quirks.requires_stream(endpoint),
            is_chosen: asked.is_chosen,
            quirks,
            facts,
        }
    }

    /// The address of what it stores at `endpoint`. `rest` is already escaped.
    pub fn stored_url(&self, endpoint: Endpoint, rest: &str) -> Url {
        url_below(
            &self.url_for(endpoint.dialect()),
            &[endpoint.path(), rest].concat(),
        )
    }

    /// The dialect in whose form it lists its models.
    pub(crate) fn list_dialect(&self) -> Dialect {
        match self.profile.native() {
            Dialect::Gemini if !self.endpoints.contains(&Endpoint::GenerateContent) => {
                Dialect::Chat
            }
            native => native,
        }
    }

    pub(crate) fn models_url(&self) -> Url {
        let dialect = self.list_dialect();
        let mut url = url_below(&self.url_for(dialect), "/models");
        if dialect == Dialect::Gemini {
            url.query_pairs_mut().append_pair("pageSize", "1000");
        }
        for (name, value) in self.profile.models_query {
            url.query_pairs_mut().append_pair(name, value);
        }
        url
    }

    /// The caller's own endpoint if the model serves the request there, or else the one to translate
    /// into.
    pub fn endpoint_for(&self, asked: Asked, facts: &ModelFacts) -> Endpoint {
        let spoken = [asked.endpoint, self.translate_to.endpoint()].into_iter();
        let mut spoken = spoken
            .chain(self.endpoints.iter().copied().filter(|it| it.generates()))
            .filter(|endpoint| self.endpoints.contains(endpoint));
        let first = spoken.clone().next().unwrap_or(asked.endpoint);
        let serves = |endpoint: &Endpoint| {
            let is_untouched = *endpoint == asked.endpoint && !asked.is_chosen;
            let refuses_tools = *endpoint == Endpoint::Chat && facts.chat_tools == Some(false);
            let speaks = facts
                .speaks
                .as_ref()
                .is_none_or(|own| own.contains(&endpoint.dialect()));
            speaks && !(asked.offers_tools && refuses_tools && !is_untouched)
        };
        spoken
            .find(serves)
            .filter(|_| asked.endpoint.generates())
            .unwrap_or(first)
    }

    /// Whether it can count a request for this model at `endpoint`.
    pub fn counts(&self, endpoint: Endpoint, facts: &ModelFacts) -> bool {
        let speaks = facts.speaks.as_ref();
        self.endpoints.contains(&endpoint)
            && speaks.is_none_or(|own| own.contains(&endpoint.dialect()))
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
}
