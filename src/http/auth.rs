//! The admin token's guard on a route.

use std::sync::Arc;

use axum::{extract::FromRequestParts, http::request::Parts};

use super::exchange::Refused;
use crate::app::App;

/// Proof that the request carries the admin token.
pub struct Admin;

impl FromRequestParts<Arc<App>> for Admin {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, app: &Arc<App>) -> Result<Self, Refused> {
        app.live().keys.admin(&parts.headers)?;
        Ok(Self)
    }
}
