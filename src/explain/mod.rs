//! Explains a request: the walk that it took, or the one that it would take now.

mod forecast;
mod logged;

use std::collections::{BTreeMap, BTreeSet};

use brama_actors::{AccountId, Actors, Fixer, Outcome, Refusal, Route, Unavailable, Walk, time};
use brama_protocol::Usd;
use brama_store::Store;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{forecast::Forecaster, logged::RequestRow};
use crate::{
    catalog::{Learning, Lesson, RouteShare},
    telemetry::{RequestInfo, links},
};

const MAX_NAMED_ACCOUNTS: usize = 8;

/// A request's walk, as it is sent and stored. It holds no more than the refusal and the log do.
#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Explanation {
    /// Null for what would happen now.
    pub request_id: Option<String>,
    pub trace_id: Option<String>,
    pub at_ms: i64,
    pub client: String,
    pub endpoint: String,
    pub model: String,
    /// `served`, `abandoned`, `running`, or the refusal's code. A forecast may also say `would_serve`,
    /// `would_wait`, `may_fail` or `unknown`.
    pub result: String,
    pub message: Option<String>,
    pub fixer: Option<String>,
    pub recovery: Option<String>,
    pub retry_at_ms: Option<i64>,
    pub attempts: u32,
    /// In a large pool it names only some of the accounts that were skipped.
    pub steps: Vec<Step>,
    /// Every account that did not serve, by cause. `fixer` is only about the most telling one.
    pub causes: Vec<Cause>,
    /// Null if the price is unknown, or the request log does not have the request.
    pub cost_usd: Option<Usd>,
    /// Its entry in the request log.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub logged: Option<RequestRow>,
    /// By route, the hints that its model has refused and that Brama leaves out.
    #[serde(skip_serializing_if = "BTreeMap::is_empty")]
    pub learnt: BTreeMap<String, Vec<Lesson>>,
    /// In a forecast for an alias that shares by weight, each route's part of new conversations.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub split: Vec<RouteShare>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Cause {
    pub code: String,
    pub fixer: String,
    pub recovery: String,
    pub count: usize,
    /// The first few.
    pub accounts: Vec<String>,
    /// The soonest return among them.
    pub until_ms: Option<i64>,
}

#[derive(Default, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Step {
    pub account: String,
    pub route: String,
    /// `skipped`, `refused` or `served`; in a forecast also `next`, `standby`, `full` or `failing`.
    pub outcome: String,
    pub code: Option<String>,
    /// The provider's HTTP status.
    pub status: Option<u16>,
    pub detail: Option<String>,
    pub until_ms: Option<i64>,
}

/// Stores the walk of a request that was refused, or was served only after a failure.
pub fn store_walk(
    store: &Store,
    actors: &Actors,
    request: &RequestInfo,
    walk: Option<&Walk>,
    ending: Result<(&AccountId, &Route), &Refusal>,
) {
    let failures = walk.map_or(0, Walk::failures);
    if ending.is_ok() && failures == 0 {
        return;
    }
    let now = Timestamp::now();
    store.keep_walk(request.id, now.as_millisecond(), || {
        let mut explanation = Explanation {
            request_id: Some(request.id.to_string()),
            trace_id: links::trace_id(&request.span, request.callers_trace),
            at_ms: now.as_millisecond(),
            client: request.client.to_string(),
            endpoint: format!("POST {}", request.endpoint.route()),
            model: request.model.to_string(),
            result: "served".into(),
            attempts: failures + u32::from(ending.is_ok()),
            steps: walk.map(steps).unwrap_or_default(),
            causes: walk
                .map(|walk| causes(actors, walk, ending))
                .unwrap_or_default(),
            ..Explanation::default()
        };
        match ending {
            Ok((account, route)) => explanation.steps.push(Step::new(account, route, "served")),
            Err(refusal) => explanation.refuse(refusal, now),
        }
        serde_json::to_string(&explanation).unwrap_or_default()
    });
}

