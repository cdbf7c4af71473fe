//! A model request from its first byte to its last: admit, read, resolve, dispatch, answer.

use std::{io, sync::Arc, time::Duration};

use axum::{
    body::Body,
    extract::{FromRef, Request},
    http::{HeaderMap, HeaderName},
    response::{IntoResponse, Response},
};
use brama_actors::Refusal;
use brama_protocol::{Endpoint, Expected, ScannedRequest, Usd, frames::json_array::JsonArray};
use bytes::Bytes;
use futures_util::{Stream, StreamExt, stream};
use tokio::sync::OwnedSemaphorePermit;

use super::{
    body, form,
    refusal::{Refused, set},
    scope::RequestScope,
    state::RouterState,
};
use crate::{
    admission::Admission,
    budgets::{Budgets, Unit},
    clients::{self, Client},
    conversation::ConversationKey,
    dispatch::{CallerResponse, Dispatcher, Payload, Recorder, RequestContext, ResponseBody},
    registry::ConfigSnapshot,
    telemetry::{links, spans},
};

/// Longer than the longest plan window.
const MAX_WAIT: Duration = Duration::from_hours(8 * 24);

/// The characters of a caller's `user` that the request log keeps.
const MAX_USER: usize = 256;

/// About as many as Brama sets on an answer.
const USUAL_HEADERS: usize = 8;

pub struct Inference {
    admission: Arc<Admission>,
    budgets: Arc<Budgets>,
    dispatcher: Arc<Dispatcher>,
    recorder: Arc<Recorder>,
}

/// Where a request names its model.
#[derive(Clone, Copy)]
pub enum ModelIn<'a> {
    Body,
    /// In an Azure path, which overrides the body.
    Deployment(&'a str),
    /// In a Gemini URL, which also says how to answer.
    Gemini {
        model: &'a str,
        stream: bool,
        /// A stream is one JSON array, and not server-sent events.
        as_array: bool,
    },
}

impl<'a> ModelIn<'a> {
    const fn deployment(self) -> Option<&'a str> {
        match self {
            Self::Deployment(name) => Some(name),
            Self::Body | Self::Gemini { .. } => None,
        }
    }
}

impl FromRef<RouterState> for Inference {
    fn from_ref(state: &RouterState) -> Self {
        Self {
            admission: FromRef::from_ref(state),
            budgets: FromRef::from_ref(state),
            dispatcher: FromRef::from_ref(state),
            recorder: FromRef::from_ref(state),
        }
    }
}

impl Inference {
    pub async fn handle(
        self,
        endpoint: Endpoint,
        model_in: ModelIn<'_>,
        RequestScope { id, snapshot }: RequestScope,
        request: Request,
    ) -> Result<Response, Refused> {
        let (head, body) = request.into_parts();
        let client = snapshot.keys.client(&head.headers);
        let client =
            client.inspect_err(|rejected| self.recorder.rejected(id, endpoint, rejected))?;
        let mut context = RequestContext::new(id, client, endpoint, self.recorder.clone());
        context.wait = wait(&head.headers, &context.client);
        context.info.callers_trace = links::callers_trace(&head.headers);
        let admitted = self
            .admit(&mut context, &snapshot, model_in, head.headers, body)
            .await;
        let (_permit, payload) = admitted.map_err(|refusal| {
            self.recorder.refused(&context, None, &refusal);
            Refused {
                client: Some(context.info.client.clone()),
                ..refusal.into()
            }
        })?;

        let config = snapshot.config.clone();
        let context = Arc::new(context);
        spans::routed(&context.info);
        match self
            .dispatcher
            .dispatch(context.clone(), payload, snapshot)
            .await
        {
            Ok(answer) => {
                let as_array = matches!(model_in, ModelIn::Gemini { as_array: true, .. });
                // With no receipt, only a caller's own choice of a route is known.
                let model = &context.info.model;
                let is_route = || model.contains('/') && !config.chooses_model_for(model);
                let named = (answer.receipt.is_none() && is_route()).then(|| model.clone());
                let mut response = respond(answer, as_array, InFlight { context, _permit });
                if let Some(route) = named {
                    set(&mut response, "x-brama-route", &*route);
                }
                Ok(response)
            }
            Err(refusal) => {
                let refused = Refused {
                    model: Some(context.info.model.clone()),
                    client: Some(context.info.client.clone()),
                    ..refusal.into()
                };
                let mut response = refused.into_response();
                name_providers_request(&mut response, &context);
                Ok(response)
            }
        }
    }

