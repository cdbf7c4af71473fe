//! A change is stored first, and then applied. One that gets no further than the ledger is applied
//! as soon as it can be.

use std::{sync::Arc, time::Duration};

use brama_actors::{Kind, Refusal};
use brama_store::DbResult;

use super::{Registry, RegistryError};

const TRY_AGAIN_EVERY: Duration = Duration::from_secs(1);

/// A change that the ledger has, and that belongs in the journal whether or not it is in force yet.
#[must_use]
pub struct Stored(Result<(), RegistryError>);

impl Stored {
    pub fn in_force(self) -> Result<(), Refusal> {
        self.0.map_err(|error| {
            let message =
                format!("the change is stored, and comes into force once this is mended: {error}");
            Refusal::new(Kind::DependencyUnavailable, message)
        })
    }
}

impl Registry {
    /// The ledger may hold accounts, keys or scores that the live roster lacks.
    pub fn fall_behind(&self) {
        self.behind.notify_one();
    }

    /// Catches up each time that the roster has fallen behind.
    pub async fn keep_up(self: Arc<Self>) {
        loop {
            self.behind.notified().await;
            if let Err(error) = self.catch_up().await {
                tracing::warn!(%error, "roster_behind");
                while self.catch_up().await.is_err() {
                    tokio::time::sleep(TRY_AGAIN_EVERY).await;
                }
            }
        }
    }

    /// A write that fails may have been committed all the same.
    pub(super) async fn write<T>(
        &self,
        write: impl Future<Output = DbResult<T>>,
    ) -> Result<T, RegistryError> {
        Ok(write.await.inspect_err(|_| self.fall_behind())?)
    }

    pub(super) async fn apply_stored(&self) -> Stored {
        let applied = self.apply(self.snapshot().resources.clone()).await;
        Stored(applied.inspect_err(|_| self.fall_behind()))
    }

    async fn catch_up(&self) -> Result<(), RegistryError> {
        let _alone = self.changing.lock().await;
        self.scores.catch_up(&self.store).await?;
        self.apply(self.snapshot().resources.clone()).await
    }
}
