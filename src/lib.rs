//! Brama, a gateway between AI clients and an operator's own provider accounts.
//!
//! To follow one request, start at `http/inference.rs`, which admits and reads it, and go on to
//! `dispatch/walk/mod.rs`, which takes it through accounts. CORE.md states the rules that hold on the
//! way.

mod admission;
mod alerts;
mod budgets;
mod catalog;
pub mod cli;
mod clients;
mod compute;
mod config;
mod console;
mod conversation;
mod core;
mod dispatch;
mod explain;
mod fleet;
#[cfg(any(test, fuzzing))]
pub mod fuzz;
mod gateway;
mod http;
mod import;
mod live_check;
mod measure;
mod ownership;
mod quantity;
mod quota;
mod registry;
mod report;
mod resources;
mod route_limiter;
mod runway;
mod sdk;
mod stored;
mod tariff;
mod telemetry;

pub use config::{Config, ConfigError};
pub use gateway::{Gateway, StartError};
