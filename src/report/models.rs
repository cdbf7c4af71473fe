//! `/v1/models`: what a caller may use, in one form that both official SDKs read.

use brama_protocol::Endpoint;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use crate::{
    catalog::{Catalog, Selector},
    clients::Client,
    config::SELECTORS,
    core::failure::DatedFailure,
    registry::ConfigSnapshot,
};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ModelList {
    pub ok: bool,
    /// Envelopes for the discoveries that failed; the last good lists are still in `data`.
    #[schema(value_type = Vec<super::Envelope>)]
    pub errors: Vec<Value>,
    object: String,
    has_more: bool,
    first_id: Option<String>,
    last_id: Option<String>,
    pub data: Vec<ModelRow>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct ModelRow {
    pub id: String,
    object: String,
    r#type: String,
    display_name: String,
    lifecycle: String,
    /// Both SDKs require a date; the epoch is their own way to say "unknown".
    created: i64,
    created_at: String,
    owned_by: String,
    /// What an alias or a selector stands for now.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub routes: Vec<String>,
}

impl ModelList {
    pub async fn new(catalog: &Catalog, snapshot: &ConfigSnapshot, client: &Client) -> Self {
        let selector = Selector {
            catalog,
            snapshot,
            client,
            endpoint: Endpoint::Chat,
            discovers: true,
        };
        let mut data = Vec::new();
        let mut errors = Vec::new();

        for (provider, inventory) in selector
            .inventories(|provider| client.may_reach(&provider.id, ""), true)
            .await
        {
            let routes = inventory
                .models
                .iter()
                .map(|model| provider.route(&model.id));
            let named = snapshot.config.named_routes.iter().filter(|route| {
                route.provider == provider.id
                    && !inventory.models.iter().any(|model| model.id == route.model)
            });
            let allowed = routes
                .chain(named.cloned())
                .filter(|route| client.may_use_route(route));
            data.extend(
                allowed.map(|route| ModelRow::new(route.to_string(), &provider.id, Vec::new())),
            );
            errors.extend(inventory.errors.iter().map(DatedFailure::to_json));
        }

        let aliases = snapshot
            .config
            .aliases
            .keys()
            .map(String::as_str)
            .filter(|name| !SELECTORS.contains(name));
        let tasks = snapshot
            .config
            .tasks
            .keys()
            .map(|task| format!("task:{task}"));
        let names: Vec<_> = SELECTORS
            .into_iter()
            .chain(aliases)
            .map(str::to_owned)
            .chain(tasks)
            .collect();
        for name in names.into_iter().filter(|name| client.may_use(name)) {
            let candidates = selector.select(&name).await.unwrap_or_default().candidates;
            if !candidates.is_empty() {
                data.push(ModelRow::new(
                    name,
                    "brama",
                    candidates.iter().map(|one| one.route.to_string()).collect(),
                ));
            }
        }
        Self {
            ok: errors.is_empty(),
            errors,
            object: "list".into(),
            has_more: false,
            first_id: data.first().map(|row| row.id.clone()),
            last_id: data.last().map(|row| row.id.clone()),
            data,
        }
    }
}

impl ModelRow {
    fn new(id: String, owner: &str, routes: Vec<String>) -> Self {
        Self {
            display_name: id.clone(),
            id,
            object: "model".into(),
            r#type: "model".into(),
            lifecycle: "active".into(),
            created: 0,
            created_at: "1970-01-01T00:00:00Z".into(),
            owned_by: owner.into(),
            routes,
        }
    }
}
