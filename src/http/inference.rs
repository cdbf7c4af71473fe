//! A model request from its first byte to its last: admit, read, resolve, dispatch, answer.

use std::{
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use axum::{body::Body, extract::Request, http::HeaderMap, response::Response};
use brama_actors::{Refusal, RequestId};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::OwnedSemaphorePermit;
use tracing::Span;

use super::{
    body,
    exchange::{Refused, set},
};
use crate::{
    app::App,
    clients::Client,
    conversation::Thread,
    dialects::{Endpoint, Scanned},
    dispatch::{Answer, Content, Errand, Payload, dispatch},
    telemetry::spans,
    translate::estimate,
};

/// Longer than the longest plan window.
const LONGEST_WAIT: Duration = Duration::from_hours(8 * 24);

pub async fn handle(
    app: Arc<App>,
    endpoint: Endpoint,
    request: Request,
) -> Result<Response, Refused> {
    let (arrived, live) = (Instant::now(), app.live());
    let (head, body) = request.into_parts();
    // Counted here, because these refusals come before there is an errand to count them.
    let count = |client: &Arc<str>, refusal: &Refusal| {
        app.metrics
            .request(endpoint.path(), client.clone(), refusal.kind.code())
    };
    let client = live
        .keys
        .client(&head.headers)
        .inspect_err(|refusal| count(&"unknown".into(), refusal))?;
    let admitted = async {
        let permit = app.admission.admit()?;
        let (body, room) = body::read(
            &head.headers,
            body,
            &live.config.limits,
            app.admission.room(),
        )
        .await?;
        Ok((permit, Scanned::new(body)?, room))
    };
    let (_permit, body, _room) = admitted
        .await
        .inspect_err(|refusal| count(&client.name, refusal))?;

    let mut errand = Errand {
        traceparent: head.headers.get("traceparent").cloned(),
        reservation: None,
        id: head
            .extensions
            .get()
            .copied()
            .unwrap_or_else(RequestId::random),
        span: Span::current(),
        arrived,
        endpoint,
        model: body.model.clone(),
        stream: body.stream && endpoint.generates(),
        wait: wait(&head.headers, &client),
        thread: if endpoint.converses() {
            Thread::of(&head.headers, &body)
        } else {
            Thread::default()
        },
        app,
        live,
        client,
    };
    let estimate = || estimate::tokens(body.bytes()) as u64;
    let allowance = errand
        .app
        .allowances
        .admit(&errand.client, &errand.app.store, estimate);
    errand.reservation = allowance.inspect_err(|refusal| errand.refused(None, refusal))?;
    let errand = Arc::new(errand);
    spans::routed(&errand);
    match dispatch(
        errand.clone(),
        Payload {
            body,
            headers: head.headers,
            _room,
        },
    )
    .await
    {
        Ok(answer) => Ok(respond(answer, InFlight { errand, _permit })),
        Err(refusal) => Err(Refused {
            model: Some(errand.model.clone()),
            ..refusal.into()
        }),
    }
}

/// `Prefer: wait=N`, within the client's `max_wait`, which is also its default.
fn wait(headers: &HeaderMap, client: &Client) -> Duration {
    let values = headers
        .get_all("prefer")
        .into_iter()
        .filter_map(|value| value.to_str().ok());
    let asked = values
        .flat_map(|value| value.split([',', ';']))
        .find_map(|preference| {
            let (name, seconds) = preference.split_once('=')?;
            let seconds = seconds.trim().trim_matches('"').parse().ok()?;
            name.trim()
                .eq_ignore_ascii_case("wait")
                .then(|| Duration::from_secs(seconds))
        });
    asked
        .or(client.terms.max_wait)
        .unwrap_or_default()
        .min(client.terms.max_wait.unwrap_or(LONGEST_WAIT))
}

/// Keeps the request admitted, and its span open, until the last byte has been written.
struct InFlight {
    errand: Arc<Errand>,
    _permit: OwnedSemaphorePermit,
}

struct Whole {
    body: Bytes,
    _in_flight: InFlight,
}

impl AsRef<[u8]> for Whole {
    fn as_ref(&self) -> &[u8] {
        &self.body
    }
}

fn respond(answer: Answer, in_flight: InFlight) -> Response {
    let mut response = Response::default();
    if let Some(receipt) = answer.receipt {
        set(&mut response, "x-brama-route", receipt.route.to_string());
        if !receipt.dropped.is_empty() {
            set(&mut response, "x-brama-dropped", receipt.dropped.join(", "));
        }
        response.headers_mut().extend(receipt.headers);
        set(&mut response, "x-brama-account", &*receipt.account);
        set(&mut response, "x-brama-attempts", receipt.attempts);
    } else if in_flight.errand.model.contains('/') {
        set(&mut response, "x-brama-route", &*in_flight.errand.model);
    }
    *response.body_mut() = match answer.content {
        Content::Whole(body) => {
            set(&mut response, "content-type", "application/json");
            Bytes::from_owner(Whole {
                body,
                _in_flight: in_flight,
            })
            .into()
        }
        Content::Events(events) => {
            set(&mut response, "content-type", "text/event-stream");
            set(&mut response, "cache-control", "no-cache");
            // Tells an nginx in front not to gather the events.
            set(&mut response, "x-accel-buffering", "no");
            Body::from_stream(events.map(move |events| {
                let _held = &in_flight;
                Ok::<_, Infallible>(events)
            }))
        }
    };
    response
}
