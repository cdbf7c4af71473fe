//! Routes each request to an account, and folds a failed walk into its most telling refusal.

mod actor;
mod findings;
mod outlook;
mod place;
mod plan;
mod queue;
mod rota;
mod route_health;
mod rules;
mod sentences;
mod skip_cache;
mod unasked;
mod verdict;
mod walk;

pub(crate) use self::{
    actor::{Message, PoolActor},
    outlook::outlook,
};
pub use self::{
    outlook::Outlook,
    plan::{Affinity, Candidate, Gap, Plan, PlanKind},
    rules::Forecast,
    walk::{Outcome, Step, Walk},
};
use crate::{Lease, Refusal, address::Reply};

type Answer = (Walk, Result<Lease, Refusal>);

/// A request on its way through the actors. Whoever holds it owes the answer.
pub(crate) struct Ticket {
    pub walk: Walk,
    reply: Reply<Answer>,
    queued_at: Option<tokio::time::Instant>,
}

impl Ticket {
    pub fn new(walk: Walk, reply: Reply<Answer>) -> Self {
        Self {
            walk,
            reply,
            queued_at: None,
        }
    }

    pub fn answer(self, answer: Result<Lease, Refusal>) {
        // If the caller has left, the lease is dropped and its slot comes back.
        let _ = self.reply.send((self.walk, answer));
    }

    pub fn abandoned(&self) -> bool {
        self.reply.is_closed()
    }
}
