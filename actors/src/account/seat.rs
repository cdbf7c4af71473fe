//! The part of an account that outlives its actor.

use std::sync::Arc;

use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};

use super::{AccountSpec, Message, Presence, Record, View};
use crate::{address::Address, pool, system::System};

pub(crate) struct Seat {
    pub spec: Arc<AccountSpec>,
    pub address: Address<Message>,
    view: watch::Sender<Arc<View>>,
    /// Here and not in the actor, so that a crash neither leaks nor forgets a running call.
    slots: Option<Arc<Semaphore>>,
}

/// Room for one call, given back when dropped.
pub(crate) struct Slot {
    _permit: Option<OwnedSemaphorePermit>,
}

impl Seat {
    pub fn new(spec: AccountSpec) -> Self {
        let spec = Arc::new(spec);
        let view = View::new(spec.clone(), Presence::Starting, Record::default());
        let slots = spec.max_concurrent.map(|most| most.get() as usize);
        Self {
            spec,
            address: Address::new(),
            view: watch::Sender::new(Arc::new(view)),
            slots: slots.map(|most| Arc::new(Semaphore::new(most))),
        }
    }

    pub fn view(&self) -> Arc<View> {
        self.view.borrow().clone()
    }

    pub fn publish(self: &Arc<Self>, view: View, system: &System) {
        self.view.send_replace(Arc::new(view));
        system.pool.tell(pool::Message::Changed(self.clone()));
    }

    pub fn has_room(&self) -> bool {
        let free = |slots: &Arc<Semaphore>| slots.available_permits() > 0;
        self.slots.as_ref().is_none_or(free)
    }

    pub fn take_slot(&self) -> Option<Slot> {
        let permit = self.slots.clone().map(Semaphore::try_acquire_owned);
        let _permit = permit.transpose().ok()?;
        Some(Slot { _permit })
    }
}
