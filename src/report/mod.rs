//! What operators and probes are told about the accounts.

mod clients;
mod failures;
mod models;
mod pool;
mod readiness;
mod state;

pub use self::{
    clients::{KeyList, KeyRow, UsageReport},
    failures::{Envelope, ErrorBody, Problem},
    models::ModelList,
    pool::{ActionReport, PoolReport, Subscription},
    readiness::Readiness,
    state::{revision, state},
};
