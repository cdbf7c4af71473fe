//! A client's rate limit and token budget.

use std::{
    collections::HashMap,
    sync::{
        Arc, Mutex, PoisonError,
        atomic::{AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use brama_actors::{Kind, Refusal};
use jiff::Timestamp;

use super::{Client, Period};
use crate::store::Store;

const MINUTE: Duration = Duration::from_secs(60);

/// By client name, so that a reload resets nothing.
#[derive(Default)]
pub struct Allowances(Mutex<HashMap<Arc<str>, Standing>>);

#[derive(Default)]
struct Standing {
    /// When the requests made so far will have been paid off at the allowed rate.
    paid_until: Option<Instant>,
    reserved: Arc<AtomicU64>,
}

/// A running request's share of the budget, so that many at once cannot all slip under it.
pub struct Reservation {
    reserved: Arc<AtomicU64>,
    pub tokens: u64,
}

impl Allowances {
    /// `estimate` is asked only of a client that has a budget.
    pub fn admit(
        &self,
        client: &Client,
        store: &Store,
        estimate: impl FnOnce() -> u64,
    ) -> Result<Option<Reservation>, Refusal> {
        let (name, terms) = (&client.name, &client.terms);
        if terms.requests_per_minute.is_none() && terms.token_budget.is_none() {
            return Ok(None);
        }
        let wanted = terms.token_budget.map(|budget| (budget, estimate()));
        let mut standings = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let standing = standings.entry(name.clone()).or_default();
        if let Some((budget, _)) = wanted {
            let (spent, running) = (
                client.spent(store),
                standing.reserved.load(Ordering::Relaxed),
            );
            if spent + running >= budget {
                let message = format!(
                    "client '{name}' has spent {spent} of its {budget} tokens, with about {running} more under way"
                );
                return Err(Refusal::new(Kind::BudgetExhausted, message));
            }
        }
        if let Some(rate) = terms.requests_per_minute {
            let now = Instant::now();
            let paid_until = standing.paid_until.unwrap_or(now).max(now) + MINUTE / rate.get();
            let early = paid_until.saturating_duration_since(now + MINUTE);
            if !early.is_zero() {
                let refusal = Refusal::new(
                    Kind::ClientRateLimited,
                    format!("client '{name}' may make {rate} requests a minute"),
                );
                return Err(Refusal {
                    retry_after: Some(early),
                    ..refusal
                });
            }
            standing.paid_until = Some(paid_until);
        }
        Ok(wanted.map(|(_, tokens)| {
            standing.reserved.fetch_add(tokens, Ordering::Relaxed);
            Reservation {
                reserved: standing.reserved.clone(),
                tokens,
            }
        }))
    }
}

impl Client {
    pub fn spent(&self, store: &Store) -> u64 {
        store.spent(&self.name, self.period())
    }

    pub fn charge(&self, store: &Store, tokens: u64) {
        store.charge(&self.name, self.period(), tokens);
    }

    fn period(&self) -> String {
        match self.terms.budget_period {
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
