//! How traces connect: to a caller's own, and from a renewal to the request that caused it.

use axum::http::{HeaderMap, HeaderName};
use brama_actors::TraceLink;
use opentelemetry::{
    Context,
    propagation::{Extractor, TextMapPropagator},
    trace::{SpanContext, SpanId, TraceContextExt, TraceFlags, TraceId, TraceState},
};
use opentelemetry_sdk::propagation::TraceContextPropagator;
use tracing::Span;
use tracing_opentelemetry::OpenTelemetrySpanExt;

struct Carrier<'a>(&'a HeaderMap);

impl Extractor for Carrier<'_> {
    fn get(&self, name: &str) -> Option<&str> {
        self.0.get(name)?.to_str().ok()
    }

    fn keys(&self) -> Vec<&str> {
        self.0.keys().map(|name| name.as_str()).collect()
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
    headers.get(const { HeaderName::from_static("traceparent") })?;
    let ids = callers_context(headers).span().span_context().clone();
    ids.is_valid().then(|| ids.trace_id())
}

pub(super) fn callers_context(headers: &HeaderMap) -> Context {
    TraceContextPropagator::new().extract(&Carrier(headers))
}

/// The request's trace id. Without an exporter, that is the id in the caller's `traceparent`.
pub fn trace_id(span: &Span, callers: Option<TraceId>) -> Option<String> {
    let own = link_to(span).map(|link| TraceId::from_bytes(link.trace));
    own.or(callers).map(|id| id.to_string())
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
