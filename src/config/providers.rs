//! Turns a `[providers.*]` table into a provider that can be called.

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use reqwest::Certificate;
use secrecy::ExposeSecret;
use toml::Spanned;
use url::Url;

use super::{ConfigError, Limits, document::Document, schema};
use crate::{
    catalog::Inventory,
    providers::{PROFILES, Profile, Provider, client},
};

/// Why an address cannot be called. It is never repeated: it may hold a key.
#[derive(Debug, thiserror::Error)]
pub enum Unreachable {
    #[error("is needed, because the {0} profile has no address of its own")]
    NoAddress(&'static str),
    #[error("must be a whole URL, such as https://host/v1")]
    Malformed,
    #[error("must not hold a user or password")]
    HoldsPassword,
    #[error("must use the same scheme as base_url")]
    OtherScheme,
    #[error("must use https, unless its host is loopback or private")]
    Insecure,
    #[error("cannot be called, because no HTTP client can be set up: {0}")]
    Client(String),
}

/// Providers share clients where they can: each HTTPS one loads the system's certificates.
pub struct Connector {
    limits: Limits,
    clients: std::collections::HashMap<String, reqwest::Client>,
}

impl Connector {
    pub fn new(limits: Limits) -> Self {
        Self {
            limits,
            clients: Default::default(),
        }
    }

    pub fn provider(
        &mut self,
        name: &str,
        profile: &'static Profile,
        base_url: Option<&str>,
        roots: Vec<Certificate>,
    ) -> Result<Provider, Unreachable> {
        let written = base_url
            .or(profile.base_url)
            .ok_or(Unreachable::NoAddress(profile.name))?;
        let base_url = safe_url(written)?;
        let http = self.client(&base_url, roots)?;
        let oauth = super::oauth::resolve(None, &profile.oauth).ok().flatten();
        Ok(Provider {
            id: name.into(),
            profile,
            oauth_http: oauth.as_ref().map_or(Ok(http.clone()), |oauth| {
                self.client(&oauth.token_url, Vec::new())
            })?,
            oauth,
            http,
            weles_name: profile.name.into(),
            usage_url: profile
                .usage_path
                .and_then(|path| usage_url(&base_url, path)),
            base_url,
            configured: Arc::default(),
            translate_to: profile.native(),
            vision_models: Vec::new(),
            headers: HeaderMap::new(),
        })
    }

    pub fn client(
        &mut self,
        url: &Url,
        roots: Vec<Certificate>,
    ) -> Result<reqwest::Client, Unreachable> {
        let shared = roots.is_empty();
        if let Some(client) = self.clients.get(url.scheme()).filter(|_| shared) {
            return Ok(client.clone());
        }
        let patience = self.limits.stream_idle.min(self.limits.buffered_answer);
        let client = client::build(url, roots, patience);
        let client = client.map_err(|error| Unreachable::Client(client::cause(error)))?;
        if shared {
            self.clients.insert(url.scheme().into(), client.clone());
        }
        Ok(client)
    }
}

fn usage_url(base: &Url, relative: &str) -> Option<Url> {
    Url::parse(&format!("{}/", base.as_str().trim_end_matches('/')))
        .ok()?
        .join(relative)
        .ok()
}

pub fn safe_url(written: &str) -> Result<Url, Unreachable> {
    match Url::parse(written.trim()).ok().filter(Url::has_host) {
        None => Err(Unreachable::Malformed),
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            Err(Unreachable::HoldsPassword)
        }
        Some(url) if !client::is_safe(&url) => Err(Unreachable::Insecure),
        Some(url) => Ok(url),
    }
}

