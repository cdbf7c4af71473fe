//! The routes for operators and their probes.

use std::sync::Arc;

use axum::{Json, extract::State, http::StatusCode};
use serde_json::{Value, json};

use super::{App, auth::Admin, body::AdminJson, exchange::Refused};
use crate::{
    measure::{self, Measurement, Trial},
    providers::{PROFILES, Profile},
    quota,
    report::{PoolReport, Readiness},
};

pub async fn health() -> Json<Value> {
    Json(json!({ "status": "ok", "version": env!("CARGO_PKG_VERSION") }))
}

pub async fn readiness(State(app): State<Arc<App>>) -> (StatusCode, Json<Readiness>) {
    let readiness = Readiness::new(&app);
    let status = match readiness.ready {
        true => StatusCode::OK,
        false => StatusCode::SERVICE_UNAVAILABLE,
    };
    (status, Json(readiness))
}

pub async fn pool(_: Admin, State(app): State<Arc<App>>) -> Json<PoolReport> {
    Json(PoolReport::new(&app))
}

pub async fn plan_usage(_: Admin, State(app): State<Arc<App>>) -> Json<PoolReport> {
    quota::read(&app, |_| true).await;
    Json(PoolReport::new(&app))
}

pub async fn maintain(_: Admin, State(app): State<Arc<App>>) -> Json<PoolReport> {
    app.actors.maintain().await;
    app.catalog.refresh(&app, std::time::Duration::ZERO).await;
    Json(PoolReport::new(&app))
}

pub async fn reload(_: Admin, State(app): State<Arc<App>>) -> Result<Json<Value>, Refused> {
    let needs_restart = app
        .roster
        .reload(&app)
        .await
        .map_err(brama_actors::Refusal::from)?;
    Ok(Json(json!({ "ok": true, "needs_restart": needs_restart })))
}

pub async fn measure(
    State(app): State<Arc<App>>,
    AdminJson(trial): AdminJson<Trial>,
) -> Result<Json<Measurement>, Refused> {
    Ok(Json(measure::measure(&app, &trial).await?))
}

pub async fn metrics(_: Admin, State(app): State<Arc<App>>) -> impl axum::response::IntoResponse {
    (
        [("content-type", prometheus::TEXT_FORMAT)],
        app.metrics.text(),
    )
}

/// Those that an account can be added to.
pub async fn providers(_: Admin, State(app): State<Arc<App>>) -> Json<Value> {
    let live = app.live();
    let row = |id: &str, profile: &Profile, configured: bool, takes_grants: bool| json!({ "id": id, "profile": profile.name, "configured": configured, "needs_key": profile.needs_key, "takes_grants": takes_grants });
    let in_use = live.providers.values().map(|provider| {
        row(
            &provider.id,
            provider.profile,
            true,
            provider.oauth.is_some(),
        )
    });
    let built_in = PROFILES
        .iter()
        .filter(|profile| profile.base_url.is_some() && !live.providers.contains_key(profile.name));
    let built_in = built_in.map(|profile| {
        row(
            profile.name,
            profile,
            false,
            profile.oauth.client_id.is_some(),
        )
    });
    Json(json!({ "providers": in_use.chain(built_in).collect::<Vec<_>>() }))
}
