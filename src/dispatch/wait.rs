//! Holds a request that asked to wait until time or a sign-in cures its refusal.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError, Weak},
    time::Duration,
};

use brama_actors::{Kind, Outlook, Refusal, Walk, time};
use tokio::{
    sync::Semaphore,
    time::{Instant, sleep, timeout_at},
};

use super::Errand;
use crate::telemetry::record;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// Waiters leave this far apart at first, and ever closer, so that a fresh window is not stormed.
const FIRST_GAP: Duration = Duration::from_millis(150);
const LAST_GAP: Duration = Duration::from_millis(10);

/// A fair lock, and so a queue. It guards the gap to the next release.
type Lane = tokio::sync::Mutex<Duration>;

/// A client and the model that it asked for.
type Wish = (Arc<str>, Arc<str>);

pub struct WaitingRoom {
    places: Semaphore,
    lanes: Mutex<HashMap<Wish, Weak<Lane>>>,
}

pub(super) enum Waited {
    /// Waiting is not asked for, would not help, or has no room.
    NotAtAll,
    UntilCured,
    InVain,
}

pub(super) async fn wait(errand: &Errand, walk: &Walk, refusal: &Refusal) -> Waited {
    let app = &errand.app;
    let deadline = Instant::from_std(errand.arrived) + errand.wait;
    let is_cured = || match app.actors.outlook(walk) {
        _ if app.admission.is_draining() => None,
        Outlook::Now => Some(true),
        Outlook::Healing => Some(false),
        Outlook::At(at) => {
            (Instant::now() + time::until(at, app.actors.now()) <= deadline).then_some(false)
        }
        Outlook::Never => None,
    };
    let passing = match refusal.kind {
        Kind::ProviderRateLimited
        | Kind::SubscriptionUnavailable
        | Kind::ReauthorizationRequired => true,
        Kind::ProviderQuotaExhausted | Kind::GatewayOverloaded | Kind::DependencyUnavailable => {
            refusal.retry_after.is_some()
        }
        _ => false,
    };
    let worthwhile = passing && Instant::now() < deadline && is_cured().is_some();
    let Some(_place) = worthwhile
        .then(|| app.waiting.places.try_acquire().ok())
        .flatten()
    else {
        return Waited::NotAtAll;
    };
    record::waiting(errand, refusal);
    let cure = async {
        let mut gap = app.waiting.lane(errand).lock_owned().await;
        // The first of a lane always pauses, so that no refusal is retried in a tight loop.
        if *gap == FIRST_GAP {
            sleep(LOOK_EVERY).await;
        }
        while !is_cured()? {
            *gap = FIRST_GAP;
            sleep(LOOK_EVERY).await;
        }
        tokio::spawn(async move {
            sleep(*gap).await;
            *gap = LAST_GAP.max(*gap * 3 / 4);
        });
        Some(())
    };
    match timeout_at(deadline, cure).await {
        Ok(Some(())) => Waited::UntilCured,
        Ok(None) | Err(_) => Waited::InVain,
    }
}

impl WaitingRoom {
    pub fn new(places: u32) -> Self {
        Self {
            places: Semaphore::new(places as usize),
            lanes: Mutex::default(),
        }
    }

    fn lane(&self, errand: &Errand) -> Arc<Lane> {
        let mut lanes = self.lanes.lock().unwrap_or_else(PoisonError::into_inner);
        lanes.retain(|_, lane| lane.strong_count() > 0);
        let slot = lanes
            .entry((errand.client.name.clone(), errand.model.clone()))
            .or_default();
        let lane = slot
            .upgrade()
            .unwrap_or_else(|| Arc::new(Lane::new(FIRST_GAP)));
        *slot = Arc::downgrade(&lane);
        lane
    }
}
