//! Budgets and rates: how much a key, a team or an account may use, and whether a request fits.
//!
//! The ledger knows what has been spent. A running request also holds what it is likely to spend,
//! so that many at once cannot overrun a limit.

mod allowance;
mod expected;
mod fleet;
mod hold;
mod meter;

use std::{collections::HashMap, sync::Arc, time::Duration};

use brama_actors::{Kind, Refusal};
use brama_store::{Amount, Store};
use parking_lot::Mutex;
use tokio::{
    sync::Notify,
    time::{Instant, sleep},
};

pub use self::{
    allowance::{Allowance, Budget, Owner, OwnerKind, Unit},
    hold::{Demand, Hold, Shortfall, Turn},
};
use self::{expected::ExpectedOutputs, meter::Meter};

/// The longest that a request waits to hear whether other nodes have left it any of a rate.
const MAX_WAIT_FOR_FLEET: Duration = Duration::from_secs(3);
const POLL_INTERVAL: Duration = Duration::from_millis(100);

pub struct Budgets {
    store: Arc<Store>,
    state: Mutex<State>,
    released: Notify,
}

#[derive(Default)]
struct State {
    /// By spender, so that a reload resets nothing.
    meters: HashMap<Arc<str>, Meter>,
    expected: ExpectedOutputs,
    /// The other nodes that are running.
    other_nodes: u64,
}

impl Budgets {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            state: Mutex::default(),
            released: Notify::new(),
        }
    }

    /// What calls that have ended have spent in this period. An estimate may yet prove too high.
    pub fn settled(&self, allowance: &Allowance) -> Amount {
        let state = self.state.lock();
        let meter = state.meters.get(&allowance.owner.spender);
        self.spent(allowance) - meter.map(Meter::running).unwrap_or_default()
    }

    /// With the estimates for running streams.
    pub fn spent(&self, allowance: &Allowance) -> Amount {
        self.store
            .spent(&allowance.owner.spender, allowance.budget.budget_period)
    }

    /// Refuses if any of these has spent its budget in `unit`.
    pub fn ensure_left<'a>(
        &self,
        allowances: impl Iterator<Item = &'a Allowance>,
        unit: Unit,
    ) -> Result<(), Refusal> {
        allowances
            .filter(|allowance| allowance.budget.limit(unit).is_some())
            .try_for_each(|allowance| allowance.ensure_left(unit, self.settled(allowance)))
    }

    /// Refuses a batch whose estimate is more than what is left, since nothing could stop it later.
    pub fn ensure_fits(&self, allowance: &Allowance, estimate: Amount) -> Result<(), Refusal> {
        let spent = self.spent(allowance);
        for (unit, limit) in allowance
            .budget
            .limits()
            .filter(|(unit, _)| unit.of(estimate) > 0)
        {
            allowance.ensure_left(unit, spent)?;
            let left = limit - unit.of(spent);
            if unit.of(estimate) > left {
                let [left, needed] = [left, unit.of(estimate)].map(|figure| unit.show(figure));
                let message = format!(
                    "{} has {left} left, and the batch may take {needed}; a lower output limit in its requests takes less",
                    allowance.owner
                );
                return Err(Refusal::new(Kind::BudgetExhausted, message));
            }
        }
        Ok(())
    }

    /// Checks the same rates as [`Self::admit`], without using any of them.
    pub fn check_rates(&self, allowance: &Allowance) -> Result<(), Refusal> {
        let state = self.state.lock();
        let meter = state.meters.get(&allowance.owner.spender);
        meter.map_or(Ok(()), |meter| meter.check_rates(allowance, Instant::now()))
    }

    /// Counts one request against the rates, or refuses it.
    pub async fn admit(&self, allowance: &Allowance) -> Result<(), Refusal> {
        if allowance.requests_per_minute.is_none() && allowance.tokens_per_minute.is_none() {
            return Ok(());
        }
        let deadline = Instant::now() + MAX_WAIT_FOR_FLEET;
        while !self.try_admit(allowance)? {
            if Instant::now() > deadline {
                let message = format!(
                    "{} is close to its requests a minute, which several nodes share",
                    allowance.owner
                );
                return Err(slow_down(message, Duration::from_secs(1)));
            }
            Box::pin(sleep(POLL_INTERVAL)).await;
        }
        Ok(())
    }

    fn try_admit(&self, allowance: &Allowance) -> Result<bool, Refusal> {
        let now = Instant::now();
        let state = &mut *self.state.lock();
        let meter = state
            .meters
            .entry(allowance.owner.spender.clone())
            .or_default();
        meter.check_rates(allowance, now)?;
        Ok(allowance
            .requests_per_minute
            .is_none_or(|rate| meter.take_request(rate, state.other_nodes, now)))
    }

    /// Counts a call that has ended against the tokens a minute.
    pub fn charge(&self, allowance: &Allowance, tokens: u64) {
        if let Some(rate) = allowance.tokens_per_minute {
            let meters = &mut self.state.lock().meters;
            let meter = meters.entry(allowance.owner.spender.clone()).or_default();
            meter.charge_tokens(tokens, rate, Instant::now());
        }
    }
}

fn slow_down(message: String, wait: Duration) -> Refusal {
    Refusal {
        retry_after: Some(wait),
        ..Refusal::new(Kind::ClientRateLimited, message)
    }
}
