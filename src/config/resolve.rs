//! Checks that a parsed file makes sense as a whole, and reads what it points to.

use ipnet::IpNet;
use secrecy::{ExposeSecret, SecretString};
use std::{net::IpAddr, sync::Arc};
use toml::Spanned;

use super::{
    ClientEntry, Config, ConfigError, Limits, Webhook, accounts,
    document::Document,
    providers::{self, Connector},
    routes, schema,
};
use crate::{
    clients::{Client, Terms},
    credentials::{Seal, Weles},
    providers::Profile,
};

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
        maintenance_interval: file
            .maintenance
            .interval
            .map_or(Config::default().maintenance_interval, |span| span.0),
        limits: file.limits,
        ..Config::default()
    };
    ledger(document, &file, &mut config)?;
    renewal(document, &file, &mut config)?;
    config.webhook = file
        .alerts
        .webhook
        .as_ref()
        .map(|url| webhook(document, url))
        .transpose()?;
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
        let account = accounts::resolve(document, name, table, &config)?;
        config.accounts.push(account);
    }
    routes::resolve(document, &file, &mut config)?;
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

pub fn ledger(
    document: &Document,
    file: &schema::File,
    config: &mut Config,
) -> Result<(), ConfigError> {
    if let Some(written) = &file.server.master_key {
        let key = document.secret(written)?.value;
        Seal::new(&key).map_err(|why| document.error(written.span(), why))?;
        config.master_key = Some(key);
    }
    let Some(written) = &file.server.database else {
        return Ok(());
    };
    let url = document.secret(written)?.value;
    if !url::Url::parse(url.expose_secret())
        .is_ok_and(|url| matches!(url.scheme(), "postgres" | "postgresql"))
    {
        return Err(document.error(
            written.span(),
            "the database must be a URL such as postgres://user:password@host/name",
        ));
    }
    if config.master_key.is_none() {
        return Err(document.error(
            written.span(),
            "with a database every node needs the same server.master_key: 64 hex digits",
        ));
    }
    config.database = Some(url);
    Ok(())
}

fn webhook(
    document: &Document,
    written: &Spanned<super::SecretSource>,
) -> Result<Webhook, ConfigError> {
    let unusable = |why| document.error(written.span(), format!("the webhook {why}"));
    let url =
        providers::safe_url(document.secret(written)?.value.expose_secret()).map_err(unusable)?;
    Ok(Webhook {
        http: Connector::new(Limits::default())
            .client(&url, Vec::new())
            .map_err(unusable)?,
        url,
    })
}

fn renewal(
    document: &Document,
    file: &schema::File,
    config: &mut Config,
) -> Result<(), ConfigError> {
    let vault = &mut config.vault;
    vault.bin = document.program(file.skarbiec.bin.as_ref().unwrap_or(&vault.bin));
    vault.timeout = file.skarbiec.timeout.map_or(vault.timeout, |span| span.0);

    let Some(weles) = &file.weles else {
        return Ok(());
    };
    config.sign_in_cooldown = weles
        .cooldown
        .map_or(config.sign_in_cooldown, |span| span.0);
    config.sign_in_timeout = weles.timeout.map_or(config.sign_in_timeout, |span| span.0);
    let (written, token) = match (&weles.url, &weles.token) {
        (Some(url), Some(token)) => (url, document.secret(token)?.value),
        (Some(url), None) => return Err(document.error(url.span(), "[weles] also needs a `token`")),
        (None, Some(token)) => {
            return Err(document.error(token.span(), "[weles] also needs a `url`"));
        }
        (None, None) => return Ok(()),
    };
    let unusable =
        |why: &dyn std::fmt::Display| document.error(written.span(), format!("weles.url {why}"));
    let url = providers::safe_url(written.get_ref()).map_err(|why| unusable(&why))?;
    let http = Connector::new(Limits::default())
        .client(&url, Vec::new())
        .map_err(|why| unusable(&why))?;
    config.weles = Some(Arc::new(Weles {
        url,
        token: Arc::new(token),
        http,
        timeout: config.sign_in_timeout,
    }));
    Ok(())
}
