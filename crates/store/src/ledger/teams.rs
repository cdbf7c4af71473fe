//! Teams' budgets that were set through the admin routes. Each is one setting.

use serde::{Serialize, de::DeserializeOwned};
use sqlx::query;

use super::Store;
use crate::database::undecodable;

const PREFIX: &str = "team budget ";

impl Store {
    pub async fn teams<Budget: DeserializeOwned>(&self) -> sqlx::Result<Vec<(String, Budget)>> {
        let read = |(name, budget): (String, String)| {
            let name = name.trim_start_matches(PREFIX).to_owned();
            Ok((name, serde_json::from_str(&budget).map_err(undecodable)?))
        };
        self.settings(PREFIX).await?.into_iter().map(read).collect()
    }

    pub async fn set_team(&self, name: &str, budget: &impl Serialize) -> sqlx::Result<()> {
        let budget = serde_json::to_string(budget).map_err(undecodable)?;
        let set = query(
            "INSERT INTO settings (name, value) VALUES ($1, $2) ON CONFLICT (name) DO UPDATE SET value = $2",
        );
        self.change_registry(set.bind([PREFIX, name].concat()).bind(budget), None)
            .await
            .map(drop)
    }

    /// False if it had no budget here.
    pub async fn remove_team(&self, name: &str) -> sqlx::Result<bool> {
        let remove = query("DELETE FROM settings WHERE name = $1");
        self.change_registry(remove.bind([PREFIX, name].concat()), None)
            .await
    }
}
