//! Turns a `[providers.*]` table into a provider's settings.

use std::path::{Path, PathBuf};

use axum::http::{HeaderName, HeaderValue, header};
use brama_credentials::read_text;
use brama_protocol::Dialect;
use brama_providers::{Model, PROFILES, Profile, ProviderSettings};
use toml::Spanned;
use url::Url;

use super::{
    Config, ConfigError, Place, SecretRef,
    address::{BadAddress, check_suffix, safe_url},
    document::{Document, locate},
    location, oauth, schema, suggest,
};

#[derive(Debug)]
pub struct ProviderConfig {
    pub settings: ProviderSettings,
    pub headers: Vec<(HeaderName, HeaderConfig)>,
    /// A private certificate authority, trusted beside the system's.
    pub ca_file: Option<(PathBuf, Place)>,
    pub offers_http2: bool,
    /// It bills by the token even where an account holds a grant.
    pub is_metered: bool,
    /// Only its accounts have addresses. `settings` has the first one's, where no other key may go.
    pub lacks_address: bool,
    pub place: Place,
}

#[derive(Debug)]
pub enum HeaderConfig {
    Literal(HeaderValue),
    Secret(SecretRef),
}

impl ProviderConfig {
    /// As its profile describes it, at the profile's own address unless another is given.
    pub(super) fn new(
        name: &str,
        profile: &'static Profile,
        base_url: Option<&str>,
        place: Place,
    ) -> Result<Self, BadAddress> {
        let written = base_url.or(profile.base_url);
        let base_url = safe_url(written.ok_or(BadAddress::Missing(profile.name))?)?;
        let mut settings = ProviderSettings::new(name.into(), profile, base_url);
        settings.oauth = oauth::resolve(None, &profile.oauth).ok().flatten();
        check_suffix(&settings)?;
        Ok(Self {
            settings,
            headers: Vec::new(),
            ca_file: None,
            offers_http2: true,
            is_metered: false,
            lacks_address: false,
            place,
        })
    }

    /// Holds the name of a provider whose table has an error. It is never called.
    pub(super) fn stand_in(name: &str, place: Place) -> Option<Self> {
        Self::new(
            name,
            Profile::named("openai-compatible")?,
            Some("http://invalid"),
            place,
        )
        .ok()
    }
}

pub fn resolve(
    document: &Document,
    name: &Spanned<String>,
    table: &schema::Provider,
    file: &schema::File,
) -> Result<ProviderConfig, ConfigError> {
    let profile = profile(document, table.profile.as_ref().unwrap_or(name))?;
    let region = location::provider_region(document, name, table, profile, file)?;
    let usual = location::usual_url(profile, region.as_deref());
    let of_accounts = || {
        location::of_every_account(file, name, |it| it.base_url.as_ref())
            .filter(|_| usual.is_none())
    };
    let written = table.base_url.as_ref().or_else(of_accounts);
    let place = document.place(written.unwrap_or(name).span());
    let base_url = written.map(|url| url.get_ref().clone()).or(usual);
    let mut provider = ProviderConfig::new(
        document.name(name)?,
        profile,
        base_url.as_deref(),
        place.clone(),
    )
    .map_err(|why| place.error(format!("base_url {why}")))?;

    provider.lacks_address = table.base_url.is_none() && written.is_some();
    let settings = &mut provider.settings;
    settings.region = region;
    settings.project = location::project(document, table.project.as_ref(), profile)?;
    if let Some(written) = &table.oauth {
        settings.oauth = oauth::resolve(Some(written.get_ref()), &profile.oauth)
            .map_err(|problem| document.error(written.span(), problem))?;
    }
    if let Some(written) = &table.usage_url {
        let url = usage_url(written.get_ref(), &settings.base_url)
            .map_err(|why| document.error(written.span(), format!("usage_url {why}")))?;
        settings.usage_url = Some(url);
    }
    if let Some(dialects) = &table.speaks {
        if dialects.get_ref().is_empty() {
            return Err(document.error(
                dialects.span(),
                "`speaks` is empty; name at least one dialect",
            ));
        }
        let is_served =
            |dialect: &Dialect| profile.cloud.is_none_or(|cloud| cloud.serves(*dialect));
        if !dialects.get_ref().iter().all(is_served) {
            let problem = format!(
                "`speaks` names a dialect that {} does not serve; remove it",
                profile.name
            );
            return Err(document.error(dialects.span(), problem));
        }
        settings.speak(dialects.get_ref());
    }
    settings.translate_to = table.translate_to.unwrap_or(settings.translate_to);
    if !settings
        .endpoints
        .contains(&settings.translate_to.endpoint())
    {
        let problem =
            "`translate_to` names a dialect that this provider does not speak; add it to `speaks`";
        return Err(document.error(name.span(), problem));
    }
    settings.weles_name = table.weles_name.as_deref().unwrap_or(profile.name).into();
    settings.models = table.models.iter().map(|id| Model::named(id)).collect();
    provider.headers = headers(document, &table.headers)?;
    provider.offers_http2 = table.http2.unwrap_or(true);
    provider.is_metered = table.metered;
    provider.ca_file = table
        .ca_file
        .as_ref()
        .map(|file| (document.locate(file.get_ref()), document.place(file.span())));
    Ok(provider)
}

