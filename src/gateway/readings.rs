//! Keeps model lists and usage reports fresh, with calls that spend no tokens.

use std::sync::Arc;

use tokio::time::{Instant, timeout};

use crate::{catalog::Catalog, quota::UsageReports, registry::Registry};

pub async fn keep_fresh(registry: Arc<Registry>, catalog: Arc<Catalog>, usage: Arc<UsageReports>) {
    let mut last = Instant::now();
    loop {
        // A reload may change the interval. The new one also counts from the last refresh.
        let interval = registry.snapshot().config.maintenance_interval;
        let left = interval.saturating_sub(last.elapsed());
        if timeout(left, registry.changed.notified()).await.is_err() {
            tokio::join!(catalog.refresh(interval), usage.poll(interval));
            last = Instant::now();
        }
    }
}
