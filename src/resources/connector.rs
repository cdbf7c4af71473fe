//! Builds providers, with the HTTP clients that call them.

use std::{collections::HashMap, sync::Arc};

use axum::http::{HeaderMap, HeaderValue};
use brama_providers::{
    Provider, ProviderSettings,
    client::{Certificate, Http},
};
use secrecy::ExposeSecret;
use url::Url;

use super::ca_file;
use crate::{
    ConfigError,
    config::{HeaderConfig, Limits, Place, ProviderConfig},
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

    pub fn provider(&mut self, config: &ProviderConfig) -> Result<Arc<Provider>, ConfigError> {
        self.provider_at(config, &config.settings)
    }

    pub fn provider_at(
        &mut self,
        config: &ProviderConfig,
        settings: &ProviderSettings,
    ) -> Result<Arc<Provider>, ConfigError> {
        let roots = match &config.ca_file {
            Some((path, place)) => ca_file::read(path.clone()).map_err(|why| place.error(why))?,
            None => Vec::new(),
        };
        let http = self.http(&settings.base_url, &roots, &config.place)?;
        let oauth_http = match &settings.oauth {
            Some(oauth) => self.http(&oauth.token_url, &roots, &config.place)?.general,
            None => http.general.clone(),
        };
        Ok(Arc::new(Provider {
            settings: settings.clone(),
            headers: headers(config)?,
            http: if config.offers_http2 {
                http
            } else {
                http.without_http2()
            },
            oauth_http,
        }))
    }

    pub fn http(
        &mut self,
        url: &Url,
        roots: &[Certificate],
        place: &Place,
    ) -> Result<Http, ConfigError> {
        let is_shared = roots.is_empty();
        if is_shared && let Some(client) = self.by_scheme.get(url.scheme()) {
            return Ok(client.clone());
        }
        let time_limit = self.limits.stream_idle.min(self.limits.buffered_answer);
        let client = Http::new(url, roots.to_vec(), time_limit).map_err(|error| {
            place.error(format!("this address cannot be called, because {error}"))
        })?;
        if is_shared {
            self.by_scheme.insert(url.scheme().into(), client.clone());
        }
        Ok(client)
    }
}

fn headers(config: &ProviderConfig) -> Result<HeaderMap, ConfigError> {
    let mut headers = HeaderMap::new();
    for (name, value) in &config.headers {
        let value = match value {
            HeaderConfig::Literal(value) => value.clone(),
            HeaderConfig::Secret(secret) => {
                let value = HeaderValue::try_from(secret.read()?.expose_secret());
                let mut value = value.map_err(|error| secret.place.error(error))?;
                value.set_sensitive(true);
                value
            }
        };
        headers.insert(name, value);
    }
    Ok(headers)
}
