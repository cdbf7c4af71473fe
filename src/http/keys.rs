//! The routes for client keys: the operator's, and a holder's view of its own.

use std::{sync::Arc, time::Duration};

use axum::{Json, extract::State, http::HeaderMap};
use brama_actors::{Kind, Refusal, ports::Ledger, time};
use brama_credentials::{SECRET_RULE, well_formed_secret};
use brama_store::{Decider, Decision, Store};
use secrecy::ExposeSecret;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};
use utoipa::ToSchema;

use super::{
    actions::given_reason,
    auth::Admin,
    body::{self, AdminJson, AdminQuery, NoQuery},
    refusal::Refused,
    scope::RequestScope,
};
use crate::{
    clients::{self, ClientLimits, Hash},
    registry::NewSecret,
    report::{KeyList, OwnKey, Reporter},
};

const MIN_IMPORTED_SECRET: usize = 16;
const DEFAULT_OVERLAP: Duration = Duration::from_hours(24);

#[derive(Deserialize, ToSchema)]
pub struct NewKey {
    name: String,
    /// A secret that callers already have, in place of a new one.
    key: Option<String>,
    /// The same by its SHA-256, in hex.
    key_sha256: Option<String>,
    reason: Option<String>,
    #[serde(flatten)]
    #[schema(value_type = ClientLimits)]
    limits: Map<String, Value>,
}

/// A field that is left out stays as it is, and a null removes it.
#[derive(Deserialize, ToSchema)]
pub struct KeyUpdate {
    name: String,
    reason: Option<String>,
    #[serde(flatten)]
    #[schema(value_type = ClientLimits)]
    limits: Map<String, Value>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Rotation {
    name: String,
    /// How long the old secret still works; a day unless given.
    #[serde(default, with = "humantime_serde")]
    #[schema(value_type = Option<String>, example = "1h")]
    overlap: Option<Duration>,
    reason: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct CreatedKey {
    pub ok: bool,
    pub name: String,
    /// Shown this once; only its hash is stored. Null for an imported secret.
    pub key: Option<String>,
    /// After a rotation, when the old secret ends.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub old_key_ends_at: Option<String>,
    /// What is probably a slip in its limits.
    pub warnings: Vec<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct KeyName {
    name: String,
    reason: Option<String>,
}

/// This key's own limits, and what it has spent
#[utoipa::path(get, path = "/v1/key", responses((status = OK, body = OwnKey)))]
pub async fn own(
    State(reporter): State<Arc<Reporter>>,
    scope: RequestScope,
    headers: HeaderMap,
) -> Result<Json<OwnKey>, Refused> {
    let keys = &scope.snapshot.keys;
    let client = keys.client(&headers)?;
    let key = keys.live().find(|key| Arc::ptr_eq(&key.client, &client));
    let key = key.ok_or_else(|| Refusal::new(Kind::InternalError, "the key has no record"))?;
    Ok(Json(OwnKey::new(key, &reporter.budgets)))
}

/// The clients, their limits and their spending
#[utoipa::path(get, path = "/v1/admin/keys", responses((status = OK, body = KeyList)))]
pub async fn list(State(reporter): State<Arc<Reporter>>, _: AdminQuery<NoQuery>) -> Json<KeyList> {
    Json(key_list(&reporter))
}

/// Make a client key, or import a secret as one
#[utoipa::path(
    post,
    path = "/v1/admin/keys",
    request_body = NewKey,
    responses((status = OK, body = CreatedKey)),
)]
pub async fn create(
    admin: Admin,
    State(reporter): State<Arc<Reporter>>,
    AdminJson(new): AdminJson<NewKey>,
) -> Result<Json<CreatedKey>, Refused> {
    let Reporter {
        registry, store, ..
    } = &*reporter;
    let (key, stored) = registry
        .create_key(&new.name, limits(&new.limits)?, new.secret()?)
        .await?;
    let result = if key.is_some() { "created" } else { "imported" };
    journal(
        store,
        by(&admin, &new.reason),
        ("key_create", result),
        &new.name,
        None,
    )
    .await;
    stored.ensure_applied()?;
    Ok(Json(CreatedKey {
        ok: true,
        warnings: warnings(&reporter, &new.name),
        name: new.name,
        key,
        old_key_ends_at: None,
    }))
}

/// Change some of a key's limits, keeping its secret and its spending
#[utoipa::path(
    post,
    path = "/v1/admin/keys/update",
    request_body = KeyUpdate,
    responses((status = OK, body = KeyList)),
)]
pub async fn update(
    admin: Admin,
    State(reporter): State<Arc<Reporter>>,
    AdminJson(update): AdminJson<KeyUpdate>,
) -> Result<Json<KeyList>, Refused> {
    let Reporter {
        registry, store, ..
    } = &*reporter;
    let read = limits(&update.limits)?;
    let mut changes = json!(read).as_object().cloned().unwrap_or_default();
    changes.retain(|field, _| update.limits.contains_key(field));
    let detail = json!(changes).to_string();
    let stored = registry.update_key(&update.name, changes, &read).await?;
    journal(
        store,
        by(&admin, &update.reason),
        ("key_update", "updated"),
        &update.name,
        Some(&detail),
    )
    .await;
    stored.ensure_applied()?;
    Ok(Json(KeyList {
        warnings: warnings(&reporter, &update.name),
        ..key_list(&reporter)
    }))
}

