//! What the actors share.

use std::{collections::BTreeMap, sync::Arc, time::Duration};

use jiff::Timestamp;
use parking_lot::{Mutex, RwLock};
use tokio::{
    sync::{Semaphore, watch},
    time::Instant,
};

use super::{
    account::{self, AccountHandle},
    address::Address,
    maintenance, pool,
};
use crate::{AccountId, AccountSpec, TraceLink, Wake, maintenance::WakeReason, ports::Ports, time};

/// Smaller backward steps of the wall clock are ordinary corrections, and are ignored.
const MIN_CLOCK_STEP: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Settings {
    pub maintenance_interval: Duration,
    /// The least time from a failed sign-in to the next run for that account.
    pub sign_in_cooldown: Duration,
}

/// The ports, and every actor's address. It outlives the actors' crashes.
pub(crate) struct System {
    pub ports: Ports,
    clock: Mutex<ClockReading>,
    settings: watch::Sender<Settings>,
    handles: RwLock<BTreeMap<AccountId, Arc<AccountHandle>>>,
    /// One sign-in runs at a time, also across a crash of the maintenance actor.
    pub sign_in_turn: Semaphore,
    pub pool: Address<pool::Message>,
    pub maintenance: Address<maintenance::Message>,
}

/// The last reading of the wall clock, beside the monotonic one's.
struct ClockReading {
    wall: Timestamp,
    monotonic: Instant,
    /// The sum of the wall clock's backward steps.
    set_back: Duration,
}

impl System {
    pub fn new(
        accounts: impl IntoIterator<Item = AccountSpec>,
        settings: Settings,
        ports: Ports,
    ) -> Self {
        let handles = accounts
            .into_iter()
            .map(|spec| (spec.id.clone(), Arc::new(AccountHandle::new(spec))))
            .collect();
        let clock = ClockReading {
            wall: ports.clock.now(),
            monotonic: Instant::now(),
            set_back: Duration::ZERO,
        };
        Self {
            clock: Mutex::new(clock),
            ports,
            settings: watch::Sender::new(settings),
            handles: RwLock::new(handles),
            sign_in_turn: Semaphore::new(1),
            pool: Address::new(),
            maintenance: Address::new(),
        }
    }

    /// Reads the wall clock, and notifies the accounts if it has been set back.
    pub fn now(&self) -> Timestamp {
        let mut last = self.clock.lock();
        let monotonic = Instant::now();
        let wall = self.ports.clock.now();
        let expected = time::after(last.wall, monotonic - last.monotonic);
        let step = time::until(expected, wall);
        last.wall = wall;
        last.monotonic = monotonic;
        if step >= MIN_CLOCK_STEP {
            last.set_back += step;
            drop(last);
            for handle in self.handles() {
                handle.address.tell(account::Message::Resync(None));
            }
        }
        wall
    }

    pub fn clock_set_back(&self) -> Duration {
        self.clock.lock().set_back
    }

    pub fn settings(&self) -> watch::Receiver<Settings> {
        self.settings.subscribe()
    }

    pub fn set_settings(&self, new: Settings) {
        self.settings
            .send_if_modified(|old| std::mem::replace(old, new) != new);
    }

    pub fn handle(&self, account: &AccountId) -> Option<Arc<AccountHandle>> {
        self.handles.read().get(account).cloned()
    }

    /// In order of id.
    pub fn handles(&self) -> Vec<Arc<AccountHandle>> {
        self.handles.read().values().cloned().collect()
    }

    pub fn set_handle(&self, account: AccountId, handle: Option<AccountHandle>) {
        let mut handles = self.handles.write();
        match handle {
            Some(handle) => handles.insert(account, Arc::new(handle)),
            None => handles.remove(&account),
        };
    }

    pub fn wake(&self, by: Wake, link: Option<TraceLink>) {
        self.maintenance
            .tell(maintenance::Message::Wake(WakeReason { by, link }, None));
    }
}
