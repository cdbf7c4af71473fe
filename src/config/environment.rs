//! With no file, each provider whose usual variables are set gets one account of its own name.

use std::{env, sync::Arc};

use brama_providers::{PROFILES, Profile};
use secrecy::SecretString;

use super::{
    Account, Config, ConfigError, SecretError, SecretSource, connector::Connector, plain_spec,
};
use crate::credentials::{Member, Source};

pub fn config() -> Result<Config, ConfigError> {
    let mut config = Config::default();
    let mut connector = Connector::new(config.limits);
    for profile in PROFILES {
        let Some(prefix) = profile.env_prefix else {
            continue;
        };
        let api_key = api_key(prefix)?;
        // Honoured as the SDKs do: a key meant for another server must not go to the built-in one.
        let (variable, base_url) = base_url(prefix, profile);
        if api_key.is_none() && (profile.needs_key || base_url.is_none()) {
            continue;
        }
        let provider = connector.provider(profile.name, profile, base_url.as_deref(), &[]);
        let unusable = |why| ConfigError::Environment(format!("the variable {variable} {why}"));
        let provider = Arc::new(provider.map_err(unusable)?);
        let source = api_key.map_or(Source::Nothing, |value| Source::Key { value, file: None });
        let member = Member::new(
            plain_spec(profile.name, &provider),
            provider.clone(),
            source,
            None,
        );
        config.accounts.push(Account {
            member,
            place: "the environment".into(),
        });
        config.providers.insert(provider.id.clone(), provider);
    }
    Ok(config)
}

fn api_key(prefix: &str) -> Result<Option<SecretString>, ConfigError> {
    match SecretSource::Env(format!("{prefix}_API_KEY")).read() {
        Ok(value) => Ok(Some(value)),
        Err(SecretError::Unset(_) | SecretError::Empty(_)) => Ok(None),
        Err(problem) => Err(ConfigError::Environment(problem.to_string())),
    }
}

/// The variable that names the provider's address, and that address if it is set.
fn base_url(prefix: &str, profile: &Profile) -> (String, Option<String>) {
    // Azure's SDK names a resource, below which its API lies.
    const AZURE_RESOURCE: &str = "AZURE_OPENAI_ENDPOINT";
    let variable = format!("{prefix}_BASE_URL");
    match (set(&variable), set(AZURE_RESOURCE)) {
        (None, Some(resource)) if profile.name == "azure-openai" => {
            let url = format!("{}/openai/v1", resource.trim_end_matches('/'));
            (AZURE_RESOURCE.into(), Some(url))
        }
        (url, _) => (variable, url),
    }
}

fn set(variable: &str) -> Option<String> {
    env::var(variable)
        .ok()
        .filter(|value| !value.trim().is_empty())
}
