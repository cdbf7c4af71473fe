//! The reads that spend no tokens: model lists and usage reports.

use std::time::Duration;

use axum::http::HeaderMap;
use brama_actors::{Credential, Kind, Refusal};
use jiff::Timestamp;
use serde_json::Value;
use url::Url;

use super::{Answer, Provider, client};

const DEADLINE: Duration = Duration::from_secs(10);
const LARGEST_DOCUMENT: usize = 16 * 1024 * 1024;

#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
pub struct ReadError {
    pub kind: Kind,
    pub status: Option<u16>,
    pub detail: String,
}

impl ReadError {
    pub fn new(kind: Kind, detail: impl Into<String>) -> Self {
        Self {
            kind,
            status: None,
            detail: detail.into(),
        }
    }
}

impl From<Refusal> for ReadError {
    fn from(refusal: Refusal) -> Self {
        Self::new(refusal.kind, refusal.message)
    }
}

impl Provider {
    /// A refusal here changes no account: only a model call does that.
    pub async fn read(&self, url: Url, credential: &Credential) -> Result<Value, ReadError> {
        let mut headers = self.profile.native().forwarded(&HeaderMap::new());
        let unusable = || {
            ReadError::new(
                Kind::CredentialUnauthorized,
                "the credential fits in no header",
            )
        };
        self.authorize(&mut headers, credential)
            .ok_or_else(unusable)?;
        let sent = self
            .http
            .get(url)
            .headers(headers)
            .timeout(DEADLINE)
            .send()
            .await;
        let mut response = sent.map_err(|error| {
            let kind = if error.is_timeout() {
                Kind::DependencyTimeout
            } else {
                Kind::DependencyUnavailable
            };
            ReadError::new(
                kind,
                format!(
                    "the provider could not be reached: {}",
                    client::cause(error)
                ),
            )
        })?;
        let (status, headers) = (response.status(), std::mem::take(response.headers_mut()));
        let body = client::body(response, LARGEST_DOCUMENT)
            .await
            .unwrap_or_default();
        let document = serde_json::from_slice::<Value>(&body).ok();
        document
            .filter(|document| status.is_success() && document["error"].is_null())
            .ok_or_else(|| {
                let answer = Answer {
                    status,
                    headers: &headers,
                    body: &body,
                };
                let fault = answer.read(self.profile, &self.redactor(credential), Timestamp::now());
                ReadError {
                    kind: fault.class.kind(),
                    status: fault.status,
                    detail: fault.message.to_string(),
                }
            })
    }
}
