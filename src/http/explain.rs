//! The admin routes for walks, forecasts and the journal.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
};
use brama_actors::{Actors, Kind, Refusal, RequestId};
use brama_protocol::Endpoint;
use brama_store::{LogFilter, Store};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::{auth::Admin, body::AdminQuery, refusal::Refused, scope::RequestScope};
use crate::{
    admission::Admission,
    budgets::Budgets,
    catalog::{Catalog, Selector},
    clients::Client,
    dispatch::Recorder,
    explain::{Explanation, Forecaster},
};

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct Recent {
    /// 50 unless given, and at most 1,000.
    limit: Option<u16>,
}

#[derive(Serialize, ToSchema)]
pub struct RecentWalks {
    ok: bool,
    requests: Vec<Explanation>,
}

#[derive(Deserialize, IntoParams)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct ExplainQuery {
    model: String,
    /// Ask as this client, within its allowlists.
    client: Option<String>,
    /// Ask at this path; `/v1/chat/completions` unless given.
    endpoint: Option<String>,
}

/// What became of a request, and what it cost
#[utoipa::path(
    get, path = "/v1/admin/requests/{id}",
    params(("id" = String, Path, description = "The `x-request-id` of its answer.")),
    responses((status = OK, body = Explanation)),
)]
pub async fn request(
    _: Admin,
    State(store): State<Arc<Store>>,
    State(catalog): State<Arc<Catalog>>,
    State(recorder): State<Arc<Recorder>>,
    Path(id): Path<String>,
) -> Result<Json<Explanation>, Refused> {
    let unknown = || {
        let message = "no request of this id is on record: it was not for a model, runs on another node, or is too old";
        Refusal::new(Kind::UnknownRecord, message)
    };
    let id = RequestId::find_in(&id).unwrap_or(&id);
    let mut logged = None;
    if let Some(id) = RequestId::parse(id) {
        let filter = LogFilter {
            id: Some(id.to_bytes()),
            ..LogFilter::default()
        };
        logged = match recorder.running(&filter).pop() {
            None => store.requests(&filter, 1).await?.pop(),
            running => running,
        };
    }
    let walk = store.walk(id).await?;
    let walk = walk.and_then(|walk| serde_json::from_str(&walk).ok());
    let explanation = match logged {
        Some(logged) => Explanation::of_logged(logged.into(), walk),
        None => walk.ok_or_else(unknown)?,
    };
    Ok(Json(explanation.with_lessons(&catalog.learning)))
}

/// The latest walks that met a failure
#[utoipa::path(
    get, path = "/v1/admin/requests",
    params(Recent),
    responses((status = OK, body = RecentWalks)),
)]
pub async fn recent(
    State(store): State<Arc<Store>>,
    AdminQuery(recent): AdminQuery<Recent>,
) -> Result<Json<RecentWalks>, Refused> {
    let stored = store
        .recent_walks(recent.limit.unwrap_or(50).min(1000))
        .await?;
    let requests = stored
        .iter()
        .filter_map(|walk| serde_json::from_str(walk).ok())
        .collect();
    Ok(Json(RecentWalks { ok: true, requests }))
}

/// What would become of a request now, without calling a provider
#[utoipa::path(
    get, path = "/v1/admin/explain",
    params(ExplainQuery),
    responses((status = OK, body = Explanation)),
)]
pub async fn model(
    State(actors): State<Actors>,
    State(catalog): State<Arc<Catalog>>,
    State(budgets): State<Arc<Budgets>>,
    State(admission): State<Arc<Admission>>,
    scope: RequestScope,
    AdminQuery(query): AdminQuery<ExplainQuery>,
) -> Result<Json<Explanation>, Refused> {
    let unknown = || Refusal::bad_field("client", "there is no client of this name");
    let client = match &query.client {
        Some(name) => scope
            .snapshot
            .keys
            .named(name)
            .ok_or_else(unknown)?
            .client
            .clone(),
        None => Arc::new(Client::operator()),
    };
    let selector = Selector {
        catalog: &catalog,
        snapshot: &scope.snapshot,
        client: &client,
        endpoint: query
            .endpoint
            .as_deref()
            .map_or(Ok(Endpoint::Chat), endpoint_at)?,
        offers_tools: false,
        discovers: false,
    };

    let forecaster = Forecaster {
        selector,
        actors: &actors,
        budgets: &budgets,
        admission: &admission,
    };
    Ok(Json(forecaster.explain(&query.model).await))
}

fn endpoint_at(path: &str) -> Result<Endpoint, Refusal> {
    let mut all = Endpoint::V1.into_iter().chain(Endpoint::GEMINI);
    all.find(|endpoint| path.ends_with(endpoint.path()))
        .ok_or_else(|| {
            Refusal::bad_field(
                "endpoint",
                "`endpoint` is a path that takes a model, such as /v1/messages",
            )
        })
}

#[derive(Serialize, ToSchema)]
pub struct Journal {
    ok: bool,
    /// Every node's, newest first.
    #[schema(value_type = Vec<Object>)]
    entries: Vec<serde_json::Value>,
}

/// The latest decisions, by operators and by Brama
#[utoipa::path(
    get, path = "/v1/admin/journal",
    params(Recent),
    responses((status = OK, body = Journal)),
)]
pub async fn journal(
    State(store): State<Arc<Store>>,
    AdminQuery(recent): AdminQuery<Recent>,
) -> Result<Json<Journal>, Refused> {
    let stored = store
        .recent_entries(recent.limit.unwrap_or(50).min(1000))
        .await?;
    Ok(Json(Journal {
        ok: true,
        entries: stored
            .iter()
            .filter_map(|entry| serde_json::from_str(entry).ok())
            .collect(),
    }))
}
