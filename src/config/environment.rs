//! With no file, each provider whose usual variables are set gets one account of its own name.

use std::{env, sync::Arc};

use brama_actors::AccountSpec;

use super::{
    Account, Config, ConfigError, DEFAULT_PRIORITY, Secret, SecretError, SecretSource,
    providers::Connector,
};
use crate::providers::{PROFILES, Profile};

pub fn config() -> Result<Config, ConfigError> {
    let mut config = Config::default();
    let mut connector = Connector::new(config.limits);
    for profile in PROFILES {
        let api_key = api_key(profile)?;
        // Honoured as the SDKs do: a key meant for another server must not go to the built-in one.
        let variable = format!("{}_BASE_URL", profile.env_prefix);
        let base_url = set(&variable).or_else(|| azure_endpoint(profile));
        if api_key.is_none() && (profile.needs_key || base_url.is_none()) {
            continue;
        }
        let provider = connector.provider(profile.name, profile, base_url.as_deref(), Vec::new());
        let provider = provider.map_err(|problem| fail(variable, problem))?;
        let spec = AccountSpec {
            id: profile.name.into(),
            provider: provider.id.clone(),
            priority: DEFAULT_PRIORITY,
            max_concurrent: None,
        };
        config.accounts.push(Account { spec, api_key });
        config
            .providers
            .insert(provider.id.clone(), Arc::new(provider));
    }
    Ok(config)
}

fn api_key(profile: &Profile) -> Result<Option<Secret>, ConfigError> {
    let variable = format!("{}_API_KEY", profile.env_prefix);
    let source = SecretSource::Env(variable.clone());
    match source.read() {
        Ok(value) => Ok(Some(Secret { source, value })),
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
