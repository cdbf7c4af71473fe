//! A stand-in for a provider, whose keys can be told to refuse.

use std::collections::HashMap;
use std::io;
use std::sync::Arc;

use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing::post};
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::Mutex};

pub enum Trouble {
    RateLimit { seconds: u64 },
    BalanceSpent,
}

#[derive(Clone, Default)]
pub struct Provider {
    next_trouble: Arc<Mutex<HashMap<String, Trouble>>>,
}

pub fn key_of(account: &str) -> String {
    format!("demo-key-of-{account}")
}

impl Provider {
    /// Serves on loopback in the background and returns the base URL.
    pub async fn serve(&self) -> io::Result<String> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}/v1", listener.local_addr()?);
        let router = Router::new().route("/v1/chat/completions", post(complete));
        tokio::spawn(axum::serve(listener, router.with_state(self.clone())).into_future());
        Ok(url)
    }

    /// The account's next call is refused.
    pub async fn refuse_once(&self, account: &str, trouble: Trouble) {
        self.next_trouble
            .lock()
            .await
            .insert(format!("Bearer {}", key_of(account)), trouble);
    }
}

async fn complete(State(provider): State<Provider>, headers: HeaderMap) -> Response {
    let bearer = headers
        .get("authorization")
        .and_then(|value| value.to_str().ok());
    let trouble = provider
        .next_trouble
        .lock()
        .await
        .remove(bearer.unwrap_or_default());
    match trouble {
        Some(Trouble::RateLimit { seconds }) => (
            StatusCode::TOO_MANY_REQUESTS,
            [("retry-after", seconds.to_string())],
            refusal("rate_limit_exceeded", "Too many requests this minute."),
        )
            .into_response(),
        Some(Trouble::BalanceSpent) => (
            StatusCode::TOO_MANY_REQUESTS,
            refusal("insufficient_quota", "The balance is spent."),
        )
            .into_response(),
        None => greeting(),
    }
}

pub fn greeting() -> Response {
    Json(json!({
        "object": "chat.completion",
        "choices": [{"index": 0, "finish_reason": "stop",
                     "message": {"role": "assistant", "content": "Hello!"}}],
        "usage": {"prompt_tokens": 9, "completion_tokens": 2},
    }))
    .into_response()
}

pub fn refusal(code: &str, message: &str) -> Json<Value> {
    Json(json!({"error": {"code": code, "message": message}}))
}
