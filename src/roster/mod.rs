//! Who the providers, accounts and clients are now: the config's, and those added since.

mod accounts;
mod change;
mod keys;
mod live;
mod scores;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use arc_swap::ArcSwap;
use brama_actors::{AccountId, Actors, Kind, ProviderId, Refusal};
use brama_credentials::{GrantError, Keyring, SecretError};
use brama_providers::Provider;
use brama_store::{DbError, DbResult, Store, state_dir::StateDir};
use tokio::sync::{Mutex, Notify};

pub use self::{
    accounts::{Brings, Newcomer, no_oauth, unknown_provider},
    change::Stored,
    live::Live,
    scores::Scores,
};
use crate::{ConfigError, config::Limits, resources::Resources};

pub struct Roster {
    live: ArcSwap<Live>,
    store: Arc<Store>,
    state: StateDir,
    pub keyring: Arc<Keyring>,
    pub scores: Scores,
    actors: Actors,
    /// The limits that the gateway started with, some of which only a restart changes.
    started_with: Limits,
    /// Counts the changes that are in force.
    revision: AtomicU64,
    pub changed: Notify,
    behind: Notify,
    /// One change at a time.
    pub changing: Mutex<()>,
}

#[derive(Debug, thiserror::Error)]
pub enum RosterError {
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

impl From<RosterError> for Refusal {
    fn from(error: RosterError) -> Self {
        let kind = match error {
            RosterError::Credential { .. } | RosterError::Config(_) => Kind::InvalidRequest,
            RosterError::Secret(_) | RosterError::Store(_) => Kind::DependencyUnavailable,
        };
        Self::new(kind, error.to_string())
    }
}

impl Roster {
    /// `actors` run the accounts of `live`.
    pub async fn new(
        live: Live,
        store: Arc<Store>,
        state: StateDir,
        keyring: Arc<Keyring>,
        actors: Actors,
    ) -> DbResult<Self> {
        Ok(Self {
            scores: Scores::load(&store).await?,
            started_with: live.config.limits,
            live: ArcSwap::from_pointee(live),
            store,
            state,
            keyring,
            actors,
            revision: AtomicU64::new(0),
            changed: Notify::new(),
            behind: Notify::new(),
            changing: Mutex::new(()),
        })
    }

    pub fn revision(&self) -> u64 {
        self.revision.load(Ordering::Acquire)
    }

    pub fn live(&self) -> Arc<Live> {
        self.live.load_full()
    }

    /// A provider in use, or a built-in one that needs no settings.
    pub fn provider(&self, id: &ProviderId) -> Option<Arc<Provider>> {
        let live = self.live();
        live.providers
            .get(id)
            .cloned()
            .or_else(|| live.resources.built_in(id))
    }

    /// Reads the config again; a bad one changes nothing. Returns the changed keys that take a restart.
    pub async fn reload(&self) -> Result<Vec<&'static str>, RosterError> {
        let _alone = self.changing.lock().await;
        let reloaded = self.reread().await;
        match &reloaded {
            Ok(needs_restart) => {
                tracing::info!(needs_restart = needs_restart.join(", "), "config_reloaded")
            }
            Err(error) => tracing::error!(%error, "config_reload_failed"),
        }
        reloaded
    }

    async fn reread(&self) -> Result<Vec<&'static str>, RosterError> {
        let (running, started_with) = (self.live().resources.clone(), self.started_with);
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

    async fn apply(&self, resources: Arc<Resources>) -> Result<(), RosterError> {
        let live =
            Arc::new(Live::gather(resources, &self.store, &self.state, &self.keyring).await?);
        self.live.store(live.clone());
        self.actors
            .reconcile(live.specs(), live.config.settings())
            .await;
        self.revision.fetch_add(1, Ordering::Release);
        self.changed.notify_one();
        Ok(())
    }
}

fn conflict(message: String) -> Refusal {
    Refusal::new(Kind::StateConflict, message)
}
