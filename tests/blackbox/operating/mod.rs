//! What an operator asks and is told: metrics, explanations, alerts, client keys and usage.

pub mod admin;
pub mod alerts;
mod budgets;
mod explain;
mod forecast;
mod groups;
mod keys;
mod latency;
mod log_storm;
mod metrics;
mod problems;
mod retention;
mod scrape;
mod stream_usage;
mod teams;
mod unserved;
mod update;
mod usage;
