//! Every account's key, grant or cloud identity, behind the actors' port.

use std::{
    collections::HashMap,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use arc_swap::ArcSwap;
use brama_actors::{
    AccountId, CheckResult, Credential, Deadline, ProviderId, RefreshError, Renewal, SignInFailure,
    TraceLink,
    ports::{Credentials, Inbox, Job, SignIn},
};
use brama_providers::oauth::RevokeError;
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use crate::{
    AccountSetup, Claim, Grant, GrantError, Sealer, Source,
    identity_manager::IdentityManager,
    key::ApiKey,
    manager::{GrantManager, Services, VaultTurn},
    ports::Ports,
};

/// A refresh that hangs must not hold up the removal of its account.
const MAX_WAIT_BEFORE_REMOVAL: Duration = Duration::from_secs(2);
const MAX_RENEWALS_AT_ONCE: usize = 16;
const MAX_WAIT_FOR_ROTATIONS: Duration = brama_providers::oauth::DEADLINE.saturating_mul(2);

pub struct CredentialStore {
    entries: ArcSwap<HashMap<AccountId, Entry>>,
    services: Arc<Services>,
}

#[derive(Clone)]
enum Entry {
    Key(Arc<ApiKey>),
    Grant(Arc<GrantManager>),
    Identity(Arc<IdentityManager>),
}

#[derive(Clone, Copy)]
pub enum GrantAge {
    JustIssued,
    /// Another program may have spent it, so it must prove that it works.
    Unknown,
}

/// The newest grant of an account that is being removed. No refresh can replace it meanwhile.
pub struct Leaving {
    setup: Arc<AccountSetup>,
    grant: Grant,
    _claim: Option<Claim>,
}

impl Leaving {
    pub async fn revoke(self) -> Result<bool, RevokeError> {
        self.setup.issuer.revoke(&self.grant).await
    }
}

impl CredentialStore {
    pub fn new(ports: Ports, sealer: Sealer) -> Self {
        Self {
            entries: ArcSwap::default(),
            services: Arc::new(Services {
                ports,
                sealer,
                rotations: TaskTracker::new(),
                concurrency: Semaphore::new(MAX_RENEWALS_AT_ONCE),
                vault_turn: VaultTurn::default(),
            }),
        }
    }

    /// Replaces the set of accounts. Fails, and keeps the former set, if an account's grant file
    /// cannot be read and it has neither a stored grant nor a way to sign in. The actors see the
    /// changes when they are reconciled.
    pub async fn set_accounts(
        &self,
        setups: &[Arc<AccountSetup>],
    ) -> Result<(), (AccountId, GrantError)> {
        let mut entries = HashMap::new();
        for setup in setups {
            let id = setup.spec.id.clone();
            let entry = if setup.source.is_grant() {
                let manager = self.manager_for(setup).await;
                Entry::Grant(manager.map_err(|error| (id.clone(), error))?)
            } else if setup.spec.holds_identity {
                Entry::Identity(self.identity_for(setup))
            } else {
                Entry::Key(self.key_for(setup))
            };
            entries.insert(id, entry);
        }
        for setup in setups {
            match entries.get(&setup.spec.id) {
                Some(Entry::Grant(manager)) => manager.setup.store(setup.clone()),
                Some(Entry::Identity(manager)) => manager.setup.store(setup.clone()),
                Some(Entry::Key(_)) | None => {}
            }
        }
        self.entries.store(Arc::new(entries));
        Ok(())
    }

    /// The key's file may have been reread since the config was loaded, so only a newly loaded
    /// config replaces the key.
    fn key_for(&self, setup: &Arc<AccountSetup>) -> Arc<ApiKey> {
        match self.entries.load().get(&setup.spec.id) {
            Some(Entry::Key(key)) if Arc::ptr_eq(&key.setup, setup) => key.clone(),
            _ => ApiKey::new(setup.clone()),
        }
    }

    /// An identity that has not changed keeps its token. A new one is first asked by its actor.
    fn identity_for(&self, setup: &Arc<AccountSetup>) -> Arc<IdentityManager> {
        match self.entries.load().get(&setup.spec.id) {
            Some(Entry::Identity(manager))
                if manager.setup.load().source.is_same_identity(&setup.source) =>
            {
                manager.clone()
            }
            _ => IdentityManager::new(setup.clone()),
        }
    }

    /// Reuses the account's manager if its source is the same, since it may be mid-rotation.
    async fn manager_for(
        &self,
        setup: &Arc<AccountSetup>,
    ) -> Result<Arc<GrantManager>, GrantError> {
        if let Some(manager) = self
            .manager(&setup.spec.id)
            .filter(|manager| manager.setup.load().source.is_same_grant(&setup.source))
        {
            return Ok(manager);
        }
        let manager = GrantManager::new(setup.clone(), self.services.clone());
        if !matches!(setup.source, Source::Vault(..)) {
            let taken = manager.import_file().await;
            manager.publish(&manager.load().await?);
            if manager.feed.last().is_none() {
                taken?;
            }
        }
        Ok(manager)
    }

    pub fn sealer(&self) -> &Sealer {
        &self.services.sealer
    }

    /// Renews an account in place with a grant that a person obtained.
    pub async fn install(
        &self,
        account: &AccountId,
        grant: Grant,
        age: GrantAge,
    ) -> Result<(), GrantError> {
        let manager = self.manager(account).ok_or(GrantError::Absent)?;
        let install = async move {
            let claim = Arc::new(manager.claim().await?);
            match age {
                GrantAge::JustIssued => manager.install(claim, grant).await,
                GrantAge::Unknown => manager.prove_and_install(claim, grant).await,
            }
        };
        self.services
            .rotations
            .spawn(install)
            .await
            .unwrap_or(Err(GrantError::Busy))
    }

    /// Takes hold of a grant that only Brama has, so that it can be revoked once its account is
    /// removed. A grant in the vault outlives its account.
    pub async fn hold_for_removal(&self, account: &AccountId) -> Option<Leaving> {
        let manager = self.manager(account)?;
        let setup = manager.setup.load_full();
        let Source::Own = setup.source else {
            return None;
        };
        let claim = tokio::time::timeout(MAX_WAIT_BEFORE_REMOVAL, manager.claim());
        let _claim = claim.await.ok().and_then(Result::ok);
        let grant = manager.load().await.ok()?.grant?;
        Some(Leaving {
            setup,
            grant,
            _claim,
        })
    }

    pub async fn issued_client(&self, account: &AccountId) -> Option<String> {
        let stored = self.manager(account)?.load().await.ok()?;
        stored.grant?.client_id().map(str::to_owned)
    }

    /// Finds an account whose grant satisfies `wanted`.
    pub async fn holder_of(
        &self,
        provider: &ProviderId,
        wanted: impl Fn(&Grant) -> bool,
    ) -> Option<AccountId> {
        for manager in self.managers() {
            if manager.setup.load().spec.provider == *provider
                && let Ok(stored) = manager.load().await
                && stored.grant.as_ref().is_some_and(&wanted)
            {
                return Some(manager.id.clone());
            }
        }
        None
    }

    /// The accounts that send this key now.
    pub fn holders_of_key(&self, key: &str) -> Vec<AccountId> {
        let wanted = crate::fingerprint(key);
        let holds = |entry: &Entry| match entry {
            Entry::Key(own) => own.feed.last().is_some_and(|it| it.fingerprint == wanted),
            Entry::Grant(_) | Entry::Identity(_) => false,
        };
        let entries = self.entries.load();
        entries
            .iter()
            .filter(|(_, entry)| holds(entry))
            .map(|(id, _)| id.clone())
            .collect()
    }

    pub fn holder_of_item(&self, item: &str) -> Option<AccountId> {
        let holds = |manager: &Arc<GrantManager>| {
            let setup = manager.setup.load();
            matches!(&setup.source, Source::Vault(_, own) if own == item)
        };
        self.managers()
            .into_iter()
            .find(holds)
            .map(|manager| manager.id.clone())
    }

    /// Reads the grants that another node has replaced.
    pub async fn catch_up(&self) {
        let generations = self.services.ports.ledger.generations().await;
        for (account, generation) in generations.unwrap_or_default() {
            if let Some(manager) = self.manager(&account.as_str().into())
                && manager.generation.load(Ordering::Relaxed) < generation
            {
                // If this fails, the next refresh reads the row under its claim.
                let _ = manager.reload().await;
            }
        }
    }

    /// Accounts whose newest grant the database or the vault has refused.
    pub fn unsaved(&self) -> Vec<AccountId> {
        let lags = |manager: &Arc<GrantManager>| {
            manager.write_back_fails.load(Ordering::Relaxed)
                || self
                    .services
                    .ports
                    .ledger
                    .has_uncommitted_grant(&manager.id)
        };
        self.managers()
            .into_iter()
            .filter(lags)
            .map(|manager| manager.id.clone())
            .collect()
    }

    /// Starts no more refreshes, and waits until those that have begun are stored.
    pub async fn finish(&self) {
        self.services.concurrency.close();
        self.services.rotations.close();
        let mut deadline = Deadline::after(MAX_WAIT_FOR_ROTATIONS);
        deadline.bound(self.services.rotations.wait()).await;
    }

    fn manager(&self, account: &AccountId) -> Option<Arc<GrantManager>> {
        match self.entries.load().get(account)? {
            Entry::Grant(manager) => Some(manager.clone()),
            Entry::Key(_) | Entry::Identity(_) => None,
        }
    }

    fn managers(&self) -> Vec<Arc<GrantManager>> {
        self.entries
            .load()
            .keys()
            .filter_map(|account| self.manager(account))
            .collect()
    }
}

impl Credentials for CredentialStore {
    fn subscribe(&self, account: &AccountId, inbox: Inbox) -> Option<Credential> {
        match self.entries.load().get(account)? {
            Entry::Key(key) => key.feed.subscribe(inbox),
            Entry::Grant(manager) => manager.feed.subscribe(inbox),
            Entry::Identity(manager) => manager.feed.subscribe(inbox),
        }
    }

    fn reread(&self, account: &AccountId, thorough: bool) -> Job<'_, ()> {
        let entry = self.entries.load().get(account).cloned();
        Box::pin(async move {
            match entry {
                Some(Entry::Key(key)) => key.reread().await,
                Some(Entry::Grant(manager)) if thorough => {
                    let _bounded = self.services.concurrency.acquire().await;
                    let _ = (manager.import_file().await, manager.reload().await);
                }
                Some(Entry::Grant(manager)) => drop(manager.import_file().await),
                // Each renewal reads its source, and a slow one must not hold up maintenance.
                Some(Entry::Identity(_)) | None => {}
            }
        })
    }

    fn check(&self, account: &AccountId, credential: Credential) -> Job<'_, CheckResult> {
        let issuer = self.entries.load().get(account).map(|entry| match entry {
            Entry::Key(key) => key.setup.issuer.clone(),
            Entry::Grant(manager) => manager.setup.load().issuer.clone(),
            Entry::Identity(manager) => manager.setup.load().issuer.clone(),
        });
        Box::pin(async move {
            match issuer {
                Some(issuer) => issuer.check(&credential).await,
                None => CheckResult::Inconclusive,
            }
        })
    }

    fn renew(&self, account: &AccountId, renewal: Renewal) -> Job<'_, Result<(), RefreshError>> {
        if let Some(Entry::Identity(manager)) = self.entries.load().get(account).cloned() {
            return Box::pin(async move { manager.renew(renewal, &self.services.ports).await });
        }
        let manager = self
            .manager(account)
            .ok_or_else(|| RefreshError::transient(GrantError::Absent.to_string()));
        Box::pin(async { manager?.renew(renewal).await })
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
        let manager = self.manager(account).ok_or_else(gone);
        Box::pin(async move { manager?.prepare_sign_in(link).await })
    }
}
