//! Changing an account in place, which keeps all that the change does not name.

use std::num::NonZeroU32;

use brama_actors::{AccountId, AccountSpec, Refusal};
use brama_credentials::{Grant, GrantAge};
use brama_protocol::Usd;
use brama_store::{AccountDefinition, Period, StoredCredential};
use secrecy::ExposeSecret;

use super::{NewCredential, Registry, Stored, conflict, unknown_provider};
use crate::config::AccountConfig;

/// `None` leaves a setting as it is, and `Some(None)` removes a limit.
pub struct AccountChange {
    pub credential: NewCredential,
    pub priority: Option<u32>,
    pub max_concurrent: Option<Option<NonZeroU32>>,
    pub budget_usd: Option<Option<Usd>>,
    pub budget_period: Option<Period>,
}

impl AccountChange {
    /// The fields that it names, without their values.
    pub fn fields(&self) -> Vec<&'static str> {
        let named = [
            ("api_key", matches!(self.credential, NewCredential::Key(_))),
            ("grant", matches!(self.credential, NewCredential::Grant(_))),
            ("priority", self.priority.is_some()),
            ("max_concurrent", self.max_concurrent.is_some()),
            ("budget_usd", self.budget_usd.is_some()),
            ("budget_period", self.budget_period.is_some()),
        ];
        named
            .into_iter()
            .filter_map(|(field, is_named)| is_named.then_some(field))
            .collect()
    }

    fn apply(&self, definition: &mut AccountDefinition) {
        definition.priority = self.priority.unwrap_or(definition.priority);
        definition.max_concurrent = self.max_concurrent.unwrap_or(definition.max_concurrent);
        definition.budget = self
            .budget_usd
            .map_or(definition.budget, |usd| usd.map(Usd::nanos));
        definition.budget_period = self.budget_period.unwrap_or(definition.budget_period);
    }
}

impl Registry {
    /// Stores all of the change but a grant, which [`Self::replace_grant`] takes.
    pub async fn update(&self, id: &AccountId, change: &AccountChange) -> Result<Stored, Refusal> {
        let _guard = self.changing.lock().await;
        let mut key = None;
        if let NewCredential::Key(secret) = &change.credential {
            key = Some(StoredCredential::SealedKey(
                self.seal(id, secret.expose_secret())?,
            ));
        }
        let update = self.store.update_account(id, |definition| {
            change.apply(definition);
            if let Some(key) = key {
                definition.holds = key;
            }
        });
        if !self.write(update).await? {
            return Err(conflict(format!(
                "account '{id}' was changed meanwhile; look at it again"
            )));
        }
        Ok(self.apply_stored().await)
    }

    pub async fn replace_grant(&self, id: &AccountId, grant: Grant) -> Result<(), Refusal> {
        self.install(id, grant, GrantAge::Unknown).await
    }

    /// Refuses before any part of the change is made.
    pub async fn validate_change(
        &self,
        id: &AccountId,
        change: &AccountChange,
    ) -> Result<(), Refusal> {
        let spec = &self.actors.account(id)?.spec;
        let snapshot = self.snapshot();
        // A grant lives in the ledger or the vault, so a new one needs no change of the config.
        if let Some(configured) = snapshot
            .config
            .account(id)
            .filter(|_| change.fields() != ["grant"])
        {
            return Err(change_the_config(configured, &change.credential));
        }
        ensure_same_kind(spec, &change.credential)?;
        if matches!(change.credential, NewCredential::Nothing) {
            return Ok(());
        }
        let provider = snapshot
            .provider_for(id)
            .ok_or_else(|| unknown_provider(&spec.provider))?;
        self.validate_credential(id, &change.credential, provider)
            .await
    }
}

fn ensure_same_kind(spec: &AccountSpec, credential: &NewCredential) -> Result<(), Refusal> {
    let (field, holds) = match credential {
        NewCredential::Key(_) if spec.holds_grant => ("api_key", "holds a grant"),
        NewCredential::Grant(_) if !spec.holds_grant => ("grant", "holds no grant"),
        _ => return Ok(()),
    };
    let message = format!(
        "account '{}' {holds}; add another account for this credential",
        spec.id
    );
    Err(Refusal::bad_field(field, message))
}

fn change_the_config(account: &AccountConfig, credential: &NewCredential) -> Refusal {
    let AccountConfig { spec, place, .. } = account;
    let cure = match (credential, account.credential.location()) {
        (NewCredential::Key(_), Some(location)) => format!("its credential is in {location}"),
        _ => "change it there".into(),
    };
    conflict(format!(
        "account '{}' comes from the config ({place}); {cure}",
        spec.id
    ))
}
