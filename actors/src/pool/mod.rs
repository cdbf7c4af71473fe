//! Routes each request to an account, and folds a failed walk into its most telling refusal.

mod account_queue;
mod availability;
mod findings;
mod plan;
mod position;
mod route_health;
mod rules;
mod sentences;
mod skip_cache;
mod unasked;
mod verdict;
mod walk;

pub use self::{
    availability::Availability,
    plan::{Affinity, Candidate, Gap, Plan, PlanKind},
    rules::Forecast,
    walk::{Outcome, Step, Walk},
};
pub(crate) use self::{
    availability::availability,
    rules::{AccountQueues, NextStep, Patience},
};
