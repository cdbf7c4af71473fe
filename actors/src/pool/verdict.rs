//! Which refusal wins. Pure, and blind to both the wording and the order of the answers.

use jiff::Timestamp;

use super::{
    Walk,
    evidence::{self, Evidence, Legs, Weight},
    sentences,
};
use crate::{Fixer, Hindrance, Kind, Refusal, View};

pub(super) fn verdict(walk: &Walk, legs: &Legs<'_>, now: Timestamp) -> Refusal {
    let (plan, evidence) = (&walk.plan, evidence::gather(walk, legs, now));
    let most_telling = evidence
        .iter()
        .min_by_key(|one| (one.weight().rank(plan.is_list), one.tiebreak()));
    let Some(winner) = most_telling else {
        return Refusal::new(
            Kind::CredentialUnauthorized,
            sentences::no_account(&plan.candidates),
        );
    };
    let refusal = state(winner, walk, legs, &evidence, now);
    // No wait cures a request's own fault, so it is promised none.
    let returns = evidence.iter().filter_map(|one| one.returns_at(now)).min();
    refusal.returning_at(
        returns.filter(|_| winner.weight() != Weight::RequestAtFault),
        now,
    )
}

fn state(
    winner: &Evidence<'_>,
    walk: &Walk,
    legs: &Legs<'_>,
    all: &[Evidence<'_>],
    now: Timestamp,
) -> Refusal {
    let (route, members) = (&walk.plan.candidates[winner.leg].route, &legs[winner.leg]);
    let on_route = all.iter().filter(|one| one.leg == winner.leg);
    let hindered: Vec<_> = on_route
        .filter_map(|one| Some((one.account, one.hindrance.as_ref()?)))
        .collect();
    let (kind, message) = match (winner.answer, &winner.hindrance) {
        _ if winner.weight() == Weight::CredentialRefused => {
            let message = sentences::all_rejected(route, members, now);
            return reauthorization(message, legs.iter().flatten().copied());
        }
        (Some(fault), _) => (fault.class.kind(), fault.message.to_string()),
        (None, Some(Hindrance::Blocked(block)))
            if block.kind() == Kind::SubscriptionUnavailable =>
        {
            (
                block.kind(),
                sentences::blocked(route, winner.account, block),
            )
        }
        (None, why) => (
            why.as_ref().map_or(Kind::InternalError, Hindrance::kind),
            sentences::none_can_serve(route, &hindered),
        ),
    };
    match kind {
        Kind::DependencyUnavailable | Kind::ProviderFailure | Kind::InternalError
            if walk.plan.is_list =>
        {
            Refusal::new(
                Kind::SubscriptionUnavailable,
                format!("no candidate could serve; {route}: {message}"),
            )
        }
        _ => Refusal {
            field: winner.answer.and_then(|fault| fault.field.clone()),
            ..Refusal::new(kind, message)
        },
    }
}

pub(super) fn reauthorization<'a>(
    message: String,
    mut members: impl Iterator<Item = &'a View>,
) -> Refusal {
    Refusal {
        fixer: if members.any(View::heals_itself) {
            Fixer::Brama
        } else {
            Fixer::Person
        },
        ..Refusal::new(Kind::ReauthorizationRequired, message)
    }
}
