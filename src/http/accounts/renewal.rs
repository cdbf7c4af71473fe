//! Renewing an account's credential now.

use axum::Json;
use brama_actors::{Refusal, SignInFailure, SignInStart};

use super::{Accounts, Action, ActionResult, AuditEntry, reason, report};
use crate::{http::body::AdminJson, report::ActionReport};

/// Refresh an account's grant now
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/refresh",
    request_body = Action,
    responses((status = OK, body = ActionReport)),
)]
pub async fn refresh(accounts: Accounts, AdminJson(action): AdminJson<Action>) -> ActionResult {
    let actors = &accounts.actors;
    let id = &action.subscription_id;
    note_who_asked(&accounts, "subscription_refresh", &action).await?;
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
pub async fn sign_in(accounts: Accounts, AdminJson(action): AdminJson<Action>) -> ActionResult {
    let actors = &accounts.actors;
    let id = &action.subscription_id;
    note_who_asked(&accounts, "subscription_sign_in", &action).await?;
    let start = actors.sign_in(id, reason(&action.reason)).await?;
    let account = actors.account(id)?;
    let (result, failure) = match start {
        SignInStart::Preceded => {
            let other = if account.signing_in.is_some() {
                "is running already"
            } else {
                "has just ended"
            };
            return Ok(Json(ActionReport {
                detail: Some(format!("not started, since a sign-in {other}")),
                ..report(&accounts, &account, "not_started", None)
            }));
        }
        SignInStart::Started => ("started", None),
        SignInStart::NotRun(why) => ("not_run", Some(why)),
        SignInStart::Failed(failure) => ("failed", Some(failure.to_string())),
    };
    Ok(Json(report(&accounts, &account, result, failure)))
}

/// Cancel an account's running sign-in
#[utoipa::path(
    post, path = "/v1/admin/subscription-pool/cancel-sign-in",
    request_body = Action,
    responses((status = OK, body = ActionReport)),
)]
pub async fn cancel_sign_in(
    accounts: Accounts,
    AdminJson(action): AdminJson<Action>,
) -> ActionResult {
    let id = &action.subscription_id;
    let reason = reason(&action.reason);
    accounts.actors.cancel_sign_in(id, &reason).await?;
    let account = accounts.actors.account(id)?;
    let attempt = account.record.sign_ins.last_attempt.as_ref();
    let (result, failure) = match attempt.and_then(|attempt| attempt.failure.as_ref()) {
        Some(failure) if &*failure.code == SignInFailure::CANCELLED => ("cancelled", None),
        Some(failure) => ("failed", Some(failure.to_string())),
        None => (
            "signed_in",
            Some("the sign-in had succeeded already".into()),
        ),
    };
    let entry = AuditEntry::new("subscription_cancel_sign_in", result, reason);
    entry.journal(&accounts, id, &account.spec.provider).await;
    Ok(Json(report(&accounts, &account, result, failure)))
}

/// A renewal journals its own result, perhaps much later, and does not know the admin's name.
async fn note_who_asked(
    accounts: &Accounts,
    kind: &'static str,
    action: &Action,
) -> Result<(), Refusal> {
    if accounts.admin.name.is_some() {
        let spec = &accounts.actors.account(&action.subscription_id)?.spec;
        let entry = AuditEntry::new(kind, "requested", reason(&action.reason));
        entry.journal(accounts, &spec.id, &spec.provider).await;
    }
    Ok(())
}
