//! The operator's actions on one account. Each takes effect before it is answered.

use std::{num::NonZeroU32, sync::Arc};

use axum::{
    Json,
    extract::{Path, State},
};
use brama_actors::{AccountId, ProviderId, Refusal, SignInStart, View, ports::Ledger};
use serde::Deserialize;
use serde_json::Value;
use utoipa::ToSchema;

use super::{App, auth::Admin, body::AdminJson, exchange::Refused, openapi::OAuthSettings};
use crate::{
    config::well_formed_secret,
    credentials::{Grant, Vault},
    providers::OAuth,
    report::{ActionReport, Subscription},
    roster::{self, Brings, Newcomer},
    store::{Decider, Decision},
};

const LONGEST_REASON: usize = 500;
const NO_REASON: &str = "no reason given";

type Acted = Result<Json<ActionReport>, Refused>;

#[derive(Deserialize, ToSchema)]
pub struct Action {
    #[schema(value_type = String)]
    subscription_id: AccountId,
    reason: Option<String>,
}

/// It brings at most one of `api_key`, `grant` and `skarbiec`.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct Addition {
    #[schema(value_type = String)]
    subscription_id: AccountId,
    #[schema(value_type = String)]
    provider: ProviderId,
    priority: Option<u32>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    max_concurrent: Option<NonZeroU32>,
    api_key: Option<String>,
    #[schema(value_type = Option<Object>)]
    grant: Option<Value>,
    skarbiec: Option<String>,
    reason: Option<String>,
}

#[derive(Deserialize, ToSchema)]
pub struct Login {
    #[schema(value_type = Option<String>)]
    subscription_id: Option<AccountId>,
    #[schema(value_type = String)]
    provider: ProviderId,
    #[schema(value_type = Object)]
    grant: Value,
}

/// Refresh an account's grant now
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/refresh",
    request_body = Action,
    responses((status = OK, body = ActionReport)),
)]
pub async fn refresh(State(app): State<Arc<App>>, AdminJson(action): AdminJson<Action>) -> Acted {
    let (actors, id) = (&app.actors, &action.subscription_id);
    let (result, failure) = match actors.refresh(id, reason(&action.reason)).await? {
        Ok(()) => ("refreshed", None),
        Err(cause) => ("failed", Some(cause.to_string())),
    };
    Ok(report(&app, &*actors.account(id)?, result, failure))
}

/// Start an account's automatic sign-in
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/sign-in",
    request_body = Action,
    responses((status = OK, body = ActionReport)),
)]
pub async fn sign_in(State(app): State<Arc<App>>, AdminJson(action): AdminJson<Action>) -> Acted {
    let (actors, id) = (&app.actors, &action.subscription_id);
    let (result, failure) = match actors.sign_in(id, reason(&action.reason)).await? {
        SignInStart::Started => ("started", None),
        SignInStart::NotRun(why) => ("not_run", Some(why)),
        SignInStart::Failed(failure) => ("failed", Some(failure.to_string())),
    };
    Ok(report(&app, &*actors.account(id)?, result, failure))
}

/// Add an account
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/add",
    request_body = Addition,
    responses((status = OK, body = ActionReport)),
)]
pub async fn add(State(app): State<Arc<App>>, AdminJson(addition): AdminJson<Addition>) -> Acted {
    let brings = match (addition.api_key, addition.grant, addition.skarbiec) {
        (None, None, None) => Brings::Nothing,
        (Some(key), None, None) => {
            let malformed =
                || Refusal::bad_field("api_key", "`api_key` must be one line of plain ASCII");
            Brings::Key(well_formed_secret(&key).ok_or_else(malformed)?)
        }
        (None, Some(grant), None) => Brings::Grant(parse_grant(&grant)?),
        (None, None, Some(item)) if Vault::is_item_id(&item) => Brings::VaultItem(item),
        (None, None, Some(_)) => {
            return Err(Refusal::bad_field("skarbiec", "`skarbiec` is not an item's id").into());
        }
        _ => {
            return Err(Refusal::bad_field(
                "api_key",
                "give only one of `api_key`, `grant` and `skarbiec`",
            )
            .into());
        }
    };
    let (actors, id) = (&app.actors, addition.subscription_id);
    let newcomer = Newcomer {
        id: id.clone(),
        provider: addition.provider,
        priority: addition.priority,
        max_concurrent: addition.max_concurrent,
        brings,
    };
    app.roster.add(&app, newcomer).await?;
    Ok(journaled(
        &app,
        &*actors.account(&id)?,
        "subscription_add",
        &addition.reason,
        "added",
    )
    .await)
}

