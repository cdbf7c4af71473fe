//! Turns a `[providers.*]` table into a provider that can be called.

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderName, HeaderValue, header};
use brama_providers::{Model, PROFILES, Profile, Provider, ProviderSettings};
use secrecy::ExposeSecret;
use toml::Spanned;
use url::Url;

use super::{
    ConfigError,
    address::{BadAddress, safe_url},
    ca_file,
    connector::Connector,
    document::Document,
    oauth, schema,
};

pub fn resolve(
    document: &Document,
    name: &Spanned<String>,
    table: &schema::Provider,
    connector: &mut Connector,
) -> Result<Arc<Provider>, ConfigError> {
    let profile = profile(document, table.profile.as_ref().unwrap_or(name))?;
    let roots = match &table.ca_file {
        Some(file) => ca_file::read(document.locate(file.get_ref()))
            .map_err(|why| document.error(file.span(), why.to_string()))?,
        None => Vec::new(),
    };
    let base_url = table.base_url.as_ref();
    let mut provider = connector
        .provider(
            document.name(name)?,
            profile,
            base_url.map(|url| url.get_ref().as_str()),
            &roots,
        )
        .map_err(|why| {
            document.error(base_url.unwrap_or(name).span(), format!("base_url {why}"))
        })?;

    if let Some(written) = &table.oauth {
        provider.settings.oauth = oauth::resolve(Some(written.get_ref()), &profile.oauth)
            .map_err(|problem| document.error(written.span(), problem))?;
    }
    if let Some(oauth) = &provider.oauth {
        provider.oauth_http = connector
            .client(&oauth.token_url, &roots)
            .map_err(|why| document.error(name.span(), format!("oauth.token_url {why}")))?;
    }
    if let Some(written) = &table.usage_url {
        let url = usage_url(written.get_ref(), &provider.base_url)
            .map_err(|why| document.error(written.span(), format!("usage_url {why}")))?;
        provider.settings.usage_url = Some(url);
    }
    let translate_to = table.translate_to.unwrap_or(provider.translate_to);
    if !profile.endpoints.contains(&translate_to.endpoint()) {
        let problem = "`translate_to` names a dialect that this profile does not speak";
        return Err(document.error(name.span(), problem));
    }
    Ok(Arc::new(Provider {
        settings: ProviderSettings {
            translate_to,
            weles_name: table.weles_name.as_deref().unwrap_or(profile.name).into(),
            models: table.models.iter().map(|id| Model::named(id)).collect(),
            vision_models: table.vision_models.clone(),
            ..provider.settings
        },
        headers: headers(document, &table.headers)?,
        ..provider
    }))
}

pub fn profile_names() -> String {
    let names: Vec<_> = PROFILES.iter().map(|profile| profile.name).collect();
    names.join(", ")
}

fn profile(document: &Document, name: &Spanned<String>) -> Result<&'static Profile, ConfigError> {
    Profile::named(name.get_ref()).ok_or_else(|| {
        let known = profile_names();
        let problem = format!("'{name}' is not a profile; set `profile` to one of {known}");
        document.error(name.span(), problem)
    })
}

/// It is called with the client of `base_url`, which is set up for that scheme.
fn usage_url(written: &str, base_url: &Url) -> Result<Url, BadAddress> {
    Some(safe_url(written)?)
        .filter(|url| url.scheme() == base_url.scheme())
        .ok_or(BadAddress::OtherScheme)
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
