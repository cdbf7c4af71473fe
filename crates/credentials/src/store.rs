//! Every account's key or grant, behind the actors' port.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use arc_swap::ArcSwap;
use brama_actors::{
    AccountId, CheckResult, Credential, Deadline, ProviderId, Renewal, SignInFailure, TraceLink,
    Trouble,
    ports::{Credentials, Inbox, Job, SignIn},
};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use crate::{
    AccountSetup, Grant, GrantError, Seal, Source,
    key::ApiKey,
    manager::{Keeper, Services},
    ports::Ports,
};

const MOST_RENEWALS_AT_ONCE: usize = 16;
const LONGEST_WAIT_FOR_ROTATIONS: Duration = brama_providers::oauth::DEADLINE.saturating_mul(2);

pub struct Keyring {
    entries: ArcSwap<HashMap<AccountId, Entry>>,
    services: Arc<Services>,
}

#[derive(Clone)]
enum Entry {
    Key(Arc<ApiKey>),
    Grant(Arc<Keeper>),
}

impl Keyring {
    pub fn new(ports: Ports, seal: Seal) -> Self {
        Self {
            entries: ArcSwap::default(),
            services: Arc::new(Services {
                ports,
                seal,
                rotations: TaskTracker::new(),
                at_once: Semaphore::new(MOST_RENEWALS_AT_ONCE),
            }),
        }
    }

    /// Makes these the accounts. An account that has a grant neither stored nor in its file, and
    /// no way to sign in, is an error, and then nothing changes. The actors take up the
    /// changes when they are reconciled.
    pub async fn hold(&self, setups: &[Arc<AccountSetup>]) -> Result<(), (AccountId, GrantError)> {
        let mut entries = HashMap::new();
        for setup in setups {
            let id = setup.spec.id.clone();
            let entry = if setup.source.is_grant() {
                let keeper = self.keeper_for(setup).await;
                Entry::Grant(keeper.map_err(|error| (id.clone(), error))?)
            } else {
                Entry::Key(self.key_for(setup))
            };
            entries.insert(id, entry);
        }
        for setup in setups {
            if let Some(Entry::Grant(keeper)) = entries.get(&setup.spec.id) {
                keeper.setup.store(setup.clone());
            }
        }
        self.entries.store(Arc::new(entries));
        Ok(())
    }

    /// Its file may have been read since the config was, so only a new reading replaces a key.
    fn key_for(&self, setup: &Arc<AccountSetup>) -> Arc<ApiKey> {
        match self.entries.load().get(&setup.spec.id) {
            Some(Entry::Key(key)) if Arc::ptr_eq(&key.setup, setup) => key.clone(),
            _ => ApiKey::new(setup.clone()),
        }
    }

    /// An account keeps its keeper, which may be in the middle of a rotation.
    async fn keeper_for(&self, setup: &Arc<AccountSetup>) -> Result<Arc<Keeper>, GrantError> {
        if let Some(keeper) = self
            .keeper(&setup.spec.id)
            .filter(|keeper| keeper.setup.load().source.is_same_grant(&setup.source))
        {
            return Ok(keeper);
        }
        let keeper = Keeper::new(setup.clone(), self.services.clone());
        if !matches!(setup.source, Source::Vault(..)) {
            let taken = keeper.take_over_file().await;
            keeper.publish(&keeper.load().await?);
            if keeper.feed.last().is_none() {
                taken?;
            }
        }
        Ok(keeper)
    }

    pub fn seal(&self) -> &Seal {
        &self.services.seal
    }

    /// Renews an account in place with a grant that a person obtained.
    pub async fn install(&self, account: &AccountId, grant: Grant) -> Result<(), GrantError> {
        let keeper = self.keeper(account).ok_or(GrantError::Absent)?;
        let install = async move { keeper.install(Arc::new(keeper.claim().await?), grant).await };
        self.services
            .rotations
            .spawn(install)
            .await
            .unwrap_or(Err(GrantError::Busy))
    }

    pub async fn issued_client(&self, account: &AccountId) -> Option<String> {
        let held = self.keeper(account)?.load().await.ok()?;
        held.grant?.client_id().map(str::to_owned)
    }

    /// An account whose grant is `wanted`.
    pub async fn holder_of(
        &self,
        provider: &ProviderId,
        wanted: impl Fn(&Grant) -> bool,
    ) -> Option<AccountId> {
        for keeper in self.keepers() {
            if keeper.setup.load().spec.provider == *provider
                && let Ok(held) = keeper.load().await
                && held.grant.as_ref().is_some_and(&wanted)
            {
                return Some(keeper.id.clone());
            }
        }
        None
    }

