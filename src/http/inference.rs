//! A model request from its first byte to its last: admit, read, resolve, dispatch, answer.

use std::{convert::Infallible, sync::Arc, time::Instant};

use axum::{body::Body, extract::Request, response::Response};
use brama_actors::{Refusal, RequestId, Route};
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::OwnedSemaphorePermit;
use tracing::Span;

use super::{
    App, Client, body,
    exchange::{Refused, set},
};
use crate::{
    dialects::{Endpoint, Scanned},
    dispatch::{Answer, Content, Errand, Payload},
    providers::{PROFILES, Profile},
    telemetry::spans,
};

pub async fn handle(
    app: Arc<App>,
    endpoint: Endpoint,
    request: Request,
) -> Result<Response, Refused> {
    let arrived = Instant::now();
    let (head, body) = request.into_parts();
    let client = app.keys.client(&head.headers)?;
    let permit = app.admission.admit()?;
    let limits = &app.dispatcher.limits;
    let (body, room) = body::read(&head.headers, body, limits, app.admission.room()).await?;
    let body = Scanned::new(body)?;
    let route = resolve(&app, client, endpoint, &body.model)?;

    let errand = Arc::new(Errand {
        id: head
            .extensions
            .get()
            .copied()
            .unwrap_or_else(RequestId::random),
        span: Span::current(),
        arrived,
        client: client.name.clone(),
        endpoint,
        route,
        stream: body.stream && endpoint.generates(),
    });
    spans::routed(&errand);
    let provider = app
        .roster
        .providers
        .load()
        .get(&errand.route.provider)
        .cloned();
    let payload = Payload {
        body,
        headers: endpoint.dialect().forwarded(&head.headers),
        _room: Box::new(room),
    };
    match app
        .dispatcher
        .dispatch(errand.clone(), provider, payload)
        .await
    {
        Ok(answer) => Ok(respond(
            answer,
            InFlight {
                errand,
                _permit: permit,
            },
        )),
        Err(refusal) => Err(Refused {
            route: Some(errand.route.clone()),
            ..refusal.into()
        }),
    }
}

fn resolve(app: &App, client: &Client, endpoint: Endpoint, model: &str) -> Result<Route, Refusal> {
    let providers = app.roster.providers.load();
    let known = || {
        let configured: Vec<&str> = providers.keys().map(|id| &**id).collect();
        let built_in: Vec<_> = PROFILES.iter().map(|profile| profile.name).collect();
        match configured.is_empty() {
            true => format!("none is configured; built in: {}", built_in.join(", ")),
            false => format!("known providers: {}", configured.join(", ")),
        }
    };
    let Some(route) = Route::parse(model) else {
        let message = format!("`model` must be written as provider/model; {}", known());
        return Err(Refusal::bad_field("model", message));
    };
    let configured = providers.get(&route.provider).map(|p| p.profile);
    let Some(profile) = configured.or_else(|| Profile::named(&route.provider)) else {
        let message = format!("unknown provider '{}'; {}", route.provider, known());
        return Err(Refusal::bad_field("model", message));
    };
    if !client.may_use(model) {
        let message = format!("client '{}' may not use {route}", client.name);
        return Err(Refusal::forbidden("model_not_allowed", message));
    }
    if !profile.endpoints.contains(&endpoint) {
        let offered: Vec<_> = profile
            .endpoints
            .iter()
            .map(|offered| offered.path())
            .collect();
        let (provider, asked, offered) = (&route.provider, endpoint.path(), offered.join(", /v1"));
        let message = format!("'{provider}' does not serve /v1{asked}; it serves /v1{offered}");
        return Err(Refusal::bad_field("model", message));
    }
    Ok(route)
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
    set(
        &mut response,
        "x-brama-route",
        in_flight.errand.route.to_string(),
    );
    if let Some(receipt) = answer.receipt {
        response.headers_mut().extend(receipt.headers);
        set(&mut response, "x-brama-account", &*receipt.account);
        set(&mut response, "x-brama-attempts", receipt.attempts);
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
