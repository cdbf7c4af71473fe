//! Who the providers, accounts and clients are now: the config's, and those added since.

mod changes;
mod keys;

use std::{collections::BTreeMap, sync::Arc};

use arc_swap::ArcSwap;
use brama_actors::{AccountId, AccountSpec, Kind, ProviderId, Refusal};
use tokio::sync::{Mutex, Notify};

pub use self::changes::{Brings, Newcomer, no_oauth, unknown_provider};
use crate::{
    Config, ConfigError,
    app::App,
    clients::Keys,
    config,
    credentials::{GrantError, Keyring, Member, Source},
    providers::Provider,
    state_dir::{StateDir, StateError},
    store::{Definition, Holds, Store},
};

/// One consistent state, swapped whole.
pub struct Live {
    pub config: Arc<Config>,
    /// The configured providers, and the built-in ones that added accounts use.
    pub providers: BTreeMap<ProviderId, Arc<Provider>>,
    pub keys: Keys,
    pub accounts: usize,
    pools: BTreeMap<ProviderId, Pool>,
}

#[derive(Default)]
struct Pool {
    /// In order of id.
    accounts: Vec<AccountSpec>,
    has_plans: bool,
}

pub struct Roster {
    live: ArcSwap<Live>,
    store: Arc<Store>,
    state: StateDir,
    pub keyring: Arc<Keyring>,
    pub changed: Notify,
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
    State(#[from] StateError),
    #[error("the ledger is unavailable: {0}")]
    Store(#[from] sqlx::Error),
}

impl From<RosterError> for Refusal {
    fn from(error: RosterError) -> Self {
        let kind = match error {
            RosterError::Credential { .. } | RosterError::Config(_) => Kind::InvalidRequest,
            RosterError::State(_) | RosterError::Store(_) => Kind::DependencyUnavailable,
        };
        Self::new(kind, error.to_string())
    }
}

impl Live {
    pub fn pool(&self, provider: &ProviderId) -> &[AccountSpec] {
        self.pools.get(provider).map_or(&[], |pool| &pool.accounts)
    }

    /// Some account there pays by plan, not by token.
    pub fn has_plans(&self, provider: &ProviderId) -> bool {
        self.pools.get(provider).is_some_and(|pool| pool.has_plans)
    }

    pub fn specs(&self) -> Vec<AccountSpec> {
        self.pools
            .values()
            .flat_map(|pool| pool.accounts.clone())
            .collect()
    }
}

impl Roster {
    pub async fn open(
        config: Config,
        store: Arc<Store>,
        state: StateDir,
        keyring: Keyring,
    ) -> Result<Self, RosterError> {
        let live = muster(Arc::new(config), &store, &state, &keyring).await?;
        Ok(Self {
            live: ArcSwap::from_pointee(live),
            store,
            state,
            keyring: Arc::new(keyring),
            changed: Notify::new(),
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
            .or_else(|| live.config.built_in(id))
    }

    /// Reads the config again; a bad one changes nothing. Returns the changed keys that take a restart.
    pub async fn reload(&self, app: &App) -> Result<Vec<&'static str>, RosterError> {
        let _alone = self.changing.lock().await;
        let (old, started_with) = (self.live().config.clone(), app.admission.limits());
        let reloaded = async {
            let source = old.clone();
            let new = tokio::task::spawn_blocking(move || source.reloaded()).await;
            let new = new.map_err(|crash| ConfigError::Unreadable {
                path: old.file.clone().unwrap_or_default(),
                source: crash.into(),
            })??;
            let needs_restart = new.limits.fixed_at_start(started_with);
            self.apply(app, Arc::new(new)).await.map(|()| needs_restart)
        };
        let reloaded = reloaded.await;
        match &reloaded {
            Ok(needs_restart) => {
                tracing::info!(needs_restart = needs_restart.join(", "), "config_reloaded")
            }
            Err(error) => tracing::error!(%error, "config_reload_failed"),
        }
        reloaded
    }

    /// Takes up the accounts, keys and scores that another node has stored.
    pub async fn catch_up(&self, app: &App) -> Result<(), RosterError> {
        let _alone = self.changing.lock().await;
        app.catalog.scores.catch_up(&self.store).await?;
        self.apply(app, self.live().config.clone()).await
    }

    async fn apply(&self, app: &App, config: Arc<Config>) -> Result<(), RosterError> {
        let live = Arc::new(muster(config, &self.store, &self.state, &self.keyring).await?);
        self.live.store(live.clone());
        app.actors
            .reconcile(live.specs(), live.config.settings())
            .await;
        app.catalog.reconsider();
        self.changed.notify_one();
        Ok(())
    }
}

/// Readies every account's provider and secret. The keyring is changed last, and only on success.
async fn muster(
    config: Arc<Config>,
    store: &Store,
    state: &StateDir,
    keyring: &Keyring,
) -> Result<Live, RosterError> {
    let unusable = |account: AccountId, cause| {
        let place = config
            .account(&account)
            .map_or("the ledger".into(), |account| account.place.clone());
        RosterError::Credential {
            place,
            account,
            cause,
        }
    };
    let (keys, mut providers) = (
        Keys::new(&config, store.client_keys().await?, state)?,
        config.providers.clone(),
    );
    let mut members: Vec<_> = config
        .accounts
        .iter()
        .map(|account| account.member.clone())
        .collect();
    for (id, definition) in store.added_accounts().await? {
        let provider = providers
            .get(&definition.provider)
            .cloned()
            .or_else(|| config.built_in(&definition.provider));
        let Some(provider) = provider.filter(|_| config.account(&id).is_none()) else {
            // It stays stored, and comes back when the config makes room for it.
            tracing::warn!(
                account = &*id,
                provider = &*definition.provider,
                "added_account_left_out"
            );
            continue;
        };
        providers.insert(provider.id.clone(), provider.clone());
        members.push(
            member(&id, definition, provider, &config, keyring)
                .map_err(|cause| unusable(id, cause))?,
        );
    }
    keyring
        .hold(&members)
        .await
        .map_err(|(id, cause)| unusable(id, cause))?;

    members.sort_by(|a, b| a.spec.id.cmp(&b.spec.id));
    let mut pools = BTreeMap::<_, Pool>::new();
    for Member { spec, .. } in members.iter().map(Arc::as_ref) {
        let pool = pools.entry(spec.provider.clone()).or_default();
        pool.has_plans |= spec.holds_grant;
        pool.accounts.push(spec.clone());
    }
    Ok(Live {
        config,
        providers,
        keys,
        accounts: members.len(),
        pools,
    })
}

fn member(
    id: &AccountId,
    definition: Definition,
    provider: Arc<Provider>,
    config: &Config,
    keyring: &Keyring,
) -> Result<Arc<Member>, GrantError> {
    let source = match definition.holds {
        Holds::Nothing => Source::Nothing,
        Holds::SealedKey(sealed) => Source::Key {
            value: keyring.seal().open(id, &sealed)?,
            file: None,
        },
        Holds::Grant => Source::Own,
        Holds::VaultItem(item) => Source::Vault(config.vault.clone(), item),
    };
    let spec = AccountSpec {
        priority: definition.priority,
        max_concurrent: definition.max_concurrent,
        ..config::plain_spec(id, &provider)
    };
    let sign_in = config.default_sign_in(&source);
    Ok(Member::new(spec, provider, source, sign_in))
}
