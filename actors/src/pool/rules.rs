//! Every provider's account queue, and the choice of a walk's next step. Pure.

use std::sync::Arc;

use foldhash::HashMap;
use jiff::Timestamp;

use super::{
    Affinity, Forecast, Outlook, RouteStanding, Walk,
    account_queue::{AccountQueue, Pick},
    findings::AccountsByRoute,
    messages,
    position::{Position, Tier},
    unasked,
    verdict::verdict,
    walk::Continuation,
};
use crate::{AccountId, AccountSpec, Kind, ProviderId, Refusal, View, account::Probe};

#[derive(Default)]
pub(crate) struct AccountQueues(HashMap<ProviderId, AccountQueue>);

pub(crate) enum NextStep {
    Offer(AccountId, Option<Probe>),
    /// An account of this provider could serve, once it has room.
    Wait(ProviderId),
    Refuse(Refusal),
}

/// What a request will still queue for, even though another account has room.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum WaitPolicy {
    None,
    /// An account that has not gone silent.
    ForResponsiveAccount,
    /// Its conversation's pinned account, which has the prompt cache.
    ForPinnedAccount,
}

impl AccountQueues {
    pub fn of(&mut self, provider: &ProviderId) -> &mut AccountQueue {
        self.0.entry(provider.clone()).or_default()
    }

    pub fn update(&mut self, view: Arc<View>, now: Timestamp) {
        self.of(&view.spec.provider.clone()).update(view, now);
    }

    /// The first route with a healthy account that has room wins, so a full or degraded route never
    /// holds up the next. A degraded account is called when nothing else can serve.
    pub fn decide(
        &mut self,
        walk: &mut Walk,
        wait_policy: WaitPolicy,
        has_room: impl Fn(&AccountSpec) -> bool,
        now: Timestamp,
    ) -> NextStep {
        let plan = walk.plan.clone();
        let open = if walk.is_exhausted() {
            &[]
        } else {
            &*plan.candidates
        };
        let mut best: Option<(Pick, usize)> = None;
        let mut full: Option<(Position, &ProviderId)> = None;
        for (route_index, candidate) in open.iter().enumerate() {
            let provider = &candidate.route.provider;
            let Some(account_queue) = self.0.get_mut(provider) else {
                continue;
            };
            let options = account_queue.options(walk, route_index, candidate, &has_room, now);
            if options.pinned_is_full && wait_policy == WaitPolicy::ForPinnedAccount {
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
                best = Some((pick, route_index));
            }
            if best.is_some_and(|(pick, _)| pick.position.tier() == Tier::Healthy) {
                break;
            }
        }
        let waits = full.filter(|(position, _)| {
            best.is_none_or(|(pick, _)| {
                wait_policy > WaitPolicy::None
                    && pick.position.tier() == Tier::Silent
                    && position.tier() < Tier::Silent
            })
        });
        if let Some((_, provider)) = waits {
            return NextStep::Wait(provider.clone());
        }
        let offer = best.and_then(|(pick, route_index)| {
            walk.route_index = route_index;
            self.0
                .get_mut(&open[route_index].route.provider)?
                .take(pick, &plan.addresses, now)
        });
        match offer {
            Some((account, probe)) => NextStep::Offer(account, probe),
            None => NextStep::Refuse(self.refusal(walk, now)),
        }
    }

    pub fn forecast(
        &self,
        walk: &Walk,
        has_room: impl Fn(&AccountSpec) -> bool,
        now: Timestamp,
    ) -> Forecast {
        let mut positions = Vec::new();
        let mut routes = Vec::new();
        for (route_index, candidate) in walk.plan.candidates.iter().enumerate() {
            let accounts = |may_probe| {
                let account_queue = self.0.get(&candidate.route.provider).into_iter();
                account_queue.flat_map(move |it| it.positions(walk, candidate, may_probe, now))
            };
            positions.extend(
                accounts(true).map(|(position, view)| (route_index, position, candidate, view)),
            );
            // One probe does not give a route its share back.
            routes.push(RouteStanding::of(accounts(false), candidate.target(), now));
        }
        positions
            .sort_by_key(|(route_index, position, ..)| (position.tier(), *route_index, *position));
        let order: Vec<_> = (positions.into_iter())
            .map(|(_, _, candidate, view)| {
                let outlook = Outlook::of(view, candidate.target(), has_room(&view.spec), now);
                (candidate.route.clone(), view.spec.id.clone(), outlook)
            })
            .collect();
        let refused = order
            .iter()
            .all(|(_, _, outlook)| matches!(outlook, Outlook::Unavailable(_)));
        Forecast {
            order,
            routes,
            refusal: refused.then(|| self.refusal(walk, now)),
        }
    }

    /// The refusal for a request that got no slot in time. If it was waiting for a second opinion
    /// on a 400, that 400 is the answer.
    pub fn give_up(&self, walk: &Walk, message: String, now: Timestamp) -> Refusal {
        let overloaded = walk.with_attempts(Refusal::overloaded(message));
        match walk.continuation(walk.route_index) {
            Continuation::SecondOpinion => Refusal {
                retry_after: overloaded.retry_after,
                ..self.refusal(walk, now)
            },
            Continuation::NextAccount | Continuation::Ended => overloaded,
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
        let by_route = plan.candidates.iter().map(|candidate| {
            let mut accounts: Vec<_> = pool(&candidate.route.provider)
                .filter(|view| walk.admits(candidate, view))
                .collect();
            accounts.sort_by_key(|view| &view.spec.id);
            accounts
        });
        let by_route: AccountsByRoute<'_> = by_route.collect();
        let unasked = plan.is_list() && walk.failures() == 0;
        let by_ledger = unasked.then(|| unasked::refusal(walk, &by_route, self.gaps(walk), now));
        let refusal = by_ledger
            .flatten()
            .unwrap_or_else(|| verdict(walk, &by_route, now));

        // If the account that stores the history cannot serve, the caller can resend the history
        // and be served by another.
        let owner_is_unusable = !refusal.should_retry()
            && !matches!(
                refusal.kind,
                Kind::InvalidRequest
                    | Kind::ContextLengthExceeded
                    | Kind::DependencyUnavailable
                    | Kind::DependencyTimeout
            );
        let another_can_serve = |owner: &AccountId| {
            plan.candidates.iter().any(|candidate| {
                let is_free =
                    |view: &View| view.unavailable(Some(candidate.target()), now).is_none();
                pool(&candidate.route.provider).any(|view| view.spec.id != *owner && is_free(view))
            })
        };
        walk.with_attempts(match &plan.affinity {
            Affinity::Needs(owner, field) if owner_is_unusable && another_can_serve(owner) => {
                let is_on_route = by_route.iter().flatten().any(|view| view.spec.id == *owner);
                let cause = is_on_route.then_some(refusal.kind);
                Refusal::bad_field(field, messages::resend_history(field, owner, cause))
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
