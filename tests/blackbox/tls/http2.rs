//! HTTP/2 to a provider, where sharing a connection must never make a call wait or fail.

use std::sync::{
    Arc,
    atomic::{AtomicUsize, Ordering::SeqCst},
};

use axum::http::Version;
use futures_util::future::join_all;
use hyper::{
    server::conn::{http1, http2},
    service::service_fn,
};
use hyper_util::rt::{TokioExecutor, TokioIo};
use tokio::sync::Notify;
use tokio_rustls::TlsAcceptor;

use super::{CERTIFICATE, server_config};
use crate::support::*;

/// The least that RFC 9113 recommends, and what common front ends allow.
const SERVERS_LIMIT: u32 = 100;

#[derive(Default)]
struct Connections {
    opened: AtomicUsize,
    /// Sends GOAWAY on each, as a front end does after so many requests.
    go_away: Notify,
}

async fn start() -> (Provider, Arc<Connections>, Gateway) {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]).set("providers.main.models", json!(["m"]));
    let mut config = server_config(&setup, false).await;
    config.alpn_protocols = vec![b"h2".into(), b"http/1.1".into()];
    let acceptor = TlsAcceptor::from(Arc::new(config));
    let connections = Arc::<Connections>::default();
    let shared = (provider.clone(), connections.clone());
    let url = listen(move |socket| {
        let (handshake, (provider, connections)) =
            (acceptor.accept(socket.into_inner()), shared.clone());
        async move {
            let socket = handshake.await.ok()?;
            connections.opened.fetch_add(1, SeqCst);
            let service = service_fn(move |request| provider.respond(request));
            if socket.get_ref().1.alpn_protocol() != Some(b"h2") {
                return http1::Builder::new()
                    .serve_connection(TokioIo::new(socket), service)
                    .await
                    .ok();
            }
            let mut server = http2::Builder::new(TokioExecutor::new());
            let mut serving = server
                .max_concurrent_streams(SERVERS_LIMIT)
                .serve_connection(TokioIo::new(socket), service);
            tokio::select! {
                _ = &mut serving => return None,
                () = connections.go_away.notified() => std::pin::Pin::new(&mut serving).graceful_shutdown(),
            }
            serving.await.ok()
        }
    });
    let setup = setup
        .set(
            "providers.main.base_url",
            url.replace("http:", "https:") + "/v1",
        )
        .set("providers.main.ca_file", CERTIFICATE);
    (provider, connections, setup.start().await)
}

fn held(gate: &Gate) -> Reply {
    Reply::stream(Chat.opening("id") + &Chat.text("Hel"))
        .wait(gate)
        .send(Chat.closing())
}

#[tokio::test]
async fn calls_share_a_connection_and_one_that_is_left_ends_alone() {
    let (provider, connections, gateway) = start().await;
    let rest = Gate::default();
    provider.always("a", held(&rest));
    let left = gateway.stream(Chat, "main/m").open().await;
    let kept = gateway.stream(Chat, "main/m").open().await;

    drop(left);
    provider.call(1).await.closed().await;
    rest.open();

    assert!(kept.finish().await.body.contains(Chat.terminator()));
    assert_eq!(
        (
            provider.last_call().version,
            connections.opened.load(SeqCst)
        ),
        (Version::HTTP_2, 1)
    );
}

#[tokio::test]
async fn more_streams_than_a_connection_allows_all_begin_at_once() {
    let (provider, _, gateway) = start().await;
    gateway.chat("main/m").await.served_by("a");
    let rest = Gate::default();
    provider.always("a", held(&rest));

    let streams =
        join_all((0..SERVERS_LIMIT + 30).map(|_| gateway.stream(Chat, "main/m").open())).await;

    assert_eq!(provider.calls().len(), 1 + streams.len());
    rest.open();
    for answer in join_all(streams.into_iter().map(OpenResponse::finish)).await {
        assert!(answer.served_by("a").body.contains(Chat.terminator()));
    }
    until("the streams to be free again", async || {
        gateway.stream(Chat, "main/m").answer().await;
        provider.last_call().version == Version::HTTP_2
    })
    .await;
}

#[tokio::test]
async fn callers_that_stop_reading_hold_up_no_other_call() {
    let (provider, connections, gateway) = start().await;
    let flood = bytes::Bytes::from(Chat.text(&"x".repeat(32 << 10)).repeat(32));
    let mut stalled = Vec::new();
    for nth in 1..=6 {
        provider.once(
            "a",
            (0..64).fold(Reply::stream(Chat.opening("id")), |reply, _| {
                reply.send(flood.clone())
            }),
        );
        stalled.push(gateway.stream(Chat, "main/m").open().await);
        let call = provider.call(nth).await;
        until("the stream to fill its buffers", async || {
            let sent = call.sent();
            gateway.round_trips().await;
            call.sent() == sent
        })
        .await;
    }

    gateway.chat("main/m").await.served_by("a");
    assert_eq!(connections.opened.load(SeqCst), 1);
}

#[tokio::test]
async fn a_connection_that_the_provider_retires_loses_no_call() {
    let (provider, connections, gateway) = start().await;
    let rest = Gate::default();
    provider.once("a", held(&rest));
    let running = gateway.stream(Chat, "main/m").open().await;

    for _ in 0..20 {
        connections.go_away.notify_waiters();
        gateway.chat("main/m").await.served_by("a");
    }

    rest.open();
    assert!(running.finish().await.body.contains(Chat.terminator()));
    assert_eq!(provider.calls().len(), 21);
    gateway.report().await.assert_all_healthy();
}

#[tokio::test]
async fn a_large_request_and_a_provider_that_says_so_get_http_1() {
    let (provider, _, mut gateway) = start().await;
    gateway
        .prompt(Chat, "main/m", &"x".repeat(1 << 20))
        .answer()
        .await
        .served_by("a");
    gateway
        .reconfigure(|setup| setup.set("providers.main.http2", false))
        .await;
    gateway.chat("main/m").await.served_by("a");

    assert!(
        provider
            .calls()
            .iter()
            .all(|call| call.version == Version::HTTP_11)
    );
}
