//! Holds part of each budget for a call while it runs.

use std::{sync::Arc, time::Duration};

use brama_actors::Refusal;
use brama_protocol::{Expected, Price};
use brama_store::Amount;
use tokio::{
    sync::OwnedMutexGuard,
    time::{Instant, sleep, timeout},
};

use super::{
    Allowance, Budgets, Owner, POLL_INTERVAL, Unit, expected::Ticket, meter::Meter, slow_down,
};

/// A request that waits for room looks again no more often than this.
const MIN_PAUSE: Duration = Duration::from_millis(2);

/// How soon a background response's hold is released after its end, and when at the latest.
const MAX_JOB_PAUSE: Duration = Duration::from_secs(3);
const MAX_JOB_HOLD: Duration = Duration::from_hours(2);

/// What a call may spend.
pub struct Demand<'a> {
    pub expected: Expected,
    pub max_output: u64,
    /// `None` if it costs nothing.
    pub price: Option<&'a Price>,
    /// Calls of one kind have answers of a like length.
    pub kind: u64,
    pub is_stream: bool,
}

/// Why a call cannot be made now.
pub struct Shortfall {
    pub of: Owner,
    /// There may be room once running requests have ended.
    pub is_held: bool,
    pub refusal: Refusal,
}

/// The first place among the requests that wait for room in one owner's limits.
pub struct Turn {
    pub owner: Owner,
    _first: OwnedMutexGuard<()>,
}

/// Released on drop.
pub struct Hold {
    budgets: Arc<Budgets>,
    spenders: Vec<Arc<str>>,
    planned: Amount,
    /// The estimate that the ledger counts so far.
    counted: Amount,
    ticket: Ticket,
    is_stream: bool,
    /// False if only a rate bears on the call.
    is_of_budget: bool,
    /// Set once the answer is whole.
    pub output: Option<u64>,
}

impl Budgets {
    /// A call fits while anything is left after the other holds, so the last one may overshoot.
    pub fn hold(
        self: &Arc<Self>,
        allowances: &[&Allowance],
        demand: &Demand<'_>,
        turn: Option<&Turn>,
    ) -> Result<Hold, Box<Shortfall>> {
        let now = Instant::now();
        let state = &mut *self.state.lock();
        let mut held = None;
        for allowance in allowances {
            let meter = state
                .meters
                .entry(allowance.owner.spender.clone())
                .or_default();
            let shortfall = |is_held, refusal| {
                Box::new(Shortfall {
                    of: allowance.owner.clone(),
                    is_held,
                    refusal,
                })
            };
            let unheard = meter.unheard(state.other_nodes, now).amount;
            let crowding = self
                .crowding(allowance, meter, unheard, demand.price.is_some())
                .map_err(|refusal| shortfall(false, refusal))?;
            let is_behind = turn.is_none() && meter.line.try_lock().is_err();
            let why = crowding
                .or_else(|| is_behind.then(|| "has earlier requests waiting for room".into()));
            held = held.or(why.map(|why| {
                let message = format!("{} {why}", allowance.owner);
                shortfall(true, slow_down(message, Duration::from_secs(1)))
            }));
        }
        if let Some(shortfall) = held {
            return Err(shortfall);
        }
        let (output, ticket) = state.expected.begin(demand.kind, demand.max_output);
        let expected = Expected {
            output: demand.expected.output + output,
            ..demand.expected
        };
        let planned = Amount {
            tokens: expected.input + expected.output,
            cost: demand
                .price
                .map_or(0, |price| price.of_expected(&expected).nanos()),
        };
        let spenders = Vec::from_iter(allowances.iter().map(|it| it.owner.spender.clone()));
        for spender in &spenders {
            let meter = state.meters.entry(spender.clone()).or_default();
            meter.take(planned, now);
            meter.own.buffered += u32::from(!demand.is_stream);
        }
        Ok(Hold {
            budgets: self.clone(),
            spenders,
            planned,
            counted: Amount::default(),
            ticket,
            is_stream: demand.is_stream,
            is_of_budget: allowances
                .iter()
                .any(|it| it.budget.limits().next().is_some()),
            output: None,
        })
    }

