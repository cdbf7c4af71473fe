//! One call to one account: its lease, its span, and its line in the ledger.

mod accounting;

use std::{sync::Arc, time::Instant};

use axum::http::{HeaderMap, StatusCode};
use brama_actors::{AccountId, Class, Credential, Fault, Kind, Lease, Route, Walk};
use bytes::Bytes;
use tokio::sync::OwnedSemaphorePermit;
use tracing::Instrument;

use super::{Errand, Receipt, outgoing::Outgoing};
use crate::{
    config::Limits,
    conversation::reasoning,
    dialects::{Dialect, Endpoint, Summary},
    explain,
    providers::{Answer, Provider, Redactor},
    quota,
    telemetry::{
        record,
        spans::{self, OpenSpan},
    },
};

/// A stream's request stays in memory, to redact a late error against, only within these bounds.
const LARGEST_KEPT_REQUEST: u32 = 1024 * 1024;
pub const ALL_KEPT_REQUESTS: usize = 16 * 1024 * 1024;
const MOST_REASONING_MARKS: usize = 256;

pub(super) struct Attempt {
    pub route: Route,
    pub errand: Arc<Errand>,
    pub provider: Arc<Provider>,
    pub credential: Credential,
    pub span: OpenSpan,
    pub summary: Summary,
    pub account: AccountId,
    /// As the provider is asked.
    endpoint: Endpoint,
    number: u32,
    /// In case the provider never says.
    pub estimated_output: u64,
    began: Instant,
    lease: Option<Lease>,
    /// The request around its model name; `None` once it has been freed.
    request: Option<[Bytes; 2]>,
    kept: Option<OwnedSemaphorePermit>,
    ending: Ending,
    counted: Option<accounting::Counted>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    /// Unless something else is said before the attempt is dropped, its caller left.
    Abandoned,
    Completed,
    Refused(Kind),
    /// It failed when it may already have spent tokens.
    Broken(Kind),
}

impl Attempt {
    pub fn begin(
        errand: &Arc<Errand>,
        provider: Arc<Provider>,
        lease: Lease,
        walk: &Walk,
        outgoing: &Outgoing,
    ) -> Self {
        let (route, account, number) = (
            lease.route().clone(),
            lease.account().clone(),
            walk.failures() + 1,
        );
        Self {
            errand: errand.clone(),
            credential: lease.credential().clone(),
            span: OpenSpan(spans::attempt(
                errand,
                &provider,
                &route.model,
                &account,
                number,
            )),
            summary: Summary::default(),
            provider,
            route,
            account,
            number,
            began: Instant::now(),
            lease: Some(lease),
            request: Some(outgoing.body.clone()),
            endpoint: outgoing.endpoint,
            kept: None,
            estimated_output: 0,
            ending: Ending::Abandoned,
            counted: None,
        }
    }

    pub fn limits(&self) -> &Limits {
        &self.errand.live.config.limits
    }

    pub fn responded(&self, status: StatusCode, headers: &HeaderMap) {
        spans::responded(&self.span, status, headers);
        self.errand.return_headers(headers);
        if let Some(lease) = &self.lease {
            lease.note_windows(quota::windows(headers, self.errand.app.actors.now()));
        }
    }

    /// Remembers which sealed reasoning is this account's own.
    pub fn note_reasoning(&mut self, json: &[u8]) {
        if self.endpoint.dialect() != Dialect::Chat {
            let room = MOST_REASONING_MARKS - self.summary.reasoning.len();
            self.summary
                .reasoning
                .extend(reasoning::marks(json).take(room));
        }
    }

    /// Classes and redacts a provider's refusal.
    pub async fn read(&self, status: StatusCode, headers: HeaderMap, body: Bytes) -> Fault {
        let redactor = Redactor {
            request: self.request.iter().flatten().cloned().collect(),
            request_freed: self.request.is_none(),
            ..self.provider.redactor(&self.credential)
        };
        let (profile, now) = (self.provider.profile, self.errand.app.actors.now());
        let request_tokens = self.errand.input_estimate;
        // Searching a large request takes long enough to stall other callers.
        let reading = tokio::task::spawn_blocking(move || {
            let (headers, body) = (&headers, &*body);
            let answer = Answer {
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

    /// From here on the caller gets this account's answer, whatever becomes of it.
    pub fn served(&mut self, walk: &Walk, outgoing: Outgoing) -> Receipt {
        let (errand, conversations) = (&self.errand, &self.errand.app.conversations);
        explain::keep(errand, Some(walk), Ok((&self.account, &self.route)));
        if errand.live.accounts > 1 {
            conversations.served(errand.thread, &self.account, &self.route);
        }
        self.note_stored(self.summary.id.as_slice());
        if outgoing.lacks_foreign_reasoning() {
            conversations.make_strict(errand.thread, &self.account, &self.route);
            record::reasoning_dropped(errand, &self.account);
        }
        if let Some(lease) = &mut self.lease {
            lease.served(walk);
        }
        if self.errand.stream {
            spans::first_output(&self.span, self.began.elapsed());
            errand
                .app
                .metrics
                .first_output(&self.route, self.began.elapsed());
            self.keep_or_free_request();
        }
        Receipt {
            route: self.route.clone(),
            dropped: outgoing.dropped.0,
            account: self.account.clone(),
            attempts: self.number,
        }
    }

    /// Also with one account, since another may be added while these are stored.
    fn note_stored(&self, ids: &[String]) {
        let errand = &self.errand;
        if self.endpoint == Endpoint::Responses && errand.endpoint == self.endpoint {
            (errand.app.conversations).stored(errand.thread, ids, &self.account, &self.route);
        }
    }

    fn keep_or_free_request(&mut self) {
        let size: usize = self.request.iter().flatten().map(Bytes::len).sum();
        let size = u32::try_from(size)
            .ok()
            .filter(|size| *size <= LARGEST_KEPT_REQUEST);
        let room = self.errand.app.kept_requests.clone();
        self.kept = size.and_then(|size| room.try_acquire_many_owned(size).ok());
        self.request.take_if(|_| self.kept.is_none());
    }

    pub fn completed(mut self) {
        self.ending = Ending::Completed;
    }

    pub async fn failed(mut self, fault: Fault, walk: &mut Walk) {
        let answering = self.lease.as_ref().is_some_and(Lease::has_served);
        self.ending = match answering || fault.maybe_billed {
            true => Ending::Broken(fault.class.kind()),
            false => Ending::Refused(fault.class.kind()),
        };
        self.errand.return_headers(&HeaderMap::new());
        record::provider_rejected(&self.errand, &self.span, &self.route, &self.account, &fault);
        if let Some(lease) = self.lease.take() {
            lease
                .failed(fault, walk)
                .instrument(self.span.clone())
                .await;
        }
    }
}
