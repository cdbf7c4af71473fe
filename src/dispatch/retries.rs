//! The retries that Brama makes itself, where the caller's SDK cannot make them, or has run out of them.

use std::time::Duration;

use axum::http::HeaderMap;
use brama_actors::Refusal;

use crate::sdk::Sdk;

/// The official SDKs' own backoff, which they end after `SDK_RETRIES`.
const PAUSES_MS: [u64; 6] = [500, 1000, 2000, 4000, 8000, 8000];
const SDK_RETRIES: usize = 2;
/// No retry beyond the SDK's begins later than this after the request came.
const MAX_PATIENCE: Duration = Duration::from_secs(30);

#[derive(Default)]
pub(super) struct Retries {
    made: usize,
}

/// How a walk ended.
pub(super) struct Ended<'a> {
    pub refusal: &'a Refusal,
    /// Since the request came.
    pub elapsed: Duration,
    /// The caller has its 200, so its SDK can neither retry nor time out.
    pub is_kept_alive: bool,
    /// The last call timed out without so much as a status.
    pub went_unanswered: bool,
}

impl Retries {
    /// The pause before another walk, or `None` if the caller is to get the refusal.
    pub fn next(&mut self, ended: &Ended<'_>, headers: &HeaderMap) -> Option<Duration> {
        let &Ended {
            refusal,
            elapsed,
            is_kept_alive,
            went_unanswered,
        } = ended;
        let sdk = Sdk::of(headers);
        let backoff = Duration::from_millis(*PAUSES_MS.get(self.made)?);
        let is_for_sdk = is_kept_alive && self.made < SDK_RETRIES;
        let earlier = self.made;
        self.made += 1;
        if went_unanswered {
            // The call may be billed, but an SDK that called the provider itself would repeat it too.
            let has_retry_left = |sdk: Sdk| sdk.retries_made.saturating_add(earlier) < SDK_RETRIES;
            return (is_kept_alive && sdk.is_some_and(has_retry_left)).then_some(backoff);
        }
        let pause = refusal.retry_after.unwrap_or_default().max(backoff);
        let may_pass = refusal.should_retry() || sdk.is_some() && Sdk::would_wait(refusal);
        // On the SDK's last try, a refusal would end an unattended agent's whole task.
        let is_last_hope = sdk.is_some_and(|sdk| {
            // Within half of its timeout, another walk as long as all before still ends in time.
            let timeout = sdk.timeout.filter(|_| !is_kept_alive);
            let patience = timeout.map_or(MAX_PATIENCE, |it| MAX_PATIENCE.min(it / 2));
            (is_kept_alive || sdk.retries_made >= SDK_RETRIES)
                && elapsed.saturating_add(pause) <= patience
        });
        (may_pass && (is_for_sdk || is_last_hope)).then_some(pause)
    }
}

/// How long after its last refusal an account with a spent balance may be tried for this caller. An SDK
/// does not repeat that refusal, so its agent would lose the task to a balance that is already back.
pub(super) fn balance_pause(headers: &HeaderMap) -> Duration {
    Duration::from_secs(if Sdk::is_calling(headers) { 1 } else { 10 })
}
