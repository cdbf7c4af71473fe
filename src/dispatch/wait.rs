//! Holds a refused request until it is worth another walk.

use std::time::Duration;

use brama_actors::{Actors, Availability, Kind, Refusal, Walk, time};
use tokio::time::{Instant, sleep, timeout_at};

use super::WaitingRoom;
use crate::{
    admission::Admission,
    telemetry::{RequestInfo, record},
};

const POLL_INTERVAL: Duration = Duration::from_millis(100);
/// Waiting requests are released this far apart at first, and then faster, so that they do not all
/// hit a newly reset limit at once.
const FIRST_GAP: Duration = Duration::from_millis(150);
const LAST_GAP: Duration = Duration::from_millis(10);
/// How long a request waits for the first re-check of a refused key, even if it asked for no wait.
/// The 401 may be spurious, and a direct call to the provider would not have met it.
const WAIT_FOR_CHECK: Duration = Duration::from_secs(5);

pub(super) enum Waited {
    /// No wait was asked for, a wait would not help, or the waiting room is full.
    Skipped,
    Available,
    GaveUp,
}

/// A refused request that may wait.
pub(super) struct Waiter<'a> {
    pub actors: &'a Actors,
    pub admission: &'a Admission,
    pub room: &'a WaitingRoom,
    pub request: &'a RequestInfo,
    pub body_size: usize,
}

impl Waiter<'_> {
    /// Waits until a reset, a key check or a sign-in makes an account available, for at most
    /// `max_wait` from the request's arrival.
    pub async fn until_available(
        &self,
        walk: &Walk,
        refusal: &Refusal,
        max_wait: Duration,
        key_is_valid: impl Fn() -> bool,
    ) -> Waited {
        let is_unauthorized = refusal.kind == Kind::ReauthorizationRequired;
        if refusal.retry_after.is_none() && !is_unauthorized {
            return Waited::Skipped;
        }
        let is_final = is_unauthorized && !refusal.should_retry();
        let time_limit = if is_final && self.actors.availability(walk) == Availability::Checking {
            max_wait.max(WAIT_FOR_CHECK)
        } else {
            max_wait
        };
        let deadline = Instant::from_std(self.request.arrived) + time_limit;
        let is_available = || match self.actors.availability(walk) {
            _ if self.admission.is_draining() || !key_is_valid() => None,
            Availability::Now => Some(true),
            Availability::Checking | Availability::SigningIn => Some(false),
            Availability::At(at) => {
                (Instant::now() + time::until(at, self.actors.now()) <= deadline).then_some(false)
            }
            Availability::Never => None,
        };
        let is_worthwhile = Instant::now() < deadline && is_available().is_some();
        let enter = || self.room.enter(&self.request.client, self.body_size);
        let Some(place) = is_worthwhile.then(enter).flatten() else {
            return Waited::Skipped;
        };
        record::waiting(self.request, refusal);
        let release = async {
            let client = self.request.client.clone();
            let model = self.request.model.clone();
            let lane = self
                .room
                .lane((client, self.request.endpoint.path(), model));
            let mut gap = lane.lock_owned().await;
            // A lane's first request always pauses, so that no refusal is retried in a tight loop.
            while gap.is_none() || !is_available()? {
                *gap = Some(FIRST_GAP);
                sleep(POLL_INTERVAL).await;
            }
            tokio::spawn(async move {
                let pause = gap.unwrap_or(FIRST_GAP);
                sleep(pause).await;
                *gap = Some(LAST_GAP.max(pause * 3 / 4));
            });
            Some(())
        };
        match timeout_at(deadline, place.evicted.run_until_cancelled(release)).await {
            Ok(Some(Some(()))) => Waited::Available,
            Ok(_) | Err(_) => Waited::GaveUp,
        }
    }

    /// Pauses before a retry, and returns whether to make it.
    pub async fn for_retry(&self, refusal: &Refusal, pause: Duration) -> bool {
        let enter = || self.room.enter(&self.request.client, self.body_size);
        let Some(place) = (!self.admission.is_draining()).then(enter).flatten() else {
            return false;
        };
        record::waiting(self.request, refusal);
        let slept = place.evicted.run_until_cancelled(sleep(pause));
        self.admission.unless_cut(slept).await.flatten().is_some()
    }
}
