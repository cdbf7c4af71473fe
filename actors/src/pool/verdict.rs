//! Which refusal wins. Pure, and blind to both the wording and the order of the answers.

use jiff::Timestamp;

use super::{
    Walk,
    findings::{self, Finding, Legs, Weight},
    sentences,
    walk::Course,
};
use crate::{Fixer, Kind, Refusal, Unavailable, View};

/// Each route is judged as it would be alone, and then the most telling route wins.
pub(super) fn verdict(walk: &Walk, legs: &Legs<'_>, now: Timestamp) -> Refusal {
    let routes: Vec<_> = (legs.iter().enumerate())
        .map(|(leg, members)| findings::gather(walk, leg, members, now))
        .collect();
    let winners = routes.iter().filter_map(|findings| {
        let winner = findings.iter().min_by_key(|it| (it.weight, it.tiebreak()));
        winner.map(|winner| (winner, findings))
    });
    let returns = (routes.iter().zip(legs).enumerate())
        .filter_map(|(leg, (findings, members))| returns_at(walk, leg, findings, members, now))
        .min();
    match winners.min_by_key(|(it, _)| (it.weight.among_several(), it.tiebreak())) {
        Some((winner, findings)) => {
            state(winner, findings, walk, legs, now).returning_at(returns, now)
        }
        None => Refusal::new(
            Kind::CredentialUnauthorized,
            sentences::no_account(&walk.plan.candidates),
        ),
    }
}

/// When the route may first serve this request.
fn returns_at(
    walk: &Walk,
    leg: usize,
    findings: &[Finding<'_>],
    members: &[&View],
    now: Timestamp,
) -> Option<Timestamp> {
    // No wait cures a request's own fault, unless the second opinion is still to be had.
    let is_at_fault = findings
        .iter()
        .any(|it| it.weight == Weight::RequestAtFault);
    if is_at_fault && walk.course(leg) != Course::SecondOpinion {
        return None;
    }
    // A bound ended the walk, and the next will begin with the accounts that it did not come to.
    let target = walk.plan.candidates[leg].target();
    let is_untried = |view: &&View| {
        !walk.is_done_with(leg, &view.spec.id)
            && view.unavailable(Some(target), now).is_none()
            && view.health.against(target, now).is_none()
    };
    if members.iter().any(is_untried) {
        return Some(now);
    }
    findings.iter().filter_map(|it| it.returns_at(now)).min()
}

fn state(
    winner: &Finding<'_>,
    findings: &[Finding<'_>],
    walk: &Walk,
    legs: &Legs<'_>,
    now: Timestamp,
) -> Refusal {
    let candidate = &walk.plan.candidates[winner.leg];
    let route = &candidate.route;
    let refusal = match (winner.answer, &winner.unavailable) {
        (answer, unavailable) if winner.weight == Weight::CredentialRefused => {
            // A 401 that blocks nothing may be about this request, so its words are told.
            let words = answer.filter(|_| unavailable.is_none());
            let words = words.map(|fault| &*fault.message);
            let message = sentences::all_rejected(candidate, words, &legs[winner.leg], now);
            return reauthorization(message, legs.iter().flatten().copied());
        }
        (Some(fault), _) if winner.weight == Weight::ProviderFailure => {
            fault.refusal(Kind::ProviderFailure)
        }
        (Some(fault), _) => fault.refusal(fault.class.kind()),
        (None, Some(Unavailable::Blocked(block)))
            if block.kind() == Kind::SubscriptionUnavailable =>
        {
            let message = sentences::blocked(route, winner.account(), block);
            Refusal::new(block.kind(), message)
        }
        (None, why) => {
            let hindered: Vec<_> = (findings.iter())
                .filter_map(|it| Some((it.account(), it.unavailable.as_ref()?)))
                .collect();
            let kind = why.as_ref().map_or(Kind::InternalError, Unavailable::kind);
            Refusal::new(kind, sentences::none_can_serve(route, &hindered))
        }
    };
    match refusal.kind {
        Kind::DependencyUnavailable | Kind::ProviderFailure | Kind::InternalError
            if walk.plan.is_list() =>
        {
            let reworded =
                refusal.reworded(|why| format!("no candidate could serve; {route}: {why}"));
            Refusal {
                for_caller: reworded.for_caller,
                ..Refusal::new(Kind::SubscriptionUnavailable, reworded.message)
            }
        }
        _ => refusal,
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
