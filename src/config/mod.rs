//! The configuration: from `brama.toml`, or with no file from the providers' usual variables.

mod document;
mod environment;
mod limits;
mod providers;
mod resolve;
mod schema;
mod secret;

use std::{
    collections::BTreeMap,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use brama_actors::{AccountSpec, ProviderId};
use ipnet::IpNet;
use secrecy::SecretString;

use self::document::Document;
pub use self::{
    limits::Limits,
    secret::{Secret, SecretError, SecretSource},
};
use crate::providers::Provider;

const DEFAULT_PRIORITY: u32 = 100;

#[derive(Debug)]
pub struct Config {
    pub listen: SocketAddr,
    pub(crate) admin_token: Option<SecretString>,
    pub(crate) trusted_peers: Vec<IpNet>,
    pub(crate) clients: Vec<Client>,
    pub(crate) providers: BTreeMap<ProviderId, Arc<Provider>>,
    pub(crate) accounts: Vec<Account>,
    pub(crate) maintenance_interval: Duration,
    pub(crate) limits: Limits,
}

#[derive(Debug)]
pub struct Client {
    pub name: String,
    pub key: Secret,
    pub models: Option<Vec<String>>,
}

#[derive(Debug)]
pub struct Account {
    pub spec: AccountSpec,
    pub api_key: Option<Secret>,
}

/// Names the place and the fix. It never quotes the file, where a secret may have been pasted.
#[derive(Debug, thiserror::Error)]
pub enum ConfigError {
    #[error("{path} cannot be read: {source}")]
    Unreadable {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error("{path}:{line}: {problem}")]
    Invalid {
        path: PathBuf,
        line: usize,
        problem: String,
    },
    #[error("{variable}: {problem}")]
    Environment { variable: String, problem: String },
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            admin_token: None,
            trusted_peers: Vec::new(),
            clients: Vec::new(),
            providers: BTreeMap::new(),
            accounts: Vec::new(),
            maintenance_interval: Duration::from_secs(60),
            limits: Limits::default(),
        }
    }
}

impl Config {
    pub fn load(path: &Path) -> Result<Self, ConfigError> {
        resolve::resolve(&Document::read(path)?)
    }

    pub fn from_environment() -> Result<Self, ConfigError> {
        environment::config()
    }

    /// The admin token alone, for a command run from a shell that lacks the provider keys.
    pub(crate) fn admin_token(path: &Path) -> Result<Option<SecretString>, ConfigError> {
        let document = Document::read(path)?;
        resolve::admin_token(&document, &document.parse()?)
    }

    /// A provider whose address is this gateway's own, as when a shell is set up for its clients.
    pub(crate) fn provider_looping_back(&self) -> Option<&Provider> {
        let own = |address: &SocketAddr| {
            let same_host = address.ip() == self.listen.ip()
                || address.ip().is_loopback() && self.listen.ip().is_unspecified();
            same_host && address.port() == self.listen.port()
        };
        self.providers.values().map(Arc::as_ref).find(|provider| {
            let url = &provider.base_url;
            // Only names that resolve without the network.
            let local = url.domain().is_none_or(|name| name == "localhost");
            local
                && url
                    .socket_addrs(|| None)
                    .is_ok_and(|all| all.iter().any(own))
        })
    }
}
