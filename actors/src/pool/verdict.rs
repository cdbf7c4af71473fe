//! Which refusal wins. Pure, and blind to both the wording and the order of the answers.

use jiff::Timestamp;

use super::{Walk, sentences, walk::earns_repeat};
use crate::{AccountId, BlockCause, Class, Fault, Fixer, Hindrance, Kind, Refusal, View};

/// How far a walk got.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Reach {
    EveryAccount,
    /// A bound or a final answer ended it; accounts that it never came to have no say.
    CutShort,
}

/// Most telling first. A wait that reaches an account leads, so that one empty key never turns a
/// busy pool into a permanent error.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Weight {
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

enum Evidence<'a> {
    Answered(&'a Fault),
    Recorded(Hindrance),
}

impl Evidence<'_> {
    fn weight(&self) -> Weight {
        match self {
            Self::Answered(fault) => match fault.class {
                Class::ContextTooLong | Class::BadRequest | Class::Doubtful => {
                    Weight::RequestAtFault
                }
                Class::RateLimit => Weight::RateLimitedNow,
                Class::SpentBalance => Weight::SpentNow,
                Class::Silence => Weight::Silence,
                Class::Outage => Weight::Outage,
                Class::Forbidden | Class::Unreadable => Weight::ProviderFailure,
                Class::CredentialRefused => Weight::CredentialRefused,
                Class::UnknownModel => Weight::UnknownModel,
            },
            Self::Recorded(Hindrance::Blocked(block)) => match block.cause {
                BlockCause::RateLimit => Weight::RateBlock,
                BlockCause::SpentBalance => Weight::SpentBlock,
                BlockCause::Suspect => Weight::SuspectBlock,
            },
            Self::Recorded(Hindrance::AwaitingSignIn { .. }) => Weight::CredentialRefused,
            Self::Recorded(Hindrance::Unreadable(trouble)) => match trouble.needs_person {
                true => Weight::Unreadable,
                false => Weight::UnreadableForNow,
            },
            Self::Recorded(Hindrance::Quarantined { .. }) => Weight::Quarantine,
        }
    }

    /// Breaks ties: a fault that names itself beats a doubtful one, then the soonest return leads.
    fn tiebreak(&self) -> (bool, Option<Timestamp>) {
        match self {
            Self::Answered(fault) => (fault.class == Class::Doubtful, None),
            Self::Recorded(hindrance) => (false, hindrance.ends_at()),
        }
    }
}

/// The refusal for a walk over `members`, which are in order of id.
pub(super) fn verdict(walk: &Walk, reach: Reach, members: &[&View], now: Timestamp) -> Refusal {
    let route = &walk.route;
    let met = |account: &AccountId| {
        reach == Reach::EveryAccount || walk.steps().iter().any(|step| step.account == *account)
    };
    let hindered: Vec<_> = members
        .iter()
        .filter(|view| met(&view.spec.id))
        .filter_map(|view| Some((&view.spec.id, view.hindrance(Some(&route.model), now)?)))
        .collect();

    // What became of the refresh says more than the 401 that started it.
    let followed_up =
        |account| walk.is_done_with(account) || hindered.iter().any(|(id, _)| *id == account);
    let answered = walk
        .failed_calls()
        .filter(|(account, call, fault)| !(earns_repeat(call, fault) && followed_up(account)))
        .map(|(account, _, fault)| (account, Evidence::Answered(fault)));
    let recorded = hindered
        .iter()
        .filter(|(account, _)| !walk.is_done_with(account))
        .map(|(account, hindrance)| (*account, Evidence::Recorded(hindrance.clone())));
    let most_telling = answered
        .chain(recorded)
        .min_by_key(|(account, evidence)| (evidence.weight(), evidence.tiebreak(), *account));

    let Some((account, evidence)) = most_telling else {
        let message = sentences::no_account(&route.provider);
        return walk.sign(Refusal::new(Kind::CredentialUnauthorized, message));
    };
    let refusal = match &evidence {
        _ if evidence.weight() == Weight::CredentialRefused => {
            let message = sentences::all_rejected(route, members, now);
            let heals = members.iter().any(|view| view.heals_itself());
            Refusal {
                fixer: if heals { Fixer::Brama } else { Fixer::Person },
                ..Refusal::new(Kind::ReauthorizationRequired, message)
            }
        }
        Evidence::Answered(fault) => Refusal::new(fault.class.kind(), &*fault.message),
        Evidence::Recorded(why @ Hindrance::Blocked(block))
            if why.kind() == Kind::SubscriptionUnavailable =>
        {
            Refusal::new(why.kind(), sentences::blocked(route, account, block))
        }
        Evidence::Recorded(why) => {
            Refusal::new(why.kind(), sentences::none_can_serve(route, &hindered))
        }
    };
    // No wait cures a request's own fault, so it is promised none.
    let returns = (evidence.weight() != Weight::RequestAtFault)
        .then(|| soonest_return(walk, &hindered, now))
        .flatten();
    walk.sign(refusal.returning_at(returns, now))
}

fn soonest_return(
    walk: &Walk,
    hindered: &[(&AccountId, Hindrance)],
    now: Timestamp,
) -> Option<Timestamp> {
    let recorded = hindered.iter().filter_map(|(_, why)| why.ends_at());
    let unrecorded = walk
        .failed_calls()
        .filter(|(account, ..)| !hindered.iter().any(|(held, _)| held == account))
        .filter_map(|(_, _, fault)| match fault.class {
            // Its block was so short that it lifted during the walk.
            Class::RateLimit => fault.reset.or(Some(now)),
            Class::Outage | Class::Unreadable => fault.reset,
            _ => None,
        });
    recorded.chain(unrecorded).min()
}
