//! A request's span and its attempts' spans. The GenAI names are still changing, so all are here.

use std::time::Duration;

use axum::{
    extract::{MatchedPath, Request},
    http::{HeaderMap, StatusCode},
};
use brama_actors::{AccountId, RequestId, TraceLink};
use brama_protocol::Summary;
use brama_providers::Provider;
use opentelemetry::{
    Array, Context, Value,
    propagation::{Extractor, TextMapPropagator},
    trace::{SpanContext, SpanId, Status, TraceContextExt, TraceFlags, TraceId, TraceState},
};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::{Span, info_span};
use tracing_opentelemetry::OpenTelemetrySpanExt;

use super::RequestInfo;

struct Carrier<'a>(&'a HeaderMap);

impl Extractor for Carrier<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(|name| name.as_str()).collect()
    }
}

/// Continues the caller's `traceparent`.
pub fn request(id: RequestId, request: &Request) -> Span {
    let route = || request.extensions().get().map(MatchedPath::as_str);
    let span = info_span!(
        parent: None,
        "request",
        otel.name = format!("{} {}", request.method(), route().unwrap_or("unknown")),
        otel.kind = "server",
        http.request.method = request.method().as_str(),
        http.route = route(),
        brama.request_id = %id,
    );
    if !span.is_disabled() {
        let _ = span.set_parent(callers_context(request.headers()));
    }
    span
}

pub fn routed(request: &RequestInfo) {
    if !request.span.is_disabled() {
        request
            .span
            .set_attribute("brama.client", request.client.clone());
        request
            .span
            .set_attribute("brama.model", request.model.clone());
    }
}

pub fn finished(span: &Span, status: StatusCode) {
    span.set_attribute("http.response.status_code", i64::from(status.as_u16()));
}

pub fn attempt(
    request: &RequestInfo,
    provider: &Provider,
    model: &str,
    account: &AccountId,
    number: u32,
) -> Span {
    let operation = request.endpoint.operation();
    info_span!(
        parent: &*request.span,
        "attempt",
        otel.name = format!("{operation} {model}"),
        otel.kind = "client",
        gen_ai.operation.name = operation,
        gen_ai.provider.name = provider.profile.otel_name(),
        gen_ai.request.model = model,
        gen_ai.request.stream = request.stream,
        server.address = provider.base_url.host_str(),
        server.port = provider.base_url.port_or_known_default().map(i64::from),
        brama.account = &**account,
        brama.attempt = i64::from(number),
    )
}

pub fn responded(span: &Span, status: StatusCode, headers: &HeaderMap) {
    if span.is_disabled() {
        return;
    }
    finished(span, status);
    let id = headers
        .get("x-request-id")
        .or_else(|| headers.get("request-id"));
    if let Some(id) = id
        .and_then(|id| id.to_str().ok())
        .filter(|id| id.len() <= 128)
    {
        span.set_attribute("brama.provider_request_id", id.to_owned());
    }
}

pub fn first_output(span: &Span, after: Duration) {
    span.set_attribute("gen_ai.response.time_to_first_chunk", after.as_secs_f64());
}

pub fn answered(span: &Span, summary: &Summary) {
    if span.is_disabled() {
        return;
    }
    let text = |text: &Option<String>| text.clone().map(Value::from);
    let count = |tokens: Option<u32>| tokens.map(|tokens| Value::I64(tokens.into()));
    let list = |reason: String| Value::Array(Array::String(vec![reason.into()]));
    let usage = &summary.usage;
    let attributes = [
        ("gen_ai.response.id", text(&summary.id)),
        ("gen_ai.response.model", text(&summary.model)),
        (
            "gen_ai.response.finish_reasons",
            summary.finish_reason.clone().map(list),
        ),
        ("gen_ai.usage.input_tokens", count(usage.input)),
        ("gen_ai.usage.output_tokens", count(usage.output)),
        (
            "gen_ai.usage.cache_read.input_tokens",
            count(usage.cache_read),
        ),
        (
            "gen_ai.usage.cache_write.input_tokens",
            count(usage.cache_write),
        ),
        (
            "gen_ai.usage.reasoning.output_tokens",
            count(usage.reasoning),
        ),
    ];
    for (name, value) in attributes {
        if let Some(value) = value {
            span.set_attribute(name, value);
        }
    }
}

pub fn failed(span: &Span, code: &str) {
    if !span.is_disabled() {
        span.set_attribute("error.type", code.to_owned());
        span.set_status(Status::error(code.to_owned()));
    }
}

pub fn link_to(span: &Span) -> Option<TraceLink> {
    let context = (!span.is_disabled()).then(|| span.context())?;
    let span = context.span();
    let ids = span.span_context();
    Some(TraceLink {
        trace: ids.trace_id().to_bytes(),
        span: ids.span_id().to_bytes(),
    })
}

pub fn callers_trace(headers: &HeaderMap) -> Option<TraceId> {
    headers.get("traceparent")?;
    let ids = callers_context(headers).span().span_context().clone();
    ids.is_valid().then(|| ids.trace_id())
}

fn callers_context(headers: &HeaderMap) -> Context {
    TraceContextPropagator::new().extract(&Carrier(headers))
}

/// The request's trace id. Without an exporter, that is the id in the caller's `traceparent`.
pub fn trace_id(request: &RequestInfo) -> Option<String> {
    let own = link_to(&request.span).map(|link| TraceId::from_bytes(link.trace));
    own.or(request.callers_trace).map(|id| id.to_string())
}

pub fn linked(span: Span, link: Option<TraceLink>) -> Span {
    if let Some(link) = link {
        let trace = TraceId::from_bytes(link.trace);
        let id = SpanId::from_bytes(link.span);
        span.add_link(SpanContext::new(
            trace,
            id,
            TraceFlags::SAMPLED,
            false,
            TraceState::NONE,
        ));
    }
    span
}

/// A span that ends when this is dropped. A bare `Span` would end at the time it was last exited.
pub struct OpenSpan(pub Span);

impl std::ops::Deref for OpenSpan {
    type Target = Span;

    fn deref(&self) -> &Span {
        &self.0
    }
}

impl Drop for OpenSpan {
    fn drop(&mut self) {
        self.0.in_scope(|| ());
    }
}
