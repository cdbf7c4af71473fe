//! The admin token's guard on a route.

use axum::{extract::FromRequestParts, http::request::Parts};

use super::{refusal::Refused, scope::RequestScope};

/// Proof that the request carries the admin token.
pub struct Admin;

impl<S: Sync> FromRequestParts<S> for Admin {
    type Rejection = Refused;

    async fn from_request_parts(parts: &mut Parts, state: &S) -> Result<Self, Refused> {
        let scope = RequestScope::from_request_parts(parts, state).await?;
        scope.snapshot.keys.admin(&parts.headers)?;
        Ok(Self)
    }
}
