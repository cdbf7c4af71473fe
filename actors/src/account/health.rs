//! Evidence: what Brama infers about an account from its failures. It never blocks the account, and
//! only changes the order in which accounts are tried. Pure.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::Call;
use crate::{
    Class, Target,
    time::{self, Doubling},
};

const PROBE: Doubling = Doubling {
    first: Duration::from_secs(2),
    max: Duration::from_secs(60),
};
/// A longer backoff, because probing a silent account may make the probing request time out.
const PROBE_AFTER_SILENCE: Doubling = Doubling {
    first: Duration::from_secs(30),
    max: Duration::from_mins(15),
};
/// How long evidence is kept when no request comes to probe it.
const FORGET_AFTER: Duration = Duration::from_mins(15);
const LASTING_AFTER: Duration = Duration::from_secs(30);
const LASTING_FAILURES: u32 = 3;
/// Callers choose model names, so the evidence that they can cause is bounded.
const MAX_EVIDENCE: usize = 64;

/// An account's failures at one endpoint and model since it last served there.
#[derive(Clone, Debug)]
pub struct Evidence {
    /// `None` covers every endpoint and model.
    target: Option<(&'static str, Arc<str>)>,
    pub class: Class,
    /// The latest failure, in the provider's words or Brama's.
    pub cause: Arc<str>,
    pub since: Timestamp,
    pub last_at: Timestamp,
    /// Calls that ran at the same time count as one.
    failures: u32,
    counted_at: Timestamp,
    /// Another account served a request that this one answered with a plain 400.
    confirmed: bool,
    /// Strong enough that the account is tried last.
    degrades: bool,
}

/// One failed call, as evidence.
pub(super) struct FailedCall<'a> {
    pub call: &'a Call,
    pub class: Class,
    pub cause: Arc<str>,
    /// The caller is the likelier cause, so a single such failure does not degrade the account.
    pub is_weak: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Health(Vec<Evidence>);

impl Evidence {
    pub fn target(&self) -> Option<Target<'_>> {
        let (endpoint, model) = self.target.as_ref()?;
        Some(Target { endpoint, model })
    }

    /// When one request may try the account ahead of the others.
    pub fn probe_at(&self) -> Timestamp {
        self.probe_at_since(self.since)
    }

    /// Like [`Self::probe_at`], for failures that began at `since`.
    pub(crate) fn probe_at_since(&self, since: Timestamp) -> Timestamp {
        let lasted = time::until(self.last_at, since);
        let wait = match self.class {
            Class::Silence => PROBE_AFTER_SILENCE.after(lasted),
            // One caller's bad requests must not keep an account at the back for long.
            _ if self.may_be_the_requests_fault() => PROBE.first,
            _ => PROBE.after(lasted),
        };
        time::after(self.last_at, wait)
    }

    /// The failures have lasted long enough to alert an operator.
    pub fn is_lasting(&self) -> bool {
        let repeated = self.failures >= LASTING_FAILURES || self.class == Class::Silence;
        repeated && time::until(self.last_at, self.since) >= LASTING_AFTER
    }

    /// Whether pinned conversations should leave the account. Moving loses the prompt cache, so one
    /// quick failure is not enough.
    pub(crate) fn moves_conversations(&self) -> bool {
        self.class == Class::Silence || self.failures > 1 && !self.may_be_the_requests_fault()
    }

    pub(crate) fn may_be_the_requests_fault(&self) -> bool {
        self.class == Class::Ambiguous400 && !self.confirmed
    }

    fn is_remembered(&self, now: Timestamp) -> bool {
        now < time::after(self.probe_at(), FORGET_AFTER)
    }

    fn covers(&self, target: Target<'_>) -> bool {
        self.target().is_none_or(|own| own == target)
    }

    fn degrade(&mut self, now: Timestamp) {
        if !self.degrades {
            self.degrades = true;
            self.since = now;
        }
    }
}

