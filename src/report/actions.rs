//! What an operator is told of an action.

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::Subscription;

/// The answer to an operator's action.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct ActionReport {
    pub ok: bool,
    pub result: String,
    /// Why it is not `ok`, or what else the action has led to.
    pub detail: Option<String>,
    pub subscription: Subscription,
}

impl ActionReport {
    /// Adds to `detail`, which begins with the result.
    pub fn note(&mut self, more: &str) {
        let said = self.detail.as_ref().unwrap_or(&self.result);
        self.detail = Some(format!("{said}; {more}"));
    }
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct GroupReport {
    pub ok: bool,
    pub result: String,
    /// How many accounts it changed.
    #[serde(default)]
    pub changed: usize,
    /// What became of the accounts that it did not change, or that still cannot serve.
    #[serde(default)]
    pub detail: Option<String>,
    pub subscriptions: Vec<Subscription>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct Reloaded {
    pub ok: bool,
    /// The changed settings that only a restart applies.
    pub needs_restart: Vec<String>,
    /// What is probably a slip, although the config is in force.
    #[serde(default)]
    pub warnings: Vec<String>,
}
