//! Turns an `[accounts.*]` table into an account with its credential's source and its sign-in.

use std::path::{Path, PathBuf};

use brama_actors::AccountSpec;
use brama_credentials::{Identity, SignInCommand, Vault};
use brama_providers::ProviderSettings;
use toml::Spanned;

use super::{
    Config, ConfigError, DEFAULT_PRIORITY, Place, ProviderConfig, SecretRef,
    document::Document,
    identity, location,
    providers::{profile_names, provider_hint},
    schema::{self, GrantSource, SignIn, SignInName},
};
use crate::budgets::Budget;

#[derive(Debug)]
pub struct AccountConfig {
    pub spec: AccountSpec,
    /// Its provider at the account's own address, if it has one.
    pub located: Option<ProviderSettings>,
    pub credential: CredentialConfig,
    pub sign_in: Option<SignInConfig>,
    pub budget: Budget,
    pub place: Place,
}

#[derive(Debug)]
pub enum CredentialConfig {
    /// A local server that takes no key.
    Nothing,
    Key(SecretRef),
    GrantFile(PathBuf),
    VaultItem(String),
    Identity(Identity),
}

#[derive(Debug)]
pub enum SignInConfig {
    Weles,
    Command(SignInCommand),
}

impl CredentialConfig {
    pub const fn is_grant(&self) -> bool {
        matches!(self, Self::GrantFile(_) | Self::VaultItem(_))
    }

    /// Where an operator replaces it, such as `the variable OPENAI_API_KEY`.
    pub fn location(&self) -> Option<String> {
        match self {
            Self::Nothing | Self::Identity(_) => None,
            Self::Key(key) => Some(key.source.to_string()),
            Self::GrantFile(path) => Some(format!("the file {}", path.display())),
            Self::VaultItem(item) => Some(format!("the vault item {item}")),
        }
    }

    fn is_same_grant(&self, other: &Self) -> bool {
        match (self, other) {
            (Self::GrantFile(ours), Self::GrantFile(theirs)) => ours == theirs,
            (Self::VaultItem(ours), Self::VaultItem(theirs)) => ours == theirs,
            _ => false,
        }
    }
}

/// An account with every default.
pub fn plain_spec(id: &str, provider: &ProviderSettings) -> AccountSpec {
    AccountSpec {
        id: id.into(),
        provider: provider.id.clone(),
        priority: DEFAULT_PRIORITY,
        max_concurrent: None,
        holds_grant: false,
        holds_identity: false,
        signs_in: false,
    }
}

pub fn resolve(
    document: &Document,
    name: &Spanned<String>,
    table: &schema::Account,
    config: &Config,
) -> Result<AccountConfig, ConfigError> {
    let id = document.name(name)?;
    let wanted = table.provider.get_ref();
    let ProviderConfig {
        settings: provider, ..
    } = config.providers.get(wanted.as_str()).ok_or_else(|| {
        let problem = format!(
            "there is no provider '{wanted}'{}; add a [providers.{wanted}] table, or name one that \
             has a table or is built in: {}",
            provider_hint(wanted, config),
            profile_names()
        );
        document.error(table.provider.span(), problem)
    })?;
    let identity = identity::resolve(document, table, provider)?;
    let source = match (&table.api_key, &table.grant) {
        _ if let Some(identity) = identity => CredentialConfig::Identity(identity),
        (Some(_), Some(grant)) => {
            return Err(document.error(grant.span(), "keep either `api_key` or `grant`"));
        }
        (None, Some(grant)) => grant_source(document, grant, provider, config)?,
        (Some(key), None) => CredentialConfig::Key(document.secret(key)),
        (None, None) if provider.profile.needs_key => {
            let other = match provider.profile.cloud.map(identity::key_and_profile) {
                Some((key, _)) => format!("{key} = {{}} for a cloud identity"),
                None => "a `grant`".into(),
            };
            let problem = format!(
                r#"account '{id}' has no key; add api_key = {{ env = "NAME" }}, or {other}"#
            );
            return Err(document.error(name.span(), problem));
        }
        (None, None) => CredentialConfig::Nothing,
    };
    let sign_in = match &table.sign_in {
        Some(written) => sign_in(document, written, &source, config)?,
        None => default_sign_in(&source, config),
    };
    let spec = AccountSpec {
        priority: table.priority.unwrap_or(DEFAULT_PRIORITY),
        max_concurrent: table.max_concurrent,
        ..plain_spec(id, provider)
    };
    Ok(AccountConfig {
        spec,
        located: location::of_account(document, table, provider)?,
        credential: source,
        sign_in,
        budget: Budget {
            budget_usd: table.budget_usd,
            token_budget: None,
            budget_period: table.budget_period,
        },
        place: document.place(table.grant.as_ref().map_or(name.span(), Spanned::span)),
    })
}

