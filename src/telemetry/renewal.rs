//! What is said about refreshes and sign-ins. Each is a trace of its own, because it outlives the
//! request that set it off, and links back to that request.

use brama_actors::{AccountId, AccountSpec, Kind, SignInFailure, TraceLink};
use tracing::{Span, error, info, info_span, warn};

use super::spans;
use crate::{
    core::failure::{self, Point},
    credentials::GrantError,
};

/// A child of the sign-in whose grant it proves, and otherwise a root.
pub fn refresh_span(account: &AccountSpec, link: Option<TraceLink>) -> Span {
    let span = info_span!(
        "credential refresh",
        brama.account = &*account.id,
        brama.provider = &*account.provider
    );
    spans::linked(span, link)
}

pub fn sign_in_span(account: &AccountSpec, link: Option<TraceLink>) -> Span {
    let span = info_span!(parent: None, "credential sign-in", brama.account = &*account.id, brama.provider = &*account.provider);
    spans::linked(span, link)
}

pub fn refresh_span_failed() {
    spans::failed(&Span::current(), Kind::DependencyUnavailable.code());
}

pub fn sign_in_span_failed(span: &Span, failure: &SignInFailure) {
    spans::failed(span, &failure.code);
}

pub fn refreshed(account: &AccountId) {
    info!(account = &**account, "credential_refreshed");
}

pub fn disowned(account: &AccountId, cause: &str) {
    let kind = Kind::ReauthorizationRequired;
    spans::failed(&Span::current(), kind.code());
    let envelope =
        failure::of_kind(Point::OAuthRefresh, kind, cause).with_context("subscription", &**account);
    warn!(
        account = &**account,
        code = kind.code(),
        envelope = envelope.to_json(),
        "credential_refresh_failed"
    );
}

pub fn renewal_failed(account: &AccountId, error: &GrantError) {
    let (kind, envelope) = failure::of_grant_error(error);
    let envelope = envelope.with_context("subscription", &**account);
    warn!(
        account = &**account,
        code = kind.code(),
        envelope = envelope.to_json(),
        "credential_refresh_failed"
    );
}

pub fn persist_failed(account: &AccountId, error: &GrantError) {
    let kind = Kind::DependencyUnavailable;
    let envelope = failure::of_kind(Point::CredentialPersist, kind, error.to_string())
        .with_context("subscription", &**account);
    error!(
        account = &**account,
        code = kind.code(),
        envelope = envelope.to_json(),
        "credential_persist_failed"
    );
}

pub fn persisted(account: &AccountId) {
    info!(account = &**account, "credential_persisted");
}

pub fn sign_in_progress(account: &str, stage: Option<&str>, waiting_for: Option<&str>) {
    match waiting_for {
        Some(waiting_for) => warn!(account, waiting_for, "credential_sign_in_progress"),
        None => info!(account, stage, "credential_sign_in_progress"),
    }
}
