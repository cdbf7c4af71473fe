//! What operators and probes are told about the accounts.

mod models;
mod pool;
mod readiness;

pub use self::{
    models::ModelList,
    pool::{ActionReport, PoolReport, Subscription},
    readiness::Readiness,
};
