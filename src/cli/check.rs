//! `brama check`.

use std::collections::BTreeMap;

use serde_json::json;

use super::{Options, Outcome, banner::NO_ACCOUNT, output};
use crate::Config;

pub fn run(options: &Options) -> Outcome {
    let config = options.load_config(None);
    if options.json {
        let errors: Vec<_> = config
            .as_ref()
            .err()
            .iter()
            .map(ToString::to_string)
            .collect();
        let accounts = config.iter().flat_map(|config| &config.accounts);
        let accounts: Vec<_> = accounts.map(|account| &*account.spec.id).collect();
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
        false => format!("{source}, with {}.", accounts_by_provider(&config)),
    });
    Ok(true)
}

/// Such as `3 accounts (anthropic: 1, openai: 2)`.
pub fn accounts_by_provider(config: &Config) -> String {
    let mut pools = BTreeMap::new();
    for account in &config.accounts {
        *pools.entry(&account.spec.provider).or_insert(0) += 1;
    }
    let pools: Vec<_> = pools
        .iter()
        .map(|(provider, size)| format!("{provider}: {size}"))
        .collect();
    let total = config.accounts.len();
    let noun = if total == 1 { "account" } else { "accounts" };
    format!("{total} {noun} ({})", pools.join(", "))
}