pub fn resolve(
    document: &Document,
    name: &Spanned<String>,
    table: &schema::Provider,
    connector: &mut Connector,
) -> Result<Arc<Provider>, ConfigError> {
    let chosen = table.profile.as_ref().unwrap_or(name);
    let profile = Profile::named(chosen.get_ref()).ok_or_else(|| {
        let known: Vec<_> = PROFILES.iter().map(|profile| profile.name).collect();
        let (chosen_name, known) = (chosen.get_ref(), known.join(", "));
        let problem = format!("'{chosen_name}' is not a profile; set `profile` to one of {known}");
        document.error(chosen.span(), problem)
    })?;
    let base_url = table.base_url.as_ref();
    let roots = table
        .ca_file
        .as_ref()
        .map(|file| roots(document, file))
        .transpose()?;
    let provider = connector
        .provider(
            document.name(name)?,
            profile,
            base_url.map(|url| url.get_ref().as_str()),
            roots.clone().unwrap_or_default(),
        )
        .map_err(|why| {
            document.error(base_url.unwrap_or(name).span(), format!("base_url {why}"))
        })?;
    let in_oauth = |problem| {
        document.error(
            table.oauth.as_ref().map_or(name.span(), Spanned::span),
            problem,
        )
    };
    let oauth = super::oauth::resolve(table.oauth.as_ref(), &profile.oauth).map_err(in_oauth)?;
    let token_url = oauth
        .as_ref()
        .map_or(&provider.base_url, |oauth| &oauth.token_url);
    let oauth_http = connector.client(token_url, roots.unwrap_or_default());
    let usage_url = table.usage_url.as_ref().map(|written| {
        let url = safe_url(written.get_ref()).and_then(|url| {
            match url.scheme() == provider.base_url.scheme() {
                true => Ok(url),
                false => Err(Unreachable::OtherScheme),
            }
        });
        url.map_err(|why| document.error(written.span(), format!("usage_url {why}")))
    });
    let translate_to = table.translate_to.unwrap_or(provider.translate_to);
    if !profile.endpoints.contains(&translate_to.endpoint()) {
        return Err(document.error(
            name.span(),
            "`translate_to` names a dialect that this profile does not speak",
        ));
    }
    Ok(Arc::new(Provider {
        translate_to,
        oauth_http: oauth_http.map_err(|why| in_oauth(format!("oauth.token_url {why}")))?,
        oauth,
        weles_name: table
            .weles_name
            .clone()
            .unwrap_or(provider.weles_name.clone()),
        configured: Inventory::configured(&table.models),
        vision_models: table.vision_models.clone(),
        usage_url: usage_url.transpose()?.or(provider.usage_url.clone()),
        headers: headers(document, &table.headers)?,
        ..provider
    }))
}

fn roots(
    document: &Document,
    file: &Spanned<std::path::PathBuf>,
) -> Result<Vec<Certificate>, ConfigError> {
    let path = document.locate(file.get_ref());
    let fail =
        |problem: String| document.error(file.span(), format!("{} {problem}", path.display()));
    let pem =
        super::document::read_text(&path).map_err(|e| fail(format!("cannot be read: {e}")))?;
    let roots = Certificate::from_pem_bundle(pem.as_bytes()).ok();
    let roots = roots.filter(|roots| !roots.is_empty());
    roots.ok_or_else(|| fail("holds no PEM certificate".into()))
}

fn headers(
    document: &Document,
    written: &schema::Tables<schema::Header>,
) -> Result<HeaderMap, ConfigError> {
    let mut headers = HeaderMap::new();
    for (key, value) in written {
        let invalid = |problem: &str| document.error(key.span(), problem);
        let name = HeaderName::try_from(key.get_ref()).map_err(|_| invalid("not a header name"))?;
        if [header::CONTENT_LENGTH, header::TRANSFER_ENCODING].contains(&name) {
            return Err(invalid("Brama sets this header itself; remove it"));
        }
        let (text, is_secret) = match value {
            schema::Header::Text(text) => (text.as_str().into(), false),
            schema::Header::Secret(source) => (
                document
                    .secret(&Spanned::new(key.span(), source.clone()))?
                    .value,
                true,
            ),
        };
        let value = HeaderValue::try_from(text.expose_secret());
        let mut value = value.map_err(|_| invalid("a header's value is one line of text"))?;
        // Long literals are treated as secrets too: it costs little and people do write them here.
        value.set_sensitive(is_secret || value.len() >= 16);
        headers.insert(name, value);
    }
    Ok(headers)
}
