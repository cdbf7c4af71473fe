//! Every provider's rota, and what becomes of a walk that asks for its next account. Pure.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;

use super::{
    Affinity, Walk,
    evidence::Legs,
    rota::{Choice, Rota},
    sentences, unasked,
    verdict::verdict,
    walk::Course,
};
use crate::{AccountId, AccountSpec, Hindrance, Kind, ProviderId, Refusal, Route, View};

#[derive(Default)]
pub(super) struct Rotas(HashMap<ProviderId, Rota>);

pub(super) enum Decision {
    Offer(AccountId),
    /// An account of this provider could serve, once it has room.
    Wait(ProviderId),
    Refuse(Refusal),
}

#[derive(Default)]
pub struct Forecast {
    pub order: Vec<(Route, AccountId, Option<Hindrance>)>,
    pub refusal: Option<Refusal>,
}

impl Rotas {
    pub fn of(&mut self, provider: &ProviderId) -> &mut Rota {
        self.0.entry(provider.clone()).or_default()
    }

    pub fn update(&mut self, view: Arc<View>, now: Timestamp) {
        self.of(&view.spec.provider.clone()).update(view, now);
    }

    /// The first candidate with an account to offer wins, so a full one never holds up the next.
    pub fn decide(
        &mut self,
        walk: &mut Walk,
        has_room: impl Fn(&AccountSpec) -> bool,
        now: Timestamp,
    ) -> Decision {
        let plan = walk.plan.clone();
        let mut full = None;
        let open = if walk.is_spent() {
            &[]
        } else {
            &*plan.candidates
        };
        for (leg, candidate) in open.iter().enumerate() {
            let provider = &candidate.route.provider;
            let Some(rota) = self.0.get_mut(provider) else {
                continue;
            };
            match rota.choose(walk, leg, candidate, &has_room, now) {
                Choice::Offer(account) => {
                    walk.leg = leg;
                    return Decision::Offer(account);
                }
                Choice::Wait => full = full.or(Some(provider)),
                Choice::Exhausted => {}
            }
        }
        match full {
            Some(provider) => Decision::Wait(provider.clone()),
            None => Decision::Refuse(self.refusal(walk, now)),
        }
    }

    /// The order in which accounts would be asked, which it leaves as it is.
    pub fn forecast(&self, walk: &Walk, now: Timestamp) -> Forecast {
        let mut order = Vec::new();
        for candidate in &walk.plan.candidates {
            let route = &candidate.route;
            let pool = self
                .0
                .get(&route.provider)
                .into_iter()
                .flat_map(Rota::views);
            let mut views: Vec<_> = pool.filter(|view| walk.admits(candidate, view)).collect();
            views.sort_by_key(|view| view.goes_last(&route.model, now));
            order.extend(views.iter().map(|view| {
                (
                    route.clone(),
                    view.spec.id.clone(),
                    view.hindrance(Some(&route.model), now),
                )
            }));
        }
        let refused = order.iter().all(|(_, _, hindrance)| hindrance.is_some());
        Forecast {
            order,
            refusal: refused.then(|| self.refusal(walk, now)),
        }
    }

    /// The refusal for a walk that queued in vain. It keeps a 400 that got no second opinion.
    pub fn give_up(&self, walk: &Walk, message: String, now: Timestamp) -> Refusal {
        match walk.course(walk.leg) {
            Course::SecondOpinion => self.refusal(walk, now),
            Course::Onward | Course::Ended => walk.sign(Refusal::overloaded(message)),
        }
    }

    fn refusal(&self, walk: &Walk, now: Timestamp) -> Refusal {
        let plan = &walk.plan;
        let pool = |provider: &ProviderId| self.0.get(provider).into_iter().flat_map(Rota::views);
        let legs = plan.candidates.iter().map(|candidate| {
            let mut members: Vec<_> = pool(&candidate.route.provider)
                .filter(|view| walk.admits(candidate, view))
                .collect();
            members.sort_by_key(|view| &view.spec.id);
            members
        });
        let legs: Legs<'_> = legs.collect();
        let unasked = plan.is_list && walk.failures() == 0;
        let by_ledger = unasked.then(|| unasked::refusal(walk, &legs, self.gaps(walk), now));
        let refusal = by_ledger
            .flatten()
            .unwrap_or_else(|| verdict(walk, &legs, now));

        // A conversation whose history is stuck on one account can still go on at another.
        let owner_is_out = !matches!(
            refusal.kind,
            Kind::InvalidRequest
                | Kind::ContextLengthExceeded
                | Kind::DependencyUnavailable
                | Kind::DependencyTimeout
        );
        let another_can = |owner: &AccountId| {
            plan.candidates.iter().any(|candidate| {
                let route = &candidate.route;
                pool(&route.provider).any(|view| {
                    view.spec.id != *owner && view.hindrance(Some(&route.model), now).is_none()
                })
            })
        };
        walk.sign(match &plan.affinity {
            Affinity::Needs(owner) if owner_is_out && another_can(owner) => Refusal::bad_field(
                "previous_response_id",
                sentences::resend_history(owner, &refusal),
            ),
            _ => refusal,
        })
    }

    fn gaps(&self, walk: &Walk) -> Vec<(&View, Option<Arc<str>>)> {
        let gaps = walk.plan.gaps.iter().flat_map(|gaps| gaps.iter());
        let allowed = gaps.filter(|gap| {
            walk.plan
                .accounts
                .as_ref()
                .is_none_or(|allowed| allowed.contains(&gap.account))
        });
        let causes: HashMap<_, _> = allowed.map(|gap| (&gap.account, &gap.cause)).collect();
        let views = self.0.values().flat_map(Rota::views);
        views
            .filter_map(|view| Some((view, (*causes.get(&view.spec.id)?).clone())))
            .collect()
    }
}
