//! What every request gets: an id, a span, the transport check, and one way of being refused.

use std::{net::SocketAddr, sync::Arc};

use axum::{
    extract::{ConnectInfo, Request, State},
    http::{HeaderMap, HeaderName, HeaderValue, Method, StatusCode, Uri, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use brama_actors::{Kind, Refusal, RequestId};
use brama_protocol::{ErrorBody, Problem};
use brama_store::DbError;
use serde_json::json;
use tracing::{Instrument, Span};

use super::App;
use crate::telemetry::{record, spans};

const LONGEST_SHOWN_ENDPOINT: usize = 120;

/// A handler's refusal, on its way out to [`wrap`], which logs and renders it.
#[derive(Clone)]
pub struct Refused {
    pub refusal: Box<Refusal>,
    pub model: Option<Arc<str>>,
}

impl From<Refusal> for Refused {
    fn from(refusal: Refusal) -> Self {
        Self {
            refusal: Box::new(refusal),
            model: None,
        }
    }
}

impl From<DbError> for Refused {
    fn from(error: DbError) -> Self {
        Refusal::from(crate::roster::RosterError::from(error)).into()
    }
}

impl IntoResponse for Refused {
    fn into_response(self) -> Response {
        let mut response = Response::default();
        response.extensions_mut().insert(self);
        response
    }
}

pub async fn wrap(State(app): State<Arc<App>>, mut request: Request, next: Next) -> Response {
    let id = RequestId::random();
    let (method, uri) = (request.method().clone(), request.uri().clone());
    let wants_problem = wants_problem(request.headers());
    let is_probe = is_probe(uri.path());
    // Probes would drown the traces, and so would an open console, which reads every two seconds.
    let span = if is_probe || method == Method::GET && uri.path() != "/v1/models" {
        Span::none()
    } else {
        spans::request(id, &request)
    };

    let mut response = if is_probe || is_trusted(&app, &request) {
        request.extensions_mut().insert(id);
        next.run(request).instrument(span.clone()).await
    } else {
        let message = "plain HTTP is accepted only from loopback and server.trusted_peers";
        Refused::from(Refusal::new(Kind::SecureTransportRequired, message)).into_response()
    };

    if let Some(Refused { refusal, model }) = response.extensions_mut().remove() {
        record::refused(id, &span, model.as_deref(), &refusal);
        let (kind, document) = if wants_problem {
            let problem = Problem::new(&refusal, id, endpoint(&method, &uri));
            (Problem::MEDIA_TYPE, json!(problem).to_string())
        } else {
            let error = (&*refusal).into();
            ("application/json", json!(ErrorBody { error }).to_string())
        };
        set(&mut response, "content-type", kind);
        set(&mut response, "content-length", document.len());
        *response.body_mut() = document.into();
        guide(&mut response, &refusal);
        // Short of dispatch the body may be unread. The connection then ends, and a client that
        // was not told so would lose its next request on it.
        if model.is_none() && method != Method::GET {
            set(&mut response, "connection", "close");
        }
    }
    spans::finished(&span, response.status());
    // The OpenAI SDK reads the first, the Anthropic SDK the second.
    let id = id.to_string();
    set(&mut response, "x-request-id", &*id);
    set(&mut response, "request-id", id);
    response
}

/// Probes carry no credential, come from anywhere, and would drown the traces.
pub fn is_probe(path: &str) -> bool {
    matches!(path, "/health" | "/readyz")
}

/// `METHOD /path`, without the query, where a key might sit.
pub fn endpoint(method: &Method, uri: &Uri) -> String {
    let whole = format!("{method} {}", uri.path());
    whole.chars().take(LONGEST_SHOWN_ENDPOINT).collect()
}

pub fn set(response: &mut Response, name: &'static str, value: impl TryInto<HeaderValue>) {
    if let Ok(value) = value.try_into() {
        response
            .headers_mut()
            .insert(HeaderName::from_static(name), value);
    }
}

fn wants_problem(headers: &HeaderMap) -> bool {
    let accepted = headers
        .get(header::ACCEPT)
        .and_then(|kinds| kinds.to_str().ok());
    accepted.is_some_and(|kinds| kinds.contains(Problem::MEDIA_TYPE))
}

fn is_trusted(app: &App, request: &Request) -> bool {
    let peer = request.extensions().get::<ConnectInfo<SocketAddr>>();
    peer.map(|peer| peer.ip().to_canonical()).is_some_and(|ip| {
        ip.is_loopback()
            || app
                .live()
                .config
                .trusted_peers
                .iter()
                .any(|peers| peers.contains(&ip))
    })
}

fn guide(response: &mut Response, refusal: &Refusal) {
    let status = StatusCode::from_u16(refusal.kind.status());
    *response.status_mut() = status.unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
    set(response, "x-brama-fixer", refusal.fixer.as_str());
    set(response, "x-brama-recovery", refusal.recovery());
    set(
        response,
        "x-should-retry",
        refusal.should_retry().to_string(),
    );
    if let Some(seconds) = refusal.retry_after_seconds() {
        set(response, "retry-after", seconds);
    }
    if refusal.kind == Kind::Unauthenticated {
        set(response, "www-authenticate", "Bearer");
    }
}
