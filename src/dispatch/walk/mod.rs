//! Takes one request through routes and accounts until one serves it.

mod config;

use std::sync::Arc;

use brama_actors::{AccountId, Class, Kind, Lease, Plan, Refusal, Scope, Walk};
use brama_protocol::{CallerRequest, Endpoint, Exchange, Usage};
use serde_json::json;

use super::{
    CallerResponse, Dispatcher, Payload, Recorder, RequestContext, ResponseBody,
    attempt::Attempt,
    call::{self, ProviderReply},
    large,
    plan::plan,
    reasoning, relay,
    wait::{Waited, Waiter},
};
use crate::{
    catalog::Selector,
    clients::Client,
    registry::ConfigSnapshot,
    telemetry::{record, spans},
};

/// Records the request as abandoned if the walk is dropped before it ends, as when the caller
/// leaves.
struct AbandonGuard<'a>(Option<&'a RequestContext>, &'a Recorder);

impl Drop for AbandonGuard<'_> {
    fn drop(&mut self) {
        if let Some(context) = self.0
            && context.abandon()
        {
            self.1.abandoned(&context.info, None, &Usage::default());
        }
    }
}

struct Walker<'a> {
    dispatcher: &'a Dispatcher,
    context: &'a Arc<RequestContext>,
    payload: &'a Payload,
    /// The config version that this walk uses for its plan, its limits and its providers.
    snapshot: Arc<ConfigSnapshot>,
    /// The client, as `snapshot` defines it.
    client: Arc<Client>,
    /// The account that is asked again without other accounts' reasoning.
    retried_without_reasoning: Option<AccountId>,
    /// A pooled connection turned out closed, so the next calls each open their own.
    met_stale_connection: bool,
}

pub(super) async fn serve(
    dispatcher: Arc<Dispatcher>,
    context: Arc<RequestContext>,
    payload: Payload,
    snapshot: Arc<ConfigSnapshot>,
) -> Result<CallerResponse, Refusal> {
    let mut abandon_guard = AbandonGuard(Some(&context), &dispatcher.recorder);
    let mut walker = Walker {
        dispatcher: &dispatcher,
        context: &context,
        payload: &payload,
        snapshot,
        client: context.client.clone(),
        retried_without_reasoning: None,
        met_stale_connection: false,
    };
    let answer = walker.plan_and_walk().await;
    abandon_guard.0 = None;
    answer
}

