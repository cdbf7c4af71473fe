//! The model lists.

use std::sync::Arc;

use axum::{Json, extract::State, http::HeaderMap};

use super::{auth::Admin, exchange::Refused};
use crate::{app::App, clients::Client, report::ModelList};

/// The models, aliases and selectors that this client may use
#[utoipa::path(get, path = "/v1/models", responses((status = OK, body = ModelList)))]
pub async fn for_client(
    State(app): State<Arc<App>>,
    headers: HeaderMap,
) -> Result<Json<ModelList>, Refused> {
    let client = app.live().keys.client(&headers)?;
    Ok(Json(ModelList::new(&app, &client).await))
}

/// Every model, alias and selector
#[utoipa::path(get, path = "/v1/admin/models", responses((status = OK, body = ModelList)))]
pub async fn for_operator(_: Admin, State(app): State<Arc<App>>) -> Json<ModelList> {
    Json(ModelList::new(&app, &Client::operator()).await)
}
