//! The routes for operators and their probes.

use std::sync::Arc;

use axum::{Json, extract::State, http::StatusCode};
use brama_actors::{Actors, Refusal};
use brama_providers::PROFILES;
use serde::Serialize;
use utoipa::ToSchema;

use super::{auth::Admin, body::AdminJson, refusal::Refused, scope::RequestScope};
use crate::{
    catalog::Catalog,
    live_check::{FreeCheck, FreeCheckRequest, LiveCheck, LoopRequest, LoopResult},
    measure::{MeasureRequest, Measurement, Measurer},
    quota::UsageReports,
    registry::Registry,
    report::{PoolReport, Readiness, Reloaded, Reporter},
    telemetry::Metrics,
};

#[derive(Serialize, ToSchema)]
#[schema(as = Health)]
pub struct Liveness {
    status: &'static str,
    version: &'static str,
}

#[derive(Serialize, ToSchema)]
pub struct ProviderList {
    providers: Vec<ProviderRow>,
}

#[derive(Serialize, ToSchema)]
struct ProviderRow {
    id: String,
    profile: &'static str,
    /// False for a built-in provider that is not in use yet.
    configured: bool,
    needs_key: bool,
    takes_grants: bool,
}

#[derive(Serialize, ToSchema)]
pub struct TokenHolder {
    /// Null for the gateway's own token.
    name: Option<String>,
    read_only: bool,
}

/// Whose admin token this is, and whether it may act
#[utoipa::path(get, path = "/v1/admin/token", responses((status = OK, body = TokenHolder)))]
pub async fn token(admin: Admin) -> Json<TokenHolder> {
    Json(TokenHolder {
        name: admin.name.as_deref().map(Into::into),
        read_only: admin.is_read_only,
    })
}

/// Whether the process runs
#[utoipa::path(get, path = "/health", responses((status = OK, body = Liveness)))]
pub async fn health() -> Json<Liveness> {
    Json(Liveness {
        status: "ok",
        version: env!("CARGO_PKG_VERSION"),
    })
}

/// Whether some account can serve
#[utoipa::path(
    get, path = "/readyz",
    responses((status = OK, body = Readiness), (status = SERVICE_UNAVAILABLE, body = Readiness)),
)]
pub async fn readiness(State(reporter): State<Arc<Reporter>>) -> (StatusCode, Json<Readiness>) {
    let readiness = Readiness::new(&reporter);
    let status = if readiness.ready {
        StatusCode::OK
    } else {
        StatusCode::SERVICE_UNAVAILABLE
    };
    (status, Json(readiness))
}

/// Every account's state
#[utoipa::path(get, path = "/v1/subscription-pool", responses((status = OK, body = PoolReport)))]
pub async fn pool(_: Admin, State(reporter): State<Arc<Reporter>>) -> Json<PoolReport> {
    Json(PoolReport::new(&reporter))
}

/// Read the providers' usage reports, then report on every account
#[utoipa::path(post, path = "/v1/plan-usage", responses((status = OK, body = PoolReport)))]
pub async fn plan_usage(
    _: Admin,
    State(usage): State<Arc<UsageReports>>,
    State(reporter): State<Arc<Reporter>>,
) -> Json<PoolReport> {
    usage.read(|_| true).await;
    Json(PoolReport::new(&reporter))
}

/// Run a maintenance pass, then report on every account
#[utoipa::path(post, path = "/v1/admin/maintain", responses((status = OK, body = PoolReport)))]
pub async fn maintain(
    _: Admin,
    State(actors): State<Actors>,
    State(catalog): State<Arc<Catalog>>,
    State(reporter): State<Arc<Reporter>>,
) -> Json<PoolReport> {
    actors.maintain().await;
    catalog.refresh(std::time::Duration::ZERO).await;
    Json(PoolReport::new(&reporter))
}

/// Read the config again
#[utoipa::path(post, path = "/v1/admin/reload", responses((status = OK, body = Reloaded)))]
pub async fn reload(
    _: Admin,
    State(registry): State<Arc<Registry>>,
) -> Result<Json<Reloaded>, Refused> {
    let reload = registry.reload().await.map_err(Refusal::from)?;
    Ok(Json(Reloaded {
        ok: true,
        needs_restart: reload.needs_restart.into_iter().map(Into::into).collect(),
        warnings: reload.warnings,
    }))
}

/// Measure models at a task, which spends tokens once confirmed
#[utoipa::path(
    post, path = "/v1/admin/tasks/measure",
    request_body = MeasureRequest,
    responses((status = OK, body = Measurement)),
)]
pub async fn measure(
    admin: Admin,
    State(measurer): State<Arc<Measurer>>,
    AdminJson(request): AdminJson<MeasureRequest>,
) -> Result<Json<Measurement>, Refused> {
    Ok(Json(measurer.measure(&request, &admin).await?))
}

/// Try each account with a free call, and say what tool loops would cost
#[utoipa::path(
    post, path = "/v1/admin/check/accounts",
    request_body = FreeCheckRequest,
    responses((status = OK, body = FreeCheck)),
)]
pub async fn check_accounts(
    State(check): State<Arc<LiveCheck>>,
    AdminJson(request): AdminJson<FreeCheckRequest>,
) -> Result<Json<FreeCheck>, Refused> {
    Ok(Json(check.free(&request).await?))
}

/// Run a small tool loop on a model, which spends tokens
#[utoipa::path(
    post, path = "/v1/admin/check/model",
    request_body = LoopRequest,
    responses((status = OK, body = LoopResult)),
)]
pub async fn check_model(
    State(check): State<Arc<LiveCheck>>,
    AdminJson(request): AdminJson<LoopRequest>,
) -> Json<LoopResult> {
    Json(check.tool_loop(request).await)
}

/// Metrics, in Prometheus's text format
#[utoipa::path(
    get, path = "/metrics",
    responses((status = OK, body = String, content_type = "text/plain")),
)]
pub async fn metrics(
    _: Admin,
    State(metrics): State<Arc<Metrics>>,
) -> impl axum::response::IntoResponse {
    ([("content-type", prometheus::TEXT_FORMAT)], metrics.text())
}

/// The providers that an account can be added to
#[utoipa::path(get, path = "/v1/admin/providers", responses((status = OK, body = ProviderList)))]
pub async fn providers(_: Admin, scope: RequestScope) -> Json<ProviderList> {
    let snapshot = scope.snapshot;
    let in_use = snapshot.providers.values();
    let in_use = in_use
        .filter(|it| !snapshot.config.lacks_address(&it.id))
        .map(|provider| ProviderRow {
            id: provider.id.to_string(),
            profile: provider.profile.name,
            configured: true,
            needs_key: provider.profile.needs_key,
            takes_grants: provider.oauth.is_some(),
        });
    let built_in = PROFILES
        .iter()
        .filter(|profile| {
            profile.base_url.is_some() && !snapshot.providers.contains_key(profile.name)
        })
        .map(|profile| ProviderRow {
            id: profile.name.into(),
            profile: profile.name,
            configured: false,
            needs_key: profile.needs_key,
            takes_grants: profile.oauth.client_id.is_some(),
        });
    Json(ProviderList {
        providers: in_use.chain(built_in).collect(),
    })
}
