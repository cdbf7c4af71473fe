//! The operator's actions on accounts. Each takes effect before it is answered.

pub mod membership;
pub mod oauth;
pub mod orders;
pub mod renewal;

use std::sync::Arc;

use axum::Json;
use brama_actors::{AccountId, ProviderId, View, ports::Ledger};
use brama_store::{Decider, Decision};
use serde::Deserialize;
use utoipa::ToSchema;

use super::exchange::Refused;
use crate::{
    app::App,
    report::{ActionReport, Subscription},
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

/// What an operator did, in the journal's words.
struct Deed {
    kind: &'static str,
    result: &'static str,
    reason: Arc<str>,
}

impl Deed {
    const fn new(kind: &'static str, result: &'static str, reason: Arc<str>) -> Self {
        Self {
            kind,
            result,
            reason,
        }
    }

    async fn journal(&self, app: &App, account: &AccountId, provider: &ProviderId) {
        let Self {
            kind,
            result,
            reason,
        } = self;
        app.store.journal(Decision {
            kind,
            about: Decision::about_account(account, provider),
            by: Decider::Operator(reason),
            result,
            detail: None,
        });
        app.store.durable().await;
    }

    fn report(&self, app: &App, account: &View) -> ActionReport {
        let result = self.result;
        // It binds requests either way, but only what is stored may be vouched for.
        let failure = app
            .store
            .record_trouble()
            .map(|why| format!("{result}, but {why}"));
        report(app, account, result, failure)
    }
}

fn reason(given: &Option<String>) -> Arc<str> {
    let given = given.as_deref().map(str::trim);
    let reason = given.filter(|text| !text.is_empty()).unwrap_or(NO_REASON);
    String::from_iter(reason.chars().take(LONGEST_REASON)).into()
}

fn report(app: &App, account: &View, result: &str, failure: Option<String>) -> ActionReport {
    ActionReport {
        ok: failure.is_none(),
        result: result.into(),
        detail: failure,
        subscription: Subscription::new(app, account),
    }
}
