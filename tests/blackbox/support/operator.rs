//! An operator's actions on accounts, and the records that they leave.

use std::fs;

use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use super::{Client, Exchange, Gateway, Report, assert_absent, eventually, until};

impl Client {
    pub fn action(&self, verb: &str, body: &Value) -> RequestBuilder {
        self.admin(Method::POST, &format!("/v1/admin/subscription-pool/{verb}"))
            .json(body)
    }

    /// Acts on an account and checks the `result`.
    pub async fn act(&self, verb: &str, id: &str, result: &str) -> Value {
        let verdict = self.verdict(verb, &json!({"subscription_id": id})).await;
        assert_eq!(verdict["result"], result, "{verdict}");
        let ok = !matches!(result, "failed" | "not_run");
        assert_eq!(verdict["ok"], ok, "{verdict}");
        verdict
    }

    /// An action that must succeed.
    pub async fn order(&self, verb: &str, id: &str) -> Value {
        let verdict = self.verdict(verb, &json!({"subscription_id": id})).await;
        assert_eq!(verdict["ok"], true, "{verdict}");
        verdict
    }

    /// Puts an account that has failed back in its place, for a test that makes it fail again.
    pub async fn forgive(&self, id: &str) {
        self.order("unblock", id).await;
    }

    pub async fn verdict(&self, verb: &str, body: &Value) -> Value {
        let answer = self.action(verb, body).answer().await;
        assert_eq!(answer.status, 200, "{answer:?}");
        answer.json()
    }

    /// The kind of each entry in the ledger's journal, newest first.
    pub async fn journal_kinds(&self) -> Vec<String> {
        let journal = self.admin_json("/v1/admin/journal").await;
        let kind = |entry: &Value| entry["kind"].as_str().unwrap().to_owned();
        journal["entries"]
            .as_array()
            .unwrap()
            .iter()
            .map(kind)
            .collect()
    }

    /// Null for a client that is unknown or has no budget.
    pub async fn tokens_spent(&self, client: &str) -> Value {
        let list = self.admin_json("/v1/admin/keys").await;
        let mut keys = list["keys"].as_array().unwrap().iter();
        keys.find(|key| key["name"] == client)
            .map_or(Value::Null, |key| key["tokens_spent"].clone())
    }

    pub async fn maintain(&self) {
        let answer = self.admin(Method::POST, "/v1/admin/maintain").answer();
        assert_eq!(answer.await.status, 200);
    }

    /// Gives the gateway time to do what it must not, at whatever pace the machine has.
    pub async fn round_trips(&self) {
        for _ in 0..30 {
            self.report().await;
        }
    }

    /// The first report in which the account's credential is in `state`.
    pub async fn until_credential(&self, id: &str, state: &str) -> Report {
        eventually(&format!("`{id}` to be {state}"), async || {
            Some(self.report().await).filter(|report| report.state(id) == state)
        })
        .await
    }

    /// The account's `automatic_sign_in`, once it is in `state`.
    pub async fn until_sign_in(&self, id: &str, state: &str) -> Value {
        eventually(
            &format!("the sign-in of `{id}` to be {state}"),
            async || {
                Some(self.report().await.sign_in(id).clone())
                    .filter(|found| found["state"] == state)
            },
        )
        .await
    }

    pub async fn until_unsaved_grants(&self, count: u64) {
        until(&format!("{count} unsaved grants"), async || {
            self.probe("/readyz").await.json()["unsaved_grants"] == count
        })
        .await;
    }
}

impl Gateway {
    pub const JOURNAL: &str = "state/journal.jsonl";

    /// Waits for at least `count` lines of an event.
    pub async fn until_logged(&self, event: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{count} {event} lines"), async || {
            Some(self.logged(event)).filter(|lines| lines.len() >= count)
        })
        .await
    }

    /// Waits for at least `count` whole journal lines of a kind.
    pub async fn journal(&self, kind: &str, count: usize) -> Vec<Value> {
        eventually(&format!("{count} {kind} in the journal"), async || {
            let text = fs::read_to_string(self.setup.path(Self::JOURNAL)).unwrap_or_default();
            let lines: Vec<Value> = (text.lines())
                .filter_map(|line| serde_json::from_str::<Value>(line).ok())
                .filter(|line| line["kind"] == kind)
                .collect();
            (lines.len() >= count).then_some(lines)
        })
        .await
    }

    /// Stops the gateway, having searched its reports, and searches its log, state folder and database.
    pub async fn stop_and_assert_nowhere(&mut self, needles: &[&str]) {
        let mut places = vec![
            ("the report".to_owned(), self.report().await.0.to_string()),
            ("readiness".to_owned(), self.probe("/readyz").await.body),
        ];
        // Read while it runs too, since a clean stop folds the write-ahead log away.
        places.extend(self.state_files());
        self.stop().await;
        places.extend(self.state_files());
        places.push(("the log".to_owned(), self.stdout() + &self.stderr()));
        if self.setup.database.is_some() {
            let rows = self.setup.ledger().await.contents().await;
            places.push(("the database".to_owned(), format!("{rows:#?}")));
        }
        for (place, text) in &places {
            for needle in needles {
                assert_absent(needle, place, text);
            }
        }
    }

    fn state_files(&self) -> Vec<(String, String)> {
        let entries = fs::read_dir(self.setup.path("state")).unwrap();
        let read = |path: std::path::PathBuf| {
            let text = String::from_utf8_lossy(&fs::read(&path).ok()?).into_owned();
            Some((path.display().to_string(), text))
        };
        entries
            .filter_map(|entry| read(entry.ok()?.path()))
            .collect()
    }
}
