//! An account's state as one word, and the revision hash of a group of accounts.

use std::sync::Arc;

use brama_actors::{Unavailable, View};
use brama_credentials::fingerprint;
use jiff::Timestamp;

pub fn state(view: &View, now: Timestamp) -> &'static str {
    match view.unavailable(None, now) {
        _ if view.record.retirement.is_some() => "retired",
        Some(Unavailable::Quarantined { .. }) => "quarantined",
        _ if view.signing_in.is_some() => "signing_in",
        _ if view.record.credential.rejection.is_some() => "needs_reauthorization",
        Some(Unavailable::Blocked(_)) => "blocked",
        Some(Unavailable::OverBudget(_)) => "over_budget",
        Some(_) => "unavailable",
        None if view.why_no_token(now).is_some() => "unavailable",
        None if view.health.degraded(now).next().is_some() => "degraded",
        None if view.record.blocks_in_force(now).next().is_some() => "partly_blocked",
        None => "ready",
    }
}

/// A hash that changes when an account joins, leaves, or is retired or reinstated. Only operators do
/// those, so traffic never keeps one from acting.
pub fn revision<'a>(group: impl IntoIterator<Item = &'a Arc<View>>) -> String {
    let entry =
        |view: &Arc<View>| format!("{} {}\n", view.spec.id, view.record.retirement.is_some());
    fingerprint(&group.into_iter().map(entry).collect::<String>()).to_string()
}
