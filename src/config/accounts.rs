//! Turns an `[accounts.*]` table into an account with its secret and its way of signing in.

use std::path::Path;

use brama_actors::AccountSpec;
use brama_providers::Provider;
use toml::Spanned;

use super::{
    Account, Config, ConfigError, DEFAULT_PRIORITY, SecretSource,
    document::Document,
    providers::profile_names,
    schema::{self, GrantSource, SignIn, SignInName},
};
use crate::credentials::{Member, Method, SignInCommand, Source, Vault};

/// An account with every default.
pub fn plain_spec(id: &str, provider: &Provider) -> AccountSpec {
    AccountSpec {
        id: id.into(),
        provider: provider.id.clone(),
        priority: DEFAULT_PRIORITY,
        max_concurrent: None,
        holds_grant: false,
        signs_in: false,
    }
}

pub fn resolve(
    document: &Document,
    name: &Spanned<String>,
    table: &schema::Account,
    config: &Config,
) -> Result<Account, ConfigError> {
    let (id, wanted) = (document.name(name)?, table.provider.get_ref());
    let provider = config.providers.get(wanted.as_str()).ok_or_else(|| {
        let problem = format!(
            "there is no provider '{wanted}'; add a [providers.{wanted}] table, or name one that \
             has a table or is built in: {}",
            profile_names()
        );
        document.error(table.provider.span(), problem)
    })?;
    let source = match (&table.api_key, &table.grant) {
        (Some(_), Some(grant)) => {
            return Err(document.error(grant.span(), "keep either `api_key` or `grant`"));
        }
        (None, Some(grant)) => grant_source(document, grant, provider, config)?,
        (Some(key), None) => {
            let key = document.secret(key)?;
            let file = match key.source {
                SecretSource::File(path) => Some(path),
                SecretSource::Env(_) => None,
            };
            Source::Key {
                value: key.value,
                file,
            }
        }
        (None, None) if provider.profile.needs_key => {
            let problem = format!(
                r#"account '{id}' has no key; add api_key = {{ env = "NAME" }}, or a `grant`"#
            );
            return Err(document.error(name.span(), problem));
        }
        (None, None) => Source::Nothing,
    };
    let sign_in = match &table.sign_in {
        Some(written) => sign_in(document, written, &source, config)?,
        None => config.default_sign_in(&source),
    };
    let spec = AccountSpec {
        priority: table.priority.unwrap_or(DEFAULT_PRIORITY),
        max_concurrent: table.max_concurrent,
        ..plain_spec(id, provider)
    };
    Ok(Account {
        member: Member::new(spec, provider.clone(), source, sign_in),
        place: document.place(table.grant.as_ref().map_or(name.span(), Spanned::span)),
    })
}

fn grant_source(
    document: &Document,
    written: &Spanned<GrantSource>,
    provider: &Provider,
    config: &Config,
) -> Result<Source, ConfigError> {
    let invalid = |problem: String| document.error(written.span(), problem);
    if provider.oauth.is_none() {
        let (id, keys) = match provider.profile.oauth.token_url {
            Some(_) => (&provider.id, r#"client_id = "…""#),
            None => (&provider.id, r#"token_url = "…", client_id = "…""#),
        };
        return Err(invalid(format!(
            "a grant needs oauth = {{ {keys} }} under [providers.{id}]"
        )));
    }
    let source = match written.get_ref() {
        GrantSource::File { file } => Source::File(document.locate(file)),
        GrantSource::Vault { skarbiec } if Vault::is_item_id(skarbiec) => {
            Source::Vault(config.vault.clone(), skarbiec.clone())
        }
        GrantSource::Vault { .. } => return Err(invalid("this is not a vault item's id".into())),
    };
    let same = |other: &&Account| other.member.source.is_same_grant(&source);
    match config.accounts.iter().find(same) {
        Some(twin) => Err(invalid(format!(
            "account '{}' holds this grant too, and each would spend the other's refresh token; keep one",
            twin.member.spec.id
        ))),
        None => Ok(source),
    }
}

fn sign_in(
    document: &Document,
    written: &Spanned<SignIn>,
    source: &Source,
    config: &Config,
) -> Result<Option<Method>, ConfigError> {
    const WELES_NEEDS: &str = r#"sign_in = "weles" needs a [weles] table, and grant = { skarbiec = "ITEM" }, where Weles delivers"#;
    const NO_GRANT: &str = "only an account with a `grant` signs in; remove `sign_in`";
    let invalid = |problem| document.error(written.span(), problem);
    let method = match written.get_ref() {
        SignIn::Named(SignInName::None) => return Ok(None),
        SignIn::Named(SignInName::Weles) => config
            .default_sign_in(source)
            .ok_or_else(|| invalid(WELES_NEEDS))?,
        SignIn::Command { .. } if !source.is_grant() => return Err(invalid(NO_GRANT)),
        SignIn::Command { command } => {
            let (program, arguments) = command
                .split_first()
                .ok_or_else(|| invalid("`command` must name a program"))?;
            Method::Command(SignInCommand {
                program: document.program(Path::new(program)),
                arguments: arguments.to_vec(),
                folder: document.locate(Path::new(".")),
                timeout: config.sign_in_timeout,
            })
        }
    };
    Ok(Some(method))
}