impl Health {
    /// The evidence that reports show. It leaves out unknown models, and bad requests that have
    /// stopped, because neither says anything about the account.
    pub fn degraded(&self, now: Timestamp) -> impl Iterator<Item = &Evidence> {
        self.remembered(now).filter(move |evidence| {
            let has_stopped = now > time::after(evidence.last_at, PROBE.max);
            evidence.degrades
                && evidence.class != Class::NotFound
                && !(evidence.may_be_the_requests_fault() && has_stopped)
        })
    }

    /// The evidence that degrades the account for `target`; of several, the one whose probe is due
    /// last.
    pub fn against(&self, target: Target<'_>, now: Timestamp) -> Option<&Evidence> {
        self.remembered(now)
            .filter(|evidence| evidence.degrades && evidence.covers(target))
            .max_by_key(|evidence| evidence.probe_at())
    }

    /// When the account last failed at `target`, however weak that evidence is.
    pub(crate) fn failed_at(&self, target: Target<'_>, now: Timestamp) -> Option<Timestamp> {
        let own = self
            .remembered(now)
            .filter(|evidence| evidence.covers(target));
        own.map(|evidence| evidence.last_at).max()
    }

    pub(crate) fn is_clean(&self) -> bool {
        self.0.is_empty()
    }

    /// Notes a failure against its own endpoint and model, or against all.
    pub(super) fn note(&mut self, failure: &FailedCall<'_>, against_all: bool, now: Timestamp) {
        let FailedCall { call, class, .. } = *failure;
        let target = (!against_all).then(|| (call.endpoint, call.model.clone()));
        self.0.retain(|evidence| evidence.is_remembered(call.began));
        let earlier = self.0.iter().position(|known| known.target == target);
        let earlier = earlier
            .map(|at| self.0.remove(at))
            .filter(|earlier| earlier.degrades || earlier.class == class);
        let mut evidence = earlier.unwrap_or(Evidence {
            target,
            class,
            cause: failure.cause.clone(),
            since: now,
            last_at: now,
            failures: 0,
            counted_at: call.began,
            confirmed: false,
            degrades: false,
        });
        // A second account's plain 400 is not counted, because the request itself is probably bad.
        let agrees = call.is_second_opinion && class == Class::Ambiguous400;
        if call.began >= evidence.counted_at && !agrees {
            evidence.failures = evidence.failures.saturating_add(1);
            evidence.counted_at = now;
        }
        evidence.confirmed &= evidence.class == class;
        evidence.class = class;
        evidence.cause = failure.cause.clone();
        evidence.last_at = now;
        if !failure.is_weak || evidence.failures > 1 {
            evidence.degrade(now);
        }
        if self.0.len() >= MAX_EVIDENCE {
            self.0.remove(0);
        }
        self.0.push(evidence);
    }

    /// Another account served the request that this one failed at `target`.
    pub(super) fn confirm(&mut self, target: Target<'_>, now: Timestamp) -> bool {
        let own = self.0.iter_mut().find(|own| own.target() == Some(target));
        let Some(evidence) = own.filter(|evidence| evidence.may_be_the_requests_fault()) else {
            return false;
        };
        evidence.confirmed = true;
        evidence.degrade(now);
        true
    }

    /// Says whether there was anything to clear.
    pub(super) fn clear(&mut self, target: Target<'_>) -> bool {
        let count_before = self.0.len();
        self.0.retain(|evidence| !evidence.covers(target));
        self.0.len() < count_before
    }

    pub(super) fn forget(&mut self, class: Class) {
        self.0.retain(|evidence| evidence.class != class);
    }

    pub(super) fn instants(&mut self) -> impl Iterator<Item = &mut Timestamp> {
        self.0
            .iter_mut()
            .flat_map(|one| [&mut one.since, &mut one.last_at, &mut one.counted_at])
    }

    fn remembered(&self, now: Timestamp) -> impl Iterator<Item = &Evidence> {
        self.0.iter().filter(move |one| one.is_remembered(now))
    }
}
