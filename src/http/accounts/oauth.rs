//! What `brama accounts login` needs to know of a provider.

use std::sync::Arc;

use axum::{
    Json,
    extract::{Path, State},
};
use brama_actors::{AccountId, ProviderId};
use brama_providers::oauth::OAuth;

use crate::{
    http::{auth::Admin, refusal::Refused},
    registry::{self, Registry},
};

/// A provider's OAuth settings
#[utoipa::path(
    get, path = "/v1/admin/providers/{provider}/oauth",
    params(("provider" = String, Path)),
    responses((status = OK, body = OAuth)),
)]
pub async fn oauth(
    _: Admin,
    State(registry): State<Arc<Registry>>,
    Path(id): Path<ProviderId>,
) -> Result<Json<OAuth>, Refused> {
    let provider = registry
        .provider(&id)
        .ok_or_else(|| registry::unknown_provider(&id))?;
    let settings = provider.oauth.clone();
    Ok(Json(settings.ok_or_else(|| registry::no_oauth(&id))?))
}

/// A provider's OAuth settings, with the client id that it issued to this account, if any
#[utoipa::path(
    get, path = "/v1/admin/providers/{provider}/oauth/{account}",
    params(("provider" = String, Path), ("account" = String, Path)),
    responses((status = OK, body = OAuth)),
)]
pub async fn account_oauth(
    admin: Admin,
    State(registry): State<Arc<Registry>>,
    Path((provider, account)): Path<(ProviderId, AccountId)>,
) -> Result<Json<OAuth>, Refused> {
    let mut settings = oauth(admin, State(registry.clone()), Path(provider)).await?;
    if let Some(issued) = registry.credentials.issued_client(&account).await {
        settings.client_id = issued;
    }
    Ok(settings)
}