    pub fn holder_of_item(&self, item: &str) -> Option<AccountId> {
        let holds = |keeper: &Arc<Keeper>| matches!(&keeper.setup.load().source, Source::Vault(_, own) if own == item);
        self.keepers()
            .into_iter()
            .find(holds)
            .map(|keeper| keeper.id.clone())
    }

    /// Reads the grants that another node has replaced.
    pub async fn catch_up(&self) {
        let generations = self.services.ports.ledger.generations().await;
        for (account, generation) in generations.unwrap_or_default() {
            if let Some(keeper) = self.keeper(&account.as_str().into())
                && keeper.generation.load(Ordering::Relaxed) < generation
            {
                // If this fails, the next refresh reads the row under its claim.
                let _ = keeper.look().await;
            }
        }
    }

    /// Accounts whose newest grant is not yet where it belongs.
    pub fn unsaved(&self) -> Vec<AccountId> {
        let lags = |keeper: &Arc<Keeper>| {
            keeper.vault_lags.load(Ordering::Relaxed)
                || self.services.ports.ledger.has_uncommitted_grant(&keeper.id)
        };
        self.keepers()
            .into_iter()
            .filter(lags)
            .map(|keeper| keeper.id.clone())
            .collect()
    }

    /// Starts no more refreshes, and waits until those that have begun are stored.
    pub async fn finish(&self) {
        self.services.at_once.close();
        self.services.rotations.close();
        let mut deadline = Deadline::after(LONGEST_WAIT_FOR_ROTATIONS);
        deadline.bound(self.services.rotations.wait()).await;
    }

    fn keeper(&self, account: &AccountId) -> Option<Arc<Keeper>> {
        match self.entries.load().get(account)? {
            Entry::Grant(keeper) => Some(keeper.clone()),
            Entry::Key(_) => None,
        }
    }

    fn keepers(&self) -> Vec<Arc<Keeper>> {
        self.entries
            .load()
            .keys()
            .filter_map(|account| self.keeper(account))
            .collect()
    }
}

impl Credentials for Keyring {
    fn subscribe(&self, account: &AccountId, inbox: Inbox) -> Option<Credential> {
        match self.entries.load().get(account)? {
            Entry::Key(key) => key.feed.subscribe(inbox),
            Entry::Grant(keeper) => keeper.feed.subscribe(inbox),
        }
    }

    fn reread(&self, account: &AccountId, thorough: bool) -> Job<'_, ()> {
        let entry = self.entries.load().get(account).cloned();
        Box::pin(async move {
            match entry {
                Some(Entry::Key(key)) => key.reread().await,
                Some(Entry::Grant(keeper)) if thorough => {
                    let _bounded = self.services.at_once.acquire().await;
                    let _ = (keeper.take_over_file().await, keeper.look().await);
                }
                Some(Entry::Grant(keeper)) => drop(keeper.take_over_file().await),
                None => {}
            }
        })
    }

    fn check(&self, account: &AccountId, credential: Credential) -> Job<'_, CheckResult> {
        let issuer = self.entries.load().get(account).map(|entry| match entry {
            Entry::Key(key) => key.setup.issuer.clone(),
            Entry::Grant(keeper) => keeper.setup.load().issuer.clone(),
        });
        Box::pin(async move {
            match issuer {
                Some(issuer) => issuer.check(&credential).await,
                None => CheckResult::Inconclusive,
            }
        })
    }

    fn renew(&self, account: &AccountId, renewal: Renewal) -> Job<'_, Result<(), Trouble>> {
        let keeper = self
            .keeper(account)
            .ok_or_else(|| Trouble::passing(GrantError::Absent.to_string()));
        Box::pin(async { keeper?.renew(renewal).await })
    }

    fn prepare_sign_in(
        &self,
        account: &AccountId,
        link: Option<TraceLink>,
    ) -> Job<'_, Result<Option<Box<dyn SignIn>>, SignInFailure>> {
        let gone = || {
            SignInFailure::new(
                "subscription_not_found",
                "admission",
                "the account was removed",
            )
        };
        let keeper = self.keeper(account).ok_or_else(gone);
        Box::pin(async move { keeper?.prepare_sign_in(link).await })
    }
}
