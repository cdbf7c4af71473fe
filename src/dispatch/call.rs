//! Sends a request to the provider, and reads until it is clear whether the account serves it.

use std::{pin::pin, time::Duration};

use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use brama_actors::{Class, Fault, Scope};
use brama_protocol::{Exchange, Medium, Summary, TranslateError, estimate};
use brama_providers::client::{NetworkError, Response, ResponseBody, SendError};
use bytes::{Bytes, BytesMut};
use serde::de::IgnoredAny;
use tokio::time::{Instant, timeout, timeout_at};

use super::{attempt::Attempt, unbuffered::Unbuffered, upstream::Upstream};

const MAX_ERROR_BODY: usize = 1024 * 1024;
/// The status already says enough; its body is not worth a long wait.
const ERROR_BODY_WAIT: Duration = Duration::from_secs(5);

const NO_OUTPUT: &str = "the provider's answer holds no output";
pub(super) const CUT: &str = "the provider's answer was cut";
pub(super) const GARBLED: &str = "the provider's answer is not valid JSON";

pub(super) enum ProviderReply {
    Whole(Bytes),
    Unbuffered(Box<Unbuffered>),
    /// A stream that has reached its first real output.
    Begun(Box<Upstream>),
}

pub(super) struct CallError {
    pub fault: Fault,
    /// The call took a pooled connection that the provider had closed.
    pub was_stale: bool,
    /// It timed out without so much as a status.
    pub went_unanswered: bool,
}

impl From<Fault> for CallError {
    fn from(fault: Fault) -> Self {
        Self {
            fault,
            was_stale: false,
            went_unanswered: false,
        }
    }
}

impl From<SendError> for CallError {
    fn from(
        SendError {
            error, was_stale, ..
        }: SendError,
    ) -> Self {
        let mut fault = outage("the provider could not be reached", error);
        if was_stale {
            fault.scope = Scope::Request;
        }
        Self {
            was_stale,
            ..fault.into()
        }
    }
}

pub(super) async fn send(
    attempt: &mut Attempt,
    exchange: &Exchange,
    on_fresh_connection: bool,
) -> Result<ProviderReply, CallError> {
    let time_limit = if exchange.provider_streams {
        attempt.limits().stream_idle
    } else {
        attempt.limits().buffered_answer
    };
    let deadline = Instant::now() + time_limit;
    let sent = {
        let provider = &attempt.provider;
        let request = provider.authenticate(exchange.to_send(), &attempt.credential)?;
        let sending = pin!(provider.http.send(request, on_fresh_connection));
        timeout_at(deadline, attempt.waiting_for(sending)).await
    };
    let response = sent.map_err(|_| CallError {
        went_unanswered: true,
        ..silence(time_limit).into()
    })??;

    let Response {
        status,
        headers,
        body,
    } = response;
    attempt.responded(status, &headers);
    if !status.is_success() {
        let body = timeout(ERROR_BODY_WAIT, body.whole(MAX_ERROR_BODY)).await;
        let body = body.ok().and_then(Result::ok).unwrap_or_default();
        return Err(attempt.read(status, headers, body).await.into());
    }
    // A sound model that cannot stream ignores the request for it.
    let raw = exchange.endpoint.medium().filter(|medium| {
        medium.may_be_raw()
            && !is_document(&headers)
            && !(exchange.provider_streams && has_type(&headers, "text/event-stream"))
    });
    if exchange.provider_streams && !is_document(&headers) && raw.is_none() {
        let reader = exchange.stream_reader(attempt.limits().max_body);
        let upstream = Box::pin(Upstream::begin(body, headers, reader, attempt)).await?;
        return Ok(ProviderReply::Begun(upstream));
    }
    let reading = async {
        match raw {
            Some(medium) => begin_raw(medium, body, &headers).await,
            None => read_document(attempt, exchange, status, headers, body).await,
        }
    };
    let reply = timeout_at(deadline, reading).await;
    Ok(reply.map_err(|_| silence(time_limit))??)
}

