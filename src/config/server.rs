//! `[server]`: where the gateway listens, whom it trusts, and where its ledger is.

use std::net::IpAddr;

use ipnet::IpNet;
use secrecy::{ExposeSecret, SecretString};
use toml::Spanned;

use super::{Config, ConfigError, document::Document, schema};
use crate::credentials::Seal;

pub fn resolve(
    document: &Document,
    table: &schema::Server,
    config: &mut Config,
) -> Result<(), ConfigError> {
    config.listen = table.listen.map_or(config.listen, |written| written.0);
    config.admin_token = admin_token(document, table)?;
    for peer in &table.trusted_peers {
        config.trusted_peers.push(trusted_peer(document, peer)?);
    }
    ledger(document, table, config)
}

pub fn admin_token(
    document: &Document,
    table: &schema::Server,
) -> Result<Option<SecretString>, ConfigError> {
    let token = table.admin_token.as_ref();
    token
        .map(|token| Ok(document.secret(token)?.value))
        .transpose()
}

pub fn ledger(
    document: &Document,
    table: &schema::Server,
    config: &mut Config,
) -> Result<(), ConfigError> {
    if let Some(written) = &table.master_key {
        let key = document.secret(written)?.value;
        Seal::new(&key).map_err(|why| document.error(written.span(), why))?;
        config.master_key = Some(key);
    }
    let Some(written) = &table.database else {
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

fn trusted_peer(document: &Document, written: &Spanned<String>) -> Result<IpNet, ConfigError> {
    let text = written.get_ref();
    let peers = text
        .parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let problem = r#"a trusted peer is an address or a CIDR, such as "10.0.0.0/8""#;
    peers.map_err(|_| document.error(written.span(), problem))
}
