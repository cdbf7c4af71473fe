//! The configuration: from `brama.toml`, or with no file from the providers' usual variables.

mod accounts;
mod address;
pub mod ca_file;
mod clients;
mod connector;
mod document;
mod environment;
mod limits;
mod name;
mod oauth;
mod providers;
mod reload;
mod resolve;
mod routes;
mod schema;
mod secret;
mod server;
mod services;
mod text_file;
mod units;
mod wording;

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use brama_actors::{AccountId, ProviderId, Route, Settings};
use brama_providers::{Profile, Provider};
use brama_store::{Location, state_dir};
use ipnet::IpNet;
use secrecy::SecretString;

pub use self::{
    accounts::plain_spec,
    limits::Limits,
    name::{NAME_RULE, is_name},
    providers::profile_names,
    secret::{
        SECRET_RULE, Secret, SecretError, SecretSource, generated_secret, well_formed_secret,
    },
    text_file::read_text,
    units::parse_duration,
    wording::unquoted,
};
use self::{connector::Connector, document::Document};
use crate::{
    clients::Client,
    credentials::{Member, Method, Source, Vault, Weles},
};

pub const DEFAULT_PRIORITY: u32 = 100;

#[derive(Debug)]
pub struct Config {
    pub listen: SocketAddr,
    /// `--listen` was given, so `server.listen` counts for nothing.
    listen_is_overridden: bool,
    pub(crate) admin_token: Option<SecretString>,
    pub(crate) database: Option<SecretString>,
    pub(crate) master_key: Option<SecretString>,
    pub(crate) webhook: Option<Webhook>,
    pub(crate) vault: Vault,
    pub(crate) weles: Option<Arc<Weles>>,
    pub(crate) sign_in_cooldown: Duration,
    pub(crate) sign_in_timeout: Duration,
    pub(crate) trusted_peers: Vec<IpNet>,
    pub(crate) clients: Vec<ClientEntry>,
    /// `None` when it came from the environment.
    pub(crate) file: Option<PathBuf>,
    pub(crate) aliases: BTreeMap<String, Alias>,
    pub(crate) tasks: BTreeMap<String, Vec<Route>>,
    /// Every route that the config names, `best` first: those that a selector may pay for.
    pub(crate) named_routes: Vec<Route>,
    pub(crate) providers: BTreeMap<ProviderId, Arc<Provider>>,
    pub(crate) accounts: Vec<Account>,
    pub(crate) maintenance_interval: Duration,
    pub(crate) limits: Limits,
}

#[derive(Debug)]
pub struct ClientEntry {
    pub key: Secret,
    pub client: Arc<Client>,
}

/// Its URL is its secret.
#[derive(Clone)]
pub struct Webhook {
    pub url: url::Url,
    pub http: reqwest::Client,
}

impl std::fmt::Debug for Webhook {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("Webhook")
    }
}

#[derive(Debug)]
pub enum Alias {
    Routes(Vec<Route>),
    Retired { replaced_by: String },
}

impl Alias {
    fn routes(&self) -> &[Route] {
        match self {
            Self::Routes(routes) => routes,
            Self::Retired { .. } => &[],
        }
    }
}

#[derive(Debug)]
pub struct Account {
    pub member: Arc<Member>,
    /// Where it is defined, for an error to name.
    pub place: String,
}

/// Names the place and the fix. It never quotes the file, where a secret may have been pasted.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{path} cannot be read: {source}")]
    Unreadable {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error("{place}: {problem}")]
    Invalid { place: String, problem: String },
    #[error("{0}")]
    Environment(String),
    #[error(
        "provider '{0}' points at this gateway's own address; unset or correct its base URL, which \
         belongs in the clients' shell"
    )]
    Loop(ProviderId),
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            listen_is_overridden: false,
            admin_token: None,
            database: None,
            master_key: None,
            vault: Vault {
                bin: "skarbiec".into(),
                timeout: Duration::from_secs(30),
            },
            weles: None,
            webhook: None,
            sign_in_cooldown: Duration::from_mins(30),
            sign_in_timeout: Duration::from_mins(15),
            trusted_peers: Vec::new(),
            clients: Vec::new(),
            file: None,
            aliases: BTreeMap::new(),
            tasks: BTreeMap::new(),
            named_routes: Vec::new(),
            providers: BTreeMap::new(),
            accounts: Vec::new(),
            maintenance_interval: Duration::from_secs(60),
            limits: Limits::default(),
        }
    }
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        Ok(Self {
            file: Some(path.to_owned()),
            ..resolve::resolve(&Document::read(path)?)?
        })
    }

    /// From the file if there is one, else from the environment.
    pub(crate) fn read(file: Option<&Path>) -> Result<Self, ConfigError> {
        file.map_or_else(environment::config, Self::load)
    }

    pub(crate) fn override_listen(&mut self, address: SocketAddr) {
        (self.listen, self.listen_is_overridden) = (address, true);
    }

    pub(crate) const fn settings(&self) -> Settings {
        Settings {
            maintenance_interval: self.maintenance_interval,
            sign_in_cooldown: self.sign_in_cooldown,
        }
    }

    /// The admin token alone, for a command run from a shell that lacks the provider keys.
    pub(crate) fn admin_token(path: &Path) -> Result<Option<SecretString>, ConfigError> {
        let document = Document::read(path)?;
        server::admin_token(&document, &document.parse()?.server)
    }

    /// Likewise, only where the ledger is and its key.
    pub(crate) fn ledger_only(path: &Path) -> Result<Self, ConfigError> {
        let (document, mut config) = (Document::read(path)?, Self::default());
        server::ledger(&document, &document.parse()?.server, &mut config).map(|()| config)
    }

    pub(crate) fn ledger(&self, state_dir: &Path) -> Location {
        self.database.clone().map_or_else(
            || Location::Sqlite(state_dir.join(state_dir::LEDGER)),
            Location::Postgres,
        )
    }

    pub(crate) fn account(&self, id: &AccountId) -> Option<&Account> {
        self.accounts
            .iter()
            .find(|account| account.member.spec.id == *id)
    }

    /// A provider that is usable with no table of its own.
    pub(crate) fn built_in(&self, name: &str) -> Option<Arc<Provider>> {
        Connector::new(self.limits)
            .provider(name, Profile::named(name)?, None, &[])
            .ok()
            .map(Arc::new)
    }

    /// Weles delivers to the vault, so it can sign in only the accounts that are there.
    pub(crate) fn default_sign_in(&self, source: &Source) -> Option<Method> {
        self.weles
            .clone()
            .filter(|_| matches!(source, Source::Vault(..)))
            .map(Method::Weles)
    }

    /// No provider may have this gateway's own address, as it would in a shell set up for clients.
    pub(crate) fn refuse_loop(&self) -> Result<(), ConfigError> {
        let own = |address: &SocketAddr| {
            let same_host = address.ip() == self.listen.ip()
                || address.ip().is_loopback() && self.listen.ip().is_unspecified();
            same_host && address.port() == self.listen.port()
        };
        let looping = self.providers.values().find(|provider| {
            let url = &provider.base_url;
            // Only names that resolve without the network.
            let local = url.domain().is_none_or(|name| name == "localhost");
            local
                && url
                    .socket_addrs(|| None)
                    .is_ok_and(|all| all.iter().any(own))
        });
        looping.map_or(Ok(()), |provider| {
            Err(ConfigError::Loop(provider.id.clone()))
        })
    }
}
