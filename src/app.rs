//! The parts of a running gateway, and the upkeep that runs beside its requests.

use std::sync::Arc;

use brama_actors::Actors;
use brama_store::Store;
use tokio::{
    sync::Semaphore,
    time::{Instant, timeout},
};
use tokio_util::task::TaskTracker;

use crate::{
    admission::Admission,
    catalog::Catalog,
    clients::Allowances,
    conversation::Conversations,
    dispatch::WaitingRoom,
    quota::{self, UsageReports},
    roster::{Live, Roster},
    telemetry::Metrics,
};

pub struct App {
    pub actors: Actors,
    pub store: Arc<Store>,
    pub roster: Roster,
    pub catalog: Catalog,
    pub usage: UsageReports,
    pub conversations: Conversations,
    pub admission: Admission,
    pub allowances: Allowances,
    pub metrics: Metrics,
    pub waiting: WaitingRoom,
    /// The bytes of requests that running streams may keep.
    pub kept_requests: Arc<Semaphore>,
    /// Operators' actions, which outlive their callers.
    pub actions: TaskTracker,
}

impl App {
    pub fn live(&self) -> Arc<Live> {
        self.roster.live()
    }

    pub async fn upkeep(self: Arc<Self>) {
        tokio::join!(self.keep_readings_fresh(), self.roster.keep_up(&self));
    }

    /// Reads model lists and usage, with calls that spend no tokens.
    async fn keep_readings_fresh(self: &Arc<Self>) {
        let mut last = Instant::now();
        loop {
            // A change may bring another interval, which counts from the last upkeep too.
            let interval = self.live().config.maintenance_interval;
            let left = interval.saturating_sub(last.elapsed());
            if timeout(left, self.roster.changed.notified()).await.is_err() {
                tokio::join!(
                    self.catalog.refresh(self, interval),
                    quota::poll(self, interval)
                );
                last = Instant::now();
            }
        }
    }
}
