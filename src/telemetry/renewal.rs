//! Logs and spans for refreshes and sign-ins. Each is a trace of its own, because it outlives the
//! request that triggered it, and links back to that request.

use brama_actors::{AccountId, AccountSpec, Kind, TraceLink};
use brama_credentials::{GrantError, ports::RenewalObserver};
use tracing::{Span, error, info_span, warn};

use super::spans;
use crate::core::failure::{self, FailurePoint};

pub struct RenewalLog;

impl RenewalObserver for RenewalLog {
    /// A child span if the refresh verifies a sign-in's new grant, and otherwise a root span.
    fn refresh_span(&self, account: &AccountSpec, link: Option<TraceLink>) -> Span {
        let span = info_span!(
            "credential refresh",
            brama.account = &*account.id,
            brama.provider = &*account.provider
        );
        spans::linked(span, link)
    }

    fn sign_in_span(&self, account: &AccountSpec, link: Option<TraceLink>) -> Span {
        let span = info_span!(
            parent: None,
            "credential sign-in",
            brama.account = &*account.id,
            brama.provider = &*account.provider
        );
        spans::linked(span, link)
    }

    fn span_failed(&self, span: &Span, code: &str) {
        spans::failed(span, code);
    }

    fn disowned(&self, account: &AccountId, cause: &str) {
        let kind = Kind::ReauthorizationRequired;
        spans::failed(&Span::current(), kind.code());
        let envelope = failure::of_kind(FailurePoint::OAuthRefresh, kind, cause)
            .with_context("subscription", &**account);
        warn!(
            account = &**account,
            code = kind.code(),
            envelope = envelope.to_json(),
            "credential_refresh_failed"
        );
    }

    fn renewal_failed(&self, account: &AccountId, error: &GrantError) {
        let (kind, envelope) = failure::of_grant_error(error);
        let envelope = envelope.with_context("subscription", &**account);
        warn!(
            account = &**account,
            code = kind.code(),
            envelope = envelope.to_json(),
            "credential_refresh_failed"
        );
    }

    fn persist_failed(&self, account: &AccountId, error: &GrantError) {
        let kind = Kind::DependencyUnavailable;
        let envelope = failure::of_kind(FailurePoint::CredentialPersist, kind, error.to_string())
            .with_context("subscription", &**account);
        error!(
            account = &**account,
            code = kind.code(),
            envelope = envelope.to_json(),
            "credential_persist_failed"
        );
    }
}
