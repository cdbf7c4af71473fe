//! One call to an authorization server, for a sign-in or a refresh.

use std::time::Duration;

use brama_actors::Deadline;
use jiff::Timestamp;
use reqwest::{Client, RequestBuilder, StatusCode, header::ACCEPT};
use serde::Serialize;
use serde_json::Value;
use url::Url;

use super::Encoding;
use crate::{
    client::{self, BodyError},
    parsed_error::reset::retry_after,
};

pub const DEADLINE: Duration = Duration::from_secs(30);
const MAX_ANSWER: usize = 256 * 1024;

pub struct OAuthAnswer {
    pub status: StatusCode,
    pub retry_at: Option<Timestamp>,
    /// Null for a body that is not JSON, or that could not be read.
    pub json: Value,
    pub body_error: Option<BodyError>,
}

#[derive(Debug, thiserror::Error)]
pub enum OAuthError {
    /// No connection was made, so the server has seen nothing.
    #[error("{0}")]
    NotSent(String),
    #[error("{0}")]
    NoAnswer(String),
    #[error("the call timed out")]
    TimedOut,
}

impl OAuthAnswer {
    /// The error codes in the body, RFC 6749's `error` first.
    pub fn codes(&self) -> impl Iterator<Item = &str> {
        self.texts(&["/error", "/error/code", "/code", "/error/type"])
    }

    /// The server's error message, which may quote a secret from the request.
    pub fn description(&self) -> Option<&str> {
        self.texts(&["/error_description", "/error/message", "/message"])
            .next()
    }

    fn texts(&self, places: &'static [&'static str]) -> impl Iterator<Item = &str> {
        places
            .iter()
            .filter_map(|at| self.json.pointer(at)?.as_str())
    }
}

pub async fn post(
    http: &Client,
    url: Url,
    encoding: Encoding,
    fields: &impl Serialize,
) -> Result<OAuthAnswer, OAuthError> {
    send(match encoding {
        Encoding::Form => http.post(url).form(fields),
        Encoding::Json => http.post(url).json(fields),
    })
    .await
}

pub async fn get(http: &Client, url: Url) -> Result<OAuthAnswer, OAuthError> {
    send(http.get(url)).await
}

async fn send(request: RequestBuilder) -> Result<OAuthAnswer, OAuthError> {
    let mut deadline = Deadline::after(DEADLINE);
    let sent = deadline.bound(request.header(ACCEPT, "application/json").send());
    let response = match sent.await.ok_or(OAuthError::TimedOut)? {
        Ok(response) => response,
        Err(error) if error.is_connect() => return Err(OAuthError::NotSent(client::cause(error))),
        Err(error) => return Err(OAuthError::NoAnswer(client::cause(error))),
    };
    let status = response.status();
    let retry_at = retry_after(response.headers(), Timestamp::now());
    let body = deadline.bound(client::body(response, MAX_ANSWER)).await;
    let body = body.unwrap_or_else(|| Err(BodyError::Cut(OAuthError::TimedOut.to_string())));
    Ok(OAuthAnswer {
        status,
        retry_at,
        json: serde_json::from_slice(body.as_deref().unwrap_or_default()).unwrap_or_default(),
        body_error: body.err(),
    })
}
