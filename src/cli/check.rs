//! `brama check`.

use brama_actors::{Route, time};
use brama_credentials::{Grant, Weles};
use brama_providers::{Profile, Provider};
use brama_store::state_dir;
use serde_json::json;

use super::{
    CliError, Options, Outcome, destinations, output,
    summary::{NO_ACCOUNT, accounts_by_provider},
};
use crate::{
    Config,
    config::{AccountConfig, ClientConfig, CredentialConfig, SignInConfig},
    resources::{Resources, default_key_ends},
};

const NOTICE_DAYS: i32 = 30;

pub fn run(options: &Options) -> Outcome {
    let (resources, errors) = match load(options) {
        Ok(resources) => (Some(resources), Vec::new()),
        Err(CliError::Config(error)) => (
            None,
            error.into_each().iter().map(ToString::to_string).collect(),
        ),
        Err(other) => (None, vec![other.to_string()]),
    };
    if options.json {
        let accounts = resources.iter().flat_map(|resources| &resources.accounts);
        let accounts: Vec<_> = accounts.map(|account| &*account.spec.id).collect();
        let warnings: Vec<_> = resources.iter().flat_map(warnings).collect();
        let destinations: Vec<_> = resources
            .iter()
            .flat_map(destinations::of_accounts)
            .collect();
        output::json(&json!({
            "ok": errors.is_empty(), "errors": errors, "warnings": warnings, "accounts": accounts,
            "destinations": destinations,
        }));
        return Ok(errors.is_empty());
    }
    let Some(resources) = resources else {
        for error in errors {
            eprintln!("error: {}", output::sanitized(&error));
        }
        return Ok(false);
    };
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
    destinations::print(&resources);
    for warning in warnings(&resources) {
        output::print(format!("Warning: {}.", output::sanitized(&warning)));
    }
    Ok(true)
}

fn warnings(resources: &Resources) -> Vec<String> {
    // A name that the operator has set may be one that a newer Weles takes.
    let unknown =
        unknown_to_weles(resources).map(|(account, provider)| weles_problem(account, provider));
    unknown
        .chain(shutdowns(resources))
        .chain(client_warnings(resources))
        .chain(resources.identity_warnings())
        .chain(resources.price_warnings())
        .collect()
}

fn client_warnings(resources: &Resources) -> Vec<String> {
    let config = &resources.config;
    // Accounts that were added while a gateway ran are in its ledger, which is not opened here.
    let may_have_more = has_ledger(resources).unwrap_or(true);
    let is_account = |id: &_| may_have_more || config.account(id).is_some();
    let of_client = |it: &ClientConfig| {
        resources.client_warnings(
            &it.client,
            &resources.providers,
            &resources.config.teams,
            is_account,
        )
    };
    let generated = state_dir::locate()
        .ok()
        .map(|folder| folder.join(state_dir::CLIENT_KEY));
    let is_replaced = !config.clients.is_empty()
        && config
            .clients
            .iter()
            .all(|it| &*it.client.name != "default");
    let ended = generated.filter(|file| is_replaced && file.exists());
    config
        .clients
        .iter()
        .flat_map(of_client)
        .chain(ended.as_deref().map(default_key_ends))
        .collect()
}

fn has_ledger(resources: &Resources) -> Result<bool, CliError> {
    Ok(
        resources.ledger.database.is_some()
            || state_dir::locate()?.join(state_dir::LEDGER).exists(),
    )
}

fn unknown_to_weles(resources: &Resources) -> impl Iterator<Item = (&AccountConfig, &Provider)> {
    let accounts = resources.config.accounts.iter();
    accounts
        .filter(|account| matches!(account.sign_in, Some(SignInConfig::Weles)))
        .filter_map(|account| Some((account, &**resources.provider_for(&account.spec)?)))
        .filter(|(_, provider)| !Weles::PROVIDERS.contains(&&*provider.weles_name))
}

fn weles_problem(account: &AccountConfig, provider: &Provider) -> String {
    format!(
        "Weles cannot sign account '{}' in: it takes the providers {}, and not '{}'; set weles_name \
         under [providers.{}], or sign_in = \"none\" on the account",
        account.spec.id,
        Weles::PROVIDERS.join(", "),
        provider.weles_name,
        provider.id,
    )
}

/// A sentence for each model in the config that is shut down, or soon will be.
fn shutdowns(resources: &Resources) -> Vec<String> {
    let today = time::today();
    let warning = |route: &Route| {
        let configured = resources
            .providers
            .get(&route.provider)
            .map(|it| it.profile);
        let facts = resources.facts(
            configured.or_else(|| Profile::named(&route.provider))?,
            route,
            None,
        );
        let date = facts
            .shutdown
            .filter(|date| (*date - today).get_days() <= NOTICE_DAYS)?;
        let verb = if facts.is_shut_down(today) {
            "was shut down"
        } else {
            "will be shut down"
        };
        let cure = facts
            .successor
            .map(|next| format!("; its successor is {}/{next}", route.provider));
        Some(format!(
            "{route} {verb} on {date}{}",
            cure.unwrap_or_default()
        ))
    };
    resources
        .config
        .named_routes
        .iter()
        .filter_map(warning)
        .collect()
}

/// Unlike a start, it reads the secrets of a config that has errors too, to tell everything at once.
fn load(options: &Options) -> Result<Resources, CliError> {
    let draft = Config::draft(options.config_file().as_deref())?;
    let mut errors = draft.errors;
    errors.keep(draft.config.refuse_loop());
    for key in &draft.loose_keys {
        errors.keep(key.read());
    }
    let resources = Resources::salvage(draft.config, &mut errors);
    for error in resources.identity_file_errors() {
        errors.add(error);
    }
    for (account, provider) in unknown_to_weles(&resources) {
        if provider.weles_name == provider.profile.name {
            errors.add(account.place.error(weles_problem(account, provider)));
        }
    }
    // Once a ledger exists, a grant may have been imported into it and its file deleted.
    if !has_ledger(&resources)? {
        for account in &resources.config.accounts {
            if let (CredentialConfig::GrantFile(path), None) =
                (&account.credential, &account.sign_in)
            {
                errors.keep(Grant::read(path).map_err(|problem| account.place.error(problem)));
            }
        }
    }
    Ok(errors.or(resources)?)
}
