//! Lets pages at the origins in `server.cors_origins` call Brama from a browser.

use std::{convert::Infallible, sync::Arc, time::Duration};

use axum::{extract::Request, response::Response, routing::Route};
use futures_util::FutureExt;
use tower::{Layer, Service, ServiceExt};
use tower_http::cors::{AllowHeaders, AllowOrigin, Any, CorsLayer};

use crate::Config;

const PREFLIGHT_LASTS: Duration = Duration::from_mins(10);

pub fn run(
    config: &Arc<Config>,
    mut route: Route,
    request: Request,
) -> impl Future<Output = Result<Response, Infallible>> + use<> {
    if config.cors_origins.is_empty() {
        return route.call(request).left_future();
    }
    let config = config.clone();
    let origins = AllowOrigin::predicate(move |origin, _| {
        let mut allowed = config.cors_origins.iter();
        allowed.any(|allowed| allowed == "*" || allowed == origin)
    });
    let cors = CorsLayer::new()
        .allow_origin(origins)
        .allow_methods(Any)
        // A wildcard would not cover `Authorization`.
        .allow_headers(AllowHeaders::mirror_request())
        .expose_headers(Any)
        .max_age(PREFLIGHT_LASTS);
    Box::pin(cors.layer(route).oneshot(request)).right_future()
}
