//! The operator's reports and client keys, over HTTP.

use reqwest::{Method, RequestBuilder};

use crate::support::*;

/// What each scripted answer costs: its input and its output.
pub const ANSWER_TOKENS: u64 = 1040;

impl Client {
    /// An admin report that must be there.
    pub async fn admin_json(&self, path: &str) -> Value {
        let answer = self.admin(Method::GET, path).answer().await;
        assert_eq!(answer.status, 200, "{path}: {answer:?}");
        answer.json()
    }

    pub fn new_key(&self, body: &Value) -> RequestBuilder {
        self.admin(Method::POST, "/v1/admin/keys").json(body)
    }

    /// Returns the key's value.
    pub async fn create_key(&self, body: Value) -> String {
        let answer = self.new_key(&body).answer().await;
        assert_eq!(answer.status, 200, "{answer:?}");
        answer.json()["key"].as_str().unwrap().to_owned()
    }

    /// The key's row in the list.
    pub async fn listed_key(&self, name: &str) -> Value {
        let list = self.admin_json("/v1/admin/keys").await;
        let mut keys = list["keys"].as_array().unwrap().iter();
        let found = keys.find(|key| key["name"] == name);
        found.unwrap_or_else(|| panic!("{name} in {list}")).clone()
    }

    pub fn post_as(&self, key: &str, path: &str, body: &Value) -> RequestBuilder {
        self.anonymous(Method::POST, path)
            .bearer_auth(key)
            .json(body)
    }

    pub async fn chat_as(&self, key: &str, model: &str) -> Answer {
        let body = Chat.request(model, "Hi");
        self.post_as(key, Chat.path(), &body).answer().await
    }

    /// The usage rows, once they count `requests` in all.
    pub async fn usage_by(&self, by: &str, requests: u64) -> Vec<Value> {
        eventually(&format!("{requests} requests in the usage"), async || {
            let report = self.admin_json(&format!("/v1/admin/usage?by={by}")).await;
            let rows = report["rows"].as_array().unwrap().clone();
            let counted = rows.iter().map(|row| row["requests"].as_u64().unwrap());
            (counted.sum::<u64>() >= requests).then_some(rows)
        })
        .await
    }
}

impl Gateway {
    /// The stdout of a command that must succeed.
    pub async fn printed(&self, args: &[&str]) -> String {
        let output = self.setup.run(args).await;
        assert!(output.status.success(), "{output:?}");
        output.stdout
    }

    pub async fn printed_json(&self, args: &[&str]) -> Value {
        let text = self.printed(args).await;
        serde_json::from_str(&text).expect(&text)
    }
}

/// Checks the fields that `expected` has, and no others.
#[track_caller]
pub fn assert_fields(found: &Value, expected: Value) {
    for (field, value) in expected.as_object().unwrap() {
        assert_eq!(&found[field], value, "{field} in {found}");
    }
}

/// Each step of a walk, as `account outcome`.
pub fn steps(walk: &Value) -> Vec<String> {
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    (walk["steps"].as_array().unwrap().iter())
        .map(|step| format!("{} {}", text(&step["account"]), text(&step["outcome"])))
        .collect()
}
