//! Responses, conversations, files and batches: whose they are, where they are, and what they cost.

mod background;
mod batches;
mod containers;
mod files;
mod responses;
pub mod vendor;

use reqwest::{Method, RequestBuilder};

use self::vendor::Vendor;
use crate::operating::admin::assert_fields;
use crate::support::*;

const OTHER: &str = "other";
const ANTHROPIC: (&str, &str) = ("anthropic-version", "2023-06-01");

/// Two clients, and two accounts that share the load at each vendor. An answer costs a cent.
pub fn setup(vendor: &Vendor) -> Setup {
    let price = json!({"input": 0, "output": 250});
    Setup::pool(&vendor.provider, "openai", &["a", "b"])
        .provider("claude", &vendor.provider, "anthropic", &["c", "d"])
        .set("accounts.b.priority", 1)
        .set("accounts.d.priority", 1)
        .set("models.main/m.price", price.clone())
        .set("models.claude/m.price", price)
        .secret("clients.other.key", OTHER)
}

async fn start() -> (Vendor, Gateway) {
    let vendor = Vendor::start();
    let gateway = setup(&vendor).start().await;
    (vendor, gateway)
}

impl Gateway {
    /// `line` is a method and a path.
    pub fn call_as(&self, client: &str, line: &str) -> RequestBuilder {
        let (method, path) = line.split_once(' ').unwrap();
        self.anonymous(Method::from_bytes(method.as_bytes()).unwrap(), path)
            .bearer_auth(secret(client))
    }

    pub async fn call(&self, line: &str) -> Answer {
        self.call_as(CLIENT, line).answer().await
    }

    fn upload(
        &self,
        client: &str,
        purpose: &str,
        content: impl Into<bytes::Bytes>,
    ) -> RequestBuilder {
        self.call_as(client, "POST /v1/files").parts(&[
            Part::file("file", "notes.txt", content),
            Part::text("purpose", purpose),
        ])
    }

    /// A Responses request with these fields too.
    pub fn respond(&self, client: &str, more: Value) -> RequestBuilder {
        let mut request = json!({"model": "main/m", "input": "Hi"});
        request
            .as_object_mut()
            .unwrap()
            .extend(more.as_object().unwrap().clone());
        self.call_as(client, "POST /v1/responses").json(&request)
    }

    async fn listed(&self, request: RequestBuilder) -> Vec<String> {
        let list = request.answer().await.json();
        let data = list["data"].as_array().unwrap_or_else(|| panic!("{list}"));
        data.iter()
            .map(|it| it["id"].as_str().unwrap().to_owned())
            .collect()
    }

    /// The totals, once no job is counted by estimate.
    pub async fn settled(&self) -> Value {
        eventually("the jobs to be settled", async || {
            Some(self.totals("").await).filter(|it| it["unfinished"] == 0)
        })
        .await
    }
}

impl Answer {
    #[track_caller]
    pub fn id(&self) -> String {
        assert_eq!(self.status, 200, "{self:?}");
        self.json()["id"].as_str().unwrap().to_owned()
    }

    #[track_caller]
    pub fn not_found(&self) {
        assert_eq!(self.status, 404, "{self:?}");
        self.refused("invalid_request")
            .says("has stored nothing under this");
    }
}
