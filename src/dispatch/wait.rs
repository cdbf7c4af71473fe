//! Holds a refused request until it is worth another walk.

use std::time::Duration;

use brama_actors::{Actors, Availability, Kind, Refusal, Walk, time};
use tokio::time::{Instant, sleep, timeout_at};

use super::WaitingRoom;
use crate::{
    admission::Admission,
    telemetry::{RequestInfo, record},
};

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Waiters leave this far apart at first, and ever closer, so that a fresh window is not stormed.
const FIRST_GAP: Duration = Duration::from_millis(150);
const LAST_GAP: Duration = Duration::from_millis(10);
/// A request waits for a refused key's first check: called directly, it would not have met that 401.
const WAIT_FOR_CHECK: Duration = Duration::from_secs(5);
/// The official SDKs' pauses before their two retries.
const RETRY_PAUSES: [Duration; 2] = [Duration::from_millis(500), Duration::from_secs(1)];

pub(super) enum Waited {
    /// Waiting is not asked for, would not help, or has no room.
    NotAtAll,
    UntilCured,
    InVain,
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
    /// Waits up to `max_wait` from the request's arrival, until time, a check or a sign-in cures the refusal.
    pub async fn for_cure(
        &self,
        walk: &Walk,
        refusal: &Refusal,
        max_wait: Duration,
        key_is_valid: impl Fn() -> bool,
    ) -> Waited {
        let is_unauthorized = refusal.kind == Kind::ReauthorizationRequired;
        if refusal.retry_after.is_none() && !is_unauthorized {
            return Waited::NotAtAll;
        }
        let is_final = is_unauthorized && !refusal.should_retry();
        let time_limit = if is_final && self.actors.availability(walk) == Availability::Checking {
            max_wait.max(WAIT_FOR_CHECK)
        } else {
            max_wait
        };
        let deadline = Instant::from_std(self.request.arrived) + time_limit;
        let is_cured = || match self.actors.availability(walk) {
            _ if self.admission.is_draining() || !key_is_valid() => None,
            Availability::Now => Some(true),
            Availability::Checking | Availability::Healing => Some(false),
            Availability::At(at) => {
                (Instant::now() + time::until(at, self.actors.now()) <= deadline).then_some(false)
            }
            Availability::Never => None,
        };
        let is_worthwhile = Instant::now() < deadline && is_cured().is_some();
        let enter = || self.room.enter(&self.request.client, self.body_size);
        let Some(place) = is_worthwhile.then(enter).flatten() else {
            return Waited::NotAtAll;
        };
        record::waiting(self.request, refusal);
        let cure = async {
            let client = self.request.client.clone();
            let model = self.request.model.clone();
            let lane = self
                .room
                .lane((client, self.request.endpoint.path(), model));
            let mut gap = lane.lock_owned().await;
            // The first of a lane always pauses, so that no refusal is retried in a tight loop.
            while gap.is_none() || !is_cured()? {
                *gap = Some(FIRST_GAP);
                sleep(LOOK_EVERY).await;
            }
            tokio::spawn(async move {
                let pause = gap.unwrap_or(FIRST_GAP);
                sleep(pause).await;
                *gap = Some(LAST_GAP.max(pause * 3 / 4));
            });
            Some(())
        };
        match timeout_at(deadline, place.evicted.run_until_cancelled(cure)).await {
            Ok(Some(Some(()))) => Waited::UntilCured,
            Ok(_) | Err(_) => Waited::InVain,
        }
    }

    /// Once keep-alives have begun the SDK can no longer retry, so Brama does that in its place. Pauses
    /// as the SDK would, and says whether there is to be another try.
    pub async fn for_retry(&self, refusal: &Refusal, retries_made: usize) -> bool {
        let is_owed = refusal.should_retry() && !self.admission.is_draining();
        let Some(backoff) = RETRY_PAUSES.get(retries_made).filter(|_| is_owed) else {
            return false;
        };
        let Some(place) = self.room.enter(&self.request.client, self.body_size) else {
            return false;
        };
        record::waiting(self.request, refusal);
        let pause = sleep(refusal.retry_after.unwrap_or_default().max(*backoff));
        let slept = place.evicted.run_until_cancelled(pause);
        self.admission.unless_cut(slept).await.flatten().is_some()
    }
}
