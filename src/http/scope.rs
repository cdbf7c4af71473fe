//! What every request gets: an id, one config, a span, the transport check, and a log line if it
//! is refused.

use std::{
    convert::Infallible,
    net::{IpAddr, SocketAddr},
    sync::Arc,
};

use axum::{
    extract::{ConnectInfo, FromRequestParts, Request},
    http::{HeaderMap, Method, Uri, header, request},
    response::{IntoResponse, Response},
    routing::Route,
};
use brama_actors::{Kind, Refusal, RequestId};
use brama_protocol::Problem;

use serde_json::json;
use tracing::{Instrument, Span};

use super::{
    Refused, cors,
    guesses::Guesses,
    refusal::{set, set_body},
    server::Transport,
};
use crate::{
    Config, clients,
    registry::{ConfigSnapshot, Registry},
    sdk::Sdk,
    telemetry::{record, spans},
};

const MAX_SHOWN_ENDPOINT: usize = 120;

#[derive(Clone)]
pub struct RequestScope {
    pub id: RequestId,
    /// The config as it was when the request arrived.
    pub snapshot: Arc<ConfigSnapshot>,
}

impl<S: Sync> FromRequestParts<S> for RequestScope {
    type Rejection = Refused;

    async fn from_request_parts(head: &mut request::Parts, _: &S) -> Result<Self, Refused> {
        let missing = || Refusal::new(Kind::InternalError, "the request has no scope").into();
        head.extensions.get().cloned().ok_or_else(missing)
    }
}

/// The way in for every request, whether it came alone or over a WebSocket.
pub struct Entrance {
    registry: Arc<Registry>,
    guesses: Guesses,
}

pub async fn enter(
    entrance: Arc<Entrance>,
    route: Route,
    request: Request,
) -> Result<Response, Infallible> {
    let serve = |scope: RequestScope, mut request: Request| {
        let config = scope.snapshot.config.clone();
        request.extensions_mut().insert(scope);
        cors::run(&config, route, request)
    };
    Ok(entrance.pass(request, serve).await)
}

impl Entrance {
    pub fn new(registry: Arc<Registry>) -> Self {
        Self {
            registry,
            guesses: Guesses::default(),
        }
    }

    pub async fn pass<F: Future<Output: IntoResponse>>(
        &self,
        request: Request,
        serve: impl FnOnce(RequestScope, Request) -> F,
    ) -> Response {
        let id = RequestId::random();
        let method = request.method().clone();
        let uri = request.uri().clone();
        let wants_problem = wants_problem(request.headers());
        let is_sdk = Sdk::is_calling(request.headers());
        let has_key = clients::has_key(request.headers());
        let transport = request
            .extensions()
            .get()
            .copied()
            .unwrap_or(Transport::Plain);
        let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
        let peer = peer.map(|peer| peer.ip().to_canonical());
        let is_probe = is_probe(uri.path());
        // Probes would drown the traces, and so would an open console, which reads every two seconds.
        let span = if is_probe
            || method == Method::GET && !matches!(uri.path(), "/v1/models" | "/v1beta/models")
        {
            Span::none()
        } else {
            spans::request(id, &request, transport == Transport::Tls)
        };

        let snapshot = self.registry.snapshot();
        let is_secure = transport != Transport::Plain
            || peer.is_some_and(|peer| is_trusted(&snapshot.config, peer));
        let mut response = if is_probe || is_secure {
            let serving = serve(RequestScope { id, snapshot }, request);
            serving.instrument(span.clone()).await.into_response()
        } else {
            Refused::from(insecure(&snapshot.config)).into_response()
        };

        if let Some(Refused {
            refusal,
            client,
            model,
        }) = response.extensions_mut().remove()
        {
            record::refused(id, &span, client.as_deref(), model.as_deref(), &refusal);
            if is_sdk && Sdk::would_wait(&refusal) {
                set(&mut response, "x-should-retry", "true");
            }
            if wants_problem {
                let problem = Problem::new(&refusal, id, endpoint(&method, &uri));
                set_body(
                    &mut response,
                    Problem::MEDIA_TYPE,
                    json!(problem).to_string(),
                );
            }
            // A refusal before dispatch may leave the body unread, which closes the connection. Without
            // this header the client would reuse the connection and lose its next request.
            if model.is_none() && method != Method::GET {
                set(&mut response, "connection", "close");
            }
            let is_guess = refusal.kind == Kind::Unauthenticated && has_key && client.is_none();
            if let Some(peer) = peer.filter(|_| is_guess) {
                self.guesses.pause(peer).await;
            }
        }
        spans::finished(&span, response.status());
        // The OpenAI SDK reads the first, the Anthropic SDK the second.
        let id = id.to_string();
        set(&mut response, "x-request-id", &*id);
        set(&mut response, "request-id", id);
        response
    }
}

/// Probes carry no credential, come from anywhere, and would drown the traces.
pub fn is_probe(path: &str) -> bool {
    matches!(path, "/health" | "/readyz")
}

/// `METHOD /path`, without the query, where a key might sit.
pub fn endpoint(method: &Method, uri: &Uri) -> String {
    let whole = format!("{method} {}", uri.path());
    whole.chars().take(MAX_SHOWN_ENDPOINT).collect()
}

fn wants_problem(headers: &HeaderMap) -> bool {
    let accepted = headers
        .get(header::ACCEPT)
        .and_then(|kinds| kinds.to_str().ok());
    accepted.is_some_and(|kinds| kinds.contains(Problem::MEDIA_TYPE))
}

fn is_trusted(config: &Config, peer: IpAddr) -> bool {
    peer.is_loopback()
        || config
            .trusted_peers
            .iter()
            .any(|peers| peers.contains(&peer))
}

fn insecure(config: &Config) -> Refusal {
    let cure = if config.tls.is_some() {
        "use https:// at the same port"
    } else {
        "server.tls is not set"
    };
    let message = format!(
        "plain HTTP is accepted only from the gateway's own machine and server.trusted_peers; {cure}"
    );
    Refusal::new(Kind::SecureTransportRequired, message)
}
