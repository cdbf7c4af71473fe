//! The current providers, accounts and clients: those in the config, and those added at run time.

mod accounts;
mod change;
mod keys;
mod scores;
mod snapshot;
mod teams;
mod update;
mod warnings;

use std::sync::{
    Arc,
    atomic::{AtomicU64, Ordering},
};

use arc_swap::ArcSwap;
use brama_actors::{AccountId, Actors, Command, Kind, ProviderId, Refusal};
use brama_credentials::{CredentialStore, GrantError, SecretError};
use brama_providers::Provider;
use brama_store::{DbError, DbResult, Store, state_dir::StateDir};
use tokio::sync::{Mutex, Notify};

pub use self::{
    accounts::{NewAccount, NewCredential, no_oauth, unknown_provider},
    change::Stored,
    keys::NewSecret,
    scores::Scores,
    snapshot::{ConfigSnapshot, LeftOut},
    update::AccountChange,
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

pub struct Reload {
    /// The changed keys that only a restart applies.
    pub needs_restart: Vec<&'static str>,
    pub warnings: Vec<String>,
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

    /// Reads the config again; a bad one changes nothing.
    pub async fn reload(&self) -> Result<Reload, RegistryError> {
        let _guard = self.changing.lock().await;
        let before = self.snapshot();
        let needs_restart = self
            .reread()
            .await
            .inspect_err(|error| tracing::error!(%error, "config_reload_failed"))?;
        let warnings = warnings::after_reload(&before, &self.snapshot(), &self.state);
        for warning in &warnings {
            tracing::warn!(detail = warning, "config_warning");
        }
        tracing::info!(needs_restart = needs_restart.join(", "), "config_reloaded");
        Ok(Reload {
            needs_restart,
            warnings,
        })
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
        // A built-in provider that has lost its last account is reported as such, until a reload.
        let running = self.snapshot();
        let providers = match Arc::ptr_eq(&resources, &running.resources) {
            true => running.providers.clone(),
            false => resources.providers.clone(),
        };
        let snapshot = Arc::new(
            ConfigSnapshot::gather(
                resources,
                providers,
                &self.store,
                &self.state,
                &self.credentials,
            )
            .await?,
        );
        let former = self.snapshot.swap(snapshot.clone());
        self.actors
            .reconcile(snapshot.specs(), snapshot.config.settings())
            .await;
        // The budget may have been raised. If it has not, the account's next call finds it spent.
        for view in self
            .actors
            .accounts()
            .iter()
            .filter(|view| view.over_budget.is_some())
        {
            let budget =
                |snapshot: &ConfigSnapshot| Some(snapshot.terms(&view.spec.id)?.allowance.budget);
            if budget(&snapshot) != budget(&former) {
                self.actors
                    .notify(&view.spec.id, Command::NoteBudget(None))
                    .await;
            }
        }
        self.revision.fetch_add(1, Ordering::Release);
        self.changed.notify_one();
        Ok(())
    }
}

fn conflict(message: String) -> Refusal {
    Refusal::new(Kind::StateConflict, message)
}
