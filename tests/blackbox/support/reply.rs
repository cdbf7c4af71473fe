//! What a scripted service sends back, step by step.

use std::sync::Arc;

use bytes::Bytes;
use serde_json::{Value, json};
use tokio::sync::watch;

/// Holds replies back until the test opens it.
#[derive(Clone, Default)]
pub struct Gate(watch::Sender<bool>);

impl Gate {
    pub fn open(&self) {
        self.0.send_replace(true);
    }

    pub async fn opened(&self) {
        self.0.subscribe().wait_for(|open| *open).await.unwrap();
    }
}

#[derive(Clone)]
pub(super) enum Step {
    Send(Bytes),
    Wait(Gate),
    Do(Arc<dyn Fn() + Send + Sync>),
    Cut,
}

#[derive(Clone, Default)]
pub struct Reply {
    /// Holds back the status line and headers.
    pub(super) gate: Option<Gate>,
    /// `None` closes the connection instead of answering.
    pub(super) status: Option<u16>,
    pub(super) headers: Vec<(String, String)>,
    pub(super) steps: Vec<Step>,
    pub(super) gzip: bool,
}

impl Reply {
    pub fn status(status: u16) -> Self {
        Self {
            status: Some(status),
            ..Self::default()
        }
    }

    pub fn json(status: u16, body: &Value) -> Self {
        Self::status(status)
            .header("content-type", "application/json")
            .send(body.to_string())
    }

    pub fn html(status: u16, text: &str) -> Self {
        Self::status(status)
            .header("content-type", "text/html")
            .send(format!("<html><body>{text}</body></html>"))
    }

    /// A 200 event stream that begins with `events`.
    pub fn stream(events: impl Into<Bytes>) -> Self {
        Self::status(200)
            .header("content-type", "text/event-stream")
            .send(events)
    }

    /// Reads the request and never says anything.
    pub fn silence() -> Self {
        Self::status(200).after(&Gate::default())
    }

    /// Reads the request and closes the connection.
    pub fn hang_up() -> Self {
        Self::default()
    }

    /// An error object that both OpenAI's and Anthropic's clients would read.
    pub fn error(status: u16, code: &str, message: &str) -> Self {
        let error = json!({"type": code, "code": code, "message": message});
        Self::json(status, &json!({"type": "error", "error": error}))
    }

    /// A rate limit with no stated reset.
    pub fn throttled() -> Self {
        Self::error(429, "rate_limit_exceeded", "Too many calls.")
    }

    pub fn rate_limit(seconds: i64) -> Self {
        Self::throttled().header("retry-after", seconds)
    }

    /// An Anthropic plan window that covers every model.
    pub fn window_spent(reset_epoch_seconds: i64) -> Self {
        Self::error(429, "rate_limit_error", "Plan window used up.")
            .header("anthropic-ratelimit-unified-status", "rejected")
            .header(
                "anthropic-ratelimit-unified-representative-claim",
                "seven_day",
            )
            .header("anthropic-ratelimit-unified-reset", reset_epoch_seconds)
            .header("anthropic-ratelimit-unified-7d-status", "rejected")
            .header("anthropic-ratelimit-unified-7d-reset", reset_epoch_seconds)
    }

    /// An Anthropic refusal of one model's overage, while the shared windows have room.
    pub fn overage_spent() -> Self {
        Self::error(429, "rate_limit_error", "No overage left.")
            .header("retry-after", 120_000)
            .header("anthropic-ratelimit-unified-status", "rejected")
            .header("anthropic-ratelimit-unified-overage-status", "rejected")
            .header("anthropic-ratelimit-unified-7d-status", "allowed")
    }

    pub fn balance_spent() -> Self {
        Self::error(429, "insufficient_quota", "Nothing left to spend.")
    }

    pub fn bad_key() -> Self {
        Self::error(401, "invalid_api_key", "Key not accepted.")
    }

    pub fn outage() -> Self {
        Self::error(503, "server_is_overloaded", "Busy right now.")
    }

    pub fn forbidden() -> Self {
        Self::error(403, "permission_error", "Not from here.")
    }

    pub fn unknown_model() -> Self {
        Self::error(404, "model_not_found", "No such model.")
    }

    pub fn too_long() -> Self {
        Self::error(400, "context_length_exceeded", "Input does not fit.")
    }

    pub fn bad_request(message: &str) -> Self {
        Self::error(400, "invalid_request_error", message)
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    /// Sends nothing, not even the status, until `gate` opens.
    pub fn after(mut self, gate: &Gate) -> Self {
        self.gate = Some(gate.clone());
        self
    }

    /// Compresses the body, flushing after each `send`.
    pub fn gzip(mut self) -> Self {
        self.gzip = true;
        self.header("content-encoding", "gzip")
    }

    pub fn send(self, bytes: impl Into<Bytes>) -> Self {
        self.step(Step::Send(bytes.into()))
    }

    pub fn wait(self, gate: &Gate) -> Self {
        self.step(Step::Wait(gate.clone()))
    }

    /// Runs `action` when the reply gets this far.
    pub fn then(self, action: impl Fn() + Send + Sync + 'static) -> Self {
        self.step(Step::Do(Arc::new(action)))
    }

    /// Keeps the connection open and sends no more.
    pub fn stall(self) -> Self {
        self.wait(&Gate::default())
    }

    /// Closes the connection in the middle of the body.
    pub fn cut(self) -> Self {
        self.step(Step::Cut)
    }

    fn step(mut self, step: Step) -> Self {
        self.steps.push(step);
        self
    }
}