    /// Reads the body within the gateway's and the client's limits, and fills in `context`.
    async fn admit(
        &self,
        context: &mut RequestContext,
        snapshot: &ConfigSnapshot,
        model_in: ModelIn<'_>,
        headers: HeaderMap,
        body: Body,
    ) -> Result<(OwnedSemaphorePermit, Box<Payload>), Refusal> {
        let endpoint = context.info.endpoint;
        context.info.tags = clients::tags(&headers)?;
        let permit = self.admission.admit()?;
        let (body, _buffer_permit) =
            body::read(&headers, body, &snapshot.config.limits, &self.admission).await?;
        let compute = &self.admission.compute;
        let body = if endpoint.takes_forms() && form::is_form(&headers) {
            let form = Box::pin(form::read(&headers, body)).await?;
            ScannedRequest::of_form(form, model_in.deployment())?
        } else {
            compute
                .turn(body.len())
                .await
                .run(|| scan(body, model_in, endpoint))?
        };
        let turn = compute.turn(body.bytes().len()).await;
        turn.run(|| describe(context, &body, &headers, snapshot));
        self.budgets
            .ensure_left(context.client.allowances(), Unit::Tokens)?;
        self.budgets.admit(&context.client.allowance).await?;
        let payload = Payload {
            body,
            headers,
            _buffer_permit,
        };
        Ok((permit, Box::new(payload)))
    }
}

fn scan(body: Bytes, model_in: ModelIn<'_>, endpoint: Endpoint) -> Result<ScannedRequest, Refusal> {
    match model_in {
        ModelIn::Body if endpoint.takes_forms() => ScannedRequest::new(body).map_err(|refusal| {
            refusal.reworded(|why| {
                format!("{why}; to send a file, use the Content-Type multipart/form-data")
            })
        }),
        ModelIn::Body => ScannedRequest::new(body),
        ModelIn::Deployment(name) => ScannedRequest::for_deployment(body, name),
        ModelIn::Gemini { model, stream, .. } => ScannedRequest::for_model(body, model, stream),
    }
}

fn describe(
    context: &mut RequestContext,
    body: &ScannedRequest,
    headers: &HeaderMap,
    snapshot: &ConfigSnapshot,
) {
    let endpoint = context.info.endpoint;
    context.info.model = body.model.clone();
    context.info.stream = body.stream && endpoint.streams();
    if endpoint.is_conversation() {
        let has_choice = snapshot.account_count() > 1;
        context.conversation = ConversationKey::of(&context.client.name, headers, body, has_choice);
        context.info.conversation_id = context.conversation.id(headers);
    }
    context.expected = Expected::of(endpoint, body);
    context.user = body.user().map(|user| {
        user.chars()
            .filter(|it| !it.is_control())
            .take(MAX_USER)
            .collect()
    });
}

/// `Prefer: wait=N`, within the client's `max_wait`, which is also its default.
fn wait(headers: &HeaderMap, client: &Client) -> Duration {
    let values = headers
        .get_all(const { HeaderName::from_static("prefer") })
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
        .or(client.limits.max_wait)
        .unwrap_or_default()
        .min(client.limits.max_wait.unwrap_or(MAX_WAIT))
}

/// Keeps the request admitted, and its span open, until the last byte has been written.
struct InFlight {
    context: Arc<RequestContext>,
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

fn respond(answer: CallerResponse, as_array: bool, in_flight: InFlight) -> Response {
    let mut response = Response::default();
    *response.headers_mut() = answer.headers;
    response.headers_mut().reserve(USUAL_HEADERS);
    if let Some(receipt) = answer.receipt {
        set(&mut response, "x-brama-route", receipt.route.to_string());
        if !receipt.dropped.is_empty() {
            set(&mut response, "x-brama-dropped", receipt.dropped.join(", "));
        }
        set(&mut response, "x-brama-account", &*receipt.account);
        set(&mut response, "x-brama-attempts", receipt.attempts);
        name_providers_request(&mut response, &in_flight.context);
    }
    *response.body_mut() = match answer.content {
        ResponseBody::Whole(body) => {
            set(&mut response, "content-type", "application/json");
            if let Some((cost, plan_value)) = in_flight.context.cost() {
                set(
                    &mut response,
                    "x-brama-cost-usd",
                    cost.dollars().to_string(),
                );
                if plan_value > Usd::ZERO {
                    set(
                        &mut response,
                        "x-brama-plan-value-usd",
                        plan_value.dollars().to_string(),
                    );
                }
            }
            Bytes::from_owner(Whole {
                body,
                _in_flight: in_flight,
            })
            .into()
        }
        ResponseBody::Relayed(kind, pieces) => {
            set(&mut response, "content-type", kind);
            in_flight.stream(pieces)
        }
        ResponseBody::Events(events) => {
            let (kind, events) = if as_array {
                ("application/json", json_array(events).boxed())
            } else {
                ("text/event-stream", events)
            };
            set(&mut response, "content-type", kind);
            set(&mut response, "cache-control", "no-cache");
            // Tells an nginx in front not to buffer the events.
            set(&mut response, "x-accel-buffering", "no");
            in_flight.stream(events.map(Ok))
        }
    };
    response
}

fn name_providers_request(response: &mut Response, context: &RequestContext) {
    if let Some(id) = context.providers_request_id() {
        set(response, "x-brama-provider-request-id", id);
    }
}

fn json_array(events: impl Stream<Item = Bytes>) -> impl Stream<Item = Bytes> {
    let mut array = JsonArray::default();
    let items = events.map(move |events| array.items(&events));
    stream::iter([JsonArray::START])
        .chain(items)
        .chain(stream::iter([JsonArray::END]))
}
