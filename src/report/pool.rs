//! `/v1/subscription-pool`: every account's state, as the gateway sends and the CLI reads it.

use std::collections::BTreeMap;

use brama_actors::{Kind, Unavailable, View};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::{Reporter, Subscription, Unserved, subscription::quarantine};
use crate::{
    core::failure::{self, DatedFailure, FailurePoint},
    registry::{ConfigSnapshot, LeftOut},
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PoolReport {
    pub ok: bool,
    #[schema(value_type = Vec<super::Envelope>)]
    pub errors: Vec<Value>,
    pub subscriptions: Vec<Subscription>,
    /// Empty if every provider can serve every model, as far as this node knows.
    #[serde(default)]
    pub unserved: Vec<Unserved>,
    #[serde(default)]
    pub left_out: Vec<LeftOut>,
    /// Of all accounts, and of each provider's, for an action on a group to name.
    pub revision: String,
    pub revisions: BTreeMap<String, String>,
}

impl PoolReport {
    pub fn new(reporter: &Reporter) -> Self {
        let accounts = reporter.actors.accounts();
        let now = reporter.actors.now();
        let snapshot = reporter.registry.snapshot();
        let mut errors: Vec<_> = accounts
            .iter()
            .flat_map(|view| errors(&snapshot, view, now))
            .collect();
        let unavailable = |point, why| failure::of_kind(point, Kind::DependencyUnavailable, why);
        let unsaved = |account| {
            DatedFailure::new(
                unavailable(
                    FailurePoint::CredentialPersist,
                    "its newest grant is not stored yet".into(),
                ),
                account,
                now,
            )
        };
        errors.extend(reporter.registry.credentials.unsaved().iter().map(unsaved));
        errors.extend(
            reporter
                .store
                .write_errors()
                .map(|why| DatedFailure::at(unavailable(FailurePoint::CredentialBlock, why), now)),
        );
        errors.extend(reporter.catalog.errors());
        Self {
            ok: errors.is_empty(),
            revision: super::revision(&accounts),
            unserved: snapshot
                .providers
                .keys()
                .flat_map(|id| Unserved::at(id, &accounts, now))
                .collect(),
            left_out: snapshot.left_out.clone(),
            revisions: snapshot
                .providers
                .keys()
                .filter_map(|provider| {
                    let mut group = accounts
                        .iter()
                        .filter(|view| view.spec.provider == *provider)
                        .peekable();
                    group
                        .peek()
                        .is_some()
                        .then(|| (provider.to_string(), super::revision(group)))
                })
                .collect(),
            errors: errors.iter().map(DatedFailure::to_json).collect(),
            subscriptions: accounts
                .iter()
                .map(|view| Subscription::new(view, &snapshot, &reporter.store, now))
                .collect(),
        }
    }
}

/// What is wrong with an account, beyond what its provider answered a request with.
fn errors(snapshot: &ConfigSnapshot, view: &View, now: Timestamp) -> Vec<DatedFailure> {
    if view.record.retirement.is_some() {
        return Vec::new();
    }
    let quarantined = quarantine(view).map(|until| {
        let why = Unavailable::Quarantined { until };
        (
            failure::of_kind(
                FailurePoint::CredentialSelection,
                why.kind(),
                why.to_string(),
            ),
            now,
        )
    });
    let refresh_failed = view.refresh_error.as_ref().map(|refresh_error| {
        let point = if refresh_error.is_unreadable || view.spec.holds_identity {
            FailurePoint::CredentialRedeem
        } else {
            FailurePoint::OAuthRefresh
        };
        (
            failure::of_kind(point, refresh_error.kind(), &*refresh_error.cause),
            now,
        )
    });
    let sign_in_failed = view
        .record
        .current_sign_in_failure()
        .map(|(attempt, failure)| {
            (
                failure::of_sign_in(failure, attempt.run_id.as_deref()),
                attempt.ended,
            )
        });
    let own = [quarantined, refresh_failed, sign_in_failed]
        .into_iter()
        .flatten();
    let own = own.map(|(failure, at)| DatedFailure::new(failure, &view.spec.id, at));
    // A report that is no longer configured cannot be failing.
    let has_report = snapshot
        .providers
        .get(&view.spec.provider)
        .is_some_and(|provider| provider.usage_url.is_some());
    let unread = view.record.unread.as_ref().filter(|_| has_report);
    own.chain(unread.map(|unread| failure::of_usage_read(&view.spec.id, unread)))
        .collect()
}
