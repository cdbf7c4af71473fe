//! The routes for operators and their probes.

use std::sync::Arc;

use axum::{Json, extract::State, http::StatusCode};
use serde_json::{Value, json};

use super::{App, auth::Admin};
use crate::report::{PoolReport, Readiness};

pub async fn health() -> Json<Value> {
    Json(json!({ "status": "ok", "version": env!("CARGO_PKG_VERSION") }))
}

pub async fn readiness(State(app): State<Arc<App>>) -> (StatusCode, Json<Readiness>) {
    let (actors, store) = (&app.dispatcher.actors, &app.dispatcher.store);
    let draining = app.admission.is_draining();
    let readiness = Readiness::new(
        app.roster.providers.load().keys(),
        actors,
        store,
        &app.roster.keyring,
        draining,
    );
    let status = match readiness.ready {
        true => StatusCode::OK,
        false => StatusCode::SERVICE_UNAVAILABLE,
    };
    (status, Json(readiness))
}

pub async fn pool(_: Admin, State(app): State<Arc<App>>) -> Json<PoolReport> {
    Json(PoolReport::new(
        &app.dispatcher.actors,
        &app.dispatcher.store,
        &app.roster.keyring,
    ))
}

pub async fn maintain(admin: Admin, State(app): State<Arc<App>>) -> Json<PoolReport> {
    app.dispatcher.actors.maintain().await;
    pool(admin, State(app)).await
}
