//! Bounds the number and the bytes of waiting requests. When the room is full, the client that
//! holds most of it loses a request, so that no client can keep another out.

use std::{
    collections::{BTreeMap, HashMap},
    sync::{Arc, Weak},
    time::Duration,
};

use parking_lot::Mutex;
use tokio_util::sync::CancellationToken;

use crate::config::Limits;

/// A queue of waiting requests, built on tokio's FIFO mutex. The value is the pause before the next
/// request is released.
pub(super) type Lane = tokio::sync::Mutex<Option<Duration>>;

/// A client, and the endpoint and model that it asked for.
pub(super) type LaneKey = (Arc<str>, &'static str, Arc<str>);

pub struct WaitingRoom {
    max_places: usize,
    max_bytes: usize,
    sleepers: Mutex<Sleepers>,
    lanes: Mutex<HashMap<LaneKey, Weak<Lane>>>,
}

#[derive(Default)]
struct Sleepers {
    /// In order of arrival.
    all: BTreeMap<u64, Sleeper>,
    arrivals: u64,
    bytes: usize,
}

struct Sleeper {
    client: Arc<str>,
    bytes: usize,
    evicted: CancellationToken,
}

/// A request's place in the room, freed on drop.
pub(super) struct WaitingPlace<'a> {
    room: &'a WaitingRoom,
    number: u64,
    pub evicted: CancellationToken,
}

impl WaitingRoom {
    pub fn new(limits: &Limits) -> Self {
        Self {
            max_places: limits.max_waiting as usize,
            // The other half stays free for requests that can be served.
            max_bytes: limits.max_buffered / 2,
            sleepers: Mutex::default(),
            lanes: Mutex::default(),
        }
    }

    pub(super) fn enter(&self, client: &Arc<str>, bytes: usize) -> Option<WaitingPlace<'_>> {
        let mut sleepers = self.sleepers.lock();
        let evicted = CancellationToken::new();
        sleepers.arrivals += 1;
        sleepers.bytes += bytes;
        let number = sleepers.arrivals;
        let sleeper = Sleeper {
            client: client.clone(),
            bytes,
            evicted: evicted.clone(),
        };
        sleepers.all.insert(number, sleeper);
        while sleepers.bytes > self.max_bytes {
            sleepers.evict(|sleeper| sleeper.bytes);
        }
        if sleepers.all.len() > self.max_places {
            sleepers.evict(|_| 1);
        }
        drop(sleepers);
        let place = WaitingPlace {
            room: self,
            number,
            evicted,
        };
        (!place.evicted.is_cancelled()).then_some(place)
    }

    pub(super) fn lane(&self, key: LaneKey) -> Arc<Lane> {
        let mut lanes = self.lanes.lock();
        lanes.retain(|_, lane| lane.strong_count() > 0);
        let slot = lanes.entry(key).or_default();
        let lane = slot.upgrade().unwrap_or_default();
        *slot = Arc::downgrade(&lane);
        lane
    }
}

impl Sleepers {
    /// Evicts the newest request of the client with the largest total `weight`.
    fn evict(&mut self, weight: impl Fn(&Sleeper) -> usize) {
        let mut clients = HashMap::<&str, (usize, u64)>::new();
        for (number, sleeper) in &self.all {
            let (held, newest) = clients.entry(&sleeper.client).or_default();
            *held += weight(sleeper);
            *newest = *number;
        }
        if let Some((_, newest)) = clients.into_values().max() {
            self.remove(newest);
        }
    }

    fn remove(&mut self, number: u64) {
        if let Some(sleeper) = self.all.remove(&number) {
            self.bytes -= sleeper.bytes;
            sleeper.evicted.cancel();
        }
    }
}

impl Drop for WaitingPlace<'_> {
    fn drop(&mut self) {
        self.room.sleepers.lock().remove(self.number);
    }
}
