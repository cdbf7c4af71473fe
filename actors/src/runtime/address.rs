//! An actor's mailbox, reachable across its restarts.

use ractor::{ActorRef, Message};
use tokio::sync::{Notify, futures::Notified, oneshot, watch};

/// A message that crashes its actor every time must not do so for ever.
const MAX_ASKS: usize = 4;

pub(crate) type Reply<T> = oneshot::Sender<T>;

pub(crate) struct Address<M> {
    actor: watch::Sender<Option<ActorRef<M>>>,
    /// A `Notify` wakes its waiters in order of arrival, which a `watch` does not.
    rebound: Notify,
}

impl<M: Message> Address<M> {
    pub fn new() -> Self {
        Self {
            actor: watch::Sender::new(None),
            rebound: Notify::new(),
        }
    }

    pub fn bind(&self, actor: ActorRef<M>) {
        self.actor.send_replace(Some(actor));
        self.rebound.notify_waiters();
    }

    /// Ends when the actor is next replaced or closed, counting from this call.
    pub fn rebound(&self) -> Notified<'_> {
        self.rebound.notified()
    }

    /// Stops the actor when no restart will follow soon, so that nobody waits for one.
    pub fn close(&self) {
        if let Some(actor) = self.actor.send_replace(None) {
            actor.stop(None);
        }
        self.rebound.notify_waiters();
    }

    /// Hands the message back when the actor is down.
    pub fn try_send(&self, message: M) -> Result<(), Option<M>> {
        // Cloned out, because a refused message may send another as it is dropped.
        let actor = self.actor.borrow().clone();
        let Some(actor) = actor else {
            return Err(Some(message));
        };
        actor.send_message(message).map_err(|error| match error {
            ractor::MessagingErr::SendErr(message) => Some(message),
            _ => None,
        })
    }

    /// Fire and forget: only for messages that a restarted actor can reconstruct or do without.
    pub fn tell(&self, message: M) {
        let _ = self.try_send(message);
    }

    /// Waits for the answer, and asks the restarted actor again if a crash drops the message.
    /// `None` when the address is closed, or the actor keeps crashing.
    pub async fn ask<T>(&self, message: impl Fn(Reply<T>) -> M) -> Option<T> {
        let mut lost = 0;
        while lost < MAX_ASKS {
            let rebound = self.rebound();
            self.actor.borrow().as_ref()?;
            let (reply, answer) = oneshot::channel();
            if self.try_send(message(reply)).is_err() {
                rebound.await;
            } else if let Ok(answer) = answer.await {
                return Some(answer);
            } else {
                lost += 1;
            }
        }
        None
    }
}
