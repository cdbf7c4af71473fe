//! What a walk met, and how telling each piece of it is. Pure.

use jiff::Timestamp;

use super::{Walk, walk::Course};
use crate::{AccountId, BlockCause, Class, Fault, Hindrance, View};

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
    UnknownModel,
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

pub(super) struct Evidence<'a> {
    pub leg: usize,
    pub account: &'a AccountId,
    pub answer: Option<&'a Fault>,
    /// What stands against the account now, perhaps because of that answer.
    pub hindrance: Option<Hindrance>,
}

impl Weight {
    pub fn of(hindrance: &Hindrance) -> Self {
        match hindrance {
            Hindrance::Blocked(block) => match block.cause {
                BlockCause::RateLimit => Self::RateBlock,
                BlockCause::SpentBalance => Self::SpentBlock,
                BlockCause::Suspect => Self::SuspectBlock,
            },
            Hindrance::AwaitingSignIn { .. } => Self::CredentialRefused,
            Hindrance::Unreadable(trouble) if trouble.needs_person => Self::Unreadable,
            Hindrance::Unreadable(_) => Self::UnreadableForNow,
            Hindrance::Quarantined { .. } => Self::Quarantine,
        }
    }

    /// Lower is more telling.
    pub fn rank(self, among_several: bool) -> (usize, Self) {
        let lead = AMONG_SEVERAL
            .iter()
            .position(|weight| among_several && *weight == self);
        (lead.unwrap_or(usize::MAX), self)
    }
}

impl Evidence<'_> {
    pub fn weight(&self) -> Weight {
        let Some(fault) = self.answer else {
            return self
                .hindrance
                .as_ref()
                .map_or(Weight::UnknownModel, Weight::of);
        };
        match fault.class {
            Class::ContextTooLong | Class::BadRequest | Class::Doubtful => Weight::RequestAtFault,
            Class::RateLimit => Weight::RateLimitedNow,
            Class::SpentBalance => Weight::SpentNow,
            Class::Silence => Weight::Silence,
            Class::Outage => Weight::Outage,
            Class::Forbidden | Class::Unreadable => Weight::ProviderFailure,
            Class::CredentialRefused => Weight::CredentialRefused,
            Class::UnknownModel => Weight::UnknownModel,
        }
    }

    /// Breaks ties: the fault that says most about the request, then the soonest return.
    pub fn tiebreak(&self) -> impl Ord {
        let class = self.answer.map(|fault| fault.class);
        let returns = self.hindrance.as_ref().and_then(Hindrance::ends_at);
        (
            class != Some(Class::ContextTooLong),
            class == Some(Class::Doubtful),
            returns,
            self.account,
        )
    }

    pub fn returns_at(&self, now: Timestamp) -> Option<Timestamp> {
        if let Some(hindrance) = &self.hindrance {
            return hindrance.ends_at();
        }
        let fault = self.answer?;
        match fault.class {
            // Its block was so short that it lifted during the walk.
            Class::RateLimit => fault.reset.or(Some(now)),
            Class::Outage | Class::Unreadable => fault.reset,
            _ => None,
        }
    }
}

pub(super) fn gather<'a>(walk: &'a Walk, legs: &Legs<'a>, now: Timestamp) -> Vec<Evidence<'a>> {
    let mut evidence = Vec::new();
    for (leg, (candidate, members)) in walk.plan.candidates.iter().zip(legs).enumerate() {
        // When a bound or a final answer ended the walk, accounts that it never came to have no say.
        let cut_short = walk.is_spent() || walk.course(leg) == Course::Ended;
        for view in members {
            let account = &view.spec.id;
            let mut steps = walk
                .this_round()
                .iter()
                .filter(|step| step.leg == leg && step.account == *account);
            let last_call = steps.clone().rfind(|step| step.fault().is_some());
            let hindrance = view.hindrance(Some(&candidate.route.model), now);
            let hindrance = hindrance.filter(|_| !cut_short || steps.next().is_some());
            // What became of a refresh says more than the 401 that started it.
            let answer = last_call.filter(|step| !step.is_excused() || hindrance.is_none());
            let answer = answer.and_then(|step| step.fault());
            if answer.is_some() || hindrance.is_some() {
                evidence.push(Evidence {
                    leg,
                    account,
                    answer,
                    hindrance,
                });
            }
        }
    }
    evidence
}
