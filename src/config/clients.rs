//! Turns a `[clients.*]` table into a client with a key of its own.

use std::sync::Arc;

use secrecy::{ExposeSecret, SecretString};
use toml::Spanned;

use super::{ClientEntry, Config, ConfigError, document::Document, schema};
use crate::clients::{Client, Terms};

pub fn resolve(
    document: &Document,
    name: &Spanned<String>,
    table: &schema::Client,
    config: &Config,
) -> Result<ClientEntry, ConfigError> {
    let key = document.secret(&table.key)?;
    let same = |other: &SecretString| other.expose_secret() == key.value.expose_secret();
    let twin = config.clients.iter().find(|other| same(&other.key.value));
    let owner = twin.map(|twin| format!("client '{}'", twin.client.name));
    let admin = config.admin_token.as_ref().filter(|token| same(token));
    if let Some(owner) = owner.or(admin.map(|_| "the admin token".into())) {
        let problem = format!("this key is the same as that of {owner}; give each its own");
        return Err(document.error(table.key.span(), problem));
    }
    let terms = Terms {
        models: table.models.clone(),
        accounts: table.accounts.clone().map(Arc::new),
        requests_per_minute: table.requests_per_minute,
        token_budget: table.token_budget,
        budget_period: table.budget_period,
        max_wait: table.max_wait.map(|span| span.0),
    };
    let client = Client {
        name: document.name(name)?.into(),
        terms,
    };
    Ok(ClientEntry {
        key,
        client: Arc::new(client),
    })
}
