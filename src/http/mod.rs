//! The HTTP edge: who may call, what they may send, and how they are answered.

mod accounts;
mod actions;
mod auth;
mod body;
mod exchange;
mod explain;
mod inference;
mod keys;
mod models;
mod openapi;
mod operator;
mod routes;
pub mod server;

use std::sync::Arc;

use axum::{Router, extract::Request, middleware};
use brama_actors::{Kind, Refusal};

use self::exchange::Refused;
use crate::{app::App, console};

pub fn router(app: Arc<App>) -> Router {
    let to_end = middleware::from_fn_with_state(app.clone(), actions::run_to_end);
    Router::from(routes::guarded(|operators| operators.route_layer(to_end)))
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
