//! Which hosts may get credentials without TLS.

use std::net::IpAddr;

use url::{Host, Url};

const PRIVATE_DOMAINS: &[&str] = &["localhost", "local", "internal", "lan", "home.arpa", "svc"];

/// HTTPS, or plain HTTP to a loopback or private address.
pub fn is_safe(url: &Url) -> bool {
    match url.scheme() {
        "https" => url.has_host(),
        "http" => is_local(url),
        _ => false,
    }
}

/// On this machine, or on a private network.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => is_private(ip.into()),
        Some(Host::Ipv6(ip)) => is_private(ip.to_canonical()),
        Some(Host::Domain(name)) => {
            let under = |domain: &&str| name.strip_suffix(domain).is_some_and(|s| s.ends_with('.'));
            !name.contains('.') || PRIVATE_DOMAINS.iter().any(under)
        }
        None => false,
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
