//! Every provider's rota, and what becomes of a walk that asks for its next account. Pure.

use std::{collections::HashMap, sync::Arc};

use jiff::Timestamp;

use super::{
    Affinity, Walk,
    account_queue::{AccountQueue, Pick},
    findings::Legs,
    position::{Position, Tier},
    sentences, unasked,
    verdict::verdict,
    walk::Course,
};
use crate::{
    AccountId, AccountSpec, Kind, ProviderId, Refusal, Route, Unavailable, View, account::Probe,
};

#[derive(Default)]
pub(crate) struct AccountQueues(HashMap<ProviderId, AccountQueue>);

pub(crate) enum NextStep {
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
    pub order: Vec<(Route, AccountId, Option<Unavailable>)>,
    pub refusal: Option<Refusal>,
}

impl AccountQueues {
    pub fn of(&mut self, provider: &ProviderId) -> &mut AccountQueue {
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
    ) -> NextStep {
        let plan = walk.plan.clone();
        let open = if walk.is_spent() {
            &[]
        } else {
            &*plan.candidates
        };
        let mut best: Option<(Pick, usize)> = None;
        let mut full: Option<(Position, &ProviderId)> = None;
        for (leg, candidate) in open.iter().enumerate() {
            let provider = &candidate.route.provider;
            let Some(account_queue) = self.0.get_mut(provider) else {
                continue;
            };
            let options = account_queue.options(walk, leg, candidate, &has_room, now);
            if options.home_is_full && patience == Patience::ForItsAccount {
                return NextStep::Wait(provider.clone());
            }
            if let Some(position) = options.full
                && full.is_none_or(|(better, _)| position.tier() < better.tier())
            {
                full = Some((position, provider));
            }
            if let Some(pick) = options.best
                && best.is_none_or(|(better, _)| pick.position.tier() < better.position.tier())
            {
                best = Some((pick, leg));
            }
            if best.is_some_and(|(pick, _)| pick.position.tier() == Tier::Sound) {
                break;
            }
        }
        let waits = full.filter(|(position, _)| {
            best.is_none_or(|(pick, _)| {
                patience > Patience::None
                    && pick.position.tier() == Tier::Silent
                    && position.tier() < Tier::Silent
            })
        });
        if let Some((_, provider)) = waits {
            return NextStep::Wait(provider.clone());
        }
        let offer = best.and_then(|(pick, leg)| {
            walk.leg = leg;
            self.0.get_mut(&open[leg].route.provider)?.take(pick, now)
        });
        match offer {
            Some((account, probe)) => NextStep::Offer(account, probe),
            None => NextStep::Refuse(self.refusal(walk, now)),
        }
    }

    /// The order in which accounts would be asked, which it leaves as it is.
    pub fn forecast(&self, walk: &Walk, now: Timestamp) -> Forecast {
        let mut positions = Vec::new();
        for (leg, candidate) in walk.plan.candidates.iter().enumerate() {
            let account_queue = self.0.get(&candidate.route.provider);
            let accounts = account_queue
                .into_iter()
                .flat_map(|account_queue| account_queue.positions(walk, candidate, now));
            let usable = accounts.filter(|(_, view)| walk.admits(candidate, view));
            positions.extend(usable.map(|(position, view)| (leg, position, candidate, view)));
        }
        positions.sort_by_key(|(leg, position, ..)| (position.tier(), *leg, *position));
        let order: Vec<_> = (positions.into_iter())
            .map(|(_, _, candidate, view)| {
                let unavailable = view.unavailable(Some(candidate.target()), now);
                (candidate.route.clone(), view.spec.id.clone(), unavailable)
            })
            .collect();
        let refused = order
            .iter()
            .all(|(_, _, unavailable)| unavailable.is_some());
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
        let pool = |provider: &ProviderId| {
            self.0
                .get(provider)
                .into_iter()
                .flat_map(AccountQueue::views)
        };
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
                let is_free =
                    |view: &View| view.unavailable(Some(candidate.target()), now).is_none();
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
        let views = self.0.values().flat_map(AccountQueue::views);
        views
            .filter_map(|view| Some((view, (*causes.get(&view.spec.id)?).clone())))
            .collect()
    }
}
