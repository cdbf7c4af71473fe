//! The operator's actions on accounts. Each takes effect before it is answered.

pub mod commands;
pub mod membership;
pub mod oauth;
pub mod renewal;
pub mod update;

use std::sync::Arc;

use axum::{
    Json,
    extract::{FromRef, FromRequestParts},
    http::request::Parts,
};
use brama_actors::{AccountId, Actors, ProviderId, View, ports::Ledger};
use brama_store::{Decision, Store};
use serde::Deserialize;
use utoipa::ToSchema;

use super::{actions::given_reason, auth::Admin, refusal::Refused, state::RouterState};
use crate::{
    registry::Registry,
    report::{ActionReport, Subscription},
};

const NO_REASON: &str = "no reason given";

type ActionResult = Result<Json<ActionReport>, Refused>;

/// Who acts on accounts, and what the action works with.
pub struct Accounts {
    admin: Admin,
    registry: Arc<Registry>,
    actors: Actors,
    store: Arc<Store>,
}

impl FromRequestParts<RouterState> for Accounts {
    type Rejection = Refused;

    async fn from_request_parts(head: &mut Parts, state: &RouterState) -> Result<Self, Refused> {
        Ok(Self {
            admin: Admin::from_request_parts(head, state).await?,
            registry: FromRef::from_ref(state),
            actors: FromRef::from_ref(state),
            store: FromRef::from_ref(state),
        })
    }
}

#[derive(Deserialize, ToSchema)]
pub struct Action {
    #[schema(value_type = String)]
    subscription_id: AccountId,
    reason: Option<String>,
}

/// What an operator did, in the journal's words.
struct AuditEntry {
    kind: &'static str,
    result: &'static str,
    reason: Arc<str>,
    detail: Option<String>,
}

impl AuditEntry {
    const fn new(kind: &'static str, result: &'static str, reason: Arc<str>) -> Self {
        Self {
            kind,
            result,
            reason,
            detail: None,
        }
    }

    async fn journal(&self, accounts: &Accounts, account: &AccountId, provider: &ProviderId) {
        let store = &accounts.store;
        let Self {
            kind,
            result,
            reason,
            detail,
        } = self;
        store.journal(Decision {
            kind,
            about: Decision::about_account(account, provider),
            by: accounts.admin.because(reason),
            result,
            detail: detail.as_deref(),
        });
        store.durable().await;
    }

    fn report(&self, accounts: &Accounts, account: &View) -> ActionReport {
        let result = self.result;
        // The change applies even if the ledger failed, but the report is `ok` only once it is
        // stored.
        let failure = accounts
            .store
            .ledger_error()
            .map(|why| format!("{result}, but {why}"));
        let mut report = report(accounts, account, result, failure);
        // The ledger has the entry too, so this is only a warning.
        report.detail = report.detail.or(accounts
            .store
            .write_errors()
            .map(|why| format!("{result}, but {why}")));
        report
    }
}

fn reason(given: &Option<String>) -> Arc<str> {
    given_reason(given).unwrap_or(NO_REASON).into()
}

fn report(
    accounts: &Accounts,
    account: &View,
    result: &str,
    failure: Option<String>,
) -> ActionReport {
    ActionReport {
        ok: failure.is_none(),
        result: result.into(),
        detail: failure,
        subscription: Subscription::new(
            account,
            &accounts.registry.snapshot(),
            &accounts.store,
            accounts.actors.now(),
        ),
    }
}
