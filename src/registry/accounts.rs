//! Adding, removing and logging in accounts while the gateway runs.

use std::{num::NonZeroU32, sync::Arc};

use brama_actors::{AccountId, Kind, ProviderId, Refusal};
use brama_credentials::{Grant, GrantAge, GrantError, Leaving, fingerprint};
use brama_protocol::Usd;
use brama_providers::Provider;
use brama_store::{AccountDefinition, Period, StoredCredential};
use secrecy::{ExposeSecret, SecretString};

use super::{LeftOut, Registry, Stored, conflict};
use crate::config::{self, DEFAULT_PRIORITY};

pub struct NewAccount {
    pub id: AccountId,
    pub provider: ProviderId,
    pub priority: Option<u32>,
    pub max_concurrent: Option<NonZeroU32>,
    pub budget_usd: Option<Usd>,
    pub budget_period: Period,
    pub credential: NewCredential,
}

pub enum NewCredential {
    Nothing,
    Key(SecretString),
    Grant(Grant),
    VaultItem(String),
}

impl Registry {
    pub async fn add(&self, new_account: NewAccount) -> Result<Stored, Refusal> {
        let _guard = self.changing.lock().await;
        let NewAccount { id, credential, .. } = &new_account;
        if !config::is_name(id) {
            return Err(Refusal::bad_field("subscription_id", config::NAME_RULE));
        }
        let provider = self.provider(&new_account.provider).ok_or_else(|| {
            match self.snapshot().config.built_in(&new_account.provider) {
                Err(bad_address) => {
                    conflict(format!("in the gateway's environment, {bad_address}"))
                }
                Ok(_) => unknown_provider(&new_account.provider),
            }
        })?;
        if self.snapshot().config.lacks_address(&provider.id) {
            return Err(conflict(format!(
                "only the accounts of '{0}' have addresses, so this one would have none; add it to the config with its base_url, or set one under [providers.{0}]",
                provider.id
            )));
        }
        if let Some(LeftOut { cause, .. }) = self.snapshot().left_out(id) {
            return Err(conflict(format!(
                "there already is an account '{id}', left out because {cause}; remove it first"
            )));
        }
        let seal = |secret: &str| self.seal(id, secret);
        let (holds, sealed_grant) = match credential {
            NewCredential::Nothing => (StoredCredential::Nothing, None),
            NewCredential::Key(key) => (
                StoredCredential::SealedKey(seal(key.expose_secret())?),
                None,
            ),
            NewCredential::Grant(grant) => (StoredCredential::Grant, Some(seal(&grant.to_json())?)),
            NewCredential::VaultItem(item) => (StoredCredential::VaultItem(item.clone()), None),
        };
        self.validate_credential(id, credential, &provider).await?;
        let definition = AccountDefinition {
            provider: provider.id.clone(),
            priority: new_account.priority.unwrap_or(DEFAULT_PRIORITY),
            max_concurrent: new_account.max_concurrent,
            budget: new_account.budget_usd.map(Usd::nanos),
            budget_period: new_account.budget_period,
            spender: Some(format!("account {id} {:016x}", fastrand::u64(..))),
            holds,
        };
        let add = self
            .store
            .add_account(id, &definition, sealed_grant.as_deref());
        if self.snapshot().config.account(id).is_some() || !self.write(add).await? {
            return Err(conflict(format!("there already is an account '{id}'")));
        }
        self.store.forget(id).await;
        Ok(self.apply_stored().await)
    }

    /// Also returns the account's grant, if it is one that should be revoked.
    pub async fn remove(&self, id: &AccountId) -> Result<(Stored, Option<Leaving>), Refusal> {
        let grant = self.credentials.hold_for_removal(id).await;
        let _guard = self.changing.lock().await;
        let snapshot = self.snapshot();
        let configured = snapshot.config.account(id);
        let is_left_out = snapshot.left_out(id).is_some();
        if let Some(config::AccountConfig { place, .. }) = configured.filter(|_| !is_left_out) {
            return Err(conflict(format!(
                "account '{id}' comes from the config ({place}); remove it there, or retire it"
            )));
        }
        let shares_grant = configured.is_some_and(|it| it.credential.is_grant());
        self.write(self.store.remove_account(id, !shares_grant))
            .await?;
        let stored = self.apply_stored().await;
        if configured.is_none() {
            self.store.forget(id).await;
        }
        Ok((stored, grant))
    }

