//! What operators and probes are told about the accounts.

mod actions;
mod budgets;
mod clients;
mod envelope;
mod gauges;
mod gemini_models;
mod latency;
mod models;
mod pool;
mod readiness;
mod requests;
mod sheet;
mod sign_in;
mod state;
mod subscription;
mod teams;
mod unserved;
mod usage;

use std::sync::Arc;

use brama_actors::Actors;
use brama_store::Store;

pub use self::{
    actions::{ActionReport, GroupReport, Reloaded},
    budgets::{BudgetRow, RunwayReport},
    clients::{KeyList, KeyRow, OwnKey},
    envelope::Envelope,
    gemini_models::{GeminiModel, GeminiModelList},
    latency::LatencyReport,
    models::{ModelList, ModelPage, ModelRow},
    pool::PoolReport,
    readiness::Readiness,
    requests::{RequestLog, RequestQuery},
    sheet::{cells, csv},
    state::{revision, state},
    subscription::Subscription,
    teams::TeamList,
    unserved::Unserved,
    usage::{Format, Group, UsageCounts, UsageQuery, UsageReport, UsageRequest, UsageRow},
};
use crate::{
    admission::Admission, budgets::Budgets, catalog::Catalog, registry::Registry, runway::Runway,
};

/// Reads the state of the running gateway, for reports, probes and gauges.
pub struct Reporter {
    pub registry: Arc<Registry>,
    pub actors: Actors,
    pub store: Arc<Store>,
    pub catalog: Arc<Catalog>,
    pub admission: Arc<Admission>,
    pub budgets: Arc<Budgets>,
    pub runway: Arc<Runway>,
}
