//! A model request from its first byte to its last: admit, read, resolve, dispatch, answer.

use std::{io, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::{FromRef, Request},
    http::HeaderMap,
    response::Response,
};
use brama_actors::Refusal;
use brama_protocol::{Endpoint, Scanned, estimate};
use bytes::Bytes;
use futures_util::{Stream, StreamExt};
use tokio::sync::OwnedSemaphorePermit;

use super::{
    body,
    refusal::{Refused, set},
    scope::RequestScope,
    state::RouterState,
};
use crate::{
    admission::Admission,
    clients::{Allowances, Client},
    conversation::Thread,
    dispatch::{Answer, Content, Dispatcher, Errand, Payload, Recorder},
    roster::Live,
    telemetry::spans,
};

/// Longer than the longest plan window.
const LONGEST_WAIT: Duration = Duration::from_hours(8 * 24);

pub struct Inference {
    admission: Arc<Admission>,
    allowances: Arc<Allowances>,
    dispatcher: Arc<Dispatcher>,
    recorder: Arc<Recorder>,
}

impl FromRef<RouterState> for Inference {
    fn from_ref(state: &RouterState) -> Self {
        Self {
            admission: FromRef::from_ref(state),
            allowances: FromRef::from_ref(state),
            dispatcher: FromRef::from_ref(state),
            recorder: FromRef::from_ref(state),
        }
    }
}

impl Inference {
    pub async fn handle(
        self,
        endpoint: Endpoint,
        RequestScope { id, live }: RequestScope,
        request: Request,
    ) -> Result<Response, Refused> {
        let (head, body) = request.into_parts();
        let client = live.keys.client(&head.headers);
        let client =
            client.inspect_err(|refusal| self.recorder.unauthenticated(endpoint, refusal))?;
        let mut errand = Errand::new(id, client, endpoint);
        errand.wait = wait(&head.headers, &errand.client);
        errand.info.callers_trace = spans::callers_trace(&head.headers);
        let admitted = self.admit(&mut errand, &live, head.headers, body).await;
        let (_permit, payload) =
            admitted.inspect_err(|refusal| self.recorder.refused(&errand.info, None, refusal))?;

        let errand = Arc::new(errand);
        spans::routed(&errand.info);
        match self
            .dispatcher
            .dispatch(errand.clone(), payload, live)
            .await
        {
            Ok(answer) => Ok(respond(answer, InFlight { errand, _permit })),
            Err(refusal) => Err(Refused {
                model: Some(errand.info.model.clone()),
                ..refusal.into()
            }),
        }
    }

    /// Reads the body within the gateway's limits and the client's, and completes the context from it.
    async fn admit(
        &self,
        errand: &mut Errand,
        live: &Live,
        headers: HeaderMap,
        body: Body,
    ) -> Result<(OwnedSemaphorePermit, Payload), Refusal> {
        let endpoint = errand.info.endpoint;
        let permit = self.admission.admit()?;
        let (body, _room) =
            body::read(&headers, body, &live.config.limits, self.admission.room()).await?;
        let body = Scanned::new(body)?;
        errand.info.model = body.model.clone();
        errand.info.stream = body.stream && endpoint.generates();
        if endpoint.converses() {
            let has_choice = live.account_count() > 1;
            errand.thread = Thread::of(&errand.client.name, &headers, &body, has_choice);
        }
        errand.input_estimate = estimate::tokens(body.bytes());
        errand.reservation = self
            .allowances
            .admit(&errand.client, errand.input_estimate)?;
        Ok((
            permit,
            Payload {
                body,
                headers,
                _room,
            },
        ))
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

impl InFlight {
    fn stream(self, pieces: impl Stream<Item = io::Result<Bytes>> + Send + 'static) -> Body {
        Body::from_stream(pieces.inspect(move |_| {
            let _held = &self;
        }))
    }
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
    *response.headers_mut() = answer.headers;
    if let Some(receipt) = answer.receipt {
        set(&mut response, "x-brama-route", receipt.route.to_string());
        if !receipt.dropped.is_empty() {
            set(&mut response, "x-brama-dropped", receipt.dropped.join(", "));
        }
        set(&mut response, "x-brama-account", &*receipt.account);
        set(&mut response, "x-brama-attempts", receipt.attempts);
    } else if in_flight.errand.info.model.contains('/') {
        set(
            &mut response,
            "x-brama-route",
            &*in_flight.errand.info.model,
        );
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
        Content::Large(pieces) => {
            set(&mut response, "content-type", "application/json");
            in_flight.stream(pieces)
        }
        Content::Events(events) => {
            set(&mut response, "content-type", "text/event-stream");
            set(&mut response, "cache-control", "no-cache");
            // Tells an nginx in front not to gather the events.
            set(&mut response, "x-accel-buffering", "no");
            in_flight.stream(events.map(Ok))
        }
    };
    response
}