    /// Refuses if a budget or the tokens a minute are spent. Otherwise says which limit running requests fill, if any.
    fn crowding(
        &self,
        allowance: &Allowance,
        meter: &Meter,
        unheard: Amount,
        is_paid: bool,
    ) -> Result<Option<String>, Refusal> {
        let settled = self.spent(allowance) - meter.running();
        let held = meter.held() + meter.running() + unheard;
        let mut crowding = None;
        for (unit, limit) in allowance
            .budget
            .limits()
            .filter(|(unit, _)| is_paid || *unit == Unit::Tokens)
        {
            allowance.ensure_left(unit, settled)?;
            let left = limit - unit.of(settled);
            if unit.of(held) >= left {
                let [left, held] = [left, unit.of(held)].map(|figure| unit.show(figure));
                crowding = Some(format!(
                    "has {left} left, and its running requests hold about {held}; a lower max_tokens holds less"
                ));
            }
        }
        meter.check_tokens(allowance, Instant::now())?;
        let is_full = |rate: &_| held.tokens >= meter.tokens_left(*rate, Instant::now());
        Ok(crowding.or_else(|| {
            let rate = allowance.tokens_per_minute.filter(is_full)?;
            Some(format!(
                "may use {rate} tokens a minute, and its running requests hold the rest"
            ))
        }))
    }

    /// Waits behind the other requests that wait for room in `owner`'s limits.
    pub async fn turn(&self, owner: &Owner) -> Turn {
        let line = {
            let meters = &mut self.state.lock().meters;
            meters
                .entry(owner.spender.clone())
                .or_default()
                .line
                .clone()
        };
        Turn {
            owner: owner.clone(),
            _first: line.lock_owned().await,
        }
    }

    /// When a call that holds part of `owner`'s limits last gave output, or ended.
    pub fn last_progress(&self, owner: &Owner) -> Option<Instant> {
        let state = self.state.lock();
        let meter = state.meters.get(&owner.spender)?;
        // A buffered call shows nothing until it ends, so it is taken to be at work.
        (meter.own.buffered + meter.remote.buffered > 0)
            .then(Instant::now)
            .or(meter.progress_at)
    }

    /// Ends when there may be more room.
    pub async fn next_release(&self) {
        let released = timeout(POLL_INTERVAL, self.released.notified());
        let _ = tokio::join!(released, sleep(MIN_PAUSE));
    }
}

impl Hold {
    /// Call before the ledger counts this estimate for a stream, so that it never looks settled.
    pub fn note_running(&mut self, counted: Amount) {
        self.change(self.planned, counted);
    }

    /// Keeps holding the budgets while a background response runs on, until any node has settled it.
    pub fn keep_for_job(self, mark: u64) {
        if !self.is_of_budget {
            return;
        }
        tokio::spawn(timeout(MAX_JOB_HOLD, async move {
            let store = &self.budgets.store;
            let mut pause = POLL_INTERVAL;
            while store.try_flush().await.is_err() {
                sleep(MAX_JOB_PAUSE).await;
            }
            while !store.jobs_for(mark).await.is_ok_and(|jobs| jobs.is_empty()) {
                sleep(pause).await;
                pause = MAX_JOB_PAUSE.min(pause * 2);
            }
            drop(self);
        }));
    }

    fn change(&mut self, planned: Amount, counted: Amount) {
        let meters = &mut self.budgets.state.lock().meters;
        for spender in &self.spenders {
            if let Some(Meter {
                own, progress_at, ..
            }) = meters.get_mut(spender)
            {
                if (planned, counted) != (self.planned, self.counted) {
                    *progress_at = Some(Instant::now());
                }
                own.held = own.held - (self.planned - self.counted) + (planned - counted);
                own.running = own.running - self.counted + counted;
            }
        }
        (self.planned, self.counted) = (planned, counted);
    }
}

impl Drop for Hold {
    fn drop(&mut self) {
        let mut state = self.budgets.state.lock();
        state.expected.end(self.ticket, self.output);
        for spender in self.spenders.iter().filter(|_| !self.is_stream) {
            state
                .meters
                .entry(spender.clone())
                .or_default()
                .own
                .buffered -= 1;
        }
        drop(state);
        self.change(Amount::default(), Amount::default());
        self.budgets.released.notify_waiters();
    }
}
