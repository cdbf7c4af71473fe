//! Accounts that join or leave while the gateway runs.

use std::{num::NonZeroU32, sync::Arc, time::Duration};

use axum::Json;
use brama_actors::{AccountId, AccountSpec, Presence, ProviderId, Record, Refusal, View};
use brama_credentials::{Grant, Leaving, SECRET_RULE, Vault, well_formed_secret};
use brama_protocol::Usd;
use brama_store::{Decision, Period};
use serde::Deserialize;
use serde_json::Value;
use tokio::time::timeout;
use utoipa::ToSchema;

use super::{Accounts, ActionResult, AuditEntry, reason};
use crate::{
    config::DEFAULT_PRIORITY,
    http::body::AdminJson,
    registry::{LeftOut, NewAccount, NewCredential, Stored},
    report::ActionReport,
};

/// An added vault item is read before the answer, so that a misspelt one is reported at once.
const MAX_WAIT_FOR_VAULT: Duration = Duration::from_secs(5);

/// It brings at most one of `api_key`, `grant` and `skarbiec`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Addition {
    #[schema(value_type = String)]
    subscription_id: AccountId,
    #[schema(value_type = String)]
    provider: ProviderId,
    priority: Option<u32>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    max_concurrent: Option<NonZeroU32>,
    /// Once it has spent this in a period, it is passed over.
    budget_usd: Option<Usd>,
    #[serde(default)]
    budget_period: Period,
    api_key: Option<String>,
    #[schema(value_type = Option<Object>)]
    grant: Option<Value>,
    skarbiec: Option<String>,
    reason: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct Removal {
    #[schema(value_type = String)]
    subscription_id: AccountId,
    /// Leaves the grant valid at its provider.
    #[serde(default)]
    keep_grant: bool,
    reason: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct Login {
    #[schema(value_type = Option<String>)]
    subscription_id: Option<AccountId>,
    #[schema(value_type = String)]
    provider: ProviderId,
    #[schema(value_type = Object)]
    grant: Value,
}

/// Add an account
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/add",
    request_body = Addition,
    responses((status = OK, body = ActionReport)),
)]
pub async fn add(accounts: Accounts, AdminJson(addition): AdminJson<Addition>) -> ActionResult {
    let new_account = NewAccount {
        credential: addition.credential()?,
        id: addition.subscription_id.clone(),
        provider: addition.provider.clone(),
        priority: addition.priority,
        max_concurrent: addition.max_concurrent,
        budget_usd: addition.budget_usd,
        budget_period: addition.budget_period,
    };
    let id = &addition.subscription_id;
    let stored = accounts.registry.add(new_account).await?;
    let entry = AuditEntry::new("subscription_add", "added", reason(&addition.reason));
    entry.journal(&accounts, id, &addition.provider).await;
    stored.ensure_applied()?;
    let mut unread = None;
    if addition.skarbiec.is_some() {
        unread = timeout(MAX_WAIT_FOR_VAULT, accounts.actors.credential(id))
            .await
            .ok()
            .and_then(Result::err);
    }
    let mut report = entry.report(&accounts, &*accounts.actors.account(id)?);
    if let Some(Refusal { message, .. }) = unread {
        report.note(&format!("it cannot serve yet: {message}"));
    }
    Ok(Json(report))
}

/// Remove an added account and its secret, and revoke its grant
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/remove",
    request_body = Removal,
    responses((status = OK, body = ActionReport)),
)]
pub async fn remove(accounts: Accounts, AdminJson(action): AdminJson<Removal>) -> ActionResult {
    let id = &action.subscription_id;
    if let Some(left_out) = accounts.registry.snapshot().left_out(id) {
        return remove_left_out(&accounts, left_out, &action).await;
    }
    let account = accounts.actors.account(id)?;
    let (stored, grant) = accounts.registry.remove(id).await?;
    let entry = AuditEntry::new("subscription_remove", "removed", reason(&action.reason));
    entry.journal(&accounts, id, &account.spec.provider).await;
    let fate = match grant.filter(|_| !action.keep_grant) {
        Some(grant) => Some(revoke(&accounts, &account, grant, &entry.reason).await),
        None => None,
    };
    stored.ensure_applied()?;
    let mut report = entry.report(&accounts, &account);
    if let Some(fate) = fate {
        report.note(&fate);
    }
    let provider = &account.spec.provider;
    if accounts.registry.snapshot().pool(provider).is_empty() {
        report.note(&format!("'{provider}' has no account left"));
    }
    Ok(Json(report))
}

