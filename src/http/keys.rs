//! The admin routes for client keys and their usage.

use std::{sync::Arc, time::Duration};

use axum::{Json, extract::State};
use brama_actors::{Refusal, ports::Ledger};
use brama_store::{Decider, Decision, Grouping, HOUR_MS, Store};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use utoipa::{IntoParams, ToSchema};

use super::{
    auth::Admin,
    body::{AdminJson, AdminQuery},
    refusal::Refused,
};
use crate::{
    clients::ClientLimits,
    registry::Registry,
    report::{KeyList, UsageReport},
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct NewKey {
    pub name: String,
    #[serde(flatten)]
    #[schema(value_type = ClientLimits)]
    limits: serde_json::Map<String, Value>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedKey {
    pub ok: bool,
    pub name: String,
    /// Shown this once; only its hash is stored.
    pub key: String,
}

#[derive(Deserialize, ToSchema)]
pub struct KeyName {
    name: String,
}

#[derive(Deserialize, IntoParams)]
#[into_params(parameter_in = Query)]
pub struct UsageQuery {
    /// Any of `client`, `model`, `account`, and `hour` or `day`, with commas between.
    #[serde(default)]
    by: String,
    /// How far back to count; from the beginning unless given.
    #[serde(default, with = "humantime_serde")]
    #[param(value_type = Option<String>, example = "7d")]
    since: Option<Duration>,
}

/// The clients and their limits
#[utoipa::path(get, path = "/v1/admin/keys", responses((status = OK, body = KeyList)))]
pub async fn list(
    _: Admin,
    State(registry): State<Arc<Registry>>,
    State(store): State<Arc<Store>>,
) -> Json<KeyList> {
    Json(KeyList::new(&registry.snapshot().keys, &store))
}

/// Make a client key
#[utoipa::path(
    post, path = "/v1/admin/keys",
    request_body = NewKey,
    responses((status = OK, body = CreatedKey)),
)]
pub async fn create(
    State(registry): State<Arc<Registry>>,
    State(store): State<Arc<Store>>,
    AdminJson(new): AdminJson<NewKey>,
) -> Result<Json<CreatedKey>, Refused> {
    // Parsed separately from the name, so that a misspelt limit is refused and not ignored.
    let limits: ClientLimits =
        super::body::parse(&Value::from(new.limits).to_string().into_bytes())?;
    let (key, stored) = registry.create_key(&new.name, &limits).await?;
    journal(&store, "key_create", &new.name, "created").await;
    stored.ensure_applied()?;
    Ok(Json(CreatedKey {
        ok: true,
        name: new.name,
        key,
    }))
}

/// End a client key at once
#[utoipa::path(
    post, path = "/v1/admin/keys/revoke",
    request_body = KeyName,
    responses((status = OK, body = KeyList)),
)]
pub async fn revoke(
    State(registry): State<Arc<Registry>>,
    State(store): State<Arc<Store>>,
    AdminJson(key): AdminJson<KeyName>,
) -> Result<Json<KeyList>, Refused> {
    let stored = registry.revoke_key(&key.name).await?;
    journal(&store, "key_revoke", &key.name, "revoked").await;
    stored.ensure_applied()?;
    Ok(Json(KeyList::new(&registry.snapshot().keys, &store)))
}

/// Calls and tokens by client, model, account and time
#[utoipa::path(
    get, path = "/v1/admin/usage",
    params(UsageQuery),
    responses((status = OK, body = UsageReport)),
)]
pub async fn usage(
    State(store): State<Arc<Store>>,
    AdminQuery(query): AdminQuery<UsageQuery>,
) -> Result<Json<UsageReport>, Refused> {
    let by = grouping(&query.by)?;
    let since = query
        .since
        .and_then(|since| Timestamp::now().checked_sub(since).ok());
    let rows = store
        .usage(by, since.map_or(0, |since| since.as_millisecond()))
        .await;
    Ok(Json(UsageReport {
        ok: true,
        rows: rows?,
    }))
}

fn grouping(names: &str) -> Result<Grouping, Refusal> {
    let mut by = Grouping::default();
    for name in names.split(',').filter(|name| !name.is_empty()) {
        match name {
            "client" => by.client = true,
            "model" => by.model = true,
            "account" => by.account = true,
            "hour" if by.span_ms.is_none() => by.span_ms = Some(HOUR_MS),
            "day" if by.span_ms.is_none() => by.span_ms = Some(24 * HOUR_MS),
            _ => {
                let message = "`by` takes client, model and account, and either hour or day";
                return Err(Refusal::bad_field("by", message));
            }
        }
    }
    Ok(by)
}

async fn journal(store: &Store, kind: &'static str, name: &str, result: &str) {
    let about = json!({ "client": name });
    let by = Decider::Operator("brama keys");
    store.journal(Decision {
        kind,
        about,
        by,
        result,
        detail: None,
    });
    store.durable().await;
}
