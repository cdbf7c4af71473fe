//! What is said about a request. Each event is a log line and, when tracing, a span event too.

use brama_actors::{AccountId, Fault, Kind, Outcome, Refusal, RequestId, Route, Step};
use brama_protocol::Usage;
use tracing::{Span, debug, info, warn};

use super::spans;
use crate::{
    core::failure::{self, Dated},
    dispatch::Errand,
};

pub fn skipped<'a>(errand: &Errand, steps: impl Iterator<Item = &'a Step>) {
    for step in steps {
        if let Outcome::Skipped(why) = &step.outcome {
            debug!(
                parent: &*errand.span,
                request_id = %errand.id,
                account = &*step.account,
                reason = %why,
                "account_skipped"
            );
        }
    }
}

pub fn provider_rejected(
    errand: &Errand,
    attempt: &Span,
    route: &Route,
    account: &AccountId,
    fault: &Fault,
) {
    let envelope = failure::of_fault(fault)
        .with_context("model", route.to_string())
        .with_context("subscription", &**account);
    spans::failed(attempt, fault.class.kind().code());
    warn!(
        parent: attempt,
        request_id = %errand.id,
        code = fault.class.kind().code(),
        model = %route,
        account = &**account,
        status = fault.status,
        envelope = envelope.to_json(),
        "provider_rejected"
    );
}

/// Holds both readings: `code` and `retryable` are the client's, the envelope is the fleet's.
pub fn refused(request: RequestId, span: &Span, model: Option<&str>, refusal: &Refusal) {
    let mut envelope = failure::of_refusal(refusal);
    if let Some(model) = model {
        envelope = envelope.with_context("model", model);
    }
    spans::failed(span, refusal.kind.code());
    warn!(
        parent: span,
        request_id = %request,
        code = refusal.kind.code(),
        status = refusal.kind.status(),
        retryable = refusal.kind.retryable(),
        fixer = refusal.fixer.as_str(),
        attempts = refusal.attempts,
        model,
        envelope = envelope.to_json(),
        "dispatch_refused"
    );
}

pub fn served(errand: &Errand, route: &Route, account: &AccountId, attempts: u32, usage: &Usage) {
    errand.app.metrics.served(errand);
    info!(
        parent: None,
        request_id = %errand.id,
        client = &*errand.client.name,
        model = %route,
        account = &**account,
        attempts,
        input_tokens = usage.input,
        output_tokens = usage.output,
        duration_ms = errand.arrived.elapsed().as_millis() as u64,
        "request_served"
    );
}

/// Said once, with the call that was running if there was one.
pub fn abandoned(errand: &Errand, call: Option<(&Route, &AccountId)>, usage: &Usage) {
    if !errand.abandon() {
        return;
    }
    errand.app.metrics.request(
        errand.endpoint.path(),
        errand.client.name.clone(),
        "abandoned",
    );
    info!(
        parent: &*errand.span,
        request_id = %errand.id,
        client = &*errand.client.name,
        model = call.map_or(errand.model.to_string(), |(route, _)| route.to_string()),
        account = call.map(|(_, account)| &**account),
        input_tokens = usage.input,
        output_tokens = usage.output,
        "request_abandoned"
    );
}

pub fn waiting(errand: &Errand, instead_of: &Refusal) {
    let (code, model) = (instead_of.kind.code(), &*errand.model);
    info!(parent: &*errand.span, request_id = %errand.id, model, code, "request_waiting");
}

pub fn reasoning_dropped(errand: &Errand, account: &AccountId) {
    info!(parent: &*errand.span, request_id = %errand.id, account = &**account, "reasoning_dropped");
}

pub fn read_failed(event: &str, kind: Kind, failure: &Dated) {
    warn!(parent: None, code = kind.code(), envelope = failure.0.to_json(), "{event}");
}
