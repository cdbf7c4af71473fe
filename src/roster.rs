//! Who the accounts are: the config file's, and those added while the gateway runs.

use std::{collections::BTreeMap, num::NonZeroU32, sync::Arc};

use arc_swap::ArcSwap;
use brama_actors::{
    AccountId, AccountSpec, Actors, Kind, ProviderId, Record, Refusal, ports::Ledger,
};
use secrecy::{ExposeSecret, SecretString};
use tokio::sync::Mutex;

use crate::{
    Config,
    config::{self, DEFAULT_PRIORITY},
    credentials::{Grant, GrantError, Keyring, Member, Source, fingerprint},
    providers::Provider,
    store::{Definition, Holds, Store},
};

pub type Providers = BTreeMap<ProviderId, Arc<Provider>>;

pub struct Roster {
    config: Config,
    store: Arc<Store>,
    pub keyring: Arc<Keyring>,
    /// The configured providers, and the built-in ones that added accounts use.
    pub providers: ArcSwap<Providers>,
    /// One change at a time.
    changing: Mutex<()>,
}

pub struct Newcomer {
    pub id: AccountId,
    pub provider: ProviderId,
    pub priority: Option<u32>,
    pub max_concurrent: Option<NonZeroU32>,
    pub brings: Brings,
}

pub enum Brings {
    Nothing,
    Key(SecretString),
    Grant(Grant),
    VaultItem(String),
}

#[derive(Debug, thiserror::Error)]
pub enum RosterError {
    #[error("{place}: account '{account}' has no usable credential: {cause}")]
    Credential {
        place: String,
        account: AccountId,
        cause: GrantError,
    },
    #[error("the ledger is unavailable: {0}")]
    Store(#[from] sqlx::Error),
}

impl From<RosterError> for Refusal {
    fn from(error: RosterError) -> Self {
        Self::new(Kind::DependencyUnavailable, error.to_string())
    }
}

impl Roster {
    pub fn new(config: Config, store: Arc<Store>, keyring: Keyring) -> Self {
        Self {
            providers: ArcSwap::from_pointee(config.providers.clone()),
            config,
            store,
            keyring: Arc::new(keyring),
            changing: Mutex::new(()),
        }
    }

    /// Readies every account's provider and secret, and returns the accounts for the actors.
    pub async fn muster(&self) -> Result<Vec<AccountSpec>, RosterError> {
        let mut providers = self.config.providers.clone();
        let mut members: Vec<_> = self
            .config
            .accounts
            .iter()
            .map(|account| account.member.clone())
            .collect();
        for (id, definition) in self.store.added_accounts().await? {
            let provider = self
                .provider(&definition.provider)
                .filter(|_| !self.is_configured(&id));
            let Some(provider) = provider else {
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
                self.member(&id, definition, provider)
                    .map_err(|cause| self.unusable(id, cause))?,
            );
        }
        self.keyring
            .hold(&members)
            .await
            .map_err(|(id, cause)| self.unusable(id, cause))?;
        self.providers.store(Arc::new(providers));
        Ok(members.iter().map(|member| member.spec.clone()).collect())
    }

    /// A configured provider, or a built-in one that needs no settings.
    pub fn provider(&self, id: &ProviderId) -> Option<Arc<Provider>> {
        let in_use = || self.providers.load().get(id).cloned();
        self.config
            .providers
            .get(id)
            .cloned()
            .or_else(in_use)
            .or_else(|| self.config.built_in(id))
    }

    pub async fn add(&self, actors: &Actors, newcomer: Newcomer) -> Result<(), Refusal> {
        let _alone = self.changing.lock().await;
        let Newcomer { id, brings, .. } = &newcomer;
        if !config::is_name(id) {
            return Err(Refusal::bad_field("subscription_id", config::NAME_RULE));
        }
        let provider = self
            .provider(&newcomer.provider)
            .ok_or_else(|| unknown_provider(&newcomer.provider))?;
        let seal = |secret: &str| {
            self.keyring
                .seal()
                .seal(id, secret)
                .map_err(|error| Refusal::new(Kind::InternalError, error.to_string()))
        };
        let (holds, sealed_grant) = match brings {
            Brings::Nothing => (Holds::Nothing, None),
            Brings::Key(key) => (Holds::SealedKey(seal(key.expose_secret())?), None),
            Brings::Grant(grant) => (Holds::Grant, Some(seal(&grant.to_json())?)),
            Brings::VaultItem(item) => (Holds::VaultItem(item.clone()), None),
        };
        self.check_fit(brings, &provider).await?;
        let definition = Definition {
            provider: provider.id.clone(),
            priority: newcomer.priority.unwrap_or(DEFAULT_PRIORITY),
            max_concurrent: newcomer.max_concurrent,
            holds,
        };
        let add = self
            .store
            .add_account(id, &definition, sealed_grant.as_deref());
        if self.is_configured(id) || !add.await.map_err(RosterError::from)? {
            return Err(conflict(format!("there already is an account '{id}'")));
        }
        self.store.save(id, &Record::default());
        actors.reconcile(self.muster().await?).await;
        Ok(())
    }

