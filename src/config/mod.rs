//! The configuration: from `brama.toml`, or with no file from the providers' usual variables.
//!
//! It is plain data that says where each secret is. `resources` reads the secrets and builds the
//! HTTP clients.

mod accounts;
mod address;
mod aliases;
mod clients;
mod document;
mod draft;
mod environment;
mod error;
mod identity;
mod limits;
mod location;
mod models;
mod name;
mod oauth;
mod providers;
mod quoting;
mod resolve;
mod routes;
mod salvage;
mod schema;
mod server;
mod services;
mod suggest;
mod units;
mod wording;

use brama_actors::{AccountId, ProviderId, Route, Settings};
use brama_protocol::ModelFacts;
use brama_providers::Profile;
use ipnet::IpNet;
use std::{
    collections::{BTreeMap, HashMap},
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    time::Duration,
};
use url::Url;

pub use self::{
    accounts::{AccountConfig, CredentialConfig, SignInConfig, plain_spec},
    address::{from_api_base, safe_url},
    aliases::{Alias, Group, MAX_SHARED, MAX_WEIGHT, Member},
    clients::ClientConfig,
    error::{ConfigError, Errors, Place, SecretRef},
    limits::Limits,
    name::{NAME_RULE, SELECTORS, is_alias_name, is_name, is_selector},
    providers::{HeaderConfig, ProviderConfig, ca_file_of, profile_names},
    server::{LedgerConfig, TlsConfig},
    services::{VaultConfig, WelesConfig},
    units::parse_duration,
    wording::without_value,
};
use self::{document::Document, draft::Draft};
use crate::clients::{Admin, Teams};

pub const DEFAULT_PRIORITY: u32 = 100;

#[derive(Debug)]
pub struct Config {
    pub listen: SocketAddr,
    /// `--listen` was given, so `server.listen` is ignored.
    listen_is_overridden: bool,
    pub(crate) admin_token: Option<SecretRef>,
    pub(crate) ledger: LedgerConfig,
    /// The webhook's URL, which is a secret.
    pub(crate) webhook: Option<SecretRef>,
    pub(crate) vault: VaultConfig,
    pub(crate) weles: Option<WelesConfig>,
    pub(crate) sign_in_cooldown: Duration,
    pub(crate) sign_in_timeout: Duration,
    pub(crate) trusted_peers: Vec<IpNet>,
    pub(crate) tls: Option<TlsConfig>,
    /// Each as a browser writes it, or `*`.
    pub(crate) cors_origins: Vec<String>,
    /// Any client may continue a response that was served before owners were recorded.
    pub(crate) shares_earlier_responses: bool,
    pub(crate) clients: Vec<ClientConfig>,
    pub(crate) teams: Teams,
    pub(crate) admins: Vec<(Admin, SecretRef)>,
    /// `None` when it came from the environment.
    pub(crate) file: Option<PathBuf>,
    pub(crate) models: HashMap<Route, ModelFacts>,
    pub(crate) model_table: Option<(PathBuf, Place)>,
    pub(crate) aliases: BTreeMap<String, Alias>,
    pub(crate) tasks: BTreeMap<String, Vec<Route>>,
    /// Every route that the config names, `best` first: those that a selector may pay for.
    pub(crate) named_routes: Vec<Route>,
    pub(crate) providers: BTreeMap<ProviderId, ProviderConfig>,
    pub(crate) accounts: Vec<AccountConfig>,
    pub(crate) maintenance_interval: Duration,
    pub(crate) limits: Limits,
}

pub struct Secrets {
    pub clients: Vec<SecretRef>,
    /// Every variable from which the gateway reads a secret.
    pub variables: Vec<String>,
}

