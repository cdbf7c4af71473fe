//! Whether waiting would cure a refusal. Pure.

use jiff::Timestamp;

use super::{Walk, walk::Course};
use crate::{Class, Hindrance, View};

/// Soonest first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Outlook {
    /// An account can be asked.
    Now,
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
    if walk.is_spent() {
        return Outlook::Never;
    }
    let mut soonest = Outlook::Never;
    for view in accounts {
        let legs = walk.plan.candidates.iter().enumerate();
        let usable = legs.filter(|(_, candidate)| {
            candidate.route.provider == view.spec.provider && walk.admits(candidate, view)
        });
        for (leg, candidate) in usable.filter(|(leg, _)| walk.course(*leg) != Course::Ended) {
            let mut own = walk
                .failed_on(leg)
                .filter(|step| step.account == view.spec.id);
            let recovers = own.all(|step| {
                step.fault().is_none_or(|fault| {
                    matches!(
                        fault.class,
                        Class::RateLimit | Class::SpentBalance | Class::CredentialRefused
                    )
                })
            });
            if recovers {
                soonest = soonest.min(of_account(view, Some(&candidate.route.model), now));
            }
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

fn of_account(view: &View, model: Option<&str>, now: Timestamp) -> Outlook {
    match view.hindrance(model, now) {
        None => Outlook::Now,
        Some(Hindrance::AwaitingSignIn { .. }) if view.sign_in_is_imminent() => Outlook::Healing,
        Some(hindrance) => hindrance.ends_at().map_or(Outlook::Never, Outlook::At),
    }
}
