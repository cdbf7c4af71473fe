//! Carries one account's credentials to its actor.

use brama_actors::{Credential, ports::Inbox};
use parking_lot::Mutex;

#[derive(Default)]
pub struct Feed(Mutex<Subscriber>);

#[derive(Default)]
struct Subscriber {
    inbox: Option<Inbox>,
    /// For an actor that starts later, or starts again.
    last: Option<Credential>,
}

impl Feed {
    /// It sends under the lock, so that credentials arrive in the order in which they were made.
    pub fn send(&self, credential: Credential) {
        let mut subscriber = self.0.lock();
        if let Some(inbox) = &subscriber.inbox {
            inbox(credential.clone());
        }
        subscriber.last = Some(credential);
    }

    pub fn subscribe(&self, inbox: Inbox) -> Option<Credential> {
        let mut subscriber = self.0.lock();
        subscriber.inbox = Some(inbox);
        subscriber.last.clone()
    }

    pub fn last(&self) -> Option<Credential> {
        self.0.lock().last.clone()
    }
}
