//! The calls that spend no tokens: model lists, usage reports, token counts and checks of a credential.

mod check;
mod count;
mod models;

use std::{fmt::Display, time::Duration};

use brama_actors::{Class, Credential, Fault, Kind, Refusal};
use brama_protocol::{Body, UpstreamRequest};
use http::{HeaderMap, Method};
use jiff::Timestamp;
use serde_json::Value;
use tokio::time::{Instant, timeout_at};
use url::Url;

pub use self::check::Proof;
use crate::{
    ErrorAnswer, Provider,
    client::Response,
    quota::report::{self, PlanUsage},
};

const DEADLINE: Duration = Duration::from_secs(10);
const MAX_DOCUMENT: usize = 16 * 1024 * 1024;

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
    /// Reads the usage report at `url`.
    pub async fn usage(&self, url: Url, credential: &Credential) -> Result<PlanUsage, ReadError> {
        let document = self.read(url, credential).await?;
        report::read(&document, Timestamp::now()).ok_or_else(|| {
            ReadError::new(
                Kind::ProviderFailure,
                "the usage report is in no shape that Brama knows",
            )
        })
    }

    /// A refusal here does not change the account's state. Only a model call or a key check does.
    async fn read(&self, url: Url, credential: &Credential) -> Result<Value, ReadError> {
        self.get(url, credential).await.map_err(|fault| ReadError {
            kind: fault.class.kind(),
            status: fault.status,
            detail: fault.message.to_string(),
        })
    }

    async fn get(&self, url: Url, credential: &Credential) -> Result<Value, Fault> {
        let dialect = self.list_dialect();
        let request = UpstreamRequest {
            dialect,
            method: Method::GET,
            url,
            headers: dialect.codec().headers(&HeaderMap::new()),
            body: Body::default(),
        };
        self.send(request, credential).await
    }

    async fn send(
        &self,
        request: UpstreamRequest,
        credential: &Credential,
    ) -> Result<Value, Fault> {
        let request = self.authenticate(request, credential)?;
        let sending = self.http.clone().without_http2().send(request, false);
        let deadline = Instant::now() + DEADLINE;
        let unreachable = |class, cause: &dyn Display| {
            Fault::new(class, format!("the provider could not be reached: {cause}"))
        };
        let Response {
            status,
            headers,
            body,
        } = timeout_at(deadline, sending)
            .await
            .map_err(|_| unreachable(Class::Silence, &"it did not answer in time"))?
            .map_err(|failure| unreachable(Class::Outage, &failure.error))?;
        let body = timeout_at(deadline, body.whole(MAX_DOCUMENT)).await;
        let body = body.ok().and_then(Result::ok).unwrap_or_default();
        let document = serde_json::from_slice::<Value>(&body).ok();
        document
            .filter(|document| status.is_success() && document["error"].is_null())
            .ok_or_else(|| {
                let answer = ErrorAnswer {
                    status,
                    headers: &headers,
                    body: &body,
                    request_tokens: 0,
                };
                answer.read(self.profile, &self.redactor(credential), Timestamp::now())
            })
    }
}
