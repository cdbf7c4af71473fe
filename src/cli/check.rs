//! `brama check`.

use std::collections::BTreeMap;

use brama_actors::AccountSpec;
use serde_json::json;

use super::{CliError, Options, Outcome, banner::NO_ACCOUNT, output};
use crate::{
    Config, ConfigError,
    credentials::{Grant, Source},
    state_dir,
};

pub fn run(options: &Options) -> Outcome {
    let config = options.load_config(None).and_then(with_readable_grants);
    if options.json {
        let errors: Vec<_> = config
            .as_ref()
            .err()
            .iter()
            .map(ToString::to_string)
            .collect();
        let accounts = config.iter().flat_map(|config| &config.accounts);
        let accounts: Vec<_> = accounts.map(|account| &*account.member.spec.id).collect();
        output::json(&json!({ "ok": config.is_ok(), "errors": errors, "accounts": accounts }));
        return Ok(config.is_ok());
    }
    let config = config?;
    let source = match options.config_file() {
        Some(path) => format!("{} is valid", path.display()),
        None => "There is no config file; the environment is valid".into(),
    };
    output::print(match config.accounts.is_empty() {
        true => format!("{source}.\n\n{NO_ACCOUNT}"),
        false => format!(
            "{source}, with {}.",
            accounts_by_provider(config.accounts.iter().map(|account| &account.member.spec))
        ),
    });
    Ok(true)
}

/// Once a ledger exists a file may have been taken over and deleted; before that it must be there.
fn with_readable_grants(config: Config) -> Result<Config, CliError> {
    if config.database.is_some() || state_dir::locate()?.join(state_dir::LEDGER).exists() {
        return Ok(config);
    }
    for account in config
        .accounts
        .iter()
        .filter(|account| !account.member.spec.signs_in)
    {
        if let Source::File(path) = &account.member.source
            && let Err(problem) = Grant::read(path)
        {
            let (place, problem) = (account.place.clone(), problem.to_string());
            return Err(ConfigError::Invalid { place, problem }.into());
        }
    }
    Ok(config)
}

/// Such as `3 accounts (anthropic: 1, openai: 2)`.
pub fn accounts_by_provider<'a>(accounts: impl Iterator<Item = &'a AccountSpec>) -> String {
    let mut pools = BTreeMap::new();
    for account in accounts {
        *pools.entry(&account.provider).or_insert(0) += 1;
    }
    let total: usize = pools.values().sum();
    let pools: Vec<_> = pools
        .iter()
        .map(|(provider, size)| format!("{provider}: {size}"))
        .collect();
    let noun = if total == 1 { "account" } else { "accounts" };
    format!("{total} {noun} ({})", pools.join(", "))
}
