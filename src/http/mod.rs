//! The HTTP edge: who may call, what they may send, and how they are answered.

mod accounts;
mod actions;
mod auth;
mod azure;
mod body;
mod compression;
mod cors;
mod explain;
pub mod form;
mod gemini;
mod guesses;
mod inference;
mod keys;
mod models;
mod openapi;
mod operator;
mod refusal;
mod routes;
mod scope;
pub mod server;
mod spending;
mod state;
mod stored;
mod teams;
mod unknown;
mod websocket;

use std::sync::Arc;

use axum::{Router, middleware, routing::Route};
use tower::{ServiceExt, layer::layer_fn, service_fn};

pub use self::{keys::CreatedKey, scope::Entrance, state::Parts};
use self::{refusal::Refused, state::RouterState};
use crate::console;

pub fn router(parts: Parts) -> Router {
    let state = RouterState(Arc::new(parts));
    let entrance = state.0.entrance.clone();
    let entering = layer_fn(move |route: Route| {
        let entrance = entrance.clone();
        service_fn(move |request| scope::enter(entrance.clone(), route.clone(), request))
    });
    let complete = |routes: Router<RouterState>| -> Router {
        routes
            .fallback(unknown::path)
            .method_not_allowed_fallback(unknown::method)
            .layer(entering.clone())
            .with_state(state.clone())
    };
    let to_end = middleware::from_fn_with_state(state.0.actions.clone(), actions::run_to_end);
    let own = Router::from(routes::guarded(|operators| operators.route_layer(to_end)));
    let as_azure = complete(azure::routes())
        .into_service()
        .map_request(azure::to_own_path);
    complete(own.merge(console::routes())).nest_service(azure::PREFIX, as_azure)
}
