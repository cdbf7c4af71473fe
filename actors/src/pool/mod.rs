//! Routes each request to an account, and folds a failed walk into its most telling refusal.

mod actor;
mod evidence;
mod outlook;
mod plan;
mod rota;
mod rules;
mod sentences;
mod unasked;
mod verdict;
mod walk;

pub(crate) use self::{
    actor::{Message, PoolActor},
    outlook::outlook,
};
pub use self::{
    outlook::Outlook,
    plan::{Affinity, Candidate, Gap, Plan},
    rules::Forecast,
    walk::{Outcome, Step, Walk},
};
use crate::{Lease, Refusal, address::Reply};

type Answer = (Walk, Result<Lease, Refusal>);

/// A request on its way through the actors. Whoever holds it owes the answer.
pub(crate) struct Ticket {
    pub walk: Walk,
    reply: Reply<Answer>,
    /// When its time in the queue runs out.
    deadline: Option<tokio::time::Instant>,
}

impl Ticket {
    pub fn new(walk: Walk, reply: Reply<Answer>) -> Self {
        Self {
            walk,
            reply,
            deadline: None,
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
