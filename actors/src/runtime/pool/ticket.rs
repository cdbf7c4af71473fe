//! A request on its way through the actors.

use crate::{Lease, Refusal, Walk, runtime::address::Reply};

type TicketReply = (Walk, Result<Lease, Refusal>);

/// The actor that holds a ticket must answer it or pass it on.
pub(crate) struct Ticket {
    pub walk: Walk,
    reply: Reply<TicketReply>,
    pub(super) queued_at: Option<tokio::time::Instant>,
}

impl Ticket {
    pub fn new(walk: Walk, reply: Reply<TicketReply>) -> Self {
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
