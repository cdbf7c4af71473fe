//! What the actors share.

use std::{
    collections::BTreeMap,
    sync::{Arc, PoisonError, RwLock},
    time::Duration,
};

use jiff::Timestamp;
use tokio::sync::{Semaphore, watch};

use crate::{
    AccountId, AccountSpec, TraceLink, Wake,
    account::Seat,
    address::Address,
    maintenance::{self, Summons},
    pool,
    ports::Ports,
};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub maintenance_interval: Duration,
    /// The least time from a failed sign-in to the next run for that account.
    pub sign_in_cooldown: Duration,
}

/// What every actor knows: the outside world and where the others are. It outlives their crashes.
pub(crate) struct System {
    pub ports: Ports,
    settings: watch::Sender<Settings>,
    seats: RwLock<BTreeMap<AccountId, Arc<Seat>>>,
    /// One sign-in runs at a time, also across a crash of the maintenance actor.
    pub sign_in_turn: Semaphore,
    pub pool: Address<pool::Message>,
    pub maintenance: Address<maintenance::Message>,
}

impl System {
    pub fn new(
        accounts: impl IntoIterator<Item = AccountSpec>,
        settings: Settings,
        ports: Ports,
    ) -> Self {
        let seats = accounts
            .into_iter()
            .map(|spec| (spec.id.clone(), Arc::new(Seat::new(spec))))
            .collect();
        Self {
            ports,
            settings: watch::Sender::new(settings),
            seats: RwLock::new(seats),
            sign_in_turn: Semaphore::new(1),
            pool: Address::new(),
            maintenance: Address::new(),
        }
    }

    pub fn now(&self) -> Timestamp {
        self.ports.clock.now()
    }

    pub fn settings(&self) -> watch::Receiver<Settings> {
        self.settings.subscribe()
    }

    pub fn set_settings(&self, new: Settings) {
        self.settings
            .send_if_modified(|old| std::mem::replace(old, new) != new);
    }

    pub fn seat(&self, account: &AccountId) -> Option<Arc<Seat>> {
        self.seats
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .get(account)
            .cloned()
    }

    /// In order of id.
    pub fn seats(&self) -> Vec<Arc<Seat>> {
        self.seats
            .read()
            .unwrap_or_else(PoisonError::into_inner)
            .values()
            .cloned()
            .collect()
    }

    pub fn set_seat(&self, account: AccountId, seat: Option<Seat>) {
        let mut seats = self.seats.write().unwrap_or_else(PoisonError::into_inner);
        match seat {
            Some(seat) => seats.insert(account, Arc::new(seat)),
            None => seats.remove(&account),
        };
    }

    pub fn wake(&self, by: Wake, link: Option<TraceLink>) {
        self.maintenance
            .tell(maintenance::Message::Wake(Summons { by, link }, None));
    }
}
