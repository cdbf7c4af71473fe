//! What every client of one address shares: the certificates that it trusts, and its time limits.

use std::{sync::Arc, time::Duration};

use reqwest::{Client, redirect};
use rustls::{ClientConfig, RootCertStore, crypto::aws_lc_rs};
use rustls_platform_verifier::Verifier;
use url::Url;

use super::{Certificate, POOL_IDLE_TIMEOUT, USER_AGENT, cause};

const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
#[error("no HTTP client can be set up: {0}")]
pub struct SetupError(String);

pub(super) struct Options {
    pub is_plain_http: bool,
    pub connect_timeout: Duration,
    tls: ClientConfig,
}

impl Options {
    /// Connecting may take at most half of `time_limit`, so that an unreachable address is told apart
    /// from a provider that took the request and fell silent.
    pub fn new(
        url: &Url,
        roots: Vec<Certificate>,
        time_limit: Duration,
    ) -> Result<Self, SetupError> {
        let is_plain_http = url.scheme() == "http";
        Ok(Self {
            is_plain_http,
            connect_timeout: CONNECT_TIMEOUT.min(time_limit / 2),
            tls: tls((!is_plain_http).then_some(roots)).map_err(|it| SetupError(cause(it)))?,
        })
    }

    /// `protocols` are offered to the server, best first.
    pub fn tls(&self, protocols: &[&str]) -> ClientConfig {
        let mut tls = self.tls.clone();
        tls.alpn_protocols = protocols.iter().map(|&name| name.into()).collect();
        tls
    }

    pub fn general_client(&self) -> Result<Client, SetupError> {
        let mut builder = Client::builder()
            .tls_backend_preconfigured(self.tls(&["http/1.1"]))
            .http1_only()
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(self.connect_timeout)
            .pool_idle_timeout(POOL_IDLE_TIMEOUT);
        if self.is_plain_http {
            builder = builder.no_proxy();
        }
        builder.build().map_err(|it| SetupError(cause(it)))
    }
}

/// Trusts the system's certificates and `roots`. With `None` it trusts nobody, and so loads nothing.
fn tls(roots: Option<Vec<Certificate>>) -> Result<ClientConfig, rustls::Error> {
    let crypto = Arc::new(aws_lc_rs::default_provider());
    let builder = ClientConfig::builder_with_provider(crypto.clone());
    let builder = builder.with_safe_default_protocol_versions()?;
    let builder = match roots {
        Some(roots) => {
            let system = Arc::new(Verifier::new_with_extra_roots(roots, crypto)?);
            builder.dangerous().with_custom_certificate_verifier(system)
        }
        None => builder.with_root_certificates(RootCertStore::empty()),
    };
    Ok(builder.with_no_client_auth())
}
