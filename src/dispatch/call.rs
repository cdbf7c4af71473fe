//! Sends a request to the provider, and reads until it is clear whether the account serves it.

use std::{convert::Infallible, time::Duration};

use axum::http::{HeaderMap, HeaderValue, header};
use brama_actors::{Class, Fault};
use bytes::{Bytes, BytesMut};
use futures_util::stream;
use reqwest::{Body, Method, Request, Response};

use tokio::time::timeout;

use super::{attempt::Attempt, outgoing::Outgoing, upstream::Upstream};
use crate::{providers::client, translate::read::Misfit};

const LARGEST_ERROR_BODY: usize = 1024 * 1024;
/// The status already says enough; its body is not worth a long wait.
const ERROR_BODY_WAIT: Duration = Duration::from_secs(5);
/// The provider's headers that a caller needs for its next request.
const RETURNED_HEADERS: [&str; 1] = ["x-codex-turn-state"];

pub(super) enum Reply {
    Whole(Bytes),
    /// A stream that has reached its first real output.
    Begun(Box<Upstream>),
}

pub(super) async fn send(
    attempt: &mut Attempt,
    outgoing: &Outgoing,
) -> Result<(HeaderMap, Reply), Fault> {
    let (limits, stream) = (*attempt.limits(), outgoing.stream);
    let patience = if stream {
        limits.stream_idle
    } else {
        limits.buffered_answer
    };
    let deadline = tokio::time::Instant::now() + patience;
    let sending = attempt.provider.http.execute(request(attempt, outgoing)?);
    let mut response = tokio::time::timeout_at(deadline, sending)
        .await
        .map_err(|_| silence(patience))?
        .map_err(|error| outage("the provider could not be reached", error))?;

    let status = response.status();
    let headers = std::mem::take(response.headers_mut());
    attempt.responded(status, &headers);
    if !status.is_success() {
        let body = timeout(ERROR_BODY_WAIT, whole(response, LARGEST_ERROR_BODY)).await;
        let body = body.ok().and_then(Result::ok).unwrap_or_default();
        return Err(attempt.read(status, headers, body).await);
    }

    let returned = RETURNED_HEADERS.iter().filter_map(|name| {
        let value = headers.get(*name)?.clone();
        Some((header::HeaderName::from_static(name), value))
    });
    let returned = returned.collect();
    if stream && !is_document(&headers) {
        let events = Upstream::new(response, headers, attempt, outgoing)
            .begin(attempt)
            .await?;
        return Ok((returned, Reply::Begun(events)));
    }
    let body = tokio::time::timeout_at(deadline, whole(response, limits.max_body))
        .await
        .map_err(|_| silence(patience))??;
    match outgoing.endpoint.dialect().summarise(&body) {
        Some(_) if attempt.errand.stream => Err(Fault::new(
            Class::Unreadable,
            "the provider answered a streamed request with one JSON document",
        )),
        Some(summary) => {
            attempt.summary = summary;
            attempt.note_reasoning(&body);
            let body = outgoing.answer(&attempt.errand, body, &attempt.summary);
            Ok((
                returned,
                Reply::Whole(body.map_err(|misfit| untranslatable(&misfit))?),
            ))
        }
        None => Err(attempt.read(status, headers, body).await),
    }
}

fn request(attempt: &Attempt, outgoing: &Outgoing) -> Result<Request, Fault> {
    let provider = &attempt.provider;
    let url = provider.below_base(outgoing.endpoint.path());
    let [before, after] = outgoing.body.clone();
    let pieces = [
        before,
        format!(
            "{}{}",
            serde_json::Value::from(&*attempt.route.model),
            outgoing.added
        )
        .into(),
        after,
    ];
    let length: usize = pieces.iter().map(Bytes::len).sum();

    let mut request = Request::new(Method::POST, url);
    let headers = request.headers_mut();
    headers.clone_from(&outgoing.headers);
    headers.insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("application/json"),
    );
    headers.insert(header::CONTENT_LENGTH, length.into());
    let unusable = || Fault::new(Class::CredentialRefused, "the credential fits in no header");
    provider
        .authorize(headers, &attempt.credential)
        .ok_or_else(unusable)?;
    let pieces = stream::iter(pieces.map(Ok::<_, Infallible>));
    *request.body_mut() = Some(Body::wrap_stream(pieces));
    Ok(request)
}

/// Some providers label a stream with nothing, so only a clear label says that it is none.
fn is_document(headers: &HeaderMap) -> bool {
    let kind = headers.get(header::CONTENT_TYPE).map(HeaderValue::as_bytes);
    kind.is_some_and(|kind| kind.starts_with(b"application/json") || kind.starts_with(b"text/html"))
}

async fn whole(mut response: Response, limit: usize) -> Result<Bytes, Fault> {
    let mut body = BytesMut::new();
    let cut = |error| outage("the provider's answer was cut", error);
    while let Some(chunk) = response.chunk().await.map_err(cut)? {
        if body.len() + chunk.len() > limit {
            return Err(oversized(limit));
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.freeze())
}

pub(super) fn silence(patience: Duration) -> Fault {
    let patience = humantime::format_duration(patience);
    Fault::new(
        Class::Silence,
        format!("the provider did not answer within {patience}"),
    )
}

pub(super) fn outage(what: &str, error: reqwest::Error) -> Fault {
    Fault::new(Class::Outage, format!("{what}: {}", client::cause(error)))
}

pub(super) fn oversized(limit: usize) -> Fault {
    let limit = bytesize::ByteSize(limit as u64);
    Fault::new(
        Class::Unreadable,
        format!("the provider sent more than {limit} in one piece"),
    )
}

pub(super) fn untranslatable(misfit: &Misfit) -> Fault {
    Fault::new(
        Class::Unreadable,
        format!("the provider's answer cannot be translated: {misfit}"),
    )
}
