//! One request: who asked for what, and what they sent.

use std::{
    sync::{
        Arc, Mutex, MutexGuard, PoisonError,
        atomic::{AtomicBool, Ordering},
    },
    time::{Duration, Instant},
};

use axum::http::HeaderMap;
use brama_actors::{Refusal, RequestId, Walk};
use brama_protocol::{Endpoint, Scanned};
use opentelemetry::TraceId;
use tracing::Span;

use crate::{
    admission::Room,
    app::App,
    clients::{Client, Reservation},
    conversation::Thread,
    explain,
    roster::Live,
    telemetry::spans::OpenSpan,
};

/// The provider's headers that a caller needs for its next request.
const RETURNED_HEADERS: [&str; 1] = ["x-codex-turn-state"];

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
    /// In tokens.
    pub input_estimate: u64,
    /// Present if the client has a token budget.
    pub reservation: Option<Reservation>,
    /// Those of the call that is running.
    returned_headers: Mutex<HeaderMap>,
    kept_alive: AtomicBool,
    abandoned: AtomicBool,
}

/// What the caller sent. It is dropped once an account serves.
pub struct Payload {
    pub body: Scanned,
    pub headers: HeaderMap,
    pub _room: Room,
}

impl Payload {
    pub fn size(&self) -> usize {
        self.body.bytes().len()
    }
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
            input_estimate: 0,
            reservation: None,
            returned_headers: Mutex::default(),
            kept_alive: AtomicBool::new(false),
            abandoned: AtomicBool::new(false),
        }
    }

    /// The client as its key stands now. A request of Brama's own has no headers, and no key.
    pub(super) fn current_client(&self, payload: &Payload) -> Result<Arc<Client>, Refusal> {
        let live = self.app.live();
        match Arc::ptr_eq(&live, &self.live) || payload.headers.is_empty() {
            true => Ok(self.client.clone()),
            false => live.keys.client(&payload.headers),
        }
    }

    /// Takes what the caller needs of a provider's headers, in place of an earlier call's.
    pub(super) fn return_headers(&self, received: &HeaderMap) {
        let mut returned = self.lock_headers();
        returned.clear();
        for name in RETURNED_HEADERS {
            if let Some(value) = received.get(name) {
                returned.insert(name, value.clone());
            }
        }
    }

    pub(super) fn returned_headers(&self) -> HeaderMap {
        self.lock_headers().clone()
    }

    /// Notes that the caller is sent a 200 before any output, and gives the headers for it.
    pub(super) fn keep_alive(&self) -> HeaderMap {
        self.kept_alive.store(true, Ordering::Relaxed);
        self.returned_headers()
    }

    pub(super) fn is_kept_alive(&self) -> bool {
        self.kept_alive.load(Ordering::Relaxed)
    }

    fn lock_headers(&self) -> MutexGuard<'_, HeaderMap> {
        let headers = self.returned_headers.lock();
        headers.unwrap_or_else(PoisonError::into_inner)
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
