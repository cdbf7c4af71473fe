//! `brama check`.

use brama_credentials::Grant;
use brama_store::state_dir;
use serde_json::json;

use super::{
    CliError, Options, Outcome, output,
    summary::{NO_ACCOUNT, accounts_by_provider},
};
use crate::{config::CredentialConfig, resources::Resources};

pub fn run(options: &Options) -> Outcome {
    let config = load(options);
    if options.json {
        let errors = Vec::from_iter(config.as_ref().err().map(ToString::to_string));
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
    output::print(if config.accounts.is_empty() {
        format!("{source}.\n\n{NO_ACCOUNT}")
    } else {
        format!(
            "{source}, with {}.",
            accounts_by_provider(config.accounts.iter().map(|account| &account.spec))
        )
    });
    Ok(true)
}

fn load(options: &Options) -> Result<Resources, CliError> {
    let resources = options.load_config(None)?;
    // Once a ledger exists a grant's file may have been taken over and deleted.
    if resources.ledger.database.is_some() || state_dir::locate()?.join(state_dir::LEDGER).exists()
    {
        return Ok(resources);
    }
    for account in &resources.config.accounts {
        if let (CredentialConfig::GrantFile(path), None) = (&account.credential, &account.sign_in) {
            Grant::read(path).map_err(|problem| account.place.error(problem))?;
        }
    }
    Ok(resources)
}
