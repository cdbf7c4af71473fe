//! A caller and an operator, over HTTP.

use reqwest::{Method, RequestBuilder, Response, redirect};
use serde_json::Value;
use tokio::task::JoinHandle;

use super::{ADMIN, Answer, CLIENT, Chat, Dialect, Report, eventually, secret, within};

#[derive(Clone)]
pub struct Client {
    pub url: String,
    http: reqwest::Client,
}

impl Client {
    pub fn new(url: &str) -> Self {
        let http = reqwest::Client::builder()
            .tls_certs_only([])
            .no_proxy()
            .no_gzip()
            .redirect(redirect::Policy::none());
        Self {
            url: url.trim_end_matches('/').to_owned(),
            http: http.build().unwrap(),
        }
    }

    /// A request with no key.
    pub fn anonymous(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.url))
    }

    pub fn admin(&self, method: Method, path: &str) -> RequestBuilder {
        self.anonymous(method, path).bearer_auth(secret(ADMIN))
    }

    pub fn get(&self, path: &str) -> RequestBuilder {
        self.anonymous(Method::GET, path)
            .bearer_auth(secret(CLIENT))
    }

    pub fn post(&self, path: &str) -> RequestBuilder {
        self.anonymous(Method::POST, path)
            .bearer_auth(secret(CLIENT))
            .header("content-type", "application/json")
    }

    pub fn prompt(&self, dialect: Dialect, model: &str, prompt: &str) -> RequestBuilder {
        self.post(dialect.path())
            .json(&dialect.request(model, prompt))
    }

    pub fn request(&self, dialect: Dialect, model: &str) -> RequestBuilder {
        self.prompt(dialect, model, "Hi")
    }

    pub fn stream(&self, dialect: Dialect, model: &str) -> RequestBuilder {
        self.post(dialect.path())
            .json(&dialect.stream_request(model, "Hi"))
    }

    pub async fn ask(&self, dialect: Dialect, model: &str) -> Answer {
        self.request(dialect, model).answer().await
    }

    pub async fn chat(&self, model: &str) -> Answer {
        self.ask(Chat, model).await
    }

    /// `account` serves the first model after one refusal, and the second with no call wasted.
    pub async fn assert_moves_on_to(&self, account: &str, models: [&str; 2]) {
        for (model, attempts) in models.into_iter().zip([2, 1]) {
            let answer = self.chat(model).await;
            answer.served_by(account).after_attempts(attempts);
        }
    }

    /// Repeats a request until `account` serves it.
    pub async fn until_served_by(&self, account: &str, dialect: Dialect, model: &str) {
        eventually(&format!("`{account}` to serve"), async || {
            let answer = self.ask(dialect, model).await;
            (answer.status == 200 && answer.header("x-brama-account") == Some(account))
                .then_some(())
        })
        .await;
    }

    pub async fn report(&self) -> Report {
        let answer = self
            .admin(Method::GET, "/v1/subscription-pool")
            .answer()
            .await;
        assert_eq!(answer.status, 200, "{answer:?}");
        Report(answer.json())
    }

    pub async fn until_unblocked(&self, account: &str) {
        eventually(&format!("the blocks of `{account}` to lift"), async || {
            self.report().await.blocks(account).is_empty().then_some(())
        })
        .await;
    }

    /// An account's `measured` figures, once `counter` has reached `count`.
    pub async fn measured(&self, account: &str, counter: &str, count: u64) -> Value {
        eventually(&format!("{count} {counter} on `{account}`"), async || {
            let measured = self.report().await.account(account)["measured"].clone();
            (measured[counter].as_u64() >= Some(count)).then_some(measured)
        })
        .await
    }

    pub async fn probe(&self, path: &str) -> Answer {
        self.anonymous(Method::GET, path).answer().await
    }
}

/// Ways to send a request.
pub trait Exchange {
    /// Reads the whole response.
    fn answer(self) -> impl Future<Output = Answer> + Send;
    /// The same, while the test goes on. Aborting the task hangs up.
    fn in_background(self) -> JoinHandle<Answer>;
    /// Reads only the status and headers.
    async fn open(self) -> OpenResponse;
}

impl Exchange for RequestBuilder {
    async fn answer(self) -> Answer {
        self.open().await.finish().await
    }

    fn in_background(self) -> JoinHandle<Answer> {
        tokio::spawn(self.answer())
    }

    async fn open(self) -> OpenResponse {
        let response = within("a response", self.send()).await.unwrap();
        OpenResponse {
            response,
            received: Vec::new(),
        }
    }
}

/// A response that is still arriving. Dropping it hangs up.
pub struct OpenResponse {
    response: Response,
    received: Vec<u8>,
}

impl OpenResponse {
    /// Waits for more bytes; false at the end.
    pub async fn read(&mut self) -> bool {
        let chunk = within("more of the response", self.response.chunk())
            .await
            .unwrap();
        chunk.map(|chunk| self.received.extend(chunk)).is_some()
    }

    pub async fn read_until(&mut self, text: &str) {
        while !self.text().contains(text) {
            assert!(self.read().await, "ended before `{text}`: {}", self.text());
        }
    }

    pub fn text(&self) -> String {
        String::from_utf8_lossy(&self.received).into_owned()
    }

    pub async fn finish(mut self) -> Answer {
        within("the response to end", async { while self.read().await {} }).await;
        Answer {
            status: self.response.status().as_u16(),
            headers: self.response.headers().clone(),
            body: self.text(),
        }
    }
}
