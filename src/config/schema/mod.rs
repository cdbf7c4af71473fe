//! `brama.toml` as it is written. `Spanned` keeps the place for an error to name.

mod account;
mod alias;

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU64,
    path::PathBuf,
};

use brama_actors::AccountId;
use brama_credentials::SecretSource;
use brama_protocol::{Dialect, Usd};
use brama_providers::oauth::Encoding;
use brama_store::Period;
use jiff::Timestamp;
use serde::Deserialize;
use toml::Spanned;

pub use self::{account::*, alias::*};
use super::{
    Limits,
    units::{ConfigDuration, Listen, PositiveDuration},
};
use crate::{budgets::Budget, quantity};

pub type Tables<T> = BTreeMap<Spanned<String>, T>;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct File {
    pub server: Server,
    pub clients: Tables<Client>,
    pub teams: Tables<Budget>,
    pub admins: Tables<Admin>,
    pub providers: Tables<Provider>,
    pub accounts: Tables<Account>,
    pub alerts: Alerts,
    pub models: Tables<toml::Table>,
    pub aliases: Tables<Alias>,
    pub tasks: Tables<Vec<String>>,
    pub weles: Weles,
    pub skarbiec: Skarbiec,
    pub maintenance: Maintenance,
    pub limits: Limits,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub listen: Option<Listen>,
    pub admin_token: Option<Spanned<SecretSource>>,
    pub database: Option<Spanned<SecretSource>>,
    pub master_key: Option<Spanned<SecretSource>>,
    pub model_table: Option<Spanned<PathBuf>>,
    pub trusted_peers: Vec<Spanned<String>>,
    pub tls: Option<Tls>,
    pub cors_origins: Vec<Spanned<String>>,
    pub share_earlier_responses: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Tls {
    pub cert: Spanned<PathBuf>,
    pub key: Spanned<PathBuf>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Client {
    pub key: Spanned<SecretSource>,
    pub models: Option<Vec<String>>,
    pub accounts: Option<BTreeSet<AccountId>>,
    pub team: Option<Spanned<String>>,
    #[serde(default, deserialize_with = "quantity::optional_rate")]
    pub requests_per_minute: Option<NonZeroU64>,
    #[serde(default, deserialize_with = "quantity::optional_rate")]
    pub tokens_per_minute: Option<NonZeroU64>,
    pub budget_usd: Option<Usd>,
    #[serde(default, deserialize_with = "quantity::optional_count")]
    pub token_budget: Option<u64>,
    #[serde(default)]
    pub budget_period: Period,
    pub max_wait: Option<ConfigDuration>,
    #[serde(default, deserialize_with = "quantity::optional_instant")]
    pub expires_at: Option<Timestamp>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Admin {
    pub token: Spanned<SecretSource>,
    #[serde(default)]
    pub read_only: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Provider {
    pub profile: Option<Spanned<String>>,
    pub base_url: Option<Spanned<String>>,
    pub region: Option<Spanned<String>>,
    pub project: Option<Spanned<String>>,
    pub models: Vec<String>,
    pub speaks: Option<Spanned<Vec<Dialect>>>,
    pub translate_to: Option<Dialect>,
    pub vision_models: Vec<String>,
    pub usage_url: Option<Spanned<String>>,
    pub headers: Tables<Header>,
    pub ca_file: Option<Spanned<PathBuf>>,
    pub http2: Option<bool>,
    pub metered: bool,
    pub oauth: Option<Spanned<OAuth>>,
    pub weles_name: Option<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OAuth {
    pub token_url: Option<String>,
    pub client_id: Option<String>,
    pub encoding: Encoding,
    pub authorize_url: Option<String>,
    pub device_url: Option<String>,
    pub revocation_url: Option<String>,
    pub issuer: Option<String>,
    pub scopes: Option<Vec<String>>,
    pub resource: Option<String>,
    pub redirect_port: Option<u16>,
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

/// Without `url` and `token`, the table only sets the cooldown and timeout of sign-in commands.
#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Weles {
    pub url: Option<Spanned<String>>,
    pub token: Option<Spanned<SecretSource>>,
    pub api_token: Option<Spanned<SecretSource>>,
    pub cooldown: Option<ConfigDuration>,
    pub timeout: Option<PositiveDuration>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Alerts {
    pub webhook: Option<Spanned<SecretSource>>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Skarbiec {
    pub bin: Option<PathBuf>,
    pub timeout: Option<PositiveDuration>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Maintenance {
    pub interval: Option<PositiveDuration>,
}
