//! Checks that a parsed file makes sense as a whole, and reads what it points to.

use std::net::IpAddr;

use brama_actors::AccountSpec;
use ipnet::IpNet;
use secrecy::{ExposeSecret, SecretString};
use toml::Spanned;

use super::{
    Account, Client, Config, ConfigError, DEFAULT_PRIORITY,
    document::Document,
    providers::{self, Connector},
    schema,
};
use crate::providers::Profile;

pub fn resolve(document: &Document) -> Result<Config, ConfigError> {
    let file = document.parse()?;
    let peers = file
        .server
        .trusted_peers
        .iter()
        .map(|peer| trusted_peer(document, peer));
    let mut config = Config {
        listen: file.server.listen.unwrap_or(Config::default().listen),
        admin_token: admin_token(document, &file)?,
        trusted_peers: peers.collect::<Result<_, _>>()?,
        maintenance_interval: file.maintenance.interval,
        limits: file.limits,
        ..Config::default()
    };
    for (name, table) in &file.clients {
        let client = client(document, name, table, &config)?;
        config.clients.push(client);
    }

    let mut connector = Connector::new(config.limits);
    // A built-in provider that an account names needs no table.
    let untouched = schema::Provider::default();
    let implied = file.accounts.values().map(|account| &account.provider);
    let implied = implied.filter(|name| Profile::named(name.get_ref()).is_some());
    for (name, table) in file
        .providers
        .iter()
        .chain(implied.map(|name| (name, &untouched)))
    {
        if !config.providers.contains_key(name.get_ref().as_str()) {
            let provider = providers::resolve(document, name, table, &mut connector)?;
            config.providers.insert(provider.id.clone(), provider);
        }
    }
    for (name, table) in &file.accounts {
        let account = account(document, name, table, &config)?;
        config.accounts.push(account);
    }
    Ok(config)
}

pub fn admin_token(
    document: &Document,
    file: &schema::File,
) -> Result<Option<SecretString>, ConfigError> {
    let token = file.server.admin_token.as_ref();
    token
        .map(|token| Ok(document.secret(token)?.value))
        .transpose()
}

fn trusted_peer(document: &Document, written: &Spanned<String>) -> Result<IpNet, ConfigError> {
    let text = written.get_ref();
    let peers = text
        .parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let problem = r#"a trusted peer is an address or a CIDR, such as "10.0.0.0/8""#;
    peers.map_err(|_| document.error(written.span(), problem))
}

fn client(
    document: &Document,
    name: &Spanned<String>,
    table: &schema::Client,
    config: &Config,
) -> Result<Client, ConfigError> {
    let key = document.secret(&table.key)?;
    let same = |other: &SecretString| other.expose_secret() == key.value.expose_secret();
    let twin = config.clients.iter().find(|other| same(&other.key.value));
    let owner = twin.map(|twin| format!("client '{}'", twin.name));
    let admin = config.admin_token.as_ref().filter(|token| same(token));
    if let Some(owner) = owner.or(admin.map(|_| "the admin token".into())) {
        let problem = format!("this key is the same as that of {owner}; give each its own");
        return Err(document.error(table.key.span(), problem));
    }
    Ok(Client {
        name: document.name(name)?.to_owned(),
        key,
        models: table.models.clone(),
    })
}

fn account(
    document: &Document,
    name: &Spanned<String>,
    table: &schema::Account,
    config: &Config,
) -> Result<Account, ConfigError> {
    let (id, wanted) = (document.name(name)?, table.provider.get_ref());
    let provider = config.providers.get(wanted.as_str()).ok_or_else(|| {
        let tables: Vec<&str> = config.providers.keys().map(|id| &**id).collect();
        let problem = format!(
            "there is no provider '{wanted}'; name a built-in profile or one of [{}], or add a \
             [providers.{wanted}] table",
            tables.join(", ")
        );
        document.error(table.provider.span(), problem)
    })?;
    if table.api_key.is_none() && provider.profile.needs_key {
        let problem = format!(r#"account '{id}' has no key; add api_key = {{ env = "NAME" }}"#);
        return Err(document.error(name.span(), problem));
    }
    Ok(Account {
        spec: AccountSpec {
            id: id.into(),
            provider: provider.id.clone(),
            priority: table.priority.unwrap_or(DEFAULT_PRIORITY),
            max_concurrent: table.max_concurrent,
        },
        api_key: table
            .api_key
            .as_ref()
            .map(|key| document.secret(key))
            .transpose()?,
    })
}
