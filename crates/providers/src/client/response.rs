//! Reading what a server answers, and saying why that failed.

use std::{error::Error, pin::Pin};

use bytes::Bytes;
use http::{HeaderMap, HeaderName, StatusCode};
use http_body_util::{BodyExt, LengthLimitError, Limited};
use hyper::body::Incoming;
use tokio::sync::OwnedSemaphorePermit;
use tower::BoxError;
use tower_http::decompression::DecompressionBody;

const MAX_REQUEST_ID: usize = 128;

pub struct Response {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: ResponseBody,
}

pub struct ResponseBody {
    pub(super) frames: Pin<Box<DecompressionBody<Incoming>>>,
    /// Its place among the calls that use HTTP/2.
    pub(super) _stream: Option<OwnedSemaphorePermit>,
}

/// Why a connection failed, in words that hold no URL.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct NetworkError(pub(super) String);

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the body is too large")]
    TooLarge,
    #[error("{0}")]
    Cut(String),
}

impl ResponseBody {
    /// `None` at its end.
    pub async fn chunk(&mut self) -> Result<Option<Bytes>, NetworkError> {
        while let Some(frame) = self.frames.frame().await {
            if let Ok(data) = frame.map_err(|it| NetworkError(cause(it)))?.into_data() {
                return Ok(Some(data));
            }
        }
        Ok(None)
    }

    /// All of it, if that is at most `limit` bytes.
    pub async fn whole(mut self, limit: usize) -> Result<Bytes, BodyError> {
        whole(&mut self.frames, limit).await
    }
}

/// Reads a whole body of at most `limit` bytes.
pub async fn body(response: reqwest::Response, limit: usize) -> Result<Bytes, BodyError> {
    whole(reqwest::Body::from(response), limit).await
}

/// `None` for a body that is cut, longer than `limit`, or not JSON.
pub async fn json(response: reqwest::Response, limit: usize) -> Option<serde_json::Value> {
    serde_json::from_slice(&body(response, limit).await.ok()?).ok()
}

async fn whole<B>(body: B, limit: usize) -> Result<Bytes, BodyError>
where
    B: hyper::body::Body<Data = Bytes, Error: Into<BoxError>>,
{
    match Limited::new(body, limit).collect().await {
        Ok(collected) => Ok(collected.to_bytes()),
        Err(error) if error.is::<LengthLimitError>() => Err(BodyError::TooLarge),
        Err(error) => Err(BodyError::Cut(cause(error))),
    }
}

/// Why a call failed, without its URL, which may hold a secret.
pub fn cause(error: impl Into<BoxError>) -> String {
    let error: BoxError = match error.into().downcast::<reqwest::Error>() {
        Ok(error) => error.without_url().into(),
        Err(other) => other,
    };
    let causes = std::iter::successors(Some(&*error as &dyn Error), |&it| it.source());
    causes.last().unwrap_or(&*error).to_string()
}

/// The id that a provider's support asks for.
pub fn request_id_in(headers: &HeaderMap) -> Option<&str> {
    static NAMES: [HeaderName; 4] = [
        HeaderName::from_static("x-request-id"),
        HeaderName::from_static("request-id"),
        HeaderName::from_static("x-amzn-requestid"),
        HeaderName::from_static("apim-request-id"),
    ];
    let id = NAMES.iter().find_map(|name| headers.get(name))?;
    id.to_str().ok().filter(|id| id.len() <= MAX_REQUEST_ID)
}
