//! Whether waiting would cure a refusal. Pure.

use jiff::Timestamp;

use super::{Step, Walk, walk::Course};
use crate::{Class, Evidence, Fault, Hindrance, Scope, Target, View};

/// Soonest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    /// An account can be asked.
    Now,
    /// A key that was refused a moment ago is about to be checked.
    Checking,
    /// A sign-in is under way, and may end at any moment.
    Healing,
    At(Timestamp),
    Never,
}

pub(crate) fn outlook<'a>(
    walk: &Walk,
    accounts: impl Iterator<Item = &'a View>,
    now: Timestamp,
) -> Outlook {
    if walk.maybe_billed() {
        return Outlook::Never;
    }
    let mut soonest = Outlook::Never;
    for view in accounts {
        let legs = walk.plan.candidates.iter().enumerate();
        let usable = legs.filter(|(_, candidate)| {
            candidate.route.provider == view.spec.provider && walk.admits(candidate, view)
        });
        for (leg, candidate) in usable.filter(|(leg, _)| walk.course(*leg) != Course::Ended) {
            let own = walk
                .failed_on(leg)
                .filter(|step| step.account == view.spec.id);
            soonest = soonest.min(match own.last().and_then(Step::fault) {
                Some(fault) => after_failure(view, candidate.target(), fault, now),
                // `max_attempts` ended the walk, and the next must not meet the same failures at once.
                None if walk.is_spent() => {
                    let outlook = of_account(view, Some(candidate.target()), now);
                    outlook.max(at_next_probe(view, candidate.target(), now))
                }
                None => of_account(view, Some(candidate.target()), now),
            });
        }
        let undiscovered = walk.plan.gaps.iter().any(|gaps| {
            let found = gaps.binary_search_by(|gap| gap.account.cmp(&view.spec.id));
            found.is_ok_and(|at| gaps[at].cause.is_none())
        });
        if undiscovered {
            soonest = soonest.min(of_account(view, None, now));
        }
    }
    soonest
}

fn after_failure(view: &View, target: Target<'_>, fault: &Fault, now: Timestamp) -> Outlook {
    let outlook = of_account(view, Some(target), now);
    match fault.class {
        // The request is larger than the account's whole allowance.
        Class::RateLimit if fault.scope == Scope::Request => Outlook::Never,
        // With no block to wait out, a waiter comes back at the pace of the probes.
        Class::RateLimit if outlook == Outlook::Now => at_next_probe(view, target, now),
        Class::RateLimit => outlook,
        // This request has had the answer that a direct call would have had.
        Class::CredentialRefused if outlook == Outlook::Checking => Outlook::Never,
        Class::SpentBalance | Class::CredentialRefused
            if outlook != Outlook::Now || view.health.against(target, now).is_none() =>
        {
            outlook
        }
        _ => Outlook::Never,
    }
}

fn at_next_probe(view: &View, target: Target<'_>, now: Timestamp) -> Outlook {
    let probe_at = view.health.against(target, now).map(Evidence::probe_at);
    probe_at
        .filter(|at| *at > now)
        .map_or(Outlook::Now, Outlook::At)
}

fn of_account(view: &View, target: Option<Target<'_>>, now: Timestamp) -> Outlook {
    match view.hindrance(target, now) {
        None => Outlook::Now,
        Some(Hindrance::AwaitingSignIn { .. }) if view.sign_in_is_imminent() => Outlook::Healing,
        Some(Hindrance::AwaitingSignIn { .. }) if view.awaits_first_check() => Outlook::Checking,
        Some(hindrance) => hindrance.ends_at().map_or(Outlook::Never, Outlook::At),
    }
}
