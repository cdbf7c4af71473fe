//! The HTTP edge: who may call, what they may send, and how they are answered.

mod admin;

mod auth;
mod body;
mod exchange;
mod explain;
mod inference;
mod keys;
mod models;
mod operator;
mod orders;
pub mod server;

use std::sync::Arc;

use axum::{
    Router,
    extract::{Request, State},
    middleware,
    routing::{get, post},
};
use brama_actors::{Kind, Refusal};

use self::exchange::Refused;
use crate::{app::App, console, dialects::Endpoint};

pub fn router(app: Arc<App>) -> Router {
    let mut router = admin::routes();
    for endpoint in Endpoint::ALL {
        let handler = move |State(app), request| inference::handle(app, endpoint, request);
        router = router.route(&format!("/v1{}", endpoint.path()), post(handler));
    }
    router
        .route("/v1/models", get(models::for_client))
        .route("/v1/admin/models", get(models::for_operator))
        .route("/v1/plan-usage", post(operator::plan_usage))
        .route("/v1/admin/reload", post(operator::reload))
        .route("/v1/admin/tasks/measure", post(operator::measure))
        .route("/v1/subscription-pool", get(operator::pool))
        .route("/v1/admin/maintain", post(operator::maintain))
        .route("/metrics", get(operator::metrics))
        .route("/v1/admin/providers", get(operator::providers))
        .route("/v1/admin/requests", get(explain::recent))
        .route("/v1/admin/requests/{id}", get(explain::request))
        .route("/v1/admin/journal", get(explain::journal))
        .route("/v1/admin/explain", get(explain::model))
        .route("/v1/admin/keys", get(keys::list).post(keys::create))
        .route("/v1/admin/keys/revoke", post(keys::revoke))
        .route("/v1/admin/usage", get(keys::usage))
        .route("/health", get(operator::health))
        .route("/readyz", get(operator::readiness))
        .merge(console::routes())
        .fallback(unknown_path)
        .method_not_allowed_fallback(wrong_method)
        .layer(middleware::from_fn_with_state(app.clone(), exchange::wrap))
        .with_state(app)
}

async fn unknown_path(request: Request) -> Refused {
    let endpoint = exchange::endpoint(request.method(), request.uri());
    let message = format!(
        "Brama has no route {endpoint}; an OpenAI client's base URL ends in /v1, an Anthropic \
         client's does not"
    );
    Refusal::new(Kind::UnknownPath, message).into()
}

async fn wrong_method(request: Request) -> Refused {
    let endpoint = exchange::endpoint(request.method(), request.uri());
    Refusal::new(
        Kind::WrongMethod,
        format!("{endpoint} uses the wrong method"),
    )
    .into()
}
