//! Prices, budgets, keys, the request log, reports and runway.

mod budgets;
mod caps;
mod cost;
mod keys;
mod reports;
mod request_log;
mod runway;

use futures_util::future::join_all;
use reqwest::{Method, RequestBuilder};

use crate::operating::admin::assert_fields;
use crate::support::*;

const EXHAUSTED: &str = "budget_exhausted";

/// At this price of `main/m`, each scripted answer costs a cent, all of it for its 40 output tokens.
pub fn priced(setup: Setup) -> Setup {
    setup.set("models.main/m.price", json!({"input": 0, "output": 250}))
}

pub fn one_account(provider: &Provider) -> Setup {
    priced(Setup::pool(provider, "openai", &["a"]))
}

/// Sends streams at once, each allowed `max_tokens`, spread over the nodes.
pub async fn burst(nodes: &[&Gateway], count: usize, max_tokens: u32) -> Vec<Answer> {
    let mut request = Chat.stream_request("main/m", "Hi");
    request["max_tokens"] = max_tokens.into();
    let send = |node: &&Gateway| node.post(Chat.path()).json(&request).answer();
    join_all(nodes.iter().cycle().take(count).map(send)).await
}

pub fn served(answers: &[Answer]) -> usize {
    answers
        .iter()
        .filter(|answer| answer.body.contains(Chat.terminator()))
        .count()
}

impl Gateway {
    /// The stdout of a command line without quotes.
    async fn line_prints(&self, line: &str) -> String {
        self.printed(&Vec::from_iter(line.split(' '))).await
    }

    fn key_action(&self, verb: &str, body: Value) -> RequestBuilder {
        self.admin(Method::POST, &format!("/v1/admin/keys/{verb}"))
            .json(&body)
    }

    pub async fn own_key(&self, key: &str) -> Value {
        self.anonymous(Method::GET, "/v1/key")
            .bearer_auth(key)
            .answer()
            .await
            .json()
    }

    pub async fn logged_requests(&self, query: &str) -> Vec<Value> {
        let log = self
            .admin_json(&format!("/v1/admin/request-log?{query}"))
            .await;
        log["requests"].as_array().unwrap().clone()
    }

    async fn until_running(&self, count: usize) {
        until("the requests to be running", async || {
            self.admin_json("/v1/admin/request-log").await["running"][count - 1].is_object()
        })
        .await;
    }

    pub async fn totals(&self, query: &str) -> Value {
        self.admin_json(&format!("/v1/admin/usage?{query}")).await["totals"].take()
    }
}