/// Reads the first piece of a sound or a text. Only the transcript of silence may be empty.
async fn begin_raw(
    medium: Medium,
    mut rest: ResponseBody,
    headers: &HeaderMap,
) -> Result<ProviderReply, Fault> {
    let start = rest
        .chunk()
        .await
        .map_err(|error| outage(CUT, error).billed())?;
    if start.is_none() && medium != Medium::Transcript {
        return Err(Fault::new(Class::Unreadable, NO_OUTPUT));
    }
    let unknown = HeaderValue::from_static("application/octet-stream");
    Ok(ProviderReply::Unbuffered(Box::new(Unbuffered {
        raw_type: Some(
            headers
                .get(header::CONTENT_TYPE)
                .cloned()
                .unwrap_or(unknown),
        ),
        start: start.unwrap_or_default(),
        rest,
    })))
}

/// Reads a buffered answer. The provider has done its work by now, so a failure counts as billed,
/// unless the body is clearly not an answer.
async fn read_document(
    attempt: &mut Attempt,
    exchange: &Exchange,
    status: StatusCode,
    headers: HeaderMap,
    mut rest: ResponseBody,
) -> Result<ProviderReply, Fault> {
    let limit = attempt.limits().max_body;
    let mut body = BytesMut::new();
    while body.len() <= limit {
        let chunk = attempt.waiting_for(pin!(rest.chunk())).await;
        let Some(chunk) = chunk.map_err(|error| outage(CUT, error).billed())? else {
            break;
        };
        body.extend_from_slice(&chunk);
        if exchange.endpoint.is_conversation() || exchange.endpoint.streams() {
            attempt.summary.estimated_output = estimate::text_tokens(body.len()) as u64;
        }
    }
    let body = body.freeze();
    let first = body.trim_ascii_start().first().copied();
    if body.len() > limit {
        return if first == Some(b'{') && exchange.passes_through() && !exchange.provider_streams {
            Ok(ProviderReply::Unbuffered(Box::new(Unbuffered {
                raw_type: None,
                start: body,
                rest,
            })))
        } else {
            Err(oversized(limit))
        };
    }
    let summary = exchange.summarise(&body);
    let unusable = |why| Fault::new(Class::Unreadable, why);
    let Some(summary) = summary else {
        return Err(if matches!(first, None | Some(b'<')) || is_json(&body) {
            attempt.read(status, headers, body).await
        } else {
            unusable(GARBLED).billed()
        });
    };
    attempt.summary = Summary {
        estimated_output: attempt.summary.estimated_output,
        ..summary
    };
    if exchange.endpoint.streams() && !attempt.summary.has_output {
        return Err(unusable(NO_OUTPUT));
    }
    if attempt.context.info.stream && exchange.endpoint.medium().is_none() {
        let why = "the provider answered a streamed request with one JSON document";
        return Err(unusable(why).billed());
    }
    let body = exchange.answer(body, &attempt.summary);
    body.map(ProviderReply::Whole)
        .map_err(|error| untranslatable(&error).billed())
}

fn is_json(body: &[u8]) -> bool {
    std::str::from_utf8(body).is_ok_and(|text| serde_json::from_str::<IgnoredAny>(text).is_ok())
}

/// Some providers send a stream without a content type, so only an explicit JSON or HTML type
/// counts as a document.
fn is_document(headers: &HeaderMap) -> bool {
    has_type(headers, "application/json") || has_type(headers, "text/html")
}

fn has_type(headers: &HeaderMap, wanted: &str) -> bool {
    let kind = headers.get(header::CONTENT_TYPE);
    kind.is_some_and(|kind| kind.as_bytes().starts_with(wanted.as_bytes()))
}

pub fn silence(time_limit: Duration) -> Fault {
    let time_limit = humantime::format_duration(time_limit);
    Fault::new(
        Class::Silence,
        format!("the provider did not answer within {time_limit}"),
    )
}

pub fn outage(what: &str, error: NetworkError) -> Fault {
    Fault::new(Class::Outage, format!("{what}: {error}"))
}

pub fn oversized(limit: usize) -> Fault {
    let limit = bytesize::ByteSize(limit as u64);
    Fault::new(
        Class::Unreadable,
        format!("the provider sent more than {limit} in one piece"),
    )
    .billed()
}

pub(super) fn untranslatable(error: &TranslateError) -> Fault {
    match error {
        // The model or its server broke off, which says nothing about the account.
        TranslateError::Unfinished(_) => Fault {
            scope: Scope::Request,
            ..Fault::new(Class::Outage, error.to_string())
        },
        TranslateError::Content { .. } => Fault::new(
            Class::Unreadable,
            format!("the provider's answer cannot be translated: {error}"),
        ),
    }
}