/// Remove an added account and its secret
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/remove",
    request_body = Action,
    responses((status = OK, body = ActionReport)),
)]
pub async fn remove(State(app): State<Arc<App>>, AdminJson(action): AdminJson<Action>) -> Acted {
    let (actors, id) = (&app.actors, &action.subscription_id);
    let account = actors.account(id)?;
    app.roster.remove(&app, id).await?;
    Ok(journaled(
        &app,
        &account,
        "subscription_remove",
        &action.reason,
        "removed",
    )
    .await)
}

/// Hand over the grant of a person's sign-in, for a new or a known account
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/login",
    request_body = Login,
    responses((status = OK, body = ActionReport)),
)]
pub async fn login(State(app): State<Arc<App>>, AdminJson(login): AdminJson<Login>) -> Acted {
    let (actors, grant) = (&app.actors, parse_grant(&login.grant)?);
    let (id, is_new) = app
        .roster
        .log_in(&app, login.subscription_id, login.provider, grant)
        .await?;
    let (reason, result) = (
        Some("brama accounts login".into()),
        if is_new { "added" } else { "renewed" },
    );
    Ok(journaled(
        &app,
        &*actors.account(&id)?,
        "subscription_login",
        &reason,
        result,
    )
    .await)
}

/// A provider's OAuth settings
#[utoipa::path(
    get, path = "/v1/admin/providers/{provider}/oauth",
    params(("provider" = String, Path)),
    responses((status = OK, body = OAuthSettings)),
)]
pub async fn oauth(
    _: Admin,
    State(app): State<Arc<App>>,
    Path(id): Path<ProviderId>,
) -> Result<Json<OAuth>, Refused> {
    let provider = app
        .roster
        .provider(&id)
        .ok_or_else(|| roster::unknown_provider(&id))?;
    Ok(Json(
        provider
            .oauth
            .clone()
            .ok_or_else(|| roster::no_oauth(&id))?,
    ))
}

/// A provider's OAuth settings, with the client id that it issued to this account, if any
#[utoipa::path(
    get, path = "/v1/admin/providers/{provider}/oauth/{account}",
    params(("provider" = String, Path), ("account" = String, Path)),
    responses((status = OK, body = OAuthSettings)),
)]
pub async fn account_oauth(
    admin: Admin,
    State(app): State<Arc<App>>,
    Path((provider, account)): Path<(ProviderId, AccountId)>,
) -> Result<Json<OAuth>, Refused> {
    let mut settings = oauth(admin, State(app.clone()), Path(provider)).await?;
    if let Some(issued) = app.roster.keyring.issued_client(&account).await {
        settings.client_id = issued;
    }
    Ok(settings)
}

fn parse_grant(document: &Value) -> Result<Grant, Refusal> {
    Grant::parse(&document.to_string())
        .map_err(|why| Refusal::bad_field("grant", format!("the grant {why}")))
}

pub(super) fn reason(given: &Option<String>) -> Arc<str> {
    let given = given
        .as_deref()
        .map(str::trim)
        .filter(|reason| !reason.is_empty());
    given
        .unwrap_or(NO_REASON)
        .chars()
        .take(LONGEST_REASON)
        .collect::<String>()
        .into()
}

pub(super) async fn journaled(
    app: &App,
    account: &View,
    kind: &'static str,
    given: &Option<String>,
    result: &str,
) -> Json<ActionReport> {
    let (store, reason) = (&app.store, reason(given));
    let by = Decider::Operator(&reason);
    store.journal(Decision {
        kind,
        about: Decision::about(&account.spec),
        by,
        result,
        detail: None,
    });
    store.durable().await;
    // It binds requests either way, but only what is stored may be vouched for.
    report(
        app,
        account,
        result,
        store.trouble().map(|why| format!("{result}, but {why}")),
    )
}

fn report(app: &App, account: &View, result: &str, failure: Option<String>) -> Json<ActionReport> {
    Json(ActionReport {
        ok: failure.is_none(),
        result: result.into(),
        detail: failure,
        subscription: Subscription::new(app, account),
    })
}
