//! `brama.toml` as it is written. `Spanned` keeps the place for an error to name.

use std::{collections::BTreeMap, net::SocketAddr, num::NonZeroU32, path::PathBuf, time::Duration};

use serde::Deserialize;
use toml::Spanned;

use super::{Limits, SecretSource, limits};

pub type Tables<T> = BTreeMap<Spanned<String>, T>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub server: Server,
    pub clients: Tables<Client>,
    pub providers: Tables<Provider>,
    pub accounts: Tables<Account>,
    pub maintenance: Maintenance,
    pub limits: Limits,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub listen: Option<SocketAddr>,
    pub admin_token: Option<Spanned<SecretSource>>,
    pub trusted_peers: Vec<Spanned<String>>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Client {
    pub key: Spanned<SecretSource>,
    pub models: Option<Vec<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub profile: Option<Spanned<String>>,
    pub base_url: Option<Spanned<String>>,
    pub models: Vec<String>,
    pub headers: Tables<Header>,
    pub ca_file: Option<Spanned<PathBuf>>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = r#"write a header as text, { env = "NAME" } or { file = "PATH" }"#
)]
pub enum Header {
    Text(String),
    Secret(SecretSource),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Account {
    pub provider: Spanned<String>,
    pub api_key: Option<Spanned<SecretSource>>,
    pub priority: Option<u32>,
    pub max_concurrent: Option<NonZeroU32>,
}

#[derive(Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Maintenance {
    #[serde(deserialize_with = "limits::positive")]
    pub interval: Duration,
}

impl Default for Maintenance {
    fn default() -> Self {
        let interval = super::Config::default().maintenance_interval;
        Self { interval }
    }
}
