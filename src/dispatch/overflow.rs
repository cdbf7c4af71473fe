//! Tells a context overflow from other plain refusals, by the request's size. Many providers say it
//! only in words, which Brama does not read.

use brama_protocol::{Exchange, estimate};

use super::attempt::Attempt;
use crate::{
    catalog::Catalog,
    conversation::sizes::{MIN_TOKENS, Size, Sizes},
    registry::ConfigSnapshot,
};

/// Text has at most this many times the tokens that are estimated for it.
const MAX_TIMES_ESTIMATE: f64 = 3.0;
/// Short words, as in a table of numbers, count for more than their bytes suggest.
const TOKENS_PER_WORD: f64 = 1.3;

#[derive(Clone, Copy, PartialEq, Eq, Debug)]
pub(super) enum Overflow {
    Certain,
    /// It is reported only if neither a retry nor another account serves the request.
    Likely,
    Unlikely,
}

pub(super) async fn judge(
    catalog: &Catalog,
    sizes: &Sizes,
    snapshot: &ConfigSnapshot,
    attempt: &Attempt,
    exchange: &Exchange,
) -> Overflow {
    if !exchange.endpoint.generates() {
        return Overflow::Unlikely;
    }
    let context = &attempt.context;
    let provider = &attempt.provider;
    let last = sizes.last(context.conversation, &attempt.route);
    let sent = exchange.request.body.joined();
    let words = estimate::words(&sent);
    let estimated = estimate::tokens(&sent).max((words as f64 * TOKENS_PER_WORD) as u64);
    if estimated >= MIN_TOKENS || last.is_some() {
        // The provider's list may be the only source of the window.
        catalog.inventory(provider, false).await;
    }
    let Some(window) = catalog
        .facts(snapshot, provider, &attempt.route)
        .context_window
    else {
        return Overflow::Unlikely;
    };
    let window = u64::from(window);
    // Some callers always ask for the largest output, which says nothing of their prompt.
    let limit = exchange.parameters().max_output.unwrap_or(0).unsigned_abs();
    let reserved = limit.clamp(window / 50, window / 4);
    let likeliest = last.map_or(estimated, |last| grown(last, context.expected.input));
    let by_estimate = match last {
        // The model has served more than its supposed window.
        Some(last) if last.counted > window && likeliest <= last.counted => Overflow::Unlikely,
        _ if words > window && last.is_none_or(|last| last.counted <= window) => Overflow::Certain,
        _ if likeliest + reserved > window => Overflow::Likely,
        _ => Overflow::Unlikely,
    };
    let is_worth_counting =
        by_estimate != Overflow::Unlikely || estimated as f64 * MAX_TIMES_ESTIMATE > window as f64;
    if is_worth_counting
        && let Some(counted) = provider.count_tokens(exchange, &attempt.credential).await
    {
        return if counted > window {
            Overflow::Certain
        } else {
            Overflow::Unlikely
        };
    }
    by_estimate
}

/// The tokens of a conversation's request, from the count of its last one.
fn grown(last: Size, estimated: u64) -> u64 {
    let ratio = last.counted as f64 / last.estimated.max(1) as f64;
    let known = last.estimated.min(estimated);
    let added = (estimated - known) as f64 * ratio.clamp(1.0, MAX_TIMES_ESTIMATE);
    (known as f64 * ratio + added) as u64
}
