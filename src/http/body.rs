//! Reads a request's body within its limits of size, memory and time.

use std::{sync::Arc, time::Duration};

use axum::{
    body::{Body, BodyDataStream, HttpBody},
    extract::{FromRef, FromRequest, FromRequestParts, Query, Request, rejection::QueryRejection},
    http::{HeaderMap, request::Parts},
};
use brama_actors::{Kind, Refusal};
use bytes::Bytes;
use bytesize::ByteSize;
use futures_util::StreamExt;
use serde::{Deserialize, de::DeserializeOwned};
use tokio::time::{Instant, timeout_at};

use super::{
    auth::Admin,
    compression::{ContentEncoding, inflate},
    refusal::Refused,
    scope::RequestScope,
    state::RouterState,
};
use crate::{
    admission::{Admission, BufferPermit},
    config::Limits,
};

/// The minimum upload rate: each such amount extends the deadline by a second. A slow link passes,
/// and a trickling sender does not.
const BYTES_PER_SECOND: usize = 16 * 1024;
const MAX_ADMIN_BODY: usize = 1024 * 1024;

/// The JSON body of a request that carries the admin token.
pub struct AdminJson<T>(pub T);

impl<T: DeserializeOwned> FromRequest<RouterState> for AdminJson<T> {
    type Rejection = Refused;

    async fn from_request(request: Request, state: &RouterState) -> Result<Self, Refused> {
        let (mut head, body) = request.into_parts();
        Admin::from_request_parts(&mut head, state).await?;
        let scope = RequestScope::from_request_parts(&mut head, state).await?;
        let limits = Limits {
            max_body: MAX_ADMIN_BODY,
            ..scope.snapshot.config.limits
        };
        let (body, _) = read(
            &head.headers,
            body,
            &limits,
            &Arc::<Admission>::from_ref(state),
        )
        .await?;
        Ok(Self(parse(&body)?))
    }
}

/// The query of a request that carries the admin token.
pub struct AdminQuery<T>(pub T);

/// For a report that takes no parameter, so that a filter is refused and not ignored.
#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NoQuery {}

impl<T: DeserializeOwned> FromRequestParts<RouterState> for AdminQuery<T> {
    type Rejection = Refused;

    async fn from_request_parts(head: &mut Parts, state: &RouterState) -> Result<Self, Refused> {
        Admin::from_request_parts(head, state).await?;
        Ok(Self(query(&head.uri)?))
    }
}

pub fn query<T: DeserializeOwned>(uri: &axum::http::Uri) -> Result<T, Refusal> {
    let text = uri.query().unwrap_or_default();
    if url::form_urlencoded::parse(text.as_bytes()).any(|(_, value)| value.contains('\0')) {
        return Err(invalid("the query holds a null character"));
    }
    let refuse = |rejection: QueryRejection| invalid(format!("{:.600}", rejection.body_text()));
    Ok(Query::try_from_uri(uri).map_err(refuse)?.0)
}

/// Names the field at fault, and never quotes a value.
pub fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T, Refusal> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(json)).map_err(
        |error| {
            let problem = crate::config::without_value(&error.inner().to_string());
            let missing = problem
                .strip_prefix("missing field `")
                .and_then(|rest| rest.split('`').next());
            let path = missing.map_or(error.path().to_string(), str::to_owned);
            // A field's name says more than its position.
            let message = match problem.rsplit_once(" at line ") {
                Some((problem, _))
                    if error.inner().is_data() && missing.is_none() && path != "." =>
                {
                    format!("`{path:.128}`: {problem:.300}")
                }
                _ => format!("the body is not what this route takes: {problem:.300}"),
            };
            Refusal::bad_field(&format!("{path:.128}"), message)
        },
    )
}

pub async fn read(
    headers: &HeaderMap,
    body: Body,
    limits: &Limits,
    admission: &Admission,
) -> Result<(Bytes, BufferPermit), Refusal> {
    let encoding = ContentEncoding::of(headers)?;
    let mut buffer_permit = admission.buffer_permit();
    let mut body = receive(body, limits, &mut buffer_permit).await?;
    if let Some(encoding) = encoding {
        let inflating = inflate(
            encoding,
            &body,
            limits.max_body,
            &admission.compute,
            &mut buffer_permit,
        );
        body = Box::pin(inflating).await?;
    }
    Ok((body.into(), buffer_permit))
}

async fn receive(
    body: Body,
    limits: &Limits,
    buffer_permit: &mut BufferPermit,
) -> Result<Vec<u8>, Refusal> {
    let mut incoming = Incoming::new(body, limits, (limits.max_body, "max_body"))?;
    let mut received = Vec::with_capacity(incoming.promised);
    while let Some(chunk) = incoming.next().await? {
        buffer_permit.grow_to(received.len() + chunk.len())?;
        received.extend_from_slice(&chunk);
    }
    Ok(received)
}

/// A body as it arrives, within its limits of size and time.
pub struct Incoming {
    chunks: BodyDataStream,
    promised: usize,
    received: usize,
    /// In bytes, and the key that sets it.
    limit: (usize, &'static str),
    began: Instant,
    request_read: Duration,
}

impl Incoming {
    /// For a body that is spooled as it is.
    pub fn upload(headers: &HeaderMap, body: Body, limits: &Limits) -> Result<Self, Refusal> {
        if ContentEncoding::of(headers)?.is_some() {
            return Err(invalid("an upload must have no Content-Encoding"));
        }
        Self::new(body, limits, (limits.max_upload, "max_upload"))
    }

    fn new(body: Body, limits: &Limits, limit: (usize, &'static str)) -> Result<Self, Refusal> {
        let promised = usize::try_from(body.size_hint().lower()).unwrap_or(usize::MAX);
        if promised > limit.0 {
            return Err(past(limit, ""));
        }
        Ok(Self {
            chunks: body.into_data_stream(),
            promised,
            received: 0,
            limit,
            began: Instant::now(),
            request_read: limits.request_read,
        })
    }

    pub async fn next(&mut self) -> Result<Option<Bytes>, Refusal> {
        let earned = self.began + time_for(self.received);
        // However much time a fast start earned, no single pause may exceed `request_read`.
        let deadline = earned.min(Instant::now()) + self.request_read;
        let chunk = match timeout_at(deadline, self.chunks.next()).await {
            Ok(Some(Ok(chunk))) => chunk,
            Ok(None) => return Ok(None),
            Ok(Some(Err(_))) => return Err(invalid("the body ended before its stated length")),
            Err(_) => return Err(invalid("the body arrived too slowly (limits.request_read)")),
        };
        self.received += chunk.len();
        if self.received > self.limit.0 {
            return Err(past(self.limit, ""));
        }
        Ok(Some(chunk))
    }
}

/// How long so many bytes may take to arrive.
pub fn time_for(bytes: usize) -> Duration {
    Duration::from_secs_f64(bytes as f64 / BYTES_PER_SECOND as f64)
}

pub fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(Kind::InvalidRequest, message)
}

pub fn too_large(max_body: usize, when: &str) -> Refusal {
    past((max_body, "max_body"), when)
}

fn past((limit, key): (usize, &str), when: &str) -> Refusal {
    let limit = ByteSize(limit as u64);
    let message = format!("the body is larger than {limit}{when} (limits.{key})");
    Refusal::new(Kind::RequestTooLarge, message)
}
