//! `[server]`: where the gateway listens, whom it trusts, and where its ledger is.

use std::{net::IpAddr, path::PathBuf};

use ipnet::IpNet;
use toml::Spanned;
use url::Url;

use super::{Config, ConfigError, Place, SecretRef, document::Document, schema};

/// With no `database`, the ledger is a SQLite file in the state folder.
#[derive(Debug, Default)]
pub struct LedgerConfig {
    pub database: Option<SecretRef>,
    pub master_key: Option<SecretRef>,
}

/// Two PEM files, each with the place that names it.
#[derive(Debug)]
pub struct TlsConfig {
    pub cert: (PathBuf, Place),
    pub key: (PathBuf, Place),
}

pub fn resolve(
    document: &Document,
    table: &schema::Server,
    config: &mut Config,
) -> Result<(), ConfigError> {
    config.listen = table.listen.map_or(config.listen, |written| written.0);
    config.admin_token = table
        .admin_token
        .as_ref()
        .map(|token| document.secret(token));
    for peer in &table.trusted_peers {
        config.trusted_peers.push(trusted_peer(document, peer)?);
    }
    for written in &table.cors_origins {
        config.cors_origins.push(origin(document, written)?);
    }
    let located =
        |file: &Spanned<PathBuf>| (document.locate(file.get_ref()), document.place(file.span()));
    config.model_table = table.model_table.as_ref().map(located);
    config.tls = table.tls.as_ref().map(|tls| TlsConfig {
        cert: located(&tls.cert),
        key: located(&tls.key),
    });
    config.shares_earlier_responses = table.share_earlier_responses;
    config.ledger = ledger(document, table);
    Ok(())
}

pub fn ledger(document: &Document, table: &schema::Server) -> LedgerConfig {
    LedgerConfig {
        database: table.database.as_ref().map(|url| document.secret(url)),
        master_key: table.master_key.as_ref().map(|key| document.secret(key)),
    }
}

fn trusted_peer(document: &Document, written: &Spanned<String>) -> Result<IpNet, ConfigError> {
    let text = written.get_ref();
    let peers = text
        .parse()
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from));
    let problem = r#"a trusted peer is an address or a CIDR, such as "10.0.0.0/8""#;
    peers.map_err(|_| document.error(written.span(), problem))
}

fn origin(document: &Document, written: &Spanned<String>) -> Result<String, ConfigError> {
    let text = written.get_ref();
    if text == "*" {
        return Ok(text.clone());
    }
    let is_bare = |url: &Url| {
        url.has_host()
            && matches!(url.path(), "" | "/")
            && url.query().is_none()
            && !text.contains(['*', '@', '#'])
    };
    let problem = r#"an origin is a scheme and a host with no path, such as "https://app.example.com", or "*" for all"#;
    let url = Url::parse(text).ok().filter(is_bare);
    let url = url.ok_or_else(|| document.error(written.span(), problem))?;
    Ok(url.as_str().trim_end_matches('/').into())
}
