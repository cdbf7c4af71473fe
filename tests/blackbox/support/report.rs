//! The operator's report on the pool.

use serde::Deserialize;
use serde_json::Value;

#[derive(Debug)]
pub struct Report(pub Value);

#[derive(Debug, Deserialize, PartialEq)]
pub struct Block {
    pub model: Option<String>,
    pub endpoint: Option<String>,
    pub blocked_until_ms: i64,
    pub quota_exhausted: bool,
    pub reason: String,
}

impl Report {
    pub fn ids(&self) -> Vec<&str> {
        let accounts = self.0["subscriptions"].as_array().unwrap();
        accounts
            .iter()
            .map(|account| account["id"].as_str().unwrap())
            .collect()
    }

    #[track_caller]
    pub fn account(&self, id: &str) -> &Value {
        let position = self.ids().iter().position(|listed| *listed == id);
        &self.0["subscriptions"][position.expect("the account is missing from the report")]
    }

    #[track_caller]
    pub fn state(&self, id: &str) -> &str {
        self.account(id)["credential"]["state"].as_str().unwrap()
    }

    /// Its state in one word, such as `ready` or `degraded`.
    #[track_caller]
    pub fn standing(&self, id: &str) -> &str {
        self.account(id)["state"].as_str().unwrap()
    }

    #[track_caller]
    pub fn cause(&self, id: &str) -> &str {
        let cause = &self.account(id)["credential"]["cause"];
        cause.as_str().unwrap_or_default()
    }

    #[track_caller]
    pub fn sign_in(&self, id: &str) -> &Value {
        &self.account(id)["automatic_sign_in"]
    }

    #[track_caller]
    pub fn blocks(&self, id: &str) -> Vec<Block> {
        Vec::deserialize(&self.account(id)["blocks"]).unwrap()
    }

    /// The account's only block.
    #[track_caller]
    pub fn block(&self, id: &str) -> Block {
        let mut blocks = self.blocks(id);
        assert_eq!(blocks.len(), 1, "{}", self.account(id));
        blocks.remove(0)
    }

    #[track_caller]
    pub fn assert_healthy(&self, id: &str) {
        assert!(
            self.state(id) == "active" && self.blocks(id).is_empty(),
            "{}",
            self.account(id)
        );
    }

    #[track_caller]
    pub fn assert_all_healthy(&self) {
        for id in self.ids() {
            self.assert_healthy(id);
        }
    }
}
