//! An actor's mailbox, reachable across its restarts.

use ractor::{ActorRef, Message};
use tokio::sync::{oneshot, watch};

/// A message that crashes its actor every time must not do so for ever.
const MOST_ASKS: usize = 4;

pub(crate) type Reply<T> = oneshot::Sender<T>;

pub(crate) struct Address<M>(watch::Sender<Option<ActorRef<M>>>);

impl<M: Message> Address<M> {
    pub fn new() -> Self {
        Self(watch::Sender::new(None))
    }

    pub fn bind(&self, actor: ActorRef<M>) {
        self.0.send_replace(Some(actor));
    }

    /// No successor will come, so nobody should wait for one.
    pub fn close(&self) {
        if let Some(actor) = self.0.send_replace(None) {
            actor.stop(None);
        }
    }

    /// Hands the message back when the actor is down.
    pub fn try_send(&self, message: M) -> Result<(), Option<M>> {
        // Cloned out, because a refused message may send another as it is dropped.
        let actor = self.0.borrow().clone();
        let Some(actor) = actor else {
            return Err(Some(message));
        };
        actor.send_message(message).map_err(|error| match error {
            ractor::MessagingErr::SendErr(message) => Some(message),
            _ => None,
        })
    }

    /// For news that a restarted actor finds out by itself, or can do without.
    pub fn tell(&self, message: M) {
        let _ = self.try_send(message);
    }

    /// Waits for the answer. A reply port closed by a crash means "ask the successor".
    pub async fn ask<T>(&self, message: impl Fn(Reply<T>) -> M) -> Option<T> {
        for _ in 0..MOST_ASKS {
            let mut restarts = self.0.subscribe();
            restarts.borrow().as_ref()?;
            let (reply, answer) = oneshot::channel();
            if self.try_send(message(reply)).is_err() {
                restarts.changed().await.ok()?;
            } else if let Ok(answer) = answer.await {
                return Some(answer);
            }
        }
        None
    }
}
