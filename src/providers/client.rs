//! The HTTP client that carries credentials, and where it may carry them in the clear.

use std::{net::IpAddr, time::Duration};

use reqwest::{Certificate, Client, redirect};
use url::{Host, Url};

const USER_AGENT: &str = concat!("brama/", env!("CARGO_PKG_VERSION"));
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PRIVATE_DOMAINS: &[&str] = &["localhost", "local", "internal", "lan", "home.arpa", "svc"];

/// A client for `url`. It connects or fails within half of `patience`, so that an address which
/// never answers is told apart from a provider that took the request and fell silent.
pub fn build(url: &Url, roots: Vec<Certificate>, patience: Duration) -> reqwest::Result<Client> {
    let builder = Client::builder()
        .user_agent(USER_AGENT)
        .redirect(redirect::Policy::none())
        .retry(reqwest::retry::never())
        .connect_timeout(CONNECT_TIMEOUT.min(patience / 2))
        .pool_idle_timeout(Duration::from_secs(50));
    match url.scheme() {
        // A proxy would see the credential, and no certificate needs loading.
        "http" => builder.no_proxy().tls_certs_only([]),
        _ => builder.tls_certs_merge(roots),
    }
    .build()
}

/// HTTPS, or plain HTTP to a loopback or private address.
pub fn is_safe(url: &Url) -> bool {
    match (url.scheme(), url.host()) {
        ("https", Some(_)) => true,
        ("http", Some(Host::Ipv4(ip))) => is_private(ip.into()),
        ("http", Some(Host::Ipv6(ip))) => is_private(ip.to_canonical()),
        ("http", Some(Host::Domain(name))) => {
            let under = |domain: &&str| name.strip_suffix(domain).is_some_and(|s| s.ends_with('.'));
            !name.contains('.') || PRIVATE_DOMAINS.iter().any(under)
        }
        _ => false,
    }
}

fn is_private(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => {
            let mesh = matches!(ip.octets(), [100, 64..128, ..]);
            ip.is_loopback() || ip.is_unspecified() || ip.is_private() || mesh
        }
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unique_local(),
    }
}

/// Why a call failed, without its URL, which may hold a secret.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    causes.last().unwrap_or(&error).to_string()
}

/// `None` for a body that is cut, or longer than `limit`.
pub async fn body(response: reqwest::Response, limit: usize) -> Option<bytes::Bytes> {
    let body = axum::body::Body::new(reqwest::Body::from(response));
    axum::body::to_bytes(body, limit).await.ok()
}

pub async fn json(response: reqwest::Response, limit: usize) -> Option<serde_json::Value> {
    serde_json::from_slice(&body(response, limit).await?).ok()
}
