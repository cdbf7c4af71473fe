//! The messages of the pool's own refusals.

use jiff::Timestamp;

use super::{Candidate, unasked::ListedAccount};
use crate::{AccountId, Block, Kind, Record, Route, Unavailable, View, time::utc};

/// A list of members stops growing here, however large the pool.
const LIST_BYTES: usize = 3000;

pub(super) fn no_account(candidates: &[Candidate]) -> String {
    let provider = candidates.first().map_or("", |first| &first.route.provider);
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

pub(super) fn none_can_serve(route: &Route, hindered: &[(&AccountId, &Unavailable)]) -> String {
    let reasons = hindered.iter().map(|(id, why)| format!("{id}: {why}"));
    let provider = &route.provider;
    format!("no '{provider}' account can serve: {}", list(reasons))
}

pub(super) fn all_rejected(
    candidate: &Candidate,
    providers_words: Option<&str>,
    members: &[&View],
    now: Timestamp,
) -> String {
    let states = members.iter().map(|view| {
        let held = view
            .record
            .block_on(Some(candidate.target()), now)
            .map(|block| {
                let until = utc(block.until);
                let reason = &block.reason;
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
        "all bounded '{}' credentials were rejected by the provider{}; automatic sign-in: {}",
        candidate.route.provider,
        providers_words.map_or(String::new(), |words| format!(" ({words})")),
        list(states),
    )
}

/// With no `cause`, the owner is sound but belongs to another provider than the one asked for.
pub(super) fn resend_history(field: &str, owner: &AccountId, cause: Option<Kind>) -> String {
    let why = match cause {
        Some(kind) => format!("cannot serve now ({})", kind.code()),
        None => "does not serve this model".to_owned(),
    };
    format!(
        "`{field}` is stored with account '{owner}', which {why}; \
         resend the full history without it, and another account will"
    )
}

pub(super) fn refused_by_ledger(members: &[ListedAccount<'_>]) -> String {
    let reasons = reasons(members);
    let ending = failed_sign_ins(members);
    format!("every subscription is refused by the ledger before any is read: {reasons}{ending}")
}

pub(super) fn undiscovered(members: &[ListedAccount<'_>]) -> String {
    let reasons = reasons(members);
    let ending = failed_sign_ins(members);
    format!("could not discover native provider models: {reasons}{ending}")
}

pub(super) fn all_need_sign_in(members: &[ListedAccount<'_>]) -> String {
    let entries = members.iter().map(|member| {
        let renewal = match member.view.record.standing_failure() {
            Some((_, failure)) => {
                format!("the automatic Weles sign-in that renews it failed: {failure}")
            }
            None if member.view.heals_itself() => "renewed by the automatic Weles sign-in".into(),
            None => "not renewed by the automatic Weles sign-in".into(),
        };
        format!("{} ({renewal})", reason(member).unwrap_or_default())
    });
    format!(
        "no model: every member of the subscription pool needs a new sign-in, so no request was \
         sent: {}",
        list(entries),
    )
}

fn reason(member: &ListedAccount<'_>) -> Option<String> {
    let why = member.unavailable.as_ref().map(ToString::to_string);
    let why = why.or(member.undiscovered.as_deref().map(str::to_owned))?;
    Some(format!("{}: {why}", member.view.spec.id))
}

fn reasons(members: &[ListedAccount<'_>]) -> String {
    list(members.iter().filter_map(reason))
}

fn failed_sign_ins(members: &[ListedAccount<'_>]) -> String {
    let failures = members
        .iter()
        .filter(|member| member.awaits_sign_in())
        .filter_map(|member| {
            let (_, failure) = member.view.record.standing_failure()?;
            Some(format!("{}: {failure}", member.view.spec.id))
        });
    match list(failures) {
        none if none.is_empty() => none,
        failures => format!("; the automatic sign-in that renews them failed: {failures}"),
    }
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

fn list(mut entries: impl Iterator<Item = String>) -> String {
    let mut text = entries.next().unwrap_or_default();
    while text.len() < LIST_BYTES
        && let Some(entry) = entries.next()
    {
        text = text + "; " + &entry;
    }
    match entries.count() {
        0 => text,
        more => format!("{text}; and {more} more"),
    }
}
