//! Reaching a provider over HTTPS: whom Brama trusts, and the proxy in between.

use std::{process::Command, sync::Arc};

use tokio::net::TcpStream;
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::rustls::{ServerConfig, crypto::aws_lc_rs};

use crate::support::*;

const CERTIFICATE: &str = "private.crt";

/// Puts `provider` behind TLS, with a new certificate in the setup's folder, and gives its base URL.
async fn behind_tls(setup: &Setup, provider: &Provider) -> String {
    let args = format!(
        "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=provider \
         -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE \
         -keyout private.key -out {CERTIFICATE}"
    );
    let mut openssl = Command::new("openssl");
    openssl.args(args.split(' ')).current_dir(setup.path(""));
    Output::of(openssl).await.succeeded();

    let certificate = CertificateDer::from_pem_file(setup.path(CERTIFICATE)).unwrap();
    let key = PrivateKeyDer::from_pem_file(setup.path("private.key")).unwrap();
    let config = ServerConfig::builder_with_provider(Arc::new(aws_lc_rs::default_provider()))
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![certificate], key)
        .unwrap();
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let address = provider.url.replace("http://", "");
    let url = listen(move |socket| {
        let (handshake, address) = (acceptor.accept(socket.into_inner()), address.clone());
        async move {
            let (mut outer, mut inner) = (handshake.await?, TcpStream::connect(address).await?);
            tokio::io::copy_bidirectional(&mut outer, &mut inner).await
        }
    });
    url.replace("http:", "https:") + "/v1"
}

#[tokio::test]
async fn a_private_certificate_is_trusted_only_for_the_provider_that_names_it() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let url = behind_tls(&setup, &provider).await;
    let gateway = setup
        .provider("other", &provider, "openai", &["b"])
        .set("providers.main.base_url", &*url)
        .set("providers.other.base_url", &*url)
        .set("providers.main.ca_file", CERTIFICATE)
        .start()
        .await;

    gateway.chat("main/m").await.served_by("a");
    let answer = gateway.chat("other/m").await;
    answer.refused("dependency_unavailable").says("certificate");
    assert_eq!(provider.callers(), ["a"]);
    gateway.report().await.assert_all_healthy();
}

#[tokio::test]
async fn a_proxy_is_asked_to_tunnel_https_and_never_sees_a_key() {
    let (provider, proxy, closed) = (Provider::start(), Provider::start(), ClosedPort::new());
    proxy.always("", Reply::status(403));
    let secure = closed.url.replace("http:", "https:");
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .provider("plain", &provider, "openai", &["b"])
        .set("providers.main.base_url", &*secure)
        .env("HTTPS_PROXY", &proxy.url)
        .env("HTTP_PROXY", &proxy.url)
        .start()
        .await;

    (gateway.chat("main/m").await).refused("dependency_unavailable");
    let tunnel = proxy.last_call();
    assert_eq!(tunnel.header("host"), secure.strip_prefix("https://"));
    gateway.chat("plain/m").await.served_by("b");
    assert_absent(SECRET_MARK, "the proxy", &format!("{:?}", proxy.calls()));
}
