//! Turns a `[clients.*]` table into a client.

use std::sync::Arc;

use toml::Spanned;

use super::{ConfigError, SecretRef, document::Document, schema};
use crate::clients::{Client, ClientLimits};

#[derive(Debug)]
pub struct ClientConfig {
    pub key: SecretRef,
    pub client: Arc<Client>,
}

pub fn resolve(
    document: &Document,
    name: &Spanned<String>,
    table: &schema::Client,
) -> Result<ClientConfig, ConfigError> {
    let limits = ClientLimits {
        models: table.models.clone(),
        accounts: table.accounts.clone().map(Arc::new),
        requests_per_minute: table.requests_per_minute,
        token_budget: table.token_budget,
        budget_period: table.budget_period,
        max_wait: table.max_wait.map(|duration| duration.0),
    };
    let client = Client {
        name: document.name(name)?.into(),
        limits,
    };
    Ok(ClientConfig {
        key: document.secret(&table.key),
        client: Arc::new(client),
    })
}
