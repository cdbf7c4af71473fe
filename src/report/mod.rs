//! What operators and probes are told about the accounts.

mod clients;
mod models;
mod pool;
mod readiness;
mod state;

pub use self::{
    clients::{KeyList, KeyRow, UsageReport},
    models::ModelList,
    pool::{ActionReport, PoolReport, Subscription},
    readiness::Readiness,
    state::{revision, state},
};
