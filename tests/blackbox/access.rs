//! Who may call, over what transport, and where a credential may travel.

use std::net::SocketAddr;

use axum::body::{Body, to_bytes};
use axum::extract::ConnectInfo;
use axum::http::{Method, Request};
use tower::ServiceExt;

use crate::support::*;

#[tokio::test]
async fn a_client_key_is_required_even_on_loopback_and_works_in_either_header() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let request = || {
        gateway
            .anonymous(Method::POST, Chat.path())
            .json(&Chat.request("main/m", "Hi"))
    };

    let key = secret(CLIENT);
    for refused in [
        request(),
        request().bearer_auth(""),
        request().bearer_auth(key.trim_end_matches('Z')),
        request().bearer_auth(format!("{key}x")),
        request().header("x-api-key", secret("a")),
        gateway.anonymous(Method::GET, "/v1/models"),
    ] {
        refused
            .answer()
            .await
            .refused("unauthenticated")
            .before_dispatch();
    }
    assert_eq!(provider.calls().len(), 0);

    request().bearer_auth(&key).answer().await.served_by("a");
    request()
        .header("x-api-key", &key)
        .answer()
        .await
        .served_by("a");
}

#[tokio::test]
async fn operator_routes_open_only_to_the_admin_token() {
    let gateway = Setup::pool(&Provider::start(), "openai", &["a"])
        .start()
        .await;

    for (method, path) in [
        (Method::GET, "/v1/subscription-pool"),
        (Method::POST, "/v1/admin/maintain"),
    ] {
        let request = || gateway.anonymous(method.clone(), path);
        request().answer().await.refused("unauthenticated");
        let as_client = request().bearer_auth(secret(CLIENT)).answer().await;
        as_client.refused(if as_client.status == 403 {
            "forbidden"
        } else {
            "unauthenticated"
        });
        assert_eq!(
            request().bearer_auth(secret(ADMIN)).answer().await.status,
            200
        );
    }
}

#[tokio::test]
async fn a_client_reaches_only_the_models_on_its_allowlist() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .provider("mainframe", &provider, "openai", &["b"])
        .set("clients.ci.models", json!(["main/*", "mainframe/small"]))
        .start()
        .await;

    for model in ["mainframe/large", "mainframe/small-but-dear"] {
        gateway
            .chat(model)
            .await
            .refused("forbidden")
            .before_dispatch();
    }
    gateway.chat("main/anything").await.served_by("a");
    gateway.chat("mainframe/small").await.served_by("b");
    assert_eq!(provider.callers(), ["a", "b"]);
}

/// Hands the router a request as if it came from `peer`. No socket is involved.
async fn from_peer(gateway: &brama::Gateway, peer: &str, path: &str) -> Answer {
    let request = Request::get(path)
        .header("authorization", format!("Bearer {}", secret(CLIENT)))
        .header("x-forwarded-proto", "https")
        .header("x-forwarded-for", "127.0.0.1")
        .extension(ConnectInfo(peer.parse::<SocketAddr>().unwrap()));
    let response = gateway
        .router()
        .oneshot(request.body(Body::empty()).unwrap())
        .await;
    let (head, body) = response.unwrap().into_parts();
    let body = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
    Answer {
        status: head.status.as_u16(),
        headers: head.headers,
        body,
    }
}

#[tokio::test]
async fn plain_http_is_refused_from_an_untrusted_peer_whatever_it_claims() {
    let (gateway, _, _folder) = Setup::pool(&Provider::start(), "openai", &["a"])
        .set("server.trusted_peers", json!(["192.0.2.0/25"]))
        .embed()
        .await;

    for peer in ["192.0.2.200:4000", "10.0.0.9:4000", "[2001:db8::1]:4000"] {
        for path in ["/v1/models", "/v1/subscription-pool"] {
            let answer = from_peer(&gateway, peer, path).await;
            answer
                .refused("secure_transport_required")
                .before_dispatch();
        }
        for path in ["/health", "/readyz"] {
            assert_eq!(from_peer(&gateway, peer, path).await.status, 200);
        }
    }
    for peer in [
        "192.0.2.7:4000",
        "[::ffff:192.0.2.7]:4000",
        "[::1]:4000",
        "[::ffff:127.0.0.1]:1",
    ] {
        assert_eq!(
            from_peer(&gateway, peer, "/v1/models").await.status,
            200,
            "{peer}"
        );
    }
    gateway.shutdown().await;
}

#[tokio::test]
async fn a_providers_redirect_is_not_followed() {
    let (provider, elsewhere) = (Provider::start(), Provider::start());
    let gateway = Setup::pool(&provider, "anthropic", &["a"]).start().await;

    for status in [301, 302, 307, 308] {
        let location = elsewhere.base_url("anthropic") + Messages.path();
        provider.once("a", Reply::status(status).header("location", location));
        let answer = gateway.ask(Messages, "main/m").await;
        answer.refused("provider_failure").after_attempts(1);
        assert_eq!(answer.header("location"), None);
    }
    assert!(elsewhere.calls().is_empty() && elsewhere.reads().is_empty());
}

/// The config is only parsed: nothing is started that could call these addresses.
#[test]
fn a_provider_needs_https_unless_its_address_is_loopback_or_private() {
    let load = |base_url: &str| {
        let setup = Setup::new().set(
            "providers.main",
            json!({"profile": "openai-compatible", "base_url": base_url}),
        );
        brama::Config::load(&setup.config_file())
            .map(drop)
            .map_err(|error| error.to_string())
    };
    for public in [
        "provider.invalid",
        "203.0.113.9",
        "127.0.0.1.invalid",
        "[2001:db8::1]",
    ] {
        let error = load(&format!("http://{public}/v1")).unwrap_err();
        assert!(error.to_lowercase().contains("https"), "{error}");
        assert_eq!(load(&format!("https://{public}/v1")), Ok(()));
    }
    for near in [
        "localhost:8000",
        "127.0.0.1",
        "[::1]",
        "10.0.0.5",
        "192.168.1.5",
        "[fd00::5]",
    ] {
        assert_eq!(load(&format!("http://{near}/v1")), Ok(()));
    }
}
