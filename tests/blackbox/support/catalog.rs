//! Model lists: the one that a provider offers, and the one that the gateway makes of it.

use serde_json::{Value, json};

use super::{Answer, Client, Exchange, Moment, Provider, Reply, Report};

impl Reply {
    pub fn models(names: &[&str]) -> Self {
        let rows: Vec<_> = names.iter().map(|name| json!({"id": name})).collect();
        Self::json(200, &json!({"object": "list", "data": rows}))
    }
}

impl Provider {
    pub const MODELS: &str = "/v1/models";

    pub fn offers(&self, names: &[&str]) {
        self.lists(Reply::models(names));
    }

    /// Answers every account's request for the model list with `reply`.
    pub fn lists(&self, reply: Reply) {
        self.on_read(Self::MODELS, move |_| reply.clone());
    }

    /// The account behind each GET of `path`, in order of arrival.
    pub fn readers(&self, path: &str) -> Vec<String> {
        (self.reads().iter().filter(|read| read.path == path))
            .map(|read| read.account.clone())
            .collect()
    }

    /// The model of each call, in order of arrival.
    pub fn models_called(&self) -> Vec<String> {
        (self.calls().iter())
            .map(|call| call.json()["model"].as_str().unwrap().to_owned())
            .collect()
    }
}

impl Client {
    pub async fn models(&self) -> Value {
        let answer = self.get("/v1/models").answer().await;
        assert_eq!(answer.status, 200, "{answer:?}");
        answer.json()
    }

    /// The listed models that are neither aliases nor selectors, sorted.
    pub async fn routes(&self) -> Vec<String> {
        let mut routes = ids(&self.models().await);
        routes.retain(|id| id.contains('/'));
        routes
    }
}

/// Everything that a model list names, sorted.
#[track_caller]
pub fn ids(list: &Value) -> Vec<String> {
    let mut ids: Vec<_> = (list["data"].as_array().unwrap().iter())
        .map(|model| model["id"].as_str().unwrap().to_owned())
        .collect();
    ids.sort();
    ids
}

impl Answer {
    #[track_caller]
    pub fn routed_to(&self, route: &str) -> &Self {
        let found = (self.status, self.header("x-brama-route"));
        assert_eq!(found, (200, Some(route)), "{:.600}", self.body);
        self
    }
}

impl Report {
    /// Checks that the only error is a whole envelope about `account`, from an attempt made
    /// `since`, and returns it.
    #[track_caller]
    pub fn only_error(&self, point: &str, impact: &str, account: &str, since: Moment) -> &Value {
        assert_eq!(self.0["ok"], false, "{}", self.0);
        let [error] = &self.0["errors"].as_array().unwrap()[..] else {
            panic!("not one error: {}", self.0);
        };
        assert_eq!(error["failure_point"], point, "{error}");
        assert_eq!(error["impact"], impact, "{error}");
        assert_eq!(error["service"], "brama", "{error}");
        assert!(error["error_code"].is_string() && error["detail"].is_string());
        assert_eq!(error["context"]["subscription"], account, "{error}");
        let at = &error["context"]["attempted_at_ms"];
        let at = at.as_i64().or_else(|| at.as_str()?.parse().ok()).unwrap();
        since.assert_deadline(at, 0);
        error
    }
}
