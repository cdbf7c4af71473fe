//! What a walk met, and how telling each piece of it is. Pure.

use jiff::Timestamp;

use super::{Walk, walk::Course};
use crate::{AccountId, BlockCause, Class, Fault, Target, Unavailable, View};

/// The accounts that a walk may use for each of its candidates, in order of id.
pub(super) type Legs<'a> = Vec<Vec<&'a View>>;

/// For one route, most telling first. A wait that reaches an account leads, so that one empty key
/// never turns a busy pool into a permanent error.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Weight {
    RequestAtFault,
    RateLimitedNow,
    RateBlock,
    SpentNow,
    Silence,
    Outage,
    ProviderFailure,
    UnreadableForNow,
    Unreadable,
    CredentialRefused,
    SpentBlock,
    SuspectBlock,
    Quarantine,
    NotFound,
}

/// For several candidates, most telling first; the rest follow in their own order.
const AMONG_SEVERAL: [Weight; 7] = [
    Weight::SpentNow,
    Weight::SpentBlock,
    Weight::RateLimitedNow,
    Weight::RateBlock,
    Weight::CredentialRefused,
    Weight::Unreadable,
    Weight::RequestAtFault,
];

/// What the walk knows of one account on one route.
pub(super) struct Finding<'a> {
    pub leg: usize,
    pub view: &'a View,
    pub answer: Option<&'a Fault>,
    /// What stands against the account now, perhaps because of that answer.
    pub unavailable: Option<Unavailable>,
    pub weight: Weight,
}

impl Weight {
    pub fn of(unavailable: &Unavailable) -> Self {
        match unavailable {
            Unavailable::Blocked(block) => match block.cause {
                BlockCause::RateLimit => Self::RateBlock,
                BlockCause::SpentBalance => Self::SpentBlock,
                BlockCause::Suspect => Self::SuspectBlock,
            },
            Unavailable::AwaitingSignIn { .. } => Self::CredentialRefused,
            Unavailable::Unreadable(refresh_error) if refresh_error.needs_person => {
                Self::Unreadable
            }
            Unavailable::Unreadable(_) => Self::UnreadableForNow,
            Unavailable::Quarantined { .. } => Self::Quarantine,
        }
    }

    fn of_answer(fault: &Fault, view: &View, target: Target<'_>, now: Timestamp) -> Self {
        let refuses_good_requests = || {
            let evidence = view.health.against(target, now);
            evidence
                .is_some_and(|it| it.class == Class::Doubtful && !it.may_be_the_requests_fault())
        };
        match fault.class {
            Class::Doubtful if refuses_good_requests() => Self::ProviderFailure,
            Class::ContextTooLong | Class::BadRequest | Class::Doubtful => Self::RequestAtFault,
            Class::RateLimit => Self::RateLimitedNow,
            Class::SpentBalance => Self::SpentNow,
            Class::Silence => Self::Silence,
            Class::Outage => Self::Outage,
            Class::Forbidden | Class::Unreadable => Self::ProviderFailure,
            Class::CredentialRefused if view.credential_works => Self::ProviderFailure,
            Class::CredentialRefused => Self::CredentialRefused,
            Class::NotFound => Self::NotFound,
        }
    }

    /// Between routes; lower is more telling.
    pub fn among_several(self) -> (usize, Self) {
        let lead = AMONG_SEVERAL.iter().position(|weight| *weight == self);
        (lead.unwrap_or(usize::MAX), self)
    }
}

impl Finding<'_> {
    pub fn account(&self) -> &AccountId {
        &self.view.spec.id
    }

    /// Breaks ties: the fault that says most about the request, then the soonest return.
    pub fn tiebreak(&self) -> impl Ord {
        let class = self.answer.map(|fault| fault.class);
        let returns = self.unavailable.as_ref().and_then(Unavailable::ends_at);
        (
            class != Some(Class::ContextTooLong),
            class == Some(Class::Doubtful),
            returns,
            self.account(),
        )
    }

    /// `now` for a failure that may be over at any moment.
    pub fn returns_at(&self, now: Timestamp) -> Option<Timestamp> {
        if let Some(unavailable) = &self.unavailable {
            return unavailable.ends_at();
        }
        let fault = self.answer?;
        match fault.class {
            Class::RateLimit | Class::Outage => fault.reset.or(Some(now)),
            Class::Unreadable => fault.reset,
            _ => None,
        }
    }
}

/// The findings on one route, in order of id.
pub(super) fn gather<'a>(
    walk: &'a Walk,
    leg: usize,
    members: &[&'a View],
    now: Timestamp,
) -> Vec<Finding<'a>> {
    let target = walk.plan.candidates[leg].target();
    // When a bound or a final answer ended the walk, accounts that it never came to have no say.
    let cut_short = walk.is_spent() || walk.course(leg) == Course::Ended;
    let finding = |view: &&'a View| {
        let round = walk.this_round().iter();
        let mut steps = round.filter(|step| step.leg == leg && step.account == view.spec.id);
        let last_call = steps.clone().rfind(|step| step.fault().is_some());
        let unavailable = view.unavailable(Some(target), now);
        let unavailable = unavailable.filter(|_| !cut_short || steps.next().is_some());
        // What became of a refresh says more than the 401 that started it.
        let answer = last_call.filter(|step| !step.is_excused() || unavailable.is_none());
        let answer = answer.and_then(|step| step.fault());
        let weight = match answer {
            Some(fault) => Weight::of_answer(fault, view, target, now),
            None => Weight::of(unavailable.as_ref()?),
        };
        Some(Finding {
            leg,
            view,
            answer,
            unavailable,
            weight,
        })
    };
    members.iter().filter_map(finding).collect()
}
