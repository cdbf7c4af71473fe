//! `/v1/subscription-pool`: every account's state, as the gateway sends and the CLI reads it.

use brama_actors::{Actors, BlockCause, CredentialState, Hindrance, Kind, Presence, View};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use wisent_errors::Failure;

use crate::{
    core::failure::{self, Point},
    store::{Measured, Store},
};

#[derive(Serialize, Deserialize)]
pub struct PoolReport {
    pub ok: bool,
    /// Envelopes.
    pub errors: Vec<Value>,
    pub subscriptions: Vec<Subscription>,
}

#[derive(Serialize, Deserialize)]
pub struct Subscription {
    pub id: String,
    pub provider: String,
    pub priority: u32,
    pub retired: bool,
    pub quarantined_until_ms: Option<i64>,
    pub credential: Credential,
    pub blocks: Vec<Block>,
    pub limits: Vec<Value>,
    pub stale: bool,
    pub measured: Measured,
    pub automatic_sign_in: SignIn,
}

#[derive(Serialize, Deserialize)]
pub struct Credential {
    pub state: String,
    pub cause: Option<String>,
    pub expires_at_ms: Option<i64>,
}

#[derive(Serialize, Deserialize)]
pub struct Block {
    pub model: Option<String>,
    pub blocked_until_ms: i64,
    pub quota_exhausted: bool,
    pub reason: String,
}

#[derive(Serialize, Deserialize)]
pub struct SignIn {
    pub state: String,
    pub failure: Option<Value>,
    pub last_attempt: Option<Value>,
}

impl PoolReport {
    pub fn new(actors: &Actors, store: &Store) -> Self {
        let (accounts, now) = (actors.accounts(), actors.now());
        let quarantines = accounts.iter().filter_map(|view| {
            let why = Hindrance::Quarantined {
                until: quarantine(view)?,
            }
            .to_string();
            let failure = failure::of_kind(Point::CredentialSelection, Kind::InternalError, why);
            Some(failure.with_context("subscription", &*view.spec.id))
        });
        let unwritten = store
            .trouble()
            .map(|why| failure::of_kind(Point::CredentialBlock, Kind::DependencyUnavailable, why));
        let errors: Vec<_> = quarantines
            .chain(unwritten)
            .map(|f| dated(f, now))
            .collect();
        let row = |view: &View| Subscription::new(view, store.measured(&view.spec.id), now);
        Self {
            ok: errors.is_empty(),
            errors,
            subscriptions: accounts.iter().map(|view| row(view)).collect(),
        }
    }
}

impl Subscription {
    fn new(view: &View, measured: Measured, now: Timestamp) -> Self {
        let (state, cause) = match &view.record.credential {
            CredentialState::Active => ("active", None),
            CredentialState::NeedsReauthorization { cause, .. } => {
                ("needs_reauthorization", Some(cause.to_string()))
            }
        };
        let blocks = view.record.blocks_in_force(now).map(|block| Block {
            model: block.model.as_deref().map(str::to_owned),
            blocked_until_ms: block.until.as_millisecond(),
            quota_exhausted: block.cause == BlockCause::SpentBalance,
            reason: block.reason.to_string(),
        });
        Self {
            id: view.spec.id.to_string(),
            provider: view.spec.provider.to_string(),
            priority: view.spec.priority,
            retired: false,
            quarantined_until_ms: quarantine(view).map(Timestamp::as_millisecond),
            credential: Credential {
                state: state.into(),
                cause,
                expires_at_ms: None,
            },
            blocks: blocks.collect(),
            limits: Vec::new(),
            stale: false,
            measured,
            automatic_sign_in: SignIn {
                state: "never_ran".into(),
                failure: None,
                last_attempt: None,
            },
        }
    }
}

fn quarantine(view: &View) -> Option<Timestamp> {
    match view.presence {
        Presence::Quarantined { until } => Some(until),
        Presence::Running | Presence::Starting => None,
    }
}

fn dated(failure: Failure, at: Timestamp) -> Value {
    let failure = failure.with_context("attempted_at_ms", at.as_millisecond().to_string());
    serde_json::from_str(&failure.to_json()).unwrap_or_default()
}
