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
    roster::{self, Roster},
};

/// A provider's OAuth settings
#[utoipa::path(
    get, path = "/v1/admin/providers/{provider}/oauth",
    params(("provider" = String, Path)),
    responses((status = OK, body = OAuth)),
)]
pub async fn oauth(
    _: Admin,
    State(roster): State<Arc<Roster>>,
    Path(id): Path<ProviderId>,
) -> Result<Json<OAuth>, Refused> {
    let provider = roster
        .provider(&id)
        .ok_or_else(|| roster::unknown_provider(&id))?;
    let settings = provider.oauth.clone();
    Ok(Json(settings.ok_or_else(|| roster::no_oauth(&id))?))
}

/// A provider's OAuth settings, with the client id that it issued to this account, if any
#[utoipa::path(
    get, path = "/v1/admin/providers/{provider}/oauth/{account}",
    params(("provider" = String, Path), ("account" = String, Path)),
    responses((status = OK, body = OAuth)),
)]
pub async fn account_oauth(
    admin: Admin,
    State(roster): State<Arc<Roster>>,
    Path((provider, account)): Path<(ProviderId, AccountId)>,
) -> Result<Json<OAuth>, Refused> {
    let mut settings = oauth(admin, State(roster.clone()), Path(provider)).await?;
    if let Some(issued) = roster.keyring.issued_client(&account).await {
        settings.client_id = issued;
    }
    Ok(settings)
}