/// Give a key a new secret, and end the old one after an overlap
#[utoipa::path(
    post,
    path = "/v1/admin/keys/rotate",
    request_body = Rotation,
    responses((status = OK, body = CreatedKey)),
)]
pub async fn rotate(
    admin: Admin,
    State(reporter): State<Arc<Reporter>>,
    AdminJson(rotation): AdminJson<Rotation>,
) -> Result<Json<CreatedKey>, Refused> {
    let Reporter {
        registry, store, ..
    } = &*reporter;
    let name = rotation.name;
    let (key, ends_at, stored) = registry
        .rotate_key(&name, rotation.overlap.unwrap_or(DEFAULT_OVERLAP))
        .await?;
    let ends_at = time::utc(ends_at);
    let detail = format!("the old secret ends at {ends_at}");
    journal(
        store,
        by(&admin, &rotation.reason),
        ("key_rotate", "rotated"),
        &name,
        Some(&detail),
    )
    .await;
    stored.ensure_applied()?;
    Ok(Json(CreatedKey {
        ok: true,
        warnings: warnings(&reporter, &name),
        name,
        key,
        old_key_ends_at: Some(ends_at),
    }))
}

/// End a client key at once
#[utoipa::path(
    post,
    path = "/v1/admin/keys/revoke",
    request_body = KeyName,
    responses((status = OK, body = KeyList)),
)]
pub async fn revoke(
    admin: Admin,
    State(reporter): State<Arc<Reporter>>,
    AdminJson(key): AdminJson<KeyName>,
) -> Result<Json<KeyList>, Refused> {
    let stored = reporter.registry.revoke_key(&key.name).await?;
    journal(
        &reporter.store,
        by(&admin, &key.reason),
        ("key_revoke", "revoked"),
        &key.name,
        None,
    )
    .await;
    stored.ensure_applied()?;
    Ok(Json(key_list(&reporter)))
}

impl NewKey {
    fn secret(&self) -> Result<NewSecret, Refusal> {
        let hash = match (&self.key, &self.key_sha256) {
            (None, None) => return Ok(NewSecret::Random),
            (Some(key), None) => imported(key),
            (None, Some(hash)) => hex::FromHex::from_hex(hash).map_err(|_| {
                Refusal::bad_field("key_sha256", "`key_sha256` must be 64 hex digits")
            }),
            (Some(_), Some(_)) => Err(Refusal::bad_field(
                "key",
                "give `key` or `key_sha256`, not both",
            )),
        };
        hash.map(NewSecret::Imported)
    }
}

fn imported(key: &str) -> Result<Hash, Refusal> {
    let secret = well_formed_secret(key);
    match secret.as_ref().map(ExposeSecret::expose_secret) {
        Some(key) if key.len() >= MIN_IMPORTED_SECRET && !key.contains(' ') => {
            Ok(clients::hash(key))
        }
        _ => {
            let rule = format!(
                "`key` must be {SECRET_RULE}, and {MIN_IMPORTED_SECRET} characters or more with no space"
            );
            Err(Refusal::bad_field("key", rule))
        }
    }
}

/// A misspelt limit is refused, and not ignored.
fn limits(given: &Map<String, Value>) -> Result<ClientLimits, Refusal> {
    let known = json!(ClientLimits::default());
    if let Some(field) = given.keys().find(|field| known.get(field).is_none()) {
        let all = Vec::from_iter(
            known
                .as_object()
                .into_iter()
                .flatten()
                .map(|(name, _)| &**name),
        );
        let message = format!("unknown field `{field:.64}`; a key has {}", all.join(", "));
        return Err(Refusal::bad_field(&format!("{field:.64}"), message));
    }
    let mut set = given.clone();
    set.retain(|_, value| !value.is_null());
    body::parse(json!(set).to_string().as_bytes())
}

fn key_list(reporter: &Reporter) -> KeyList {
    KeyList::new(&reporter.registry.snapshot().keys, &reporter.budgets)
}

fn warnings(reporter: &Reporter, name: &str) -> Vec<String> {
    let snapshot = reporter.registry.snapshot();
    let slips = snapshot
        .keys
        .named(name)
        .into_iter()
        .flat_map(|key| snapshot.client_warnings(&key.client));
    slips.chain(reporter.store.write_errors()).collect()
}

fn by<'a>(admin: &'a Admin, reason: &'a Option<String>) -> Decider<'a> {
    admin.because(given_reason(reason).unwrap_or("brama keys"))
}

async fn journal(
    store: &Store,
    by: Decider<'_>,
    (kind, result): (&'static str, &str),
    name: &str,
    detail: Option<&str>,
) {
    store.journal(Decision {
        kind,
        about: json!({ "client": name }),
        by,
        result,
        detail,
    });
    store.durable().await;
}
