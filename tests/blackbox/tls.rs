//! Reaching a provider or a collector over HTTPS: whom Brama trusts, and the proxy in between.

use std::sync::Arc;

use tokio::{
    io::{AsyncBufReadExt, AsyncWriteExt, BufReader},
    net::TcpStream,
    sync::mpsc,
};
use tokio_rustls::TlsAcceptor;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer, pem::PemObject};
use tokio_rustls::rustls::{
    RootCertStore, ServerConfig, crypto::aws_lc_rs, server::WebPkiClientVerifier,
};

mod http2;

use crate::support::*;

const CERTIFICATE: &str = "private.crt";

/// With a new certificate in the setup's folder. If `mutual`, a client must present that same certificate.
async fn server_config(setup: &Setup, mutual: bool) -> ServerConfig {
    setup.make_certificate("private").await;
    let certificate = CertificateDer::from_pem_file(setup.path(CERTIFICATE)).unwrap();
    let key = PrivateKeyDer::from_pem_file(setup.path("private.key")).unwrap();
    let crypto = Arc::new(aws_lc_rs::default_provider());
    let config = ServerConfig::builder_with_provider(crypto.clone())
        .with_safe_default_protocol_versions()
        .unwrap();
    let config = if mutual {
        let mut roots = RootCertStore::empty();
        roots.add(certificate.clone()).unwrap();
        let verifier = WebPkiClientVerifier::builder_with_provider(roots.into(), crypto);
        config.with_client_cert_verifier(verifier.build().unwrap())
    } else {
        config.with_no_client_auth()
    };
    config.with_single_cert(vec![certificate], key).unwrap()
}

/// Puts a server behind TLS, and gives its URL.
async fn behind_tls(setup: &Setup, url: &str, mutual: bool) -> String {
    terminate_tls(server_config(setup, mutual).await, url)
}

fn terminate_tls(mut config: ServerConfig, url: &str) -> String {
    config.alpn_protocols = vec![b"http/1.1".into(), b"h2".into()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let address = url.replace("http://", "");
    let url = listen(move |socket| {
        let (handshake, address) = (acceptor.accept(socket.into_inner()), address.clone());
        async move {
            let (mut outer, mut inner) = (handshake.await?, TcpStream::connect(address).await?);
            tokio::io::copy_bidirectional(&mut outer, &mut inner).await
        }
    });
    url.replace("http:", "https:")
}

#[tokio::test]
async fn a_private_certificate_is_trusted_only_for_the_provider_that_names_it() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let url = behind_tls(&setup, &provider.url, false).await + "/v1";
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

/// A proxy that opens tunnels to `target` alone, with the head of each request for one.
fn tunnels_to(target: &str) -> (String, mpsc::UnboundedReceiver<String>) {
    let (asked, heads) = mpsc::unbounded_channel();
    let target = target.replace("https://", "");
    let url = listen(move |socket| {
        let (asked, target) = (asked.clone(), target.clone());
        async move {
            let (mut caller, mut head) = (BufReader::new(socket.into_inner()), String::new());
            while caller.read_line(&mut head).await? > "\r\n".len() {}
            assert!(head.starts_with(&format!("CONNECT {target} ")), "{head}");
            asked.send(head).unwrap();
            let mut server = TcpStream::connect(target).await?;
            caller.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
            tokio::io::copy_bidirectional(&mut caller, &mut server).await
        }
    });
    (url, heads)
}

#[tokio::test]
async fn calls_go_through_a_proxy_with_its_password_unless_no_proxy_names_the_host() {
    for (has_tls, no_proxy) in [(false, ""), (true, ""), (false, "127.0.0.1")] {
        let provider = Provider::start();
        let setup = Setup::pool(&provider, "openai", &["a"]);
        let tls = server_config(&setup, false).await;
        let url = terminate_tls(tls.clone(), &provider.url);
        let (mut proxy, mut heads) = tunnels_to(&url);
        if has_tls {
            proxy = terminate_tls(tls, &proxy);
        }
        let gateway = setup
            .set("providers.main.base_url", url + "/v1")
            .set("providers.main.ca_file", CERTIFICATE)
            .env("HTTPS_PROXY", proxy.replace("://", "://me:secret@"))
            .env("NO_PROXY", no_proxy)
            .start()
            .await;

        gateway.chat("main/m").await.served_by("a");
        let head = heads.try_recv().unwrap_or_default();
        let has_password = head.contains("Basic bWU6c2VjcmV0");
        assert_eq!(has_password, no_proxy.is_empty(), "{head}");
        assert_eq!(provider.last_call().header("proxy-authorization"), None);
    }
}

#[tokio::test]
async fn a_handshake_that_never_ends_is_an_outage_and_not_a_silent_model() {
    let silent = listen(|socket| async move {
        tokio::io::copy(&mut socket.into_inner(), &mut tokio::io::sink()).await
    });
    let gateway = Setup::pool(&Provider::start(), "openai", &["a"])
        .set("providers.main.base_url", silent.replace("http:", "https:"))
        .set("limits.buffered_answer", "2s")
        .start()
        .await;

    let answer = gateway.chat("main/m").await;
    (answer.refused("dependency_unavailable")).says("connecting took too long");
}

#[tokio::test]
async fn a_placeholder_left_in_an_address_is_not_blamed_on_the_caller() {
    let gateway = Setup::pool(&Provider::start(), "openai", &["a"])
        .set("providers.main.base_url", "https://{resource}.invalid/v1")
        .start()
        .await;

    let answer = gateway.chat("main/m").await;
    (answer.refused("dependency_unavailable")).says("URL cannot be called");
}

#[tokio::test]
async fn a_collector_is_reached_with_the_certificates_in_the_standard_variables() {
    for protocol in ["http/protobuf", "grpc"] {
        let collector = Collector::speaking(protocol);
        let mut setup = Setup::pool(&Provider::start(), "openai", &["a"]).traced(&collector);
        let url = behind_tls(&setup, &collector.url, true).await;
        let mut gateway = setup.env("OTEL_EXPORTER_OTLP_ENDPOINT", url).start().await;
        gateway.chat("main/m").await.served_by("a");
        let failed = gateway.until_logged("telemetry_export_failed", 1).await;
        assert!(failed[0].to_string().contains("certificate"), "{failed:?}");
        gateway.stop().await;

        setup = Setup::pool(&Provider::start(), "openai", &["a"]).traced(&collector);
        let url = behind_tls(&setup, &collector.url, true).await;
        for (name, file) in [
            ("CERTIFICATE", CERTIFICATE),
            ("CLIENT_CERTIFICATE", CERTIFICATE),
            ("TRACES_CLIENT_KEY", "private.key"),
            ("METRICS_CLIENT_KEY", "private.key"),
        ] {
            let path = setup.path(file).display().to_string();
            setup = setup.env(&format!("OTEL_EXPORTER_OTLP_{name}"), path);
        }
        let gateway = setup.env("OTEL_EXPORTER_OTLP_ENDPOINT", url).start().await;
        gateway.chat("main/m").await.served_by("a");
        collector.span("chat m", 1).await;
    }
}
