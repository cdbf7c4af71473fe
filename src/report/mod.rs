//! What operators and probes are told about the accounts.

mod pool;
mod readiness;

pub use self::{
    pool::{ActionReport, PoolReport, Subscription},
    readiness::Readiness,
};