impl Walker<'_> {
    async fn plan_and_walk(&mut self) -> Result<CallerResponse, Refusal> {
        let request = &self.context.info;
        let recorder = &self.dispatcher.recorder;
        let plan = self
            .plan()
            .await
            .inspect_err(|refusal| recorder.refused(request, None, refusal))?;
        if request.endpoint == Endpoint::CountTokens && plan.candidates.is_empty() {
            recorder.metrics.served(request);
            let count = json!({ "input_tokens": self.context.input_estimate, "estimated": true });
            return Ok(CallerResponse::without_receipt(ResponseBody::Whole(
                count.to_string().into(),
            )));
        }
        let mut walk = Walk::new(request.id, plan);
        walk.link = spans::link_to(&request.span);
        let answer = self.walk_and_wait(&mut walk).await;
        answer.inspect_err(|refusal| recorder.refused(request, Some(&walk), refusal))
    }

    async fn plan(&self) -> Result<Arc<Plan>, Refusal> {
        let selector = Selector {
            catalog: &self.dispatcher.catalog,
            snapshot: &self.snapshot,
            client: &self.client,
            endpoint: self.context.info.endpoint,
            discovers: true,
        };
        let conversations = &self.dispatcher.conversations;
        plan(
            &selector,
            conversations,
            self.context.conversation,
            &self.payload.body,
        )
        .await
    }

    /// Walks, and walks again for as long as a refusal is worth waiting out.
    async fn walk_and_wait(&mut self, walk: &mut Walk) -> Result<CallerResponse, Refusal> {
        let dispatcher = self.dispatcher;
        let context = self.context;
        let waiter = Waiter {
            actors: &dispatcher.actors,
            admission: &dispatcher.admission,
            room: &dispatcher.waiting_room,
            request: &context.info,
            body_size: self.payload.size(),
        };
        let mut may_wait = true;
        let mut retries = 0;
        loop {
            let refusal = match self.walk_once(walk).await {
                Err(refusal) => refusal,
                served => return served,
            };
            let key_is_valid = || self.client_in(&dispatcher.registry.snapshot()).is_ok();
            let waited = if may_wait {
                waiter
                    .until_available(walk, &refusal, context.wait, key_is_valid)
                    .await
            } else {
                Waited::Skipped
            };
            match waited {
                Waited::Available => {}
                // One more walk, so that the refusal is true as of now.
                Waited::GaveUp => may_wait = false,
                Waited::Skipped
                    if context.is_kept_alive() && waiter.for_retry(&refusal, retries).await =>
                {
                    retries += 1
                }
                Waited::Skipped => return Err(refusal),
            }
            self.start_over(walk)
                .await
                .map_err(|refusal| walk.with_attempts(refusal))?;
        }
    }

    async fn walk_once(&mut self, walk: &mut Walk) -> Result<CallerResponse, Refusal> {
        loop {
            let known_steps = walk.steps().len();
            let lease = self.dispatcher.actors.next(walk).await;
            record::skipped(&self.context.info, walk.steps().iter().skip(known_steps));
            // A refusal after a call stands, since that call may have been billed.
            if lease.is_ok() || walk.failures() == 0 {
                let started_over = self.follow_config(walk).await;
                if started_over.map_err(|refusal| walk.with_attempts(refusal))? {
                    continue;
                }
            }
            let lease = lease?;
            self.ensure_budget()
                .map_err(|refusal| walk.with_attempts(refusal))?;
            if let Some(answer) = self.call(lease, walk).await? {
                return Ok(answer);
            }
        }
    }

    /// `None` when the walk goes on.
    async fn call(
        &mut self,
        lease: Lease,
        walk: &mut Walk,
    ) -> Result<Option<CallerResponse>, Refusal> {
        let dispatcher = self.dispatcher;
        let context = self.context;
        let Some(provider) = self
            .snapshot
            .providers
            .get(&lease.route().provider)
            .cloned()
        else {
            let message = "the provider was removed from the config during this request";
            return Err(walk.with_attempts(Refusal::new(Kind::DependencyUnavailable, message)));
        };
        let caller = CallerRequest {
            id: context.info.id,
            endpoint: context.info.endpoint,
            stream: context.info.stream,
            headers: &self.payload.headers,
            body: &self.payload.body,
        };
        let destination = provider.destination(
            context.info.endpoint,
            &lease.route().model,
            context.info.stream,
        );
        let mut exchange = match Exchange::new(&caller, &destination) {
            Ok(exchange) => exchange,
            Err(error) => {
                let why = format!("{error} ({})", lease.route());
                walk.rule_out(lease.account(), lease.route(), &error.path, why);
                return Ok(None);
            }
        };
        let account = lease.account().clone();
        let conversations = &dispatcher.conversations;
        let is_own = |hash| conversations.issued_by(hash, &account);
        // Other accounts' reasoning is removed only after this account has refused it.
        if self.retried_without_reasoning.as_ref() == Some(&account)
            || conversations.is_strict(context.conversation, &account)
        {
            exchange.drop_foreign_reasoning(is_own);
        }
        let mut attempt = Attempt::begin(
            dispatcher,
            context,
            &self.snapshot,
            provider,
            lease,
            walk,
            &exchange,
        );
        let send = call::send(&mut attempt, &exchange, self.met_stale_connection);
        let failure = match dispatcher.admission.unless_cut(send).await {
            Some(Ok(reply)) => {
                return answer(dispatcher, attempt, exchange, reply, walk)
                    .await
                    .map(Some);
            }
            Some(Err(failure)) => failure,
            None => return Err(relay::cut_by_shutdown(attempt, walk).await),
        };

        let mut fault = failure.fault;
        if fault.class == Class::NotFound && context.conversation.has_reference() {
            fault.scope = Scope::Request;
        }
        let retry_without_reasoning = self.retried_without_reasoning.is_none()
            && reasoning::may_succeed_without_foreign(&mut fault, &account, || {
                exchange.foreign_reasoning(is_own)
            });
        attempt.failed(fault, walk).await;
        if retry_without_reasoning {
            self.retried_without_reasoning = Some(account);
        }
        if retry_without_reasoning || failure.was_stale {
            walk.repeat();
        }
        self.met_stale_connection |= failure.was_stale;
        Ok(None)
    }
}

async fn answer(
    dispatcher: &Dispatcher,
    mut attempt: Attempt,
    exchange: Exchange,
    reply: ProviderReply,
    walk: &mut Walk,
) -> Result<CallerResponse, Refusal> {
    let receipt = Some(attempt.served(walk, exchange));
    if attempt.context.info.stream {
        attempt.keep_or_free_request(&dispatcher.kept_requests);
    }
    let headers = attempt.context.returned_headers();
    let content = match reply {
        ProviderReply::Whole(body) => {
            attempt.completed();
            ResponseBody::Whole(body)
        }
        ProviderReply::Large(start, rest) => {
            ResponseBody::Large(large::relay(attempt, start, *rest, walk.clone()))
        }
        ProviderReply::Begun(events) if attempt.context.info.stream => ResponseBody::Events(
            relay::relay(attempt, events, walk.clone(), dispatcher.admission.clone()),
        ),
        ProviderReply::Begun(events) => {
            ResponseBody::Whole(relay::gather(attempt, events, walk, &dispatcher.admission).await?)
        }
    };
    Ok(CallerResponse {
        receipt,
        headers,
        content,
    })
}
