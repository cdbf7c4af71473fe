//! With no file, each provider whose usual variables are set gets one account of its own name.

use std::{env, sync::Arc};

use secrecy::SecretString;

use super::{
    Account, Config, ConfigError, SecretError, SecretSource, plain_spec, providers::Connector,
};
use crate::{
    credentials::{Member, Source},
    providers::{PROFILES, Profile},
};

pub fn config() -> Result<Config, ConfigError> {
    let mut config = Config::default();
    let mut connector = Connector::new(config.limits);
    for profile in PROFILES {
        let Some(prefix) = profile.env_prefix else {
            continue;
        };
        let api_key = api_key(prefix)?;
        // Honoured as the SDKs do: a key meant for another server must not go to the built-in one.
        let variable = format!("{prefix}_BASE_URL");
        let base_url = set(&variable).or_else(|| azure_endpoint(profile));
        if api_key.is_none() && (profile.needs_key || base_url.is_none()) {
            continue;
        }
        let provider = connector.provider(profile.name, profile, base_url.as_deref(), Vec::new());
        let provider = Arc::new(provider.map_err(|problem| fail(variable, problem))?);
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
    let variable = format!("{prefix}_API_KEY");
    match SecretSource::Env(variable.clone()).read() {
        Ok(value) => Ok(Some(value)),
        Err(SecretError::Unset(_) | SecretError::Empty(_)) => Ok(None),
        Err(problem) => Err(fail(variable, problem)),
    }
}

/// Azure's SDK names a resource, below which its API lies.
fn azure_endpoint(profile: &Profile) -> Option<String> {
    let resource = set("AZURE_OPENAI_ENDPOINT").filter(|_| profile.name == "azure-openai")?;
    Some(format!("{}/openai/v1", resource.trim_end_matches('/')))
}

fn set(variable: &str) -> Option<String> {
    env::var(variable)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

fn fail(variable: String, problem: impl ToString) -> ConfigError {
    let problem = problem.to_string();
    ConfigError::Environment { variable, problem }
}
