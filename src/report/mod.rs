//! What operators and probes are told about the accounts.

mod actions;
mod clients;
mod envelope;
mod models;
mod pool;
mod readiness;
mod state;

pub use self::{
    actions::{ActionReport, GroupReport, Reloaded},
    clients::{KeyList, KeyRow, UsageReport},
    envelope::Envelope,
    models::ModelList,
    pool::{PoolReport, Subscription},
    readiness::Readiness,
    state::{revision, state},
};