    pub async fn remove(&self, actors: &Actors, id: &AccountId) -> Result<(), Refusal> {
        let _alone = self.changing.lock().await;
        if self.is_configured(id) {
            return Err(conflict(format!(
                "account '{id}' comes from the config; remove it there, or retire it"
            )));
        }
        self.store
            .remove_account(id)
            .await
            .map_err(RosterError::from)?;
        actors.reconcile(self.muster().await?).await;
        self.store.save(id, &Record::default());
        Ok(())
    }

    /// Renews the account that the grant belongs to, or adds one. Says which, and whether it is new.
    pub async fn log_in(
        &self,
        actors: &Actors,
        named: Option<AccountId>,
        provider: ProviderId,
        grant: Grant,
    ) -> Result<(AccountId, bool), Refusal> {
        let owner = self
            .keyring
            .holder_of(&provider, |own| own.identity().matches(&grant.identity()))
            .await;
        if let Some((named, owner)) = named
            .as_ref()
            .zip(owner.as_ref())
            .filter(|(named, owner)| named != owner)
        {
            return Err(conflict(format!(
                "this sign-in is that of account '{owner}', not '{named}'"
            )));
        }
        let id = named
            .or(owner)
            .unwrap_or_else(|| suggested_id(&provider, &grant));
        let Ok(existing) = actors.account(&id) else {
            let brings = Brings::Grant(grant);
            let newcomer = Newcomer {
                id: id.clone(),
                provider,
                priority: None,
                max_concurrent: None,
                brings,
            };
            return self.add(actors, newcomer).await.map(|()| (id, true));
        };
        if existing.spec.provider != provider || !existing.spec.holds_grant {
            return Err(conflict(format!(
                "account '{id}' does not hold a grant from '{provider}'"
            )));
        }
        let installed = self.keyring.install(&id, grant).await;
        installed
            .map_err(|error| conflict(format!("the grant was not taken for '{id}': {error}")))?;
        actors.maintain().await;
        Ok((id, false))
    }

    /// Two accounts on one grant would spend each other's refresh token.
    async fn check_fit(&self, brings: &Brings, provider: &Provider) -> Result<(), Refusal> {
        let twin = match brings {
            Brings::Nothing if provider.profile.needs_key => {
                return Err(Refusal::bad_field(
                    "api_key",
                    format!("an account at '{}' needs a key or a grant", provider.id),
                ));
            }
            Brings::Nothing | Brings::Key(_) => return Ok(()),
            _ if provider.oauth.is_none() => return Err(no_oauth(&provider.id)),
            Brings::Grant(grant) => {
                self.keyring
                    .holder_of(&provider.id, |own| own.mark() == grant.mark())
                    .await
            }
            Brings::VaultItem(item) => self.keyring.holder_of_item(item),
        };
        twin.map_or(Ok(()), |twin| {
            Err(conflict(format!(
                "account '{twin}' already holds this grant"
            )))
        })
    }

    fn member(
        &self,
        id: &AccountId,
        definition: Definition,
        provider: Arc<Provider>,
    ) -> Result<Arc<Member>, GrantError> {
        let source = match definition.holds {
            Holds::Nothing => Source::Nothing,
            Holds::SealedKey(sealed) => Source::Key {
                value: self.keyring.seal().open(id, &sealed)?,
                file: None,
            },
            Holds::Grant => Source::Own,
            Holds::VaultItem(item) => Source::Vault(self.config.vault.clone(), item),
        };
        let spec = AccountSpec {
            priority: definition.priority,
            max_concurrent: definition.max_concurrent,
            ..config::plain_spec(id, &provider)
        };
        let sign_in = self.config.default_sign_in(&source);
        Ok(Member::new(spec, provider, source, sign_in))
    }

    fn is_configured(&self, id: &AccountId) -> bool {
        self.config.account(id).is_some()
    }

    fn unusable(&self, account: AccountId, cause: GrantError) -> RosterError {
        let place = self
            .config
            .account(&account)
            .map_or("the ledger".into(), |account| account.place.clone());
        RosterError::Credential {
            place,
            account,
            cause,
        }
    }
}

/// Readable where the grant names its owner, and different for each of that owner's organisations.
fn suggested_id(provider: &ProviderId, grant: &Grant) -> AccountId {
    let identity = grant.identity();
    let owner = identity.subject.clone().or(identity.email.clone());
    let organisation = identity.organisation.unwrap_or_default();
    let distinct = owner.map_or(grant.mark(), |owner| {
        fingerprint(&format!("{provider} {owner} {organisation}"))
    });
    let name = identity
        .email
        .filter(|email| email.len() <= 64 && config::is_name(email));
    let name = name.unwrap_or_else(|| provider.chars().take(64).collect());
    format!("{name}-{distinct:.6}").as_str().into()
}

pub fn unknown_provider(id: &ProviderId) -> Refusal {
    let message = format!("provider '{id}' is neither configured nor built in with an address");
    Refusal::bad_field("provider", message)
}

pub fn no_oauth(id: &ProviderId) -> Refusal {
    conflict(format!(
        "provider '{id}' has no `oauth` settings; add them to the config"
    ))
}

fn conflict(message: String) -> Refusal {
    Refusal::new(Kind::StateConflict, message)
}
