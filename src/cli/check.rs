//! `brama check`.

use brama_store::state_dir;
use serde_json::json;

use super::{
    CliError, Options, Outcome, output,
    summary::{NO_ACCOUNT, accounts_by_provider},
};
use crate::{
    Config, ConfigError,
    credentials::{Grant, Source},
};

pub fn run(options: &Options) -> Outcome {
    let config = load(options);
    if options.json {
        let errors = Vec::from_iter(config.as_ref().err().map(ToString::to_string));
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

fn load(options: &Options) -> Result<Config, CliError> {
    let config = options.load_config(None)?;
    // Once a ledger exists a grant's file may have been taken over and deleted.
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
