//! `GET /v1/models`, in one form that both official SDKs read.

use std::sync::Arc;

use axum::{Json, extract::State, http::HeaderMap};
use serde_json::{Value, json};

use super::{App, exchange::Refused};

pub async fn list(State(app): State<Arc<App>>, headers: HeaderMap) -> Result<Json<Value>, Refused> {
    let client = app.keys.client(&headers)?;
    let mut rows = Vec::new();
    for (id, provider) in app.roster.providers.load().iter() {
        let routes = provider.models.iter().map(|model| format!("{id}/{model}"));
        rows.extend(routes.filter(|route| client.may_use(route)).map(|route| {
            // Both SDKs require a date; the epoch is their own way to say "unknown".
            json!({
                "id": route,
                "object": "model",
                "created": 0,
                "owned_by": &**id,
                "type": "model",
                "lifecycle": "active",
                "display_name": route,
                "created_at": "1970-01-01T00:00:00Z",
            })
        }));
    }
    Ok(Json(json!({
        "object": "list",
        "has_more": false,
        "first_id": rows.first().map(|row| &row["id"]),
        "last_id": rows.last().map(|row| &row["id"]),
        "data": rows,
    })))
}
