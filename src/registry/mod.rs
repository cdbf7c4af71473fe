//! The current providers, accounts and clients: those in the config, and those added at run time.

mod accounts;
mod change;
mod keys;
mod scores;
mod snapshot;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use arc_swap::ArcSwap;
use brama_actors::{AccountId, Actors, Kind, ProviderId, Refusal};
use brama_credentials::{CredentialStore, GrantError, SecretError};
use brama_providers::Provider;
use brama_store::{DbError, DbResult, Store, state_dir::StateDir};
use tokio::sync::{Mutex, Notify};

pub use self::{
    accounts::{NewAccount, NewCredential, no_oauth, unknown_provider},
    change::Stored,
    scores::Scores,
    snapshot::ConfigSnapshot,
};
use crate::{ConfigError, config::Limits, resources::Resources};

pub struct Registry {
    snapshot: ArcSwap<ConfigSnapshot>,
    store: Arc<Store>,
    state: StateDir,
    pub credentials: Arc<CredentialStore>,
    pub scores: Scores,
    actors: Actors,
    /// The limits that the gateway started with, some of which only a restart changes.
    started_with: Limits,
    /// Incremented after each change has been applied.
    revision: AtomicU64,
    pub changed: Notify,
    stale: Notify,
    /// Held while a change is made, so that changes never overlap.
    pub changing: Mutex<()>,
}

#[derive(Debug, thiserror::Error)]
pub enum RegistryError {
    #[error("{place}: account '{account}' has no usable credential: {cause}")]
    Credential {
        place: String,
        account: AccountId,
        cause: GrantError,
    },
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    Secret(#[from] SecretError),
    #[error("the ledger is unavailable: {0}")]
    Store(#[from] DbError),
}

impl From<RegistryError> for Refusal {
    fn from(error: RegistryError) -> Self {
        let kind = match error {
            RegistryError::Credential { .. } | RegistryError::Config(_) => Kind::InvalidRequest,
            RegistryError::Secret(_) | RegistryError::Store(_) => Kind::DependencyUnavailable,
        };
        Self::new(kind, error.to_string())
    }
}

impl Registry {
    /// `actors` run the accounts of `snapshot`.
    pub async fn new(
        snapshot: ConfigSnapshot,
        store: Arc<Store>,
        state: StateDir,
        credentials: Arc<CredentialStore>,
        actors: Actors,
    ) -> DbResult<Self> {
        Ok(Self {
            scores: Scores::load(&store).await?,
            started_with: snapshot.config.limits,
            snapshot: ArcSwap::from_pointee(snapshot),
            store,
            state,
            credentials,
            actors,
            revision: AtomicU64::new(0),
            changed: Notify::new(),
            stale: Notify::new(),
            changing: Mutex::new(()),
        })
    }

    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    pub fn snapshot(&self) -> Arc<ConfigSnapshot> {
        self.snapshot.load_full()
    }

    /// A provider in use, or a built-in one that needs no settings.
    pub fn provider(&self, id: &ProviderId) -> Option<Arc<Provider>> {
        let snapshot = self.snapshot();
        snapshot
            .providers
            .get(id)
            .cloned()
            .or_else(|| snapshot.resources.built_in(id))
    }

    /// Reads the config again; a bad one changes nothing. Returns the changed keys that need a
    /// restart.
    pub async fn reload(&self) -> Result<Vec<&'static str>, RegistryError> {
        let _guard = self.changing.lock().await;
        let reloaded = self.reread().await;
        match &reloaded {
            Ok(needs_restart) => {
                tracing::info!(needs_restart = needs_restart.join(", "), "config_reloaded")
            }
            Err(error) => tracing::error!(%error, "config_reload_failed"),
        }
        reloaded
    }

    async fn reread(&self) -> Result<Vec<&'static str>, RegistryError> {
        let running = self.snapshot().resources.clone();
        let started_with = self.started_with;
        let path = running.config.file.clone().unwrap_or_default();
        let (resources, needs_restart) =
            tokio::task::spawn_blocking(move || running.reloaded(&started_with))
                .await
                .map_err(|crash| ConfigError::Unreadable {
                    path,
                    source: crash.into(),
                })??;
        self.apply(Arc::new(resources)).await?;
        Ok(needs_restart)
    }

    async fn apply(&self, resources: Arc<Resources>) -> Result<(), RegistryError> {
        let snapshot = Arc::new(
            ConfigSnapshot::gather(resources, &self.store, &self.state, &self.credentials).await?,
        );
        self.snapshot.store(snapshot.clone());
        self.actors
            .reconcile(snapshot.specs(), snapshot.config.settings())
            .await;
        self.revision.fetch_add(1, Ordering::Release);
        self.changed.notify_one();
        Ok(())
    }
}

fn conflict(message: String) -> Refusal {
    Refusal::new(Kind::StateConflict, message)
}
