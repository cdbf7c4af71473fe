//! The client keys, by name only, and what they have used.

use brama_store::{Store, UsageRow};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::clients::{ClientLimits, Keys, Origin};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct KeyList {
    pub ok: bool,
    pub keys: Vec<KeyRow>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct KeyRow {
    pub name: String,
    pub source: Origin,
    pub revoked: bool,
    /// In this budget period; null without a budget.
    pub tokens_spent: Option<u64>,
    #[serde(flatten)]
    pub limits: ClientLimits,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UsageReport {
    pub ok: bool,
    pub rows: Vec<UsageRow>,
}

impl KeyList {
    pub fn new(keys: &Keys, store: &Store) -> Self {
        let keys = keys.all().map(|key| KeyRow {
            name: key.client.name.to_string(),
            source: key.origin,
            revoked: key.is_revoked(),
            tokens_spent: key
                .client
                .limits
                .token_budget
                .map(|_| key.client.spent(store).total()),
            limits: key.client.limits.clone(),
        });
        Self {
            ok: true,
            keys: keys.collect(),
        }
    }
}