impl Default for Config {
    fn default() -> Self {
        Self {
            listen: (Ipv4Addr::LOCALHOST, 8080).into(),
            listen_is_overridden: false,
            admin_token: None,
            ledger: LedgerConfig::default(),
            vault: VaultConfig {
                bin: "skarbiec".into(),
                timeout: Duration::from_secs(30),
            },
            weles: None,
            webhook: None,
            sign_in_cooldown: Duration::from_mins(30),
            sign_in_timeout: Duration::from_mins(15),
            trusted_peers: Vec::new(),
            tls: None,
            cors_origins: Vec::new(),
            shares_earlier_responses: false,
            clients: Vec::new(),
            teams: Teams::new(),
            admins: Vec::new(),
            file: None,
            models: HashMap::new(),
            model_table: None,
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
        Self::read(Some(path))
    }

    /// From the file if there is one, else from the environment.
    pub(crate) fn read(file: Option<&Path>) -> Result<Self, ConfigError> {
        Self::draft(file)?.finish()
    }

    /// The same as far as it goes, with the errors beside it.
    pub(crate) fn draft(file: Option<&Path>) -> Result<Draft, ConfigError> {
        let Some(path) = file else {
            return Ok(environment::draft());
        };
        let mut draft = resolve::resolve(&Document::read(path)?)?;
        draft.config.file = Some(path.to_owned());
        Ok(draft)
    }

    pub(crate) fn from_text(text: &str) -> Result<Self, ConfigError> {
        resolve::resolve(&Document::of_text(text))?.finish()
    }

    /// A provider that is usable with no table of its own.
    pub(crate) fn built_in(&self, name: &str) -> Result<Option<ProviderConfig>, ConfigError> {
        let Some(profile) = Profile::named(name) else {
            return Ok(None);
        };
        let place = Place("the built-in profile".into());
        let usual = || ProviderConfig::new(name, profile, None, place).ok();
        Ok(self.moved_provider(profile)?.or_else(usual))
    }

    /// A built-in provider at the address that the shell names, which counts only with no file. An
    /// address that is this gateway's own was set for its clients.
    pub(crate) fn moved_provider(
        &self,
        profile: &'static Profile,
    ) -> Result<Option<ProviderConfig>, ConfigError> {
        if self.file.is_some() {
            return Ok(None);
        }
        Ok(environment::moved_provider(profile)?.filter(|it| !self.is_own(&it.settings.base_url)))
    }

    pub(crate) fn override_listen(&mut self, address: SocketAddr) {
        self.listen = address;
        self.listen_is_overridden = true;
    }

    pub(crate) const fn settings(&self) -> Settings {
        Settings {
            maintenance_interval: self.maintenance_interval,
            sign_in_cooldown: self.sign_in_cooldown,
        }
    }

    /// Reads the config again, but keeps the running listen address. The flag says whether the
    /// configured address has changed.
    pub(crate) fn reread(&self) -> Result<(Self, bool), ConfigError> {
        let read = Self::read(self.file.as_deref())?;
        let has_moved = read.listen != self.listen && !self.listen_is_overridden;
        let next = Self {
            listen: self.listen,
            listen_is_overridden: self.listen_is_overridden,
            ..read
        };
        next.refuse_loop()?;
        Ok((next, has_moved))
    }

    /// The admin token alone, for a command that has no use for the rest of the file.
    pub(crate) fn admin_token(path: &Path) -> Result<Option<SecretRef>, ConfigError> {
        let document = Document::read(path)?;
        Ok(document
            .parse()?
            .server
            .admin_token
            .map(|token| document.secret(&token)))
    }

    /// Only where the keys are, for a command that runs where most of them may be absent.
    pub(crate) fn secrets(path: Option<&Path>) -> Result<Secrets, ConfigError> {
        let Some(path) = path else {
            return Ok(Secrets {
                clients: Vec::new(),
                variables: environment::key_variables(),
            });
        };
        let document = Document::read(path)?;
        let clients = document.parse()?.clients.into_values();
        Ok(Secrets {
            clients: clients.map(|client| document.secret(&client.key)).collect(),
            variables: document.variables(),
        })
    }

    /// Only the ledger's location and key, for a command that needs nothing else from the file.
    pub(crate) fn ledger(path: &Path) -> Result<LedgerConfig, ConfigError> {
        let document = Document::read(path)?;
        Ok(server::ledger(&document, &document.parse()?.server))
    }

    /// Whether Brama, and not the caller, picks the model for this name.
    pub(crate) fn chooses_model_for(&self, name: &str) -> bool {
        is_selector(name) || self.aliases.contains_key(name)
    }

    /// The alias of this name, if it splits conversations by weight.
    pub(crate) fn shared_alias(&self, name: &str) -> Option<&Group> {
        self.aliases.get(name)?.group().filter(|it| it.is_shared)
    }

    /// Whether an account of this provider needs an address of its own.
    pub(crate) fn lacks_address(&self, provider: &ProviderId) -> bool {
        (self.providers.get(provider)).is_some_and(|it| it.lacks_address)
    }

    pub(crate) fn account(&self, id: &AccountId) -> Option<&AccountConfig> {
        self.accounts.iter().find(|account| account.spec.id == *id)
    }

    /// Refuses a provider whose URL is this gateway's own. That happens when Brama is started in a
    /// shell whose base URL variables were set for its clients.
    pub(crate) fn refuse_loop(&self) -> Result<(), ConfigError> {
        let looping = self
            .providers
            .values()
            .map(|provider| &provider.settings)
            .chain(self.accounts.iter().filter_map(|it| it.located.as_ref()))
            .find(|provider| self.is_own(&provider.base_url));
        looping.map_or(Ok(()), |provider| {
            Err(ConfigError::Loop(provider.id.clone()))
        })
    }

    fn is_own(&self, url: &Url) -> bool {
        let own = |address: &SocketAddr| {
            let same_host = address.ip() == self.listen.ip()
                || address.ip().is_loopback() && self.listen.ip().is_unspecified();
            same_host && address.port() == self.listen.port()
        };
        // Only names that resolve without the network.
        let local = url.domain().is_none_or(|name| name == "localhost");
        local
            && url
                .socket_addrs(|| None)
                .is_ok_and(|all| all.iter().any(own))
    }
}