/// A provider's `ca_file`, for a command that has no use for the rest of the config.
pub fn ca_file_of(config: &Path, provider: &str) -> Option<PathBuf> {
    let document: toml::Table = read_text(config).ok()?.parse().ok()?;
    let file = document.get("providers")?.get(provider)?.get("ca_file")?;
    Some(locate(config, file.as_str()?.as_ref()))
}

pub fn profile_names() -> String {
    let names: Vec<_> = PROFILES.iter().map(|profile| profile.name).collect();
    names.join(", ")
}

/// Suggests a configured or built-in provider for a name that is neither.
pub(super) fn provider_hint(written: &str, config: &Config) -> String {
    let configured = config.providers.keys().map(|id| &**id);
    suggest::hint(written, configured.chain(PROFILES.iter().map(|it| it.name)))
}

fn profile(document: &Document, name: &Spanned<String>) -> Result<&'static Profile, ConfigError> {
    Profile::named(name.get_ref()).ok_or_else(|| {
        let known = profile_names();
        let hint = suggest::hint(name.get_ref(), PROFILES.iter().map(|it| it.name));
        let problem = format!("'{name}' is not a profile{hint}; set `profile` to one of {known}");
        document.error(name.span(), problem)
    })
}

/// The usage URL shares the HTTP client of `base_url`, which supports only that URL's scheme.
fn usage_url(written: &str, base_url: &Url) -> Result<Url, BadAddress> {
    Some(safe_url(written)?)
        .filter(|url| url.scheme() == base_url.scheme())
        .ok_or(BadAddress::OtherScheme)
}

fn headers(
    document: &Document,
    written: &schema::Tables<schema::Header>,
) -> Result<Vec<(HeaderName, HeaderConfig)>, ConfigError> {
    let mut headers = Vec::new();
    for (key, value) in written {
        let invalid = |problem: &str| document.error(key.span(), problem);
        let name = HeaderName::try_from(key.get_ref()).map_err(|_| invalid("not a header name"))?;
        if [header::CONTENT_LENGTH, header::TRANSFER_ENCODING].contains(&name) {
            return Err(invalid("Brama sets this header itself; remove it"));
        }
        let value = match value {
            schema::Header::Secret(source) => {
                HeaderConfig::Secret(document.secret(&Spanned::new(key.span(), source.clone())))
            }
            schema::Header::Text(text) => {
                let mut value = HeaderValue::try_from(text)
                    .map_err(|_| invalid("a header's value is one line of text"))?;
                // Long literals are treated as secrets too: people do write them here.
                value.set_sensitive(value.len() >= 16);
                HeaderConfig::Literal(value)
            }
        };
        headers.push((name, value));
    }
    Ok(headers)
}
