//! What a config refers to: its secrets' values, and the HTTP clients built from them.

mod accounts;
pub mod ca_file;
mod client_keys;
mod connector;
mod ledger;
mod models;
mod services;
mod tls;
mod warnings;

use std::{collections::BTreeMap, sync::Arc};

use brama_actors::{AccountId, ProviderId, Route};
use brama_credentials::{AccountSetup, Vault, Weles};
use brama_protocol::ModelFacts;
use brama_providers::{ModelTable, Provider};
use foldhash::HashMap;
use parking_lot::Mutex;
use tokio_rustls::TlsAcceptor;

use self::connector::Connector;
pub use self::{ledger::LedgerAccess, services::Webhook, warnings::default_key_ends};
use crate::{
    Config, ConfigError,
    clients::ConfiguredKeys,
    config::{Errors, Limits},
};

pub struct Resources {
    pub config: Arc<Config>,
    pub keys: ConfiguredKeys,
    pub ledger: LedgerAccess,
    pub tls: Option<TlsAcceptor>,
    pub providers: BTreeMap<ProviderId, Arc<Provider>>,
    /// The providers of the accounts that have an address of their own.
    pub located: BTreeMap<AccountId, Arc<Provider>>,
    pub accounts: Vec<Arc<AccountSetup>>,
    pub vault: Vault,
    pub webhook: Option<Webhook>,
    weles: Option<Arc<Weles>>,
    model_table: ModelTable,
    unlisted_facts: Mutex<HashMap<Route, ModelFacts>>,
}

impl Resources {
    /// Reads files and environment variables, and makes no network call.
    pub fn build(config: Config) -> Result<Self, ConfigError> {
        let mut errors = Errors::default();
        let resources = Self::salvage(config, &mut errors);
        errors.or(resources)
    }

    /// Builds what it can, and notes each error. With any error, the result must serve nothing.
    pub fn salvage(config: Config, errors: &mut Errors) -> Self {
        let config = Arc::new(config);
        let ledger = errors.keep(LedgerAccess::read(&config.ledger));
        let mut resources = Self {
            keys: client_keys::read(&config, errors),
            ledger: ledger.unwrap_or_default(),
            tls: config
                .tls
                .as_ref()
                .and_then(|files| errors.keep(tls::acceptor(files))),
            vault: Vault {
                bin: config.vault.bin.clone(),
                timeout: config.vault.timeout,
            },
            webhook: (config.webhook.as_ref()).and_then(|url| errors.keep(services::webhook(url))),
            weles: errors.keep(services::weles(&config)).flatten(),
            model_table: errors.keep(models::read_table(&config)).unwrap_or_default(),
            unlisted_facts: Mutex::default(),
            providers: BTreeMap::new(),
            located: BTreeMap::new(),
            accounts: Vec::new(),
            config: config.clone(),
        };
        let mut connector = Connector::new(config.limits);
        for (id, provider) in &config.providers {
            let provider = errors.keep(connector.provider(provider));
            resources
                .providers
                .extend(provider.map(|it| (id.clone(), it)));
        }
        for account in &config.accounts {
            let provider = config.providers.get(&account.spec.provider);
            if let Some((provider, settings)) = provider.zip(account.located.as_ref())
                && let Some(provider) = errors.keep(connector.provider_at(provider, settings))
            {
                resources.located.insert(account.spec.id.clone(), provider);
            }
            resources
                .accounts
                .extend(errors.keep(resources.account(account)).flatten());
        }
        resources
    }

    /// Reads the config again. Also returns the changed keys that need a restart.
    pub fn reloaded(
        &self,
        started_with: &Limits,
    ) -> Result<(Self, Vec<&'static str>), ConfigError> {
        let (config, listen_has_changed) = self.config.reread()?;
        let mut next = Self::build(config)?;
        let mut needs_restart = Vec::from_iter(listen_has_changed.then_some("server.listen"));
        needs_restart.extend(next.ledger.differences(&self.ledger));
        needs_restart.extend(next.config.limits.needing_restart(started_with));
        next.ledger = self.ledger.clone();
        Ok((next, needs_restart))
    }

    /// A provider that is usable with no table of its own.
    pub fn built_in(&self, name: &str) -> Option<Arc<Provider>> {
        Connector::new(self.config.limits)
            .provider(&self.config.built_in(name).ok()??)
            .ok()
    }
}