fn causes(
    actors: &Actors,
    walk: &Walk,
    ending: Result<(&AccountId, &Route), &Refusal>,
) -> Vec<Cause> {
    // Accounts that the walk never came to matter only if the request failed for want of one.
    let needed_any = ending.is_err_and(|refusal| refusal.fixer != Fixer::Caller);
    let mut accounts = if needed_any || walk.is_abridged() {
        actors.accounts()
    } else {
        let met = BTreeSet::from_iter(walk.steps().iter().map(|step| &step.account));
        met.into_iter()
            .filter_map(|id| actors.account(id).ok())
            .collect()
    };
    accounts.retain(|view| !ending.is_ok_and(|(served_by, _)| *served_by == view.spec.id));
    actors
        .causes(walk, &accounts)
        .into_iter()
        .map(Into::into)
        .collect()
}

fn steps(walk: &Walk) -> Vec<Step> {
    let step = |step: &brama_actors::Step| match &step.outcome {
        Outcome::Skipped(unavailable) => Step::skipped(&step.account, &step.route, unavailable),
        Outcome::Failed(fault) => Step {
            code: Some(fault.class.kind().code().into()),
            status: fault.status,
            detail: Some(fault.message.to_string()),
            until_ms: fault.reset.map(Timestamp::as_millisecond),
            ..Step::new(&step.account, &step.route, "refused")
        },
    };
    walk.steps().iter().map(step).collect()
}

impl Explanation {
    /// A request that met no failure has no stored `walk`, and its entry in the log says it all.
    pub fn of_logged(row: RequestRow, walk: Option<Self>) -> Self {
        let call = |(account, route): (&String, &String)| Step {
            account: account.clone(),
            route: route.clone(),
            outcome: row.result.clone(),
            ..Step::default()
        };
        let walk = walk.unwrap_or_else(|| Self {
            request_id: Some(row.request_id.clone()),
            client: row.client.clone().unwrap_or_default(),
            endpoint: row.endpoint.clone(),
            model: row.model.clone().unwrap_or_default(),
            attempts: row.attempts,
            steps: Vec::from_iter(row.account.as_ref().zip(row.route.as_ref()).map(call)),
            ..Self::default()
        });
        Self {
            at_ms: row.at_ms,
            result: row.result.clone(),
            cost_usd: row.cost_usd,
            logged: Some(row),
            ..walk
        }
    }

    /// Adds what is known now of the routes in its steps.
    pub fn with_lessons(mut self, learning: &Learning) -> Self {
        for route in self
            .steps
            .iter()
            .filter_map(|step| Route::parse(&step.route))
        {
            let lessons = learning.at_every_address(&route);
            if !lessons.is_empty() {
                self.learnt.insert(route.to_string(), lessons);
            }
        }
        self
    }

    fn refuse(&mut self, refusal: &Refusal, now: Timestamp) {
        self.result = refusal.kind.code().into();
        self.message = Some(refusal.message.clone());
        self.fixer = Some(refusal.fixer.as_str().into());
        self.recovery = Some(refusal.recovery().into());
        self.retry_at_ms = refusal
            .retry_after
            .map(|wait| time::after(now, wait).as_millisecond());
    }
}

impl From<brama_actors::Cause> for Cause {
    fn from(cause: brama_actors::Cause) -> Self {
        let named = cause.accounts.iter().take(MAX_NAMED_ACCOUNTS);
        Self {
            code: cause.kind.code().into(),
            fixer: cause.fixer.as_str().into(),
            recovery: cause.recovery.into(),
            count: cause.accounts.len(),
            accounts: named.map(ToString::to_string).collect(),
            until_ms: cause.until.map(Timestamp::as_millisecond),
        }
    }
}

impl Step {
    fn new(account: &AccountId, route: &Route, outcome: &str) -> Self {
        Self {
            account: account.to_string(),
            route: route.to_string(),
            outcome: outcome.into(),
            ..Self::default()
        }
    }

    fn skipped(account: &AccountId, route: &Route, why: &Unavailable) -> Self {
        Self {
            code: Some(why.kind().code().into()),
            detail: Some(why.to_string()),
            until_ms: why.ends_at().map(Timestamp::as_millisecond),
            ..Self::new(account, route, "skipped")
        }
    }
}
