//! One request: who asked for what, and what they sent.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use axum::http::HeaderMap;
use brama_actors::{Refusal, RequestId, Walk};
use opentelemetry::TraceId;
use tracing::Span;

use crate::{
    admission::Room,
    app::App,
    clients::{Client, Reservation},
    conversation::Thread,
    dialects::{Endpoint, Scanned},
    explain,
    roster::Live,
    telemetry::spans::OpenSpan,
};

/// It lasts as long as the answer does.
pub struct Errand {
    pub id: RequestId,
    pub span: OpenSpan,
    pub arrived: Instant,
    pub app: Arc<App>,
    /// The configuration as it was on arrival.
    pub live: Arc<Live>,
    pub client: Arc<Client>,
    pub endpoint: Endpoint,
    /// As the caller wrote it.
    pub model: Arc<str>,
    pub stream: bool,
    /// How long the caller would rather wait than be refused.
    pub wait: Duration,
    pub thread: Thread,
    pub callers_trace: Option<TraceId>,
    /// Present if the client has a token budget.
    pub reservation: Option<Reservation>,
    abandoned: AtomicBool,
}

/// What the caller sent. It is dropped once an account serves.
pub struct Payload {
    pub body: Scanned,
    pub headers: HeaderMap,
    pub _room: Room,
}

impl Errand {
    /// Under the current span, and as yet for no model.
    pub fn new(app: Arc<App>, live: Arc<Live>, client: Arc<Client>, endpoint: Endpoint) -> Self {
        Self {
            id: RequestId::random(),
            span: OpenSpan(Span::current()),
            arrived: Instant::now(),
            app,
            live,
            client,
            endpoint,
            model: Arc::default(),
            stream: false,
            wait: Duration::ZERO,
            thread: Thread::default(),
            callers_trace: None,
            reservation: None,
            abandoned: AtomicBool::new(false),
        }
    }

    /// Notes that the caller has left; false if that was known.
    pub fn abandon(&self) -> bool {
        !self.abandoned.swap(true, Ordering::Relaxed)
    }

    pub fn refused(&self, walk: Option<&Walk>, refusal: &Refusal) {
        self.app.metrics.request(
            self.endpoint.path(),
            self.client.name.clone(),
            refusal.kind.code(),
        );
        explain::keep(self, walk, Err(refusal));
    }
}