/// It has no actor, and no provider at which its grant could be revoked.
async fn remove_left_out(
    accounts: &Accounts,
    left_out: &LeftOut,
    action: &Removal,
) -> ActionResult {
    let LeftOut {
        id,
        provider,
        holds_grant,
        ..
    } = left_out.clone();
    let (stored, _) = accounts.registry.remove(&id).await?;
    let entry = AuditEntry::new("subscription_remove", "removed", reason(&action.reason));
    entry.journal(accounts, &id, &provider).await;
    stored.ensure_applied()?;
    let spec = AccountSpec {
        id,
        provider,
        priority: DEFAULT_PRIORITY,
        max_concurrent: None,
        holds_grant,
        holds_identity: false,
        signs_in: false,
    };
    let mut report = entry.report(
        accounts,
        &View::new(Arc::new(spec), Presence::Starting, Record::default()),
    );
    report.subscription.state = "left_out".into();
    if holds_grant {
        report.note("its grant was not revoked");
    }
    if report.subscription.configured.take().is_some() {
        report.note("the config's account of this name stays");
    }
    Ok(Json(report))
}

/// Says what has become of the grant.
async fn revoke(accounts: &Accounts, account: &View, grant: Leaving, reason: &str) -> String {
    let (result, fate) = match grant.revoke().await {
        Ok(true) => ("revoked", "its grant is revoked".into()),
        Ok(false) => {
            return "its grant stays valid, since the provider offers no revocation".into();
        }
        Err(error) => ("failed", format!("its grant may still be valid: {error}")),
    };
    accounts.store.journal(Decision {
        kind: "subscription_revoke",
        about: Decision::about(&account.spec),
        by: accounts.admin.because(reason),
        result,
        detail: Some(&fate),
    });
    fate
}

/// Hand over the grant of a person's sign-in, for a new or a known account
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/login",
    request_body = Login,
    responses((status = OK, body = ActionReport)),
)]
pub async fn login(accounts: Accounts, AdminJson(login): AdminJson<Login>) -> ActionResult {
    let grant = parse_grant(&login.grant)?;
    let (id, added) = accounts
        .registry
        .log_in(login.subscription_id, login.provider.clone(), grant)
        .await?;
    let result = if added.is_some() { "added" } else { "renewed" };
    let entry = AuditEntry::new("subscription_login", result, "brama accounts login".into());
    entry.journal(&accounts, &id, &login.provider).await;
    added.map_or(Ok(()), Stored::ensure_applied)?;
    Ok(Json(
        entry.report(&accounts, &*accounts.actors.account(&id)?),
    ))
}

impl Addition {
    fn credential(&self) -> Result<NewCredential, Refusal> {
        match (&self.api_key, &self.grant, &self.skarbiec) {
            (None, None, None) => Ok(NewCredential::Nothing),
            (Some(key), None, None) => parse_key(key),
            (None, Some(grant), None) => parse_grant(grant).map(NewCredential::Grant),
            (None, None, Some(item)) if Vault::is_item_id(item) => {
                Ok(NewCredential::VaultItem(item.clone()))
            }
            (None, None, Some(_)) => Err(Refusal::bad_field(
                "skarbiec",
                "`skarbiec` is not an item's id",
            )),
            _ => Err(Refusal::bad_field(
                "api_key",
                "give only one of `api_key`, `grant` and `skarbiec`",
            )),
        }
    }
}

pub(super) fn parse_key(key: &str) -> Result<NewCredential, Refusal> {
    let malformed = || Refusal::bad_field("api_key", format!("`api_key` must be {SECRET_RULE}"));
    well_formed_secret(key)
        .map(NewCredential::Key)
        .ok_or_else(malformed)
}

pub(super) fn parse_grant(document: &Value) -> Result<Grant, Refusal> {
    Grant::parse(&document.to_string())
        .map_err(|why| Refusal::bad_field("grant", format!("the grant {why}")))
}
