//! `[alerts]`, `[skarbiec]` and `[weles]`: what Brama calls beside providers.

use std::sync::Arc;

use secrecy::ExposeSecret;
use url::Url;

use super::{
    Config, ConfigError, Webhook,
    address::{BadAddress, safe_url},
    connector::Connector,
    document::Document,
    schema,
};
use crate::credentials::Weles;

pub fn resolve(
    document: &Document,
    file: &schema::File,
    config: &mut Config,
) -> Result<(), ConfigError> {
    let vault = &mut config.vault;
    vault.bin = document.program(file.skarbiec.bin.as_ref().unwrap_or(&vault.bin));
    vault.timeout = file.skarbiec.timeout.map_or(vault.timeout, |span| span.0);

    if let Some(written) = &file.alerts.webhook {
        let (url, http) = connect(document.secret(written)?.value.expose_secret())
            .map_err(|why| document.error(written.span(), format!("the webhook {why}")))?;
        config.webhook = Some(Webhook { url, http });
    }
    weles(document, &file.weles, config)
}

fn weles(
    document: &Document,
    table: &schema::Weles,
    config: &mut Config,
) -> Result<(), ConfigError> {
    config.sign_in_cooldown = table
        .cooldown
        .map_or(config.sign_in_cooldown, |span| span.0);
    config.sign_in_timeout = table.timeout.map_or(config.sign_in_timeout, |span| span.0);
    let (written, token) = match (&table.url, &table.token) {
        (Some(url), Some(token)) => (url, document.secret(token)?.value),
        (Some(url), None) => return Err(document.error(url.span(), "[weles] also needs a `token`")),
        (None, Some(token)) => {
            return Err(document.error(token.span(), "[weles] also needs a `url`"));
        }
        (None, None) => return Ok(()),
    };
    let (url, http) = connect(written.get_ref())
        .map_err(|why| document.error(written.span(), format!("weles.url {why}")))?;
    config.weles = Some(Arc::new(Weles {
        url,
        token: Arc::new(token),
        http,
        timeout: config.sign_in_timeout,
    }));
    Ok(())
}

fn connect(written: &str) -> Result<(Url, reqwest::Client), BadAddress> {
    let url = safe_url(written)?;
    let http = Connector::default().client(&url, &[])?;
    Ok((url, http))
}
