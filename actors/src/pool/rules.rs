//! Every provider's rota, and what becomes of a walk that asks for its next account. Pure.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;

use super::{
    Affinity, Walk,
    findings::Legs,
    place::{Place, Tier},
    rota::{Pick, Rota},
    sentences, unasked,
    verdict::verdict,
    walk::Course,
};
use crate::{
    AccountId, AccountSpec, Hindrance, Kind, ProviderId, Refusal, Route, View, account::Probe,
};

#[derive(Default)]
pub(crate) struct Rotas(HashMap<ProviderId, Rota>);

pub(crate) enum Decision {
    Offer(AccountId, Option<Probe>),
    /// An account of this provider could serve, once it has room.
    Wait(ProviderId),
    Refuse(Refusal),
}

/// What a request is still willing to queue for, where another account has room.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Patience {
    None,
    /// An account that has not gone silent.
    ForAnAnswer,
    /// Its conversation's own account, which has the prompt cache.
    ForItsAccount,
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

    /// The first route with a sound account that has room wins, so a full or a degraded one never
    /// holds up the next. A degraded account is called when nothing else can serve.
    pub fn decide(
        &mut self,
        walk: &mut Walk,
        patience: Patience,
        has_room: impl Fn(&AccountSpec) -> bool,
        now: Timestamp,
    ) -> Decision {
        let plan = walk.plan.clone();
        let open = match walk.is_spent() {
            true => &[],
            false => &*plan.candidates,
        };
        let mut best: Option<(Pick, usize)> = None;
        let mut full: Option<(Place, &ProviderId)> = None;
        for (leg, candidate) in open.iter().enumerate() {
            let provider = &candidate.route.provider;
            let Some(rota) = self.0.get_mut(provider) else {
                continue;
            };
            let options = rota.options(walk, leg, candidate, &has_room, now);
            if options.home_is_full && patience == Patience::ForItsAccount {
                return Decision::Wait(provider.clone());
            }
            if let Some(place) = options.full
                && full.is_none_or(|(better, _)| place.tier() < better.tier())
            {
                full = Some((place, provider));
            }
            if let Some(pick) = options.best
                && best.is_none_or(|(better, _)| pick.place.tier() < better.place.tier())
            {
                best = Some((pick, leg));
            }
            if best.is_some_and(|(pick, _)| pick.place.tier() == Tier::Sound) {
                break;
            }
        }
        let waits = full.filter(|(place, _)| {
            best.is_none_or(|(pick, _)| {
                patience > Patience::None
                    && pick.place.tier() == Tier::Silent
                    && place.tier() < Tier::Silent
            })
        });
        if let Some((_, provider)) = waits {
            return Decision::Wait(provider.clone());
        }
        let offer = best.and_then(|(pick, leg)| {
            walk.leg = leg;
            self.0.get_mut(&open[leg].route.provider)?.take(pick, now)
        });
        match offer {
            Some((account, probe)) => Decision::Offer(account, probe),
            None => Decision::Refuse(self.refusal(walk, now)),
        }
    }

    /// The order in which accounts would be asked, which it leaves as it is.
    pub fn forecast(&self, walk: &Walk, now: Timestamp) -> Forecast {
        let mut places = Vec::new();
        for (leg, candidate) in walk.plan.candidates.iter().enumerate() {
            let rota = self.0.get(&candidate.route.provider);
            let accounts = rota
                .into_iter()
                .flat_map(|rota| rota.places(walk, candidate, now));
            let usable = accounts.filter(|(_, view)| walk.admits(candidate, view));
            places.extend(usable.map(|(place, view)| (leg, place, candidate, view)));
        }
        places.sort_by_key(|(leg, place, ..)| (place.tier(), *leg, *place));
        let order: Vec<_> = (places.into_iter())
            .map(|(_, _, candidate, view)| {
                let hindrance = view.hindrance(Some(candidate.target()), now);
                (candidate.route.clone(), view.spec.id.clone(), hindrance)
            })
            .collect();
        let refused = order.iter().all(|(_, _, hindrance)| hindrance.is_some());
        Forecast {
            order,
            refusal: refused.then(|| self.refusal(walk, now)),
        }
    }

    /// The refusal for a walk that queued in vain. It keeps a 400 that got no second opinion.
    pub fn give_up(&self, walk: &Walk, message: String, now: Timestamp) -> Refusal {
        let overloaded = walk.sign(Refusal::overloaded(message));
        match walk.course(walk.leg) {
            Course::SecondOpinion => Refusal {
                retry_after: overloaded.retry_after,
                ..self.refusal(walk, now)
            },
            Course::Onward | Course::Ended => overloaded,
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
        let unasked = plan.is_list() && walk.failures() == 0;
        let by_ledger = unasked.then(|| unasked::refusal(walk, &legs, self.gaps(walk), now));
        let refusal = by_ledger
            .flatten()
            .unwrap_or_else(|| verdict(walk, &legs, now));

        // A conversation whose history is stuck on one account can still go on at another.
        let owner_is_out = !refusal.should_retry()
            && !matches!(
                refusal.kind,
                Kind::InvalidRequest
                    | Kind::ContextLengthExceeded
                    | Kind::DependencyUnavailable
                    | Kind::DependencyTimeout
            );
        let another_can = |owner: &AccountId| {
            plan.candidates.iter().any(|candidate| {
                let is_free = |view: &View| view.hindrance(Some(candidate.target()), now).is_none();
                pool(&candidate.route.provider).any(|view| view.spec.id != *owner && is_free(view))
            })
        };
        walk.sign(match &plan.affinity {
            Affinity::Needs(owner, field) if owner_is_out && another_can(owner) => {
                let is_on_route = legs.iter().flatten().any(|view| view.spec.id == *owner);
                let cause = is_on_route.then_some(refusal.kind);
                Refusal::bad_field(field, sentences::resend_history(field, owner, cause))
            }
            _ => refusal,
        })
    }

    fn gaps(&self, walk: &Walk) -> Vec<(&View, Option<Arc<str>>)> {
        let gaps = walk.plan.gaps.iter().flat_map(|gaps| gaps.iter());
        let allowed = gaps.filter(|gap| walk.plan.allows(&gap.account));
        let causes: HashMap<_, _> = allowed.map(|gap| (&gap.account, &gap.cause)).collect();
        let views = self.0.values().flat_map(Rota::views);
        views
            .filter_map(|view| Some((view, (*causes.get(&view.spec.id)?).clone())))
            .collect()
    }
}
