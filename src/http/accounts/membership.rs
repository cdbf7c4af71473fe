//! Accounts that join or leave while the gateway runs.

use std::{num::NonZeroU32, sync::Arc};

use axum::{Json, extract::State};
use brama_actors::{AccountId, ProviderId, Refusal};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{Acted, Action, Deed, reason};
use crate::{
    app::App,
    config::{SECRET_RULE, well_formed_secret},
    credentials::{Grant, Vault},
    http::body::AdminJson,
    report::ActionReport,
    roster::{Brings, Newcomer},
};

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
    api_key: Option<String>,
    #[schema(value_type = Option<Object>)]
    grant: Option<Value>,
    skarbiec: Option<String>,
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
pub async fn add(State(app): State<Arc<App>>, AdminJson(addition): AdminJson<Addition>) -> Acted {
    let newcomer = Newcomer {
        brings: addition.brings()?,
        id: addition.subscription_id.clone(),
        provider: addition.provider,
        priority: addition.priority,
        max_concurrent: addition.max_concurrent,
    };
    app.roster.add(&app, newcomer).await?;
    let account = app.actors.account(&addition.subscription_id)?;
    let deed = Deed::new("subscription_add", "added", reason(&addition.reason));
    Ok(Json(deed.journal(&app, &account).await))
}

/// Remove an added account and its secret
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/remove",
    request_body = Action,
    responses((status = OK, body = ActionReport)),
)]
pub async fn remove(State(app): State<Arc<App>>, AdminJson(action): AdminJson<Action>) -> Acted {
    let account = app.actors.account(&action.subscription_id)?;
    app.roster.remove(&app, &action.subscription_id).await?;
    let deed = Deed::new("subscription_remove", "removed", reason(&action.reason));
    Ok(Json(deed.journal(&app, &account).await))
}

/// Hand over the grant of a person's sign-in, for a new or a known account
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/login",
    request_body = Login,
    responses((status = OK, body = ActionReport)),
)]
pub async fn login(State(app): State<Arc<App>>, AdminJson(login): AdminJson<Login>) -> Acted {
    let grant = parse_grant(&login.grant)?;
    let (id, is_new) = app
        .roster
        .log_in(&app, login.subscription_id, login.provider, grant)
        .await?;
    let account = app.actors.account(&id)?;
    let result = if is_new { "added" } else { "renewed" };
    let deed = Deed::new("subscription_login", result, "brama accounts login".into());
    Ok(Json(deed.journal(&app, &account).await))
}

impl Addition {
    fn brings(&self) -> Result<Brings, Refusal> {
        match (&self.api_key, &self.grant, &self.skarbiec) {
            (None, None, None) => Ok(Brings::Nothing),
            (Some(key), None, None) => well_formed_secret(key).map(Brings::Key).ok_or_else(|| {
                Refusal::bad_field("api_key", format!("`api_key` must be {SECRET_RULE}"))
            }),
            (None, Some(grant), None) => parse_grant(grant).map(Brings::Grant),
            (None, None, Some(item)) if Vault::is_item_id(item) => {
                Ok(Brings::VaultItem(item.clone()))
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

fn parse_grant(document: &Value) -> Result<Grant, Refusal> {
    Grant::parse(&document.to_string())
        .map_err(|why| Refusal::bad_field("grant", format!("the grant {why}")))
}
