//! One request: who asked for what, and what they sent.

use std::{
    sync::{
        Arc,
        atomic::{AtomicBool, Ordering},
    },
    time::Duration,
};

use axum::http::{HeaderMap, HeaderName};
use brama_actors::RequestId;
use brama_protocol::{Endpoint, Expected, ScannedRequest};
use parking_lot::Mutex;

use super::{Recorder, outcome::Outcome};
use crate::{
    admission::BufferPermit, clients::Client, conversation::ConversationKey, telemetry::RequestInfo,
};

/// The provider's headers that a caller needs for its next request.
const RETURNED_HEADERS: [HeaderName; 1] = [HeaderName::from_static("x-codex-turn-state")];

/// Lives until the answer's last byte has been written.
pub struct RequestContext {
    pub info: RequestInfo,
    pub client: Arc<Client>,
    /// How long the caller would rather wait than be refused.
    pub wait: Duration,
    pub conversation: ConversationKey,
    pub expected: Expected,
    /// The caller's name for its own user.
    pub user: Option<String>,
    pub(super) recorder: Arc<Recorder>,
    pub(super) outcome: Mutex<Outcome>,
    /// The `RETURNED_HEADERS` of the current provider call.
    returned_headers: Mutex<HeaderMap>,
    kept_alive: AtomicBool,
    abandoned: AtomicBool,
}

/// What the caller sent. It is dropped once an account serves.
pub struct Payload {
    pub body: ScannedRequest,
    pub headers: HeaderMap,
    pub _buffer_permit: BufferPermit,
}

impl Payload {
    pub fn size(&self) -> usize {
        self.body.size()
    }
}

impl RequestContext {
    pub fn new(
        id: RequestId,
        client: Arc<Client>,
        endpoint: Endpoint,
        recorder: Arc<Recorder>,
    ) -> Self {
        let mut info = RequestInfo::new(id, client.name.clone(), endpoint);
        info.team = client.team.as_ref().map(|team| team.owner.name.clone());
        Self {
            info,
            client,
            wait: Duration::ZERO,
            conversation: ConversationKey::default(),
            expected: Expected::default(),
            user: None,
            recorder,
            outcome: Mutex::default(),
            returned_headers: Mutex::default(),
            kept_alive: AtomicBool::new(false),
            abandoned: AtomicBool::new(false),
        }
    }

    /// Keeps the provider's `RETURNED_HEADERS` for the caller, replacing those of an earlier call.
    pub(super) fn return_headers(&self, received: &HeaderMap) {
        let mut returned = self.returned_headers.lock();
        returned.clear();
        for name in RETURNED_HEADERS {
            if let Some(value) = received.get(&name) {
                returned.insert(name, value.clone());
            }
        }
    }

    pub(super) fn returned_headers(&self) -> HeaderMap {
        self.returned_headers.lock().clone()
    }

    /// Notes that the caller is sent a 200 before any output, and gives the headers for it.
    pub(super) fn keep_alive(&self) -> HeaderMap {
        self.kept_alive.store(true, Ordering::Relaxed);
        self.returned_headers()
    }

    pub(super) fn is_kept_alive(&self) -> bool {
        self.kept_alive.load(Ordering::Relaxed)
    }

    /// Records that the caller has left. Returns false if that was already recorded.
    pub(super) fn abandon(&self) -> bool {
        !self.abandoned.swap(true, Ordering::Relaxed)
    }
}
