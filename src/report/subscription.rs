//! One account in the pool report.

use std::{num::NonZeroU32, time::Duration};

use brama_actors::{BlockCause, Presence, View, time};
use brama_protocol::Usd;
use brama_store::{Measured, Period, Store};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::sign_in::SignInRow;
use crate::registry::ConfigSnapshot;

/// A reading older than this is no longer current.
const FRESH_FOR: Duration = Duration::from_mins(15);

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Subscription {
    pub id: String,
    pub provider: String,
    /// Whose grant it is, by e-mail address or the provider's id; or which cloud identity was found.
    #[serde(default)]
    pub login: Option<String>,
    pub state: String,
    pub needs_person: Option<String>,
    pub priority: u32,
    #[serde(default)]
    #[schema(value_type = Option<u32>)]
    pub max_concurrent: Option<NonZeroU32>,
    #[serde(default)]
    pub budget_usd: Option<Usd>,
    #[serde(default)]
    pub budget_period: Period,
    /// Null for an account that was added at run time.
    #[serde(default)]
    pub configured: Option<Configured>,
    /// Brama has a way to sign it in.
    #[serde(default)]
    pub signs_in: bool,
    #[serde(default)]
    pub has_usage_report: bool,
    /// Unblocking it would lift something.
    #[serde(default)]
    pub can_unblock: bool,
    pub holds_grant: bool,
    #[serde(default)]
    pub holds_identity: bool,
    pub retired: bool,
    /// Reinstating all of its provider's accounts would reinstate it.
    #[serde(default)]
    pub retired_with_group: bool,
    pub quarantined_until_ms: Option<i64>,
    pub credential: CredentialRow,
    pub blocks: Vec<BlockRow>,
    /// What it has spent, if that has reached its budget.
    #[serde(default)]
    pub over_budget: Option<String>,
    /// Why it goes last, as this node has seen it.
    #[serde(default)]
    pub degraded: Vec<Degradation>,
    pub limits: Vec<WindowRow>,
    pub stale: bool,
    pub measured: Measured,
    pub automatic_sign_in: SignInRow,
}

/// Where an operator changes an account of the config.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct Configured {
    /// A file and line, or `the environment`.
    pub place: String,
    /// Such as `the variable OPENAI_API_KEY`.
    pub credential: Option<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Credential)]
pub struct CredentialRow {
    pub state: String,
    pub cause: Option<String>,
    pub expires_at_ms: Option<i64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Block)]
pub struct BlockRow {
    /// Null covers every model, and likewise every endpoint.
    pub model: Option<String>,
    #[serde(default)]
    pub endpoint: Option<String>,
    pub blocked_until_ms: i64,
    pub quota_exhausted: bool,
    pub reason: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Degradation {
    /// Null covers every model, and likewise every endpoint.
    pub model: Option<String>,
    pub endpoint: Option<String>,
    pub cause: String,
    pub since_ms: i64,
    /// From then on, one request may try it ahead of the others.
    pub probe_at_ms: i64,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[schema(as = Limit)]
pub struct WindowRow {
    pub limit_id: String,
    pub used_fraction: Option<f64>,
    pub resets_at_ms: Option<i64>,
    pub recorded_at_ms: i64,
}

impl Subscription {
    pub fn new(view: &View, snapshot: &ConfigSnapshot, store: &Store, now: Timestamp) -> Self {
        let record = &view.record;
        let (state, cause) = match (&record.retirement, &record.credential.rejection) {
            (Some(retirement), _) => ("disabled", Some(&retirement.reason)),
            (None, Some(rejection)) => ("needs_reauthorization", Some(&rejection.cause)),
            (None, None) => ("active", view.why_no_token(now).map(|error| &error.cause)),
        };
        let blocks = record.blocks_in_force(now).map(|block| BlockRow {
            model: block.model.as_deref().map(str::to_owned),
            endpoint: block.endpoint.as_deref().map(str::to_owned),
            blocked_until_ms: block.until.as_millisecond(),
            quota_exhausted: block.cause == BlockCause::SpentBalance,
            reason: block.reason.to_string(),
        });
        let degraded = view.health.degraded(now).map(|evidence| Degradation {
            model: evidence.target().map(|target| target.model.into()),
            endpoint: evidence.target().map(|target| target.endpoint.into()),
            cause: evidence.cause.to_string(),
            since_ms: evidence.since.as_millisecond(),
            probe_at_ms: evidence.probe_at().as_millisecond(),
        });
        let id = &view.spec.id;
        let budget = snapshot
            .terms(id)
            .map(|terms| terms.allowance.budget)
            .unwrap_or_default();
        Self {
            id: id.to_string(),
            provider: view.spec.provider.to_string(),
            login: view.login.as_deref().map(str::to_owned),
            state: super::state(view, now).into(),
            needs_person: view.needs_person(),
            priority: view.spec.priority,
            max_concurrent: view.spec.max_concurrent,
            budget_usd: budget.budget_usd,
            budget_period: budget.budget_period,
            configured: snapshot.config.account(id).map(|account| Configured {
                place: account.place.to_string(),
                credential: account.credential.location(),
            }),
            signs_in: view.spec.signs_in,
            has_usage_report: snapshot
                .provider_for(id)
                .is_some_and(|it| it.usage_url.is_some()),
            can_unblock: view.can_unblock(now),
            holds_grant: view.spec.holds_grant,
            holds_identity: view.spec.holds_identity,
            retired: record.retirement.is_some(),
            retired_with_group: record.retirement.as_ref().is_some_and(|it| it.with_group),
            quarantined_until_ms: quarantine(view).map(Timestamp::as_millisecond),
            credential: CredentialRow {
                state: state.into(),
                cause: cause.map(ToString::to_string),
                expires_at_ms: view.expires_at().map(Timestamp::as_millisecond),
            },
            blocks: blocks.collect(),
            degraded: degraded.collect(),
            limits: record
                .windows
                .iter()
                .map(|window| WindowRow {
                    limit_id: window.id.to_string(),
                    used_fraction: window.used,
                    resets_at_ms: window.resets_at.map(Timestamp::as_millisecond),
                    recorded_at_ms: window.recorded_at.as_millisecond(),
                })
                .collect(),
            stale: record.windows.iter().any(|window| {
                record.unread.is_some()
                    || window.resets_at.is_some_and(|reset| reset <= now)
                    || time::until(now, window.recorded_at) > FRESH_FOR
            }),
            over_budget: view.over_budget.as_ref().map(|over| over.cause.to_string()),
            measured: store.measured(id),
            automatic_sign_in: SignInRow::new(view),
        }
    }
}

pub(super) fn quarantine(view: &View) -> Option<Timestamp> {
    match view.presence {
        Presence::Quarantined { until } => Some(until),
        Presence::Running | Presence::Starting => None,
    }
}
