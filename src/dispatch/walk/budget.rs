//! Holds part of each budget for a call, or waits until running requests leave room for it.

use std::{pin::pin, time::Duration};

use brama_actors::{Kind, Lease, OverBudget, Refusal, Unavailable, Walk, time};
use brama_protocol::{ModelFacts, stable_hash};
use jiff::Timestamp;
use tokio::time::{Instant, timeout_at};

use super::Walker;
use crate::{
    budgets::{Demand, Hold, Owner, OwnerKind, Shortfall, Turn, Unit},
    tariff::{Payment, Tariff, UNSTATED_MAX_OUTPUT},
};

/// Other calls' progress prolongs a wait for room only this far.
const MAX_WAIT: Duration = Duration::from_mins(5);

/// A request's wait for room in a budget.
#[derive(Default)]
pub(super) struct BudgetWait {
    turn: Option<Turn>,
    since: Option<Instant>,
    /// In this round, running requests held this account's budget, so it was passed over.
    pub held_account: Option<Owner>,
}

/// Why the account that was lent is not called.
pub(super) enum Obstacle {
    Unpriced(String),
    Shortfall(Box<Shortfall>),
}

impl BudgetWait {
    pub fn end(&mut self) {
        *self = Self::default();
    }
}

impl Walker<'_> {
    pub(super) fn tariff(&self, lease: &Lease, facts: &ModelFacts) -> Tariff {
        let terms = self.snapshot.terms(lease.account());
        let payment = match terms {
            _ if self.context.info.endpoint.counts() => Payment::Free,
            Some(terms) if terms.is_plan => Payment::ByPlan,
            _ => Payment::ByToken,
        };
        Tariff {
            price: facts.price.clone(),
            payment,
            began: Timestamp::now(),
        }
    }

    /// `None` if no limit bears on the call.
    pub(super) fn hold(
        &self,
        lease: &Lease,
        facts: &ModelFacts,
        tariff: &Tariff,
    ) -> Result<Option<Hold>, Obstacle> {
        let price = tariff.price.as_deref();
        let is_paid = tariff.payment == Payment::ByToken && !price.is_some_and(|it| it.is_free());
        let account = self
            .snapshot
            .terms(lease.account())
            .map(|terms| &terms.allowance);
        let limiting = self
            .client
            .allowances()
            .chain(account)
            .filter(|it| it.limits_calls(is_paid));
        let limiting = Vec::from_iter(limiting);
        if limiting.is_empty() || tariff.payment == Payment::Free {
            return Ok(None);
        }
        let route = lease.route();
        if let Some(capped) = account.filter(|it| it.limits_calls(is_paid) && price.is_none()) {
            return Err(Obstacle::Unpriced(capped.unpriced(route)));
        }
        let max_output = match self.payload.body.max_output().or(facts.max_output) {
            _ if !self.context.info.endpoint.writes() => 0,
            stated => stated
                .unwrap_or(UNSTATED_MAX_OUTPUT)
                .saturating_mul(self.payload.body.billed_choices()),
        };
        let demand = Demand {
            expected: self.context.expected,
            max_output: max_output.into(),
            price: price.filter(|_| is_paid),
            is_stream: self.context.info.stream,
            kind: stable_hash(&[
                self.client.name.as_bytes(),
                route.model.as_bytes(),
                &max_output.to_le_bytes(),
            ]),
        };
        let hold = self
            .dispatcher
            .budgets
            .hold(&limiting, &demand, self.budget_wait.turn.as_ref());
        hold.map(Some).map_err(Obstacle::Shortfall)
    }

    /// Does what lets the walk go on, or refuses.
    pub(super) async fn get_past(
        &mut self,
        obstacle: Obstacle,
        lease: Lease,
        walk: &mut Walk,
    ) -> Result<(), Refusal> {
        let over = match obstacle {
            Obstacle::Unpriced(why) => OverBudget {
                cause: why.into(),
                until: None,
                is_held: false,
            },
            Obstacle::Shortfall(short) if short.of.kind == OwnerKind::Account => {
                let Shortfall {
                    of,
                    is_held,
                    refusal,
                } = *short;
                self.budget_wait.held_account = is_held
                    .then_some(of)
                    .or(self.budget_wait.held_account.take());
                OverBudget {
                    cause: refusal.message.into(),
                    until: refusal
                        .retry_after
                        .map(|wait| time::after(Timestamp::now(), wait)),
                    is_held,
                }
            }
            Obstacle::Shortfall(short) => {
                drop(lease);
                let outcome = match short.is_held {
                    true => self
                        .wait_for_room(&short.of)
                        .await
                        .then_some(())
                        .ok_or(short.refusal),
                    false if short.refusal.kind == Kind::ClientRateLimited => Err(short.refusal),
                    // The budget is spent, but a plan account or a free model may still serve.
                    false => self.start_over(walk).await,
                };
                return outcome.map_err(|refusal| {
                    if walk.failures() > 0 {
                        walk.with_attempts(refusal)
                    } else {
                        refusal
                    }
                });
            }
        };
        walk.pass_over(
            lease.account(),
            lease.route(),
            Unavailable::OverBudget(over),
        );
        Ok(())
    }

    /// Takes its turn at `owner`'s limits, or with that waits for a release. False if the request may
    /// wait no longer: the calls that hold them have made no progress for `budget_wait`.
    pub(super) async fn wait_for_room(&mut self, owner: &Owner) -> bool {
        let dispatcher = self.dispatcher;
        let budgets = &dispatcher.budgets;
        let patience = self.snapshot.config.limits.budget_wait;
        let wait = &mut self.budget_wait;
        let since = *wait.since.get_or_insert_with(Instant::now);
        let deadline = || {
            let progress = budgets.last_progress(owner).unwrap_or(since);
            (progress.clamp(since, since + MAX_WAIT) + patience).max(since + self.context.wait)
        };
        let room = &dispatcher.waiting_room;
        let place = (Instant::now() < deadline())
            .then(|| room.enter(&self.client.name, self.payload.size()));
        let Some(place) = place.flatten() else {
            return false;
        };
        let waiting = async {
            if wait.turn.as_ref().is_some_and(|turn| turn.owner == *owner) {
                budgets.next_release().await;
            } else {
                wait.turn = None;
                wait.turn = Some(budgets.turn(owner).await);
            }
        };
        let mut waiting = pin!(
            dispatcher
                .admission
                .unless_cut(place.evicted.run_until_cancelled(waiting))
        );
        while Instant::now() < deadline() {
            if let Ok(ended) = timeout_at(deadline(), &mut waiting).await {
                return ended.flatten().is_some();
            }
        }
        false
    }

    /// A request may have waited for hours, and its client's tokens been spent meanwhile.
    pub(super) fn ensure_tokens_left(&self) -> Result<(), Refusal> {
        self.dispatcher
            .budgets
            .ensure_left(self.client.allowances(), Unit::Tokens)
    }
}
