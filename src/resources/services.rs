//! The clients of the alerts' webhook and of Weles.

use std::sync::Arc;

use brama_credentials::Weles;
use secrecy::ExposeSecret;
use url::Url;

use super::connector::Connector;
use crate::{
    Config, ConfigError,
    config::{SecretRef, WelesConfig, safe_url},
};

/// It has no `Debug`, since its URL is its secret.
#[derive(Clone)]
pub struct Webhook {
    pub url: Url,
    pub http: reqwest::Client,
}

pub fn webhook(secret: &SecretRef) -> Result<Webhook, ConfigError> {
    let url = safe_url(secret.read()?.expose_secret());
    let url = url.map_err(|why| secret.place.error(format!("the webhook {why}")))?;
    let http = Connector::default().http(&url, &[], &secret.place)?.general;
    Ok(Webhook { url, http })
}

pub fn weles(config: &Config) -> Result<Option<Arc<Weles>>, ConfigError> {
    let Some(WelesConfig {
        url,
        token,
        api_token,
    }) = &config.weles
    else {
        return Ok(None);
    };
    Ok(Some(Arc::new(Weles {
        url: url.clone(),
        token: Arc::new(token.read()?),
        api_token: api_token
            .as_ref()
            .map(SecretRef::read)
            .transpose()?
            .map(Arc::new),
        http: Connector::default().http(url, &[], &token.place)?.general,
        timeout: config.sign_in_timeout,
    })))
}
