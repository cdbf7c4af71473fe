//! The addresses that a credential may be sent to.

use brama_providers::client;
use url::Url;

/// The message never quotes the address, which may hold a key.
#[derive(Debug, thiserror::Error)]
pub enum BadAddress {
    #[error("is needed, because the {0} profile has no address of its own")]
    Missing(&'static str),
    #[error("must be a whole URL, such as https://host/v1")]
    Malformed,
    #[error("must not hold a user or password")]
    HoldsPassword,
    #[error("must not end in {0}, which Brama adds")]
    RedundantSuffix(&'static str),
    #[error("must use the same scheme as base_url")]
    OtherScheme,
    #[error("must use https, unless its host is loopback or private")]
    Insecure,
}

pub fn safe_url(written: &str) -> Result<Url, BadAddress> {
    match Url::parse(written.trim()).ok().filter(Url::has_host) {
        None => Err(BadAddress::Malformed),
        Some(url) if !url.username().is_empty() || url.password().is_some() => {
            Err(BadAddress::HoldsPassword)
        }
        Some(url) if !client::is_safe(&url) => Err(BadAddress::Insecure),
        Some(url) => Ok(url),
    }
}
