//! With no file, each provider whose usual variables are set gets one account of its own name.

use std::env;

use brama_credentials::{SecretError, SecretSource};
use brama_providers::{PROFILES, Profile};

use super::{
    AccountConfig, Config, ConfigError, CredentialConfig, Place, ProviderConfig, SecretRef,
    address::from_api_base, draft::Draft, plain_spec,
};

/// LiteLLM's pair of variables for Azure.
const AZURE_KEY: &str = "AZURE_API_KEY";
const AZURE_BASE: &str = "AZURE_API_BASE";
/// Azure's SDK takes the resource's URL, and the API is at a path below it.
const AZURE_RESOURCE: &str = "AZURE_OPENAI_ENDPOINT";

/// A provider's address, and the variable that names it.
struct Address {
    variable: String,
    url: String,
}

pub fn draft() -> Draft {
    let mut draft = Draft::default();
    for profile in PROFILES {
        let added = add_account(profile, &mut draft.config);
        draft.errors.keep(added);
    }
    draft
}

pub fn key_variables() -> Vec<String> {
    let prefixes = PROFILES.iter().filter_map(|profile| profile.env_prefix);
    let usual = prefixes.map(|prefix| format!("{prefix}_API_KEY"));
    usual.chain([AZURE_KEY.into()]).collect()
}

/// The provider at the address that the shell names for it, if it names one. A key that is meant for
/// that server must not go to the built-in one.
pub fn moved_provider(profile: &'static Profile) -> Result<Option<ProviderConfig>, ConfigError> {
    let address = profile.env_prefix.and_then(|it| address(it, profile));
    address.map(|it| provider(profile, Some(it))).transpose()
}

fn add_account(profile: &'static Profile, config: &mut Config) -> Result<(), ConfigError> {
    let Some(prefix) = profile.env_prefix else {
        return Ok(());
    };
    let mut address = address(prefix, profile);
    let mut key = api_key(format!("{prefix}_API_KEY"))?;
    // Other Azure services use this name too, so it counts only beside an address.
    if key.is_none() && is_azure(profile) && address.is_some() {
        key = api_key(AZURE_KEY.into())?;
        if key.is_some() {
            address = in_older_form(AZURE_BASE.into(), profile).or(address);
        }
    }
    let is_keyless_server = !profile.needs_key && set(&format!("{prefix}_BASE_URL")).is_some();
    if key.is_none() && !is_keyless_server {
        return Ok(());
    }
    let provider = provider(profile, address)?;
    let place = provider.place.clone();
    let key = key.map(|source| SecretRef {
        source,
        place: place.clone(),
    });
    config.accounts.push(AccountConfig {
        spec: plain_spec(profile.name, &provider.settings),
        located: None,
        credential: key.map_or(CredentialConfig::Nothing, CredentialConfig::Key),
        sign_in: None,
        budget: Default::default(),
        place,
    });
    config
        .providers
        .insert(provider.settings.id.clone(), provider);
    Ok(())
}

fn provider(
    profile: &'static Profile,
    address: Option<Address>,
) -> Result<ProviderConfig, ConfigError> {
    let url = address.as_ref().map(|it| &*it.url);
    let place = Place("the environment".into());
    ProviderConfig::new(profile.name, profile, url, place).map_err(|why| {
        let usual = || format!("{}_BASE_URL", profile.env_prefix.unwrap_or_default());
        let variable = address.map_or_else(usual, |it| it.variable);
        ConfigError::Environment(format!("the variable {variable} {why}"))
    })
}

/// The variable, if it holds a key.
fn api_key(name: String) -> Result<Option<SecretSource>, ConfigError> {
    let variable = SecretSource::Env(name);
    match variable.read() {
        Ok(_) => Ok(Some(variable)),
        Err(SecretError::Unset(_) | SecretError::Empty(_)) => Ok(None),
        Err(problem) => Err(ConfigError::Environment(problem.to_string())),
    }
}

/// The SDKs' own variable comes before the one that LiteLLM and older SDKs read.
fn address(prefix: &str, profile: &Profile) -> Option<Address> {
    let variable = format!("{prefix}_BASE_URL");
    if let Some(url) = set(&variable) {
        return Some(Address { variable, url });
    }
    if !is_azure(profile) {
        return in_older_form(format!("{prefix}_API_BASE"), profile);
    }
    let of_resource = set(AZURE_RESOURCE).map(|resource| Address {
        variable: AZURE_RESOURCE.into(),
        url: format!("{}/openai/v1", resource.trim_end_matches('/')),
    });
    of_resource.or_else(|| in_older_form(AZURE_BASE.into(), profile))
}

fn in_older_form(variable: String, profile: &Profile) -> Option<Address> {
    let url = from_api_base(profile.name, &set(&variable)?);
    Some(Address { variable, url })
}

fn is_azure(profile: &Profile) -> bool {
    profile.name == "azure-openai"
}

fn set(variable: &str) -> Option<String> {
    env::var(variable)
        .ok()
        .filter(|value| !value.trim().is_empty())
}
