//! Routes each request to an account, and chooses the refusal when none can serve.

mod account_queue;
mod availability;
mod causes;
mod findings;
mod forecast;
mod messages;
mod plan;
mod position;
mod route_health;
mod rules;
mod skip_cache;
mod standing;
mod unasked;
mod verdict;
mod walk;

pub use self::{
    availability::Availability,
    causes::Cause,
    forecast::{Forecast, Outlook},
    plan::{Affinity, Candidate, Plan, PlanKind, UndiscoveredAccount},
    standing::{RouteStanding, Standing},
    walk::{Outcome, Step, Walk},
};
pub(crate) use self::{
    availability::availability,
    causes::causes,
    rules::{AccountQueues, NextStep, WaitPolicy},
};
