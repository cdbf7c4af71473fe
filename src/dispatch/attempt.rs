//! One call to one account: its lease, its span, and its line in the ledger.

use std::{sync::Arc, time::Instant};

use axum::http::{HeaderMap, StatusCode};
use brama_actors::{AccountId, Class, Credential, Fault, Lease, Walk};
use bytes::Bytes;
use secrecy::SecretString;
use tokio::sync::OwnedSemaphorePermit;
use tracing::{Instrument, Span};

use super::{Dispatcher, Errand, Payload, Receipt};
use crate::{
    dialects::Summary,
    providers::{Answer, Provider, Redactor},
    store::Measured,
    telemetry::{record, spans},
};

/// A stream's request stays in memory, to redact a late error against, only within these bounds.
const LARGEST_KEPT_REQUEST: u32 = 1024 * 1024;
pub(super) const ALL_KEPT_REQUESTS: usize = 16 * 1024 * 1024;

pub(super) struct Attempt {
    pub dispatcher: Dispatcher,
    pub errand: Arc<Errand>,
    pub provider: Arc<Provider>,
    pub credential: Credential,
    pub span: Span,
    pub summary: Summary,
    account: AccountId,
    number: u32,
    began: Instant,
    lease: Option<Lease>,
    /// The request around its model name; `None` once it has been freed.
    request: Option<[Bytes; 2]>,
    kept: Option<OwnedSemaphorePermit>,
    ending: Ending,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Ending {
    /// Unless something else is said before the attempt is dropped, its caller left.
    Abandoned,
    Completed,
    Refused,
    /// It failed when it may already have spent tokens.
    Broken,
}

impl Attempt {
    pub fn begin(
        dispatcher: &Dispatcher,
        errand: &Arc<Errand>,
        provider: &Arc<Provider>,
        lease: Lease,
        walk: &Walk,
        payload: &Payload,
    ) -> Self {
        let (account, number) = (lease.account().clone(), walk.failures() + 1);
        Self {
            dispatcher: dispatcher.clone(),
            errand: errand.clone(),
            provider: provider.clone(),
            credential: lease.credential().clone(),
            span: spans::attempt(errand, provider, &account, number),
            summary: Summary::default(),
            account,
            number,
            began: Instant::now(),
            lease: Some(lease),
            request: Some(payload.body.around_model()),
            kept: None,
            ending: Ending::Abandoned,
        }
    }

    /// Classes and redacts a provider's refusal.
    pub async fn read(&self, status: StatusCode, headers: HeaderMap, body: Bytes) -> Fault {
        let configured = self.provider.headers.values().filter(|v| v.is_sensitive());
        let configured = configured.filter_map(|value| value.to_str().ok());
        let secrets = configured.map(|value| Arc::new(SecretString::from(value)));
        let redactor = Redactor {
            secrets: secrets.chain(self.credential.secret.clone()).collect(),
            request: self.request.iter().flatten().cloned().collect(),
            request_freed: self.request.is_none(),
        };
        let (profile, now) = (self.provider.profile, self.dispatcher.actors.now());
        // Searching a large request takes long enough to stall other callers.
        let reading = tokio::task::spawn_blocking(move || {
            let (headers, body) = (&headers, &*body);
            let answer = Answer {
                status,
                headers,
                body,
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
    pub fn served(&mut self, walk: &Walk, headers: HeaderMap) -> Receipt {
        if let Some(lease) = &mut self.lease {
            lease.served(walk);
        }
        if self.errand.stream {
            spans::first_output(&self.span, self.began.elapsed());
            let size: usize = self.request.iter().flatten().map(Bytes::len).sum();
            let size = u32::try_from(size)
                .ok()
                .filter(|size| *size <= LARGEST_KEPT_REQUEST);
            let room = self.dispatcher.kept_requests.clone();
            self.kept = size.and_then(|size| room.try_acquire_many_owned(size).ok());
            self.request.take_if(|_| self.kept.is_none());
        }
        Receipt {
            account: self.account.clone(),
            attempts: self.number,
            headers,
        }
    }

    pub fn completed(mut self) {
        self.ending = Ending::Completed;
    }

    pub async fn failed(mut self, fault: Fault, walk: &mut Walk) {
        let answering = self.lease.as_ref().is_some_and(Lease::has_served);
        self.ending = match answering || fault.class == Class::Silence {
            true => Ending::Broken,
            false => Ending::Refused,
        };
        record::provider_rejected(&self.errand, &self.span, &self.account, &fault);
        if let Some(lease) = self.lease.take() {
            lease
                .failed(fault, walk)
                .instrument(self.span.clone())
                .await;
        }
    }
}

impl Drop for Attempt {
    fn drop(&mut self) {
        let (errand, usage) = (&self.errand, &self.summary.usage);
        let measured = self.ending == Ending::Refused || errand.endpoint.is_measured_by(usage);
        let call = Measured {
            requests: 1,
            failures: matches!(self.ending, Ending::Refused | Ending::Broken).into(),
            input_tokens: usage.input.map_or(0, u64::from),
            output_tokens: usage.output.map_or(0, u64::from),
            unmeasured_calls: (!measured).into(),
        };
        self.dispatcher.store.count(&self.account, call);
        spans::answered(&self.span, &self.summary);
        spans::end_now(&self.span);
        match self.ending {
            Ending::Completed => record::served(errand, &self.account, self.number, usage),
            Ending::Abandoned => record::abandoned(errand, &self.account, usage),
            Ending::Refused | Ending::Broken => {}
        }
    }
}
