//! Renewing an account's credential now.

use axum::{Json, extract::State};
use brama_actors::SignInStart;

use super::{Accounts, Action, ActionResult, reason, report};
use crate::{http::body::AdminJson, report::ActionReport};

/// Refresh an account's grant now
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/refresh",
    request_body = Action,
    responses((status = OK, body = ActionReport)),
)]
pub async fn refresh(
    State(accounts): State<Accounts>,
    AdminJson(action): AdminJson<Action>,
) -> ActionResult {
    let actors = &accounts.actors;
    let id = &action.subscription_id;
    let (result, failure) = match actors.refresh(id, reason(&action.reason)).await? {
        Ok(()) => ("refreshed", None),
        Err(cause) => ("failed", Some(cause.to_string())),
    };
    Ok(Json(report(
        &accounts,
        &*actors.account(id)?,
        result,
        failure,
    )))
}

/// Start an account's automatic sign-in
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/sign-in",
    request_body = Action,
    responses((status = OK, body = ActionReport)),
)]
pub async fn sign_in(
    State(accounts): State<Accounts>,
    AdminJson(action): AdminJson<Action>,
) -> ActionResult {
    let actors = &accounts.actors;
    let id = &action.subscription_id;
    let (result, failure) = match actors.sign_in(id, reason(&action.reason)).await? {
        SignInStart::Started => ("started", None),
        SignInStart::NotRun(why) => ("not_run", Some(why)),
        SignInStart::Failed(failure) => ("failed", Some(failure.to_string())),
    };
    Ok(Json(report(
        &accounts,
        &*actors.account(id)?,
        result,
        failure,
    )))
}
