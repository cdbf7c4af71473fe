//! Routes each request to an account, and folds a failed walk into its most telling refusal.

mod findings;
mod outlook;
mod place;
mod plan;
mod rota;
mod route_health;
mod rules;
mod sentences;
mod skip_cache;
mod unasked;
mod verdict;
mod walk;

pub use self::{
    outlook::Outlook,
    plan::{Affinity, Candidate, Gap, Plan, PlanKind},
    rules::Forecast,
    walk::{Outcome, Step, Walk},
};
pub(crate) use self::{
    outlook::outlook,
    rules::{Decision, Patience, Rotas},
};
