//! The admin routes for client keys and their usage.

use std::{sync::Arc, time::Duration};

use axum::{Json, extract::State};
use brama_actors::{Refusal, ports::Ledger};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    auth::Admin,
    body::{AdminJson, AdminQuery},
    exchange::Refused,
};
use crate::{
    app::App,
    clients::Terms,
    report::{KeyList, UsageReport},
    store::{Decider, Decision, Grouping, HOUR_MS},
};

#[derive(Serialize, Deserialize)]
pub struct NewKey {
    pub name: String,
    #[serde(flatten)]
    terms: serde_json::Map<String, Value>,
}

#[derive(Serialize, Deserialize)]
pub struct CreatedKey {
    pub ok: bool,
    pub name: String,
    /// Shown this once; only its hash is stored.
    pub key: String,
}

#[derive(Deserialize)]
pub struct KeyName {
    name: String,
}

#[derive(Deserialize)]
pub struct UsageQuery {
    /// Any of `client`, `model`, `account`, and `hour` or `day`, with commas between.
    #[serde(default)]
    by: String,
    #[serde(default, with = "humantime_serde")]
    since: Option<Duration>,
}

pub async fn list(_: Admin, State(app): State<Arc<App>>) -> Json<KeyList> {
    Json(KeyList::new(&app))
}

pub async fn create(
    State(app): State<Arc<App>>,
    AdminJson(new): AdminJson<NewKey>,
) -> Result<Json<CreatedKey>, Refused> {
    // Apart from the name, so that a misspelt limit is refused and not ignored.
    let terms: Terms = super::body::parse(&Value::from(new.terms).to_string().into_bytes())?;
    let key = app.roster.create_key(&app, &new.name, &terms).await?;
    journal(&app, "key_create", &new.name, "created").await;
    Ok(Json(CreatedKey {
        ok: true,
        name: new.name,
        key,
    }))
}

pub async fn revoke(
    State(app): State<Arc<App>>,
    AdminJson(key): AdminJson<KeyName>,
) -> Result<Json<KeyList>, Refused> {
    app.roster.revoke_key(&app, &key.name).await?;
    journal(&app, "key_revoke", &key.name, "revoked").await;
    Ok(Json(KeyList::new(&app)))
}

pub async fn usage(
    State(app): State<Arc<App>>,
    AdminQuery(query): AdminQuery<UsageQuery>,
) -> Result<Json<UsageReport>, Refused> {
    let mut by = Grouping::default();
    for name in query.by.split(',').filter(|name| !name.is_empty()) {
        match name {
            "client" => by.client = true,
            "model" => by.model = true,
            "account" => by.account = true,
            "hour" => by.span_ms = Some(HOUR_MS),
            "day" => by.span_ms = Some(24 * HOUR_MS),
            _ => {
                return Err(Refusal::bad_field(
                    "by",
                    "`by` takes client, model, account, hour and day",
                )
                .into());
            }
        }
    }
    let since = query
        .since
        .and_then(|since| app.actors.now().checked_sub(since).ok());
    let rows = app
        .store
        .usage(by, since.map_or(0, |since| since.as_millisecond()))
        .await;
    Ok(Json(UsageReport {
        ok: true,
        rows: rows?,
    }))
}

async fn journal(app: &App, kind: &'static str, name: &str, result: &str) {
    let (about, by) = (json!({ "client": name }), Decider::Operator("brama keys"));
    app.store.journal(Decision {
        kind,
        about,
        by,
        result,
        detail: None,
    });
    app.store.durable().await;
}
