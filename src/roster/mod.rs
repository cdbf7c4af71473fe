//! Who the providers, accounts and clients are now: the config's, and those added since.

mod accounts;
mod change;
mod keys;
mod live;

use std::sync::Arc;

use arc_swap::ArcSwap;
use brama_actors::{AccountId, Kind, ProviderId, Refusal};
use brama_credentials::{GrantError, Keyring, SecretError};
use brama_providers::Provider;
use brama_store::{DbError, Store, state_dir::StateDir};
use tokio::sync::{Mutex, Notify};

pub use self::{
    accounts::{Brings, Newcomer, no_oauth, unknown_provider},
    change::Stored,
    live::Live,
};
use crate::{ConfigError, app::App, resources::Resources};

pub struct Roster {
    live: ArcSwap<Live>,
    store: Arc<Store>,
    state: StateDir,
    pub keyring: Arc<Keyring>,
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
    pub async fn open(
        resources: Resources,
        store: Arc<Store>,
        state: StateDir,
        keyring: Keyring,
    ) -> Result<Self, RosterError> {
        let live = live::gather(Arc::new(resources), &store, &state, &keyring).await?;
        Ok(Self {
            live: ArcSwap::from_pointee(live),
            store,
            state,
            keyring: Arc::new(keyring),
            changed: Notify::new(),
            behind: Notify::new(),
            changing: Mutex::new(()),
        })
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
    pub async fn reload(&self, app: &App) -> Result<Vec<&'static str>, RosterError> {
        let _alone = self.changing.lock().await;
        let reloaded = self.reread(app).await;
        match &reloaded {
            Ok(needs_restart) => {
                tracing::info!(needs_restart = needs_restart.join(", "), "config_reloaded")
            }
            Err(error) => tracing::error!(%error, "config_reload_failed"),
        }
        reloaded
    }

    async fn reread(&self, app: &App) -> Result<Vec<&'static str>, RosterError> {
        let (running, started_with) = (self.live().resources.clone(), *app.admission.limits());
        let path = running.config.file.clone().unwrap_or_default();
        let (resources, needs_restart) =
            tokio::task::spawn_blocking(move || running.reloaded(&started_with))
                .await
                .map_err(|crash| ConfigError::Unreadable {
                    path,
                    source: crash.into(),
                })??;
        self.apply(app, Arc::new(resources)).await?;
        Ok(needs_restart)
    }

    async fn apply(&self, app: &App, resources: Arc<Resources>) -> Result<(), RosterError> {
        let live =
            Arc::new(live::gather(resources, &self.store, &self.state, &self.keyring).await?);
        self.live.store(live.clone());
        app.actors
            .reconcile(live.specs(), live.config.settings())
            .await;
        app.catalog.reconsider();
        self.changed.notify_one();
        Ok(())
    }
}

fn conflict(message: String) -> Refusal {
    Refusal::new(Kind::StateConflict, message)
}
