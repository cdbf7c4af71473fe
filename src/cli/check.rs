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
    let loaded = load(options);
    if options.json {
        let errors = Vec::from_iter(loaded.as_ref().err().map(ToString::to_string));
        let accounts = loaded.iter().flat_map(|resources| &resources.accounts);
        let accounts: Vec<_> = accounts.map(|account| &*account.spec.id).collect();
        output::json(&json!({ "ok": loaded.is_ok(), "errors": errors, "accounts": accounts }));
        return Ok(loaded.is_ok());
    }
    let resources = loaded?;
    let source = match options.config_file() {
        Some(path) => format!("{} is valid", path.display()),
        None => "There is no config file; the environment is valid".into(),
    };
    output::print(if resources.accounts.is_empty() {
        format!("{source}.\n\n{NO_ACCOUNT}")
    } else {
        format!(
            "{source}, with {}.",
            accounts_by_provider(resources.accounts.iter().map(|account| &account.spec))
        )
    });
    Ok(true)
}

fn load(options: &Options) -> Result<Resources, CliError> {
    let resources = options.load_config(None)?;
    // Once a ledger exists, a grant may have been imported into it and its file deleted.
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
