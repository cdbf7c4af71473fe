//! Makes providers as their profiles describe them, and the HTTP clients that call them.

use std::collections::HashMap;

use axum::http::HeaderMap;
use brama_protocol::Endpoint;
use brama_providers::{
    Profile, Provider, ProviderSettings,
    client::{self, Http},
};
use reqwest::{Certificate, Client};
use url::Url;

use super::{
    Limits,
    address::{BadAddress, safe_url},
    oauth,
};

/// Providers share clients where they can: each HTTPS one loads the system's certificates.
#[derive(Default)]
pub struct Connector {
    limits: Limits,
    by_scheme: HashMap<String, Http>,
}

impl Connector {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            ..Self::default()
        }
    }

    pub fn provider(
        &mut self,
        name: &str,
        profile: &'static Profile,
        base_url: Option<&str>,
        roots: &[Certificate],
    ) -> Result<Provider, BadAddress> {
        let written = base_url.or(profile.base_url);
        let base_url = safe_url(written.ok_or(BadAddress::Missing(profile.name))?)?;
        let http = self.http(&base_url, roots)?;
        let oauth = oauth::resolve(None, &profile.oauth).ok().flatten();
        let provider = Provider {
            oauth_http: match &oauth {
                Some(oauth) => self.client(&oauth.token_url, &[])?,
                None => http.pooled.clone(),
            },
            settings: ProviderSettings {
                oauth,
                ..ProviderSettings::new(name.into(), profile, base_url)
            },
            http,
            headers: HeaderMap::new(),
        };
        match surplus(&provider) {
            Some(ending) => Err(BadAddress::Surplus(ending)),
            None => Ok(provider),
        }
    }

    pub fn client(&mut self, url: &Url, roots: &[Certificate]) -> Result<Client, BadAddress> {
        Ok(self.http(url, roots)?.pooled)
    }

    fn http(&mut self, url: &Url, roots: &[Certificate]) -> Result<Http, BadAddress> {
        let shared = roots.is_empty();
        if let Some(client) = self.by_scheme.get(url.scheme()).filter(|_| shared) {
            return Ok(client.clone());
        }
        let patience = self.limits.stream_idle.min(self.limits.buffered_answer);
        let client = Http::new(url, roots.to_vec(), patience)
            .map_err(|error| BadAddress::Client(client::cause(error)))?;
        if shared {
            self.by_scheme.insert(url.scheme().into(), client.clone());
        }
        Ok(client)
    }
}

/// The end of a base URL that was copied with too much of a path, so that every call would be a 404.
fn surplus(provider: &Provider) -> Option<&'static str> {
    if provider
        .api_url
        .path()
        .trim_end_matches('/')
        .ends_with("/v1/v1")
    {
        return Some("/v1");
    }
    let base = provider.base_url.path().trim_end_matches('/');
    let mut endpoints = Endpoint::ALL.into_iter().map(Endpoint::path);
    endpoints.find(|path| base.ends_with(path))
}
