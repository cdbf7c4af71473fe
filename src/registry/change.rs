//! A change is stored in the ledger first, and then applied. If applying fails, it is retried in
//! the background.

use std::{sync::Arc, time::Duration};

use brama_actors::{Kind, Refusal};
use brama_store::DbResult;

use super::{Registry, RegistryError};

const TRY_AGAIN_EVERY: Duration = Duration::from_secs(1);

/// A change that is in the ledger, with the result of applying it. It must be journaled either way.
#[must_use]
pub struct Stored(Result<(), RegistryError>);

impl Stored {
    pub fn ensure_applied(self) -> Result<(), Refusal> {
        self.0.map_err(|error| {
            let message =
                format!("the change is stored, and comes into force once this is mended: {error}");
            Refusal::new(Kind::DependencyUnavailable, message)
        })
    }
}

impl Registry {
    /// Call when the ledger may hold accounts, keys or scores that the registry lacks.
    pub fn mark_stale(&self) {
        self.stale.notify_one();
    }

    /// Reloads from the ledger after each [`Self::mark_stale`], and retries until that works.
    pub async fn resync_when_stale(self: Arc<Self>) {
        loop {
            self.stale.notified().await;
            if let Err(error) = self.catch_up().await {
                tracing::warn!(%error, "roster_behind");
                while self.catch_up().await.is_err() {
                    tokio::time::sleep(TRY_AGAIN_EVERY).await;
                }
            }
        }
    }

    /// A failed write may still have been committed, so it marks the registry as stale.
    pub(super) async fn write<T>(
        &self,
        write: impl Future<Output = DbResult<T>>,
    ) -> Result<T, RegistryError> {
        Ok(write.await.inspect_err(|_| self.mark_stale())?)
    }

    pub(super) async fn apply_stored(&self) -> Stored {
        let applied = self.apply(self.snapshot().resources.clone()).await;
        Stored(applied.inspect_err(|_| self.mark_stale()))
    }

    async fn catch_up(&self) -> Result<(), RegistryError> {
        let _guard = self.changing.lock().await;
        self.scores.catch_up(&self.store).await?;
        self.apply(self.snapshot().resources.clone()).await
    }
}
