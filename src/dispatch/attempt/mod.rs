//! One call to one account: its lease, its span, and its line in the ledger.

mod accounting;
mod storage;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::http::{HeaderMap, StatusCode};
use brama_actors::{AccountId, Class, Credential, Fault, Kind, Lease, Route, Walk};
use brama_protocol::{Body, Endpoint, Exchange, Storage, Summary, without_model};
use brama_providers::{ErrorAnswer, Provider, Redactor, client::request_id_in, windows_in_headers};
use bytes::Bytes;
use jiff::Timestamp;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tracing::Instrument;

use super::{Dispatcher, Receipt, Recorder, RequestContext, plan};
use crate::{
    budgets::{Budgets, Hold},
    clients::Client,
    config::Limits,
    conversation::Conversations,
    explain,
    ownership::Ownership,
    registry::ConfigSnapshot,
    tariff::Tariff,
    telemetry::{
        record,
        spans::{self, OpenSpan},
    },
};

/// A stream's request is kept in memory, to redact it from a late error, only within these limits.
const MAX_KEPT_REQUEST: u32 = 1024 * 1024;
const ALL_KEPT_REQUESTS: usize = 16 * 1024 * 1024;

/// The bytes of requests that running streams may keep.
pub struct KeptRequests(Arc<Semaphore>);

impl Default for KeptRequests {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(ALL_KEPT_REQUESTS)))
    }
}

pub(super) struct Attempt {
    pub route: Route,
    pub context: Arc<RequestContext>,
    pub recorder: Arc<Recorder>,
    conversations: Arc<Conversations>,
    pub ownership: Arc<Ownership>,
    storage: Storage,
    snapshot: Arc<ConfigSnapshot>,
    pub provider: Arc<Provider>,
    pub credential: Credential,
    pub span: OpenSpan,
    pub summary: Summary,
    pub account: AccountId,
    /// The provider's endpoint, which differs from the caller's after a translation.
    endpoint: Endpoint,
    number: u32,
    began: Instant,
    first_output: Option<Duration>,
    lease: Option<Lease>,
    /// The body that was sent; `None` once it has been freed.
    request: Option<Body>,
    kept: Option<OwnedSemaphorePermit>,
    ending: Ending,
    counted: Option<accounting::Counted>,
    budgets: Arc<Budgets>,
    client: Arc<Client>,
    tariff: Tariff,
    /// Dropped only after the ledger has counted what the call spent.
    hold: Option<Hold>,
}

/// What a call needs before it may be made.
pub(super) struct Clearance {
    /// As it is now, which after a wait may not be as the request found it.
    pub client: Arc<Client>,
    pub provider: Arc<Provider>,
    pub lease: Lease,
    pub tariff: Tariff,
    pub hold: Option<Hold>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    /// The default: an attempt that is dropped without another ending means that the caller left.
    Abandoned,
    Completed,
    Refused(Kind),
    /// It failed when it may already have spent tokens.
    Broken(Kind),
}

impl Attempt {
    /// Boxed, since it is large and passes through many hands.
    pub fn begin(
        dispatcher: &Dispatcher,
        context: &Arc<RequestContext>,
        snapshot: &Arc<ConfigSnapshot>,
        clearance: Clearance,
        walk: &Walk,
        exchange: &Exchange,
    ) -> Box<Self> {
        let Clearance {
            client,
            provider,
            lease,
            tariff,
            hold,
        } = clearance;
        let route = lease.route().clone();
        let account = lease.account().clone();
        let number = walk.failures() + 1;
        let span = spans::attempt(&context.info, &provider, &route.model, &account, number);
        spans::parameters(&span, exchange);
        context.note_call(&route, &account, number);
        Box::new(Self {
            context: context.clone(),
            recorder: dispatcher.recorder.clone(),
            conversations: dispatcher.conversations.clone(),
            ownership: dispatcher.ownership.clone(),
            storage: exchange.storage,
            snapshot: snapshot.clone(),
            credential: lease.credential().clone(),
            span: OpenSpan(span),
            summary: Summary::default(),
            provider,
            route,
            account,
            number,
            began: Instant::now(),
            first_output: None,
            lease: Some(lease),
            request: Some(exchange.quotable()),
            endpoint: exchange.endpoint,
            kept: None,
            ending: Ending::Abandoned,
            counted: None,
            budgets: dispatcher.budgets.clone(),
            client,
            tariff,
            hold,
        })
    }

