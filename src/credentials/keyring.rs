//! Every account's secret, behind the actors' port.

use std::{
    collections::HashMap,
    path::PathBuf,
    sync::{Arc, atomic::Ordering},
    time::Duration,
};

use arc_swap::ArcSwap;
use brama_actors::{
    AccountId, CheckResult, Credential, Deadline, ProviderId, Renewal, SignInFailure, TraceLink,
    Trouble,
    ports::{Credentials, Job, SignIn},
};
use brama_providers::Provider;
use brama_store::Store;
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Semaphore;
use tokio_util::task::TaskTracker;

use super::{Grant, GrantError, Member, Seal, Services, Source, fingerprint, keeper::Keeper};
use crate::config::SecretSource;

const MOST_RENEWALS_AT_ONCE: usize = 16;
const LONGEST_WAIT_FOR_ROTATIONS: Duration = brama_providers::oauth::DEADLINE.saturating_mul(2);

pub struct Keyring {
    entries: ArcSwap<HashMap<AccountId, Entry>>,
    providers: ArcSwap<HashMap<AccountId, Arc<Provider>>>,
    services: Arc<Services>,
}

#[derive(Clone)]
enum Entry {
    Key(Arc<Key>),
    Grant(Arc<Keeper>),
}

struct Key {
    current: ArcSwap<Credential>,
    file: Option<PathBuf>,
    /// The reading of the config that it came from.
    member: Arc<Member>,
}

impl Keyring {
    pub fn new(store: Arc<Store>, seal: Seal) -> Self {
        let (rotations, at_once) = (TaskTracker::new(), Semaphore::new(MOST_RENEWALS_AT_ONCE));
        Self {
            entries: ArcSwap::default(),
            providers: ArcSwap::default(),
            services: Arc::new(Services {
                store,
                seal,
                rotations,
                at_once,
            }),
        }
    }

    /// Makes these the accounts. An account that has a grant neither stored nor in its file, and
    /// no way to sign in, is an error, and then nothing changes.
    pub async fn hold(&self, members: &[Arc<Member>]) -> Result<(), (AccountId, GrantError)> {
        let mut entries = HashMap::new();
        for member in members {
            let id = member.spec.id.clone();
            let entry = match &member.source {
                Source::Nothing => self.key_for(member, None, None),
                Source::Key { value, file } => self.key_for(member, Some(value), file.as_ref()),
                _ => Entry::Grant(
                    self.keeper_for(member)
                        .await
                        .map_err(|error| (id.clone(), error))?,
                ),
            };
            entries.insert(id, entry);
        }
        for member in members {
            if let Some(Entry::Grant(keeper)) = entries.get(&member.spec.id) {
                keeper.member.store(member.clone());
            }
        }
        self.entries.store(Arc::new(entries));
        let providers = (members.iter()).map(|it| (it.spec.id.clone(), it.provider.clone()));
        self.providers.store(Arc::new(providers.collect()));
        Ok(())
    }

    /// Its file may have been read since the config was, so only a new reading replaces a key.
    fn key_for(
        &self,
        member: &Arc<Member>,
        secret: Option<&SecretString>,
        file: Option<&PathBuf>,
    ) -> Entry {
        Entry::Key(match self.entries.load().get(&member.spec.id) {
            Some(Entry::Key(key)) if Arc::ptr_eq(&key.member, member) => key.clone(),
            _ => Arc::new(Key {
                current: ArcSwap::new(key_credential(secret.cloned())),
                file: file.cloned(),
                member: member.clone(),
            }),
        })
    }

    /// An account keeps its keeper, which may be in the middle of a rotation.
    async fn keeper_for(&self, member: &Arc<Member>) -> Result<Arc<Keeper>, GrantError> {
        if let Some(keeper) = self
            .keeper(&member.spec.id)
            .filter(|keeper| keeper.member.load().source.is_same_grant(&member.source))
        {
            return Ok(keeper);
        }
        let keeper = Keeper::new(member.clone(), self.services.clone());
        if !matches!(member.source, Source::Vault(..)) {
            let taken = keeper.take_over_file().await;
            keeper.publish(&keeper.load().await?);
            if keeper.current.load().is_none() {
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
            if keeper.member.load().spec.provider == *provider
                && let Ok(held) = keeper.load().await
                && held.grant.as_ref().is_some_and(&wanted)
            {
                return Some(keeper.id.clone());
            }
        }
        None
    }

    pub fn holder_of_item(&self, item: &str) -> Option<AccountId> {
        let holds = |keeper: &Arc<Keeper>| matches!(&keeper.member.load().source, Source::Vault(_, own) if own == item);
        self.keepers()
            .into_iter()
            .find(holds)
            .map(|keeper| keeper.id.clone())
    }

    /// Reads the grants that another node has replaced, and says whose they are.
    pub async fn catch_up(&self) -> Vec<AccountId> {
        let mut renewed = Vec::new();
        for (account, generation) in self.services.store.generations().await.unwrap_or_default() {
            if let Some(keeper) = self.keeper(&account.as_str().into())
                && keeper.generation.load(Ordering::Relaxed) < generation
                && keeper.look().await.is_ok()
            {
                renewed.push(keeper.id.clone());
            }
        }
        renewed
    }

    /// Accounts whose newest grant is not yet where it belongs.
    pub fn unsaved(&self) -> Vec<AccountId> {
        let lags = |keeper: &Arc<Keeper>| {
            keeper.vault_lags.load(Ordering::Relaxed)
                || self.services.store.has_uncommitted_grant(&keeper.id)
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
    fn current(&self, account: &AccountId) -> Option<Credential> {
        let current = match self.entries.load().get(account)? {
            Entry::Key(key) => key.current.load_full(),
            Entry::Grant(keeper) => keeper.current.load_full()?,
        };
        Some(Credential::clone(&current))
    }

    /// A source that is missing or half written for a moment leaves the last secret in place.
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
        let provider = self.providers.load().get(account).cloned();
        Box::pin(async move {
            match provider {
                Some(provider) => provider.check(&credential).await,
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

impl Key {
    async fn reread(&self) {
        let Some(file) = self.file.clone().map(SecretSource::File) else {
            return;
        };
        if let Ok(Ok(secret)) = tokio::task::spawn_blocking(move || file.read()).await {
            self.current.store(key_credential(Some(secret)));
        }
    }
}

fn key_credential(secret: Option<SecretString>) -> Arc<Credential> {
    Arc::new(Credential {
        fingerprint: fingerprint(secret.as_ref().map_or("", ExposeSecret::expose_secret)),
        secret: secret.map(Arc::new),
        ..Credential::default()
    })
}
