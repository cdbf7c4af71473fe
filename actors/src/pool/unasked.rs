//! The refusal of a selector or alias for which no provider had to be asked. Pure.

use std::{collections::BTreeMap, sync::Arc};

use jiff::Timestamp;

use super::{
    Walk,
    findings::{Legs, Weight},
    sentences,
    verdict::reauthorization,
};
use crate::{Kind, PlanKind, Refusal, Unavailable, View, refusal::MAX_AUTOMATIC_WAIT, time};

/// An account that the request could have used.
pub(super) struct ListedAccount<'a> {
    pub view: &'a View,
    /// What keeps it from every candidate; of several, the one that ends first.
    pub unavailable: Option<Unavailable>,
    pub undiscovered: Option<Arc<str>>,
}

impl ListedAccount<'_> {
    /// The ledger's own reasons, known without reading a credential.
    pub fn refused(&self) -> Option<&Unavailable> {
        let own = |why: &&Unavailable| {
            matches!(
                why,
                Unavailable::Blocked(_) | Unavailable::AwaitingSignIn { .. }
            )
        };
        self.unavailable.as_ref().filter(own)
    }

    pub fn awaits_sign_in(&self) -> bool {
        matches!(self.unavailable, Some(Unavailable::AwaitingSignIn { .. }))
    }
}

/// `gaps` are the accounts whose models are unknown, each with the cause of its failed discovery.
pub(super) fn refusal<'a>(
    walk: &Walk,
    legs: &Legs<'a>,
    gaps: Vec<(&'a View, Option<Arc<str>>)>,
    now: Timestamp,
) -> Option<Refusal> {
    let members = members(walk, legs, gaps, now);
    let returns = members
        .iter()
        .filter_map(|member| member.unavailable.as_ref()?.ends_at())
        .min();
    let Some(reasons) = members
        .iter()
        .map(ListedAccount::refused)
        .collect::<Option<Vec<_>>>()
    else {
        let unread = |member: &ListedAccount<'_>| {
            member.undiscovered.is_some()
                || matches!(member.unavailable, Some(Unavailable::Unreadable(_)))
        };
        let failed = members
            .iter()
            .any(|member| member.refused().is_none() && unread(member));
        return failed.then(|| {
            Refusal::new(
                Kind::DependencyUnavailable,
                sentences::undiscovered(&members),
            )
        });
    };
    let message = if members.iter().all(ListedAccount::awaits_sign_in) {
        sentences::all_need_sign_in(&members)
    } else {
        sentences::refused_by_ledger(&members)
    };
    // A selector goes by its members, except that it too is never final when a short wait will do.
    let is_soon = returns.is_some_and(|at| time::until(at, now) <= MAX_AUTOMATIC_WAIT);
    let weights: Vec<_> = if walk.plan.kind == PlanKind::Alias || is_soon && !legs.is_empty() {
        route_weights(walk, legs, now).collect()
    } else {
        reasons.into_iter().map(Weight::of).collect()
    };
    let refusal = match weights.into_iter().min_by_key(|it| it.among_several())? {
        Weight::SpentBlock => Refusal::new(Kind::ProviderQuotaExhausted, message),
        Weight::RateBlock => Refusal::new(Kind::ProviderRateLimited, message),
        Weight::CredentialRefused => {
            reauthorization(message, members.iter().map(|member| member.view))
        }
        _ => Refusal::new(Kind::SubscriptionUnavailable, message),
    };
    Some(refusal.returning_at(returns, now))
}

/// What each route would be refused with alone.
fn route_weights(walk: &Walk, legs: &Legs<'_>, now: Timestamp) -> impl Iterator<Item = Weight> {
    let routes = walk.plan.candidates.iter().zip(legs);
    routes.filter_map(move |(candidate, views)| {
        let causes = (views.iter()).filter_map(|it| it.unavailable(Some(candidate.target()), now));
        causes.map(|why| Weight::of(&why)).min()
    })
}

/// In order of id.
fn members<'a>(
    walk: &Walk,
    legs: &Legs<'a>,
    gaps: Vec<(&'a View, Option<Arc<str>>)>,
    now: Timestamp,
) -> Vec<ListedAccount<'a>> {
    let mut members = BTreeMap::new();
    for (candidate, views) in walk.plan.candidates.iter().zip(legs) {
        for view in views {
            let unavailable = view.unavailable(Some(candidate.target()), now);
            let first = ListedAccount {
                view,
                unavailable: unavailable.clone(),
                undiscovered: None,
            };
            let known = &mut members.entry(&view.spec.id).or_insert(first).unavailable;
            *known = known
                .take()
                .zip(unavailable)
                .map(|(a, b)| std::cmp::min_by_key(a, b, Unavailable::ends_at));
        }
    }
    for (view, cause) in gaps {
        let first = ListedAccount {
            view,
            unavailable: view.unavailable(None, now),
            undiscovered: None,
        };
        let cause = cause.unwrap_or_else(|| "its models have not been read yet".into());
        members.entry(&view.spec.id).or_insert(first).undiscovered = Some(cause);
    }
    members.into_values().collect()
}