    pub fn limits(&self) -> &Limits {
        &self.snapshot.config.limits
    }

    pub fn responded(&self, status: StatusCode, headers: &HeaderMap) {
        let id = request_id_in(headers);
        spans::responded(&self.span, status, id);
        self.context.note_providers_request_id(id);
        self.context.return_headers(headers);
        if let Some(lease) = &self.lease {
            lease.note_windows(windows_in_headers(headers, Timestamp::now()));
        }
    }

    /// Classifies and redacts a provider's refusal.
    pub async fn read(&self, status: StatusCode, headers: HeaderMap, body: Bytes) -> Fault {
        let redactor = self.provider.redactor(&self.credential);
        let request = self.request.clone();
        let profile = self.provider.profile;
        let now = Timestamp::now();
        let request_tokens = self.context.expected.input;
        // Searching a large request takes long enough to stall other callers.
        let reading = tokio::task::spawn_blocking(move || {
            let redactor = Redactor {
                request_freed: request.is_none(),
                request: request.as_ref().map(without_model).unwrap_or_default(),
                ..redactor
            };
            let headers = &headers;
            let body = &*body;
            let answer = ErrorAnswer {
                status,
                headers,
                body,
                request_tokens,
            };
            answer.read(profile, &redactor, now)
        });
        let unread = |_| {
            Fault::new(
                Class::Unreadable,
                "the provider's refusal could not be read",
            )
        };
        reading.await.unwrap_or_else(unread)
    }

    /// Commits to this account: from here on the caller gets its answer, even if that fails midway.
    pub fn served(&mut self, walk: &Walk, exchange: &Exchange) -> Receipt {
        let context = &self.context;
        let conversations = &self.conversations;
        explain::store_walk(
            &self.recorder.store,
            &self.recorder.actors,
            &context.info,
            Some(walk),
            Ok((&self.account, &self.route)),
        );
        let model = &context.info.model;
        if let Some(conversation) = plan::to_pin(&self.snapshot, context.conversation, model) {
            conversations.served(conversation, &self.account, &self.route);
        }
        self.note_stored(self.summary.id.as_slice());
        if exchange.lacks_foreign_reasoning() {
            conversations.make_strict(context.conversation, &self.account, &self.route);
            record::reasoning_dropped(&context.info, &self.account);
        }
        if let Some(lease) = &mut self.lease {
            lease.served(walk);
        }
        spans::called(&context.info, &self.route, &self.account, self.number);
        if context.info.stream {
            self.first_output = Some(self.began.elapsed());
            context.outcome.lock().first_output = Some(context.info.arrived.elapsed());
            spans::first_output(&self.span, self.began.elapsed());
            self.recorder
                .metrics
                .first_output(&self.route, self.began.elapsed());
        }
        Receipt {
            route: self.route.clone(),
            dropped: exchange.dropped().to_vec(),
            account: self.account.clone(),
            attempts: self.number,
        }
    }

    pub fn keep_or_free_request(&mut self, kept: &KeptRequests) {
        let size = self.request.as_ref().map_or(0, Body::size);
        let size = u32::try_from(size)
            .ok()
            .filter(|size| *size <= MAX_KEPT_REQUEST);
        self.kept = size.and_then(|size| kept.0.clone().try_acquire_many_owned(size).ok());
        self.request.take_if(|_| self.kept.is_none());
    }

    pub fn completed(mut self: Box<Self>) {
        self.ending = Ending::Completed;
    }

    pub async fn failed(mut self: Box<Self>, fault: Fault, walk: &mut Walk) {
        let answering = self.lease.as_ref().is_some_and(Lease::has_served);
        self.ending = if answering || fault.maybe_billed {
            Ending::Broken(fault.class.kind())
        } else {
            Ending::Refused(fault.class.kind())
        };
        self.context.return_headers(&HeaderMap::new());
        record::provider_rejected(
            &self.context.info,
            &self.span,
            &self.route,
            &self.account,
            &fault,
        );
        if let Some(lease) = self.lease.take() {
            lease
                .failed(fault, walk)
                .instrument(self.span.clone())
                .await;
        }
    }
}
