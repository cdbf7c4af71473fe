//! Changing an account in place.

use std::num::NonZeroU32;

use axum::Json;
use brama_actors::{AccountId, Refusal};
use brama_protocol::Usd;
use brama_store::Period;
use serde::{Deserialize, Deserializer};
use serde_json::Value;
use utoipa::ToSchema;

use super::{
    Accounts, ActionResult, AuditEntry,
    membership::{parse_grant, parse_key},
    reason,
};
use crate::{
    http::body::AdminJson,
    registry::{AccountChange, NewCredential},
    report::ActionReport,
};

/// A field that is left out stays as it is, and a null removes a limit.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct AccountUpdate {
    #[schema(value_type = String)]
    subscription_id: AccountId,
    api_key: Option<String>,
    #[schema(value_type = Option<Object>)]
    grant: Option<Value>,
    priority: Option<u32>,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<u32>, minimum = 1)]
    max_concurrent: Option<Option<NonZeroU32>>,
    #[serde(default, deserialize_with = "given")]
    #[schema(value_type = Option<Usd>)]
    budget_usd: Option<Option<Usd>>,
    budget_period: Option<Period>,
    reason: Option<String>,
}

/// Replace an account's key or grant, or change its settings
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/update",
    operation_id = "update_account",
    request_body = AccountUpdate,
    responses((status = OK, body = ActionReport)),
)]
pub async fn update(
    accounts: Accounts,
    AdminJson(update): AdminJson<AccountUpdate>,
) -> ActionResult {
    let Accounts {
        registry, actors, ..
    } = &accounts;
    let id = &update.subscription_id;
    let change = update.change()?;
    let mut fields = change.fields();
    if fields.is_empty() {
        let message = "name something to change: `api_key`, `grant`, `priority`, `max_concurrent`, `budget_usd` or `budget_period`";
        return Err(Refusal::bad_field("subscription_id", message).into());
    }
    registry.validate_change(id, &change).await?;
    let before = actors.account(id)?;
    let entry = |fields: &[&str]| AuditEntry {
        detail: Some(fields.join(", ")),
        ..AuditEntry::new("subscription_update", "updated", reason(&update.reason))
    };
    // Each step is journaled by itself, since the second may fail.
    if let NewCredential::Grant(grant) = &change.credential {
        registry.replace_grant(id, grant.clone()).await?;
        entry(&["grant"])
            .journal(&accounts, id, &before.spec.provider)
            .await;
        fields.retain(|field| *field != "grant");
    }
    if !fields.is_empty() {
        let stored = registry.update(id, &change).await?;
        entry(&fields)
            .journal(&accounts, id, &before.spec.provider)
            .await;
        stored.ensure_applied()?;
    }
    let account = actors.account(id)?;
    let mut report = entry(&fields).report(&accounts, &account);
    if update.api_key.is_some()
        && account.record.credential.fingerprint == before.record.credential.fingerprint
    {
        report.note("this is the key that it had");
    }
    if account.record.retirement.is_some() {
        report.note("it stays retired until it is reinstated");
    }
    Ok(Json(report))
}

impl AccountUpdate {
    fn change(&self) -> Result<AccountChange, Refusal> {
        let credential = match (&self.api_key, &self.grant) {
            (None, None) => NewCredential::Nothing,
            (Some(key), None) => parse_key(key)?,
            (None, Some(grant)) => NewCredential::Grant(parse_grant(grant)?),
            (Some(_), Some(_)) => {
                return Err(Refusal::bad_field(
                    "api_key",
                    "give `api_key` or `grant`, not both",
                ));
            }
        };
        Ok(AccountChange {
            credential,
            priority: self.priority,
            max_concurrent: self.max_concurrent,
            budget_usd: self.budget_usd,
            budget_period: self.budget_period,
        })
    }
}

/// Tells a null from a field that is left out.
fn given<'de, T: Deserialize<'de>, D: Deserializer<'de>>(input: D) -> Result<Option<T>, D::Error> {
    T::deserialize(input).map(Some)
}
