//! The messages of the pool's own refusals.

use jiff::Timestamp;

use crate::{AccountId, Block, Hindrance, ProviderId, Record, Route, View, time::utc};

/// A list of members stops growing here, however large the pool.
const LIST_BYTES: usize = 3000;

pub(super) fn no_account(provider: &ProviderId) -> String {
    format!("no active '{provider}' credential is configured: this provider has no account")
}

pub(super) fn blocked(route: &Route, soonest: &AccountId, block: &Block) -> String {
    format!(
        "no '{}' account can serve this model now; '{soonest}' is back soonest ({}); \
         the block lifts at {}",
        route.provider,
        block.reason,
        utc(block.until),
    )
}

pub(super) fn none_can_serve(route: &Route, hindered: &[(&AccountId, Hindrance)]) -> String {
    let reasons = hindered.iter().map(|(id, why)| format!("{id}: {why}"));
    let provider = &route.provider;
    format!("no '{provider}' account can serve: {}", list(reasons))
}

pub(super) fn all_rejected(route: &Route, members: &[&View], now: Timestamp) -> String {
    let states = members.iter().map(|view| {
        let held = view.record.block_on(Some(&route.model), now).map(|block| {
            let (until, reason) = (utc(block.until), &block.reason);
            format!(", held until {until} by the provider's answer: {reason}")
        });
        format!(
            "{}: {}{}",
            view.spec.id,
            sign_in_state(&view.record),
            held.unwrap_or_default()
        )
    });
    format!(
        "all bounded '{}' credentials were rejected by the provider; automatic sign-in: {}",
        route.provider,
        list(states),
    )
}

fn sign_in_state(record: &Record) -> String {
    if record.retirement.is_some() {
        return "retired".into();
    }
    match (record.standing_failure(), &record.sign_ins.last_attempt) {
        (Some((attempt, failure)), _) => {
            format!("failed ({failure} (attempted at {}))", utc(attempt.ended))
        }
        (None, Some(attempt)) => format!("last {} at {}", attempt.result(), utc(attempt.ended)),
        (None, None) => "never ran".into(),
    }
}

fn list(mut entries: impl ExactSizeIterator<Item = String>) -> String {
    let mut text = entries.next().unwrap_or_default();
    while text.len() < LIST_BYTES
        && let Some(entry) = entries.next()
    {
        text = text + "; " + &entry;
    }
    match entries.len() {
        0 => text,
        more => format!("{text}; and {more} more"),
    }
}