    /// Renews the account that the grant belongs to, or adds one. Returns the account's id, and the
    /// stored change if the account is new.
    pub async fn log_in(
        &self,
        named: Option<AccountId>,
        provider: ProviderId,
        grant: Grant,
    ) -> Result<(AccountId, Option<Stored>), Refusal> {
        let owner = self
            .credentials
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
        let Ok(existing) = self.actors.account(&id) else {
            let credential = NewCredential::Grant(grant);
            let new_account = NewAccount {
                id: id.clone(),
                provider,
                priority: None,
                max_concurrent: None,
                budget_usd: None,
                budget_period: Period::default(),
                credential,
            };
            return Ok((id, Some(self.add(new_account).await?)));
        };
        if existing.spec.provider != provider || !existing.spec.holds_grant {
            return Err(conflict(format!(
                "account '{id}' does not hold a grant from '{provider}'"
            )));
        }
        self.install(&id, grant, GrantAge::JustIssued).await?;
        Ok((id, None))
    }

    pub(super) async fn install(
        &self,
        id: &AccountId,
        grant: Grant,
        age: GrantAge,
    ) -> Result<(), Refusal> {
        let installed = self.credentials.install(id, grant, age).await;
        installed.map_err(|error| {
            conflict(match error {
                GrantError::Refresh { .. } => {
                    format!(
                        "the grant is unproven, so '{id}' took it only if its own was dead: {error}"
                    )
                }
                error => format!("the grant was not taken for '{id}': {error}"),
            })
        })?;
        self.actors.maintain().await;
        Ok(())
    }

    pub(super) fn seal(&self, id: &AccountId, secret: &str) -> Result<String, Refusal> {
        let sealed = self.credentials.sealer().seal(id, secret);
        sealed.map_err(|error| Refusal::new(Kind::InternalError, error.to_string()))
    }

    /// Checks that the credential suits the provider, and that no other account holds it. Two
    /// accounts on one grant would spend each other's refresh token, and two on one key would look
    /// like a spare while they share every limit.
    pub(super) async fn validate_credential(
        &self,
        id: &AccountId,
        credential: &NewCredential,
        provider: &Provider,
    ) -> Result<(), Refusal> {
        let duplicate = match credential {
            NewCredential::Nothing if provider.profile.needs_key => {
                return Err(Refusal::bad_field(
                    "api_key",
                    format!("an account at '{}' needs a key or a grant", provider.id),
                ));
            }
            NewCredential::Nothing => return Ok(()),
            NewCredential::Key(key) => {
                let snapshot = self.snapshot();
                let mut holders = self
                    .credentials
                    .holders_of_key(key.expose_secret())
                    .into_iter();
                let is_here = |other: &Arc<Provider>| {
                    other.id == provider.id && other.base_url == provider.base_url
                };
                holders
                    .find(|other| other != id && snapshot.provider_for(other).is_some_and(is_here))
            }
            _ if provider.oauth.is_none() => return Err(no_oauth(&provider.id)),
            NewCredential::Grant(grant) => {
                self.credentials
                    .holder_of(&provider.id, |own| own.token_hash() == grant.token_hash())
                    .await
            }
            NewCredential::VaultItem(item) => self.credentials.holder_of_item(item),
        };
        let what = if matches!(credential, NewCredential::Key(_)) {
            "key"
        } else {
            "grant"
        };
        duplicate.map_or(Ok(()), |duplicate| {
            Err(conflict(format!(
                "account '{duplicate}' already holds this {what}"
            )))
        })
    }
}

/// An account id from the grant's email if it has one, distinct for each of the owner's
/// organisations.
fn suggested_id(provider: &ProviderId, grant: &Grant) -> AccountId {
    let identity = grant.identity();
    let owner = identity.subject.clone().or(identity.email.clone());
    let organisation = identity.organisation.unwrap_or_default();
    let distinct = owner.map_or(grant.token_hash(), |owner| {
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