fn grant_source(
    document: &Document,
    written: &Spanned<GrantSource>,
    provider: &ProviderSettings,
    config: &Config,
) -> Result<CredentialConfig, ConfigError> {
    let invalid = |problem: String| document.error(written.span(), problem);
    if provider.oauth.is_none() {
        let id = &provider.id;
        let keys = match provider.profile.oauth.token_url {
            Some(_) => r#"client_id = "…""#,
            None => r#"token_url = "…", client_id = "…""#,
        };
        return Err(invalid(format!(
            "a grant needs oauth = {{ {keys} }} under [providers.{id}]"
        )));
    }
    let source = match written.get_ref() {
        GrantSource::File { file } => CredentialConfig::GrantFile(document.locate(file)),
        GrantSource::Vault { skarbiec } if Vault::is_item_id(skarbiec) => {
            CredentialConfig::VaultItem(skarbiec.clone())
        }
        GrantSource::Vault { .. } => return Err(invalid("this is not a vault item's id".into())),
    };
    let same = |other: &&AccountConfig| other.credential.is_same_grant(&source);
    match config.accounts.iter().find(same) {
        Some(duplicate) => Err(invalid(format!(
            "account '{}' holds this grant too, and each would spend the other's refresh token; keep one",
            duplicate.spec.id
        ))),
        None => Ok(source),
    }
}

/// Weles writes new grants to the vault, so it can sign in only accounts whose grant is there.
fn default_sign_in(source: &CredentialConfig, config: &Config) -> Option<SignInConfig> {
    let is_in_vault = matches!(source, CredentialConfig::VaultItem(_));
    (is_in_vault && config.weles.is_some()).then_some(SignInConfig::Weles)
}

fn sign_in(
    document: &Document,
    written: &Spanned<SignIn>,
    source: &CredentialConfig,
    config: &Config,
) -> Result<Option<SignInConfig>, ConfigError> {
    const WELES_NEEDS: &str = r#"sign_in = "weles" needs a [weles] table, and grant = { skarbiec = "ITEM" }, where Weles delivers"#;
    const NO_GRANT: &str = "only an account with a `grant` signs in; remove `sign_in`";
    let invalid = |problem| document.error(written.span(), problem);
    let method = match written.get_ref() {
        SignIn::Named(SignInName::None) => return Ok(None),
        SignIn::Named(SignInName::Weles) => {
            default_sign_in(source, config).ok_or_else(|| invalid(WELES_NEEDS))?
        }
        SignIn::Command { .. } if !source.is_grant() => return Err(invalid(NO_GRANT)),
        SignIn::Command { command } => {
            let (program, arguments) = command
                .split_first()
                .ok_or_else(|| invalid("`command` must name a program"))?;
            SignInConfig::Command(SignInCommand {
                program: document.program(Path::new(program)),
                arguments: arguments.to_vec(),
                folder: document.locate(Path::new(".")),
                timeout: config.sign_in_timeout,
            })
        }
    };
    Ok(Some(method))
}
