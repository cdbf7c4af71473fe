//! Reads a multipart form.

use std::convert::Infallible;

use axum::http::{HeaderMap, header};
use brama_actors::{Kind, Refusal};
use brama_protocol::form::{Boundary, Form, MEDIA_TYPE, PartHead};
use brama_store::state_dir;
use bytes::Bytes;
use futures_util::{Stream, stream};
use multer::{Field, Multipart};

const MAX_PARTS: usize = 1000;

pub struct Parts(Multipart<'static>);

pub fn is_form(headers: &HeaderMap) -> bool {
    let start = content_type(headers).get(..MEDIA_TYPE.len());
    start.is_some_and(|start| start.eq_ignore_ascii_case(MEDIA_TYPE))
}

/// For a body that is already in memory.
pub async fn read(headers: &HeaderMap, body: Bytes) -> Result<Form, Refusal> {
    let mut reader = Parts::new(headers, stream::iter([Ok::<_, Infallible>(body)]))?;
    let mut parts = Vec::new();
    while let Some((head, field)) = reader.next().await? {
        parts.push((head, field.bytes().await.map_err(refusal)?));
    }
    Ok(Form {
        boundary: new_boundary()?,
        parts,
    })
}

pub fn new_boundary() -> Result<Boundary, Refusal> {
    let random = state_dir::random_secret("");
    let failed = |_| Refusal::new(Kind::InternalError, "the system gave no random bytes");
    Ok(Boundary(random.map_err(failed)?.into()))
}

impl Parts {
    pub fn new<E: std::error::Error + Send + Sync + 'static>(
        headers: &HeaderMap,
        body: impl Stream<Item = Result<Bytes, E>> + Send + 'static,
    ) -> Result<Self, Refusal> {
        let boundary = multer::parse_boundary(content_type(headers)).map_err(|_| {
            invalid(&format!(
                "Content-Type must be {MEDIA_TYPE}, with a boundary"
            ))
        })?;
        Ok(Self(Multipart::new(body, boundary)))
    }

    pub async fn next(&mut self) -> Result<Option<(PartHead, Field<'static>)>, Refusal> {
        let Some(field) = self.0.next_field().await.map_err(refusal)? else {
            return Ok(None);
        };
        if field.index() >= MAX_PARTS {
            return Err(invalid(&format!(
                "the form has more than {MAX_PARTS} parts"
            )));
        }
        let kind = field.headers().get(header::CONTENT_TYPE).cloned();
        let head = PartHead::new(field.name().unwrap_or_default(), field.file_name(), kind);
        let head = head.ok_or_else(|| {
            invalid("each part of the form needs a name of letters, digits and _-.[]")
        })?;
        Ok(Some((head, field)))
    }
}

/// The parser's own messages quote the form.
pub fn refusal(error: multer::Error) -> Refusal {
    let own = match &error {
        multer::Error::StreamReadFailed(cause) => cause.downcast_ref::<Refusal>().cloned(),
        _ => None,
    };
    own.unwrap_or_else(|| invalid("the body is not a whole multipart form"))
}

fn content_type(headers: &HeaderMap) -> &str {
    let value = headers.get(header::CONTENT_TYPE);
    value
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default()
}

fn invalid(message: &str) -> Refusal {
    Refusal::new(Kind::InvalidRequest, message)
}
