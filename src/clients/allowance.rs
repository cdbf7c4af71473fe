//! A client's rate limit and token budget.

use std::{
    collections::HashMap,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use brama_actors::{Kind, Refusal};
use brama_store::{Spent, Store};
use jiff::Timestamp;
use parking_lot::Mutex;

use super::{Client, Period};

const MINUTE: Duration = Duration::from_secs(60);

/// By client name, so that a reload resets nothing.
pub struct Allowances {
    store: Arc<Store>,
    by_client: Mutex<HashMap<Arc<str>, Allowance>>,
}

#[derive(Default)]
struct Allowance {
    /// The rate limiter's state (GCRA): each request moves this time on by one minute divided by
    /// the rate, and is refused if that puts it more than a minute ahead.
    paid_until: Option<Instant>,
    reserved: Arc<AtomicU64>,
}

/// Tokens reserved for a running request, so that concurrent ones cannot overrun the budget.
pub struct Reservation {
    reserved: Arc<AtomicU64>,
    tokens: u64,
}

impl Allowances {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            store,
            by_client: Mutex::default(),
        }
    }

    pub fn admit(
        &self,
        client: &Client,
        input_estimate: u64,
    ) -> Result<Option<Reservation>, Refusal> {
        let limits = &client.limits;
        if limits.requests_per_minute.is_none() && limits.token_budget.is_none() {
            return Ok(None);
        }
        let tokens = limits.token_budget.map(|_| input_estimate);
        let mut allowances = self.by_client.lock();
        let allowance = allowances.entry(client.name.clone()).or_default();
        allowance.paid_until = allowance.check_limits(client, &self.store)?;
        Ok(tokens.map(|tokens| {
            allowance.reserved.fetch_add(tokens, Ordering::Relaxed);
            Reservation {
                reserved: allowance.reserved.clone(),
                tokens,
            }
        }))
    }

    /// Checks the same limits as [`Self::admit`], without consuming anything.
    pub fn check(&self, client: &Client) -> Result<(), Refusal> {
        let allowances = self.by_client.lock();
        allowances
            .get(&client.name)
            .unwrap_or(&Allowance::default())
            .check_limits(client, &self.store)
            .map(drop)
    }
}

impl Allowance {
    /// Checks the budget and the rate. Returns what `paid_until` would be after one more request.
    fn check_limits(&self, client: &Client, store: &Store) -> Result<Option<Instant>, Refusal> {
        let name = &client.name;
        let limits = &client.limits;
        client.ensure_budget(store)?;
        if let Some(budget) = limits.token_budget {
            let spent = client.spent(store);
            let held = spent.running.max(self.reserved.load(Ordering::Relaxed));
            if spent.settled.saturating_add(held) >= budget {
                let left = budget.saturating_sub(spent.settled);
                let message = format!(
                    "client '{name}' has {left} tokens left, and its running requests hold about {held}"
                );
                return Err(Refusal::new(Kind::ClientRateLimited, message));
            }
        }
        let Some(rate) = limits.requests_per_minute else {
            return Ok(None);
        };
        let now = Instant::now();
        let paid_until = self.paid_until.unwrap_or(now).max(now) + MINUTE / rate.get();
        let early = paid_until.saturating_duration_since(now + MINUTE);
        if early.is_zero() {
            return Ok(Some(paid_until));
        }
        let refusal = Refusal::new(
            Kind::ClientRateLimited,
            format!("client '{name}' may make {rate} requests a minute"),
        );
        Err(Refusal {
            retry_after: Some(early),
            ..refusal
        })
    }
}

impl Client {
    pub fn spent(&self, store: &Store) -> Spent {
        store.spent(&self.name, self.period())
    }

    /// Only calls that have ended count, since an estimate may prove too high.
    pub fn ensure_budget(&self, store: &Store) -> Result<(), Refusal> {
        let Some(budget) = self.limits.token_budget else {
            return Ok(());
        };
        let name = &self.name;
        let spent = self.spent(store).settled;
        if spent < budget {
            return Ok(());
        }
        let message = format!("client '{name}' has spent {spent} of its {budget} tokens");
        Err(Refusal::new(Kind::BudgetExhausted, message))
    }

    /// The budget period that calls are charged to now; `None` without a budget.
    pub fn budget_period(&self) -> Option<String> {
        self.limits.token_budget.map(|_| self.period())
    }

    fn period(&self) -> String {
        match self.limits.budget_period {
            Period::Day => Timestamp::now().strftime("%F").to_string(),
            Period::Month => Timestamp::now().strftime("%Y-%m").to_string(),
            Period::Total => "total".into(),
        }
    }
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.reserved.fetch_sub(self.tokens, Ordering::Relaxed);
    }
}
