//! Takes one request through routes and accounts until one serves it.

mod again;
mod answer;
mod budget;
mod config;
mod prepare;
mod repair;

use std::{pin::pin, sync::Arc};

use brama_actors::{Kind, Lease, Plan, Refusal, Walk};
use brama_protocol::{Dialect, Usage};

use self::{budget::BudgetWait, prepare::Unprepared, repair::Repairs};
use super::{
    CallerResponse, Dispatcher, Payload, Recorder, RequestContext, ResponseBody,
    attempt::{Attempt, Clearance},
    call,
    plan::plan,
    references::References,
    relay,
};
use crate::{
    catalog::Selector,
    clients::Client,
    conversation::Recalled,
    registry::ConfigSnapshot,
    telemetry::{links, record},
};

/// Records the request as abandoned if the walk is dropped before it ends, as when the caller
/// leaves.
struct AbandonGuard<'a>(Option<&'a RequestContext>, &'a Recorder);

impl Drop for AbandonGuard<'_> {
    fn drop(&mut self) {
        if let Some(context) = self.0
            && context.abandon()
        {
            self.1.abandoned(context, None, &Usage::default());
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
    recalled: Recalled,
    references: References,
    repairs: Repairs,
    budget_wait: BudgetWait,
    /// A pooled connection turned out closed, so the next calls each open their own.
    met_stale_connection: bool,
    /// The last call timed out without so much as a status.
    went_unanswered: bool,
}

pub(super) async fn serve(
    dispatcher: Arc<Dispatcher>,
    context: Arc<RequestContext>,
    payload: Payload,
    snapshot: Arc<ConfigSnapshot>,
) -> Result<CallerResponse, Refusal> {
    let mut abandon_guard = AbandonGuard(Some(&context), &dispatcher.recorder);
    let recalled = match context.info.endpoint.dialect() {
        Dialect::Responses => dispatcher
            .conversations
            .items
            .recall(&context.client.name, &payload.body),
        _ => Recalled::default(),
    };
    let mut walker = Walker {
        dispatcher: &dispatcher,
        context: &context,
        payload: &payload,
        snapshot,
        client: context.client.clone(),
        recalled,
        references: References::default(),
        repairs: Repairs::default(),
        budget_wait: BudgetWait::default(),
        met_stale_connection: false,
        went_unanswered: false,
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
            .check_and_plan()
            .await
            .inspect_err(|refusal| recorder.refused(self.context, None, refusal))?;
        if request.endpoint.counts() && plan.candidates.is_empty() {
            recorder.served(self.context);
            let count = request
                .endpoint
                .estimated_count(self.context.expected.input);
            return Ok(CallerResponse::without_receipt(ResponseBody::Whole(
                count.to_string().into(),
            )));
        }
        let mut walk = Walk::new(request.id, plan);
        walk.link = links::link_to(&request.span);
        let answer = match self.walk_once(&mut walk).await {
            Err(refusal) => Box::pin(self.walk_again(&mut walk, refusal)).await,
            served => served,
        };
        answer
            .map_err(|refusal| self.references.explain(refusal))
            .inspect_err(|refusal| recorder.refused(self.context, Some(&walk), refusal))
    }

    async fn check_and_plan(&mut self) -> Result<Arc<Plan>, Refusal> {
        let request = (self.context.info.endpoint, &self.payload.body);
        let ownership = &self.dispatcher.ownership;
        self.references = References::check(
            ownership,
            &self.snapshot,
            &self.client,
            request,
            &self.recalled,
        )
        .await?;
        self.plan().await
    }

    async fn plan(&self) -> Result<Arc<Plan>, Refusal> {
        let selector = Selector {
            catalog: &self.dispatcher.catalog,
            snapshot: &self.snapshot,
            client: &self.client,
            endpoint: self.context.info.endpoint,
            offers_tools: self.payload.body.offers_tools,
            discovers: true,
        };
        let conversations = &self.dispatcher.conversations;
        let mut conversation = self.context.conversation;
        if self.recalled.is_complete() {
            conversation = conversation.without_item_reference();
        }
        plan(
            &selector,
            &self.dispatcher.budgets,
            conversations,
            conversation,
            &self.references,
            &self.payload.body,
        )
        .await
    }

    async fn walk_once(&mut self, walk: &mut Walk) -> Result<CallerResponse, Refusal> {
        loop {
            let known_steps = walk.steps().len();
            let lease = self.dispatcher.actors.next(walk).await;
            record::skipped(&self.context.info, walk.steps().iter().skip(known_steps));
            // Follow a reloaded config, unless the walk is ending after a call: starting over could bill twice.
            if lease.is_ok() || walk.failures() == 0 {
                let started_over = self.follow_config(walk).await;
                if started_over.map_err(|refusal| walk.with_attempts(refusal))? {
                    continue;
                }
            }
            let lease = lease?;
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
        let located = self.snapshot.resources.located.get(lease.account());
        let located = located.filter(|it| it.id == lease.route().provider);
        let Some(provider) = located
            .or(self.snapshot.providers.get(&lease.route().provider))
            .cloned()
        else {
            let message = "the provider was removed from the config during this request";
            return Err(walk.with_attempts(Refusal::new(Kind::DependencyUnavailable, message)));
        };
        let route = lease.route().clone();
        let account = lease.account().clone();
        let facts = dispatcher.catalog.facts(&self.snapshot, &provider, &route);
        let tariff = self.tariff(&lease, &facts);
        let hold = match self.hold(&lease, &facts, &tariff) {
            Ok(hold) => hold,
            // Boxed, so that the future of every request does not grow for this rare case.
            Err(obstacle) => {
                return Box::pin(self.get_past(obstacle, lease, walk))
                    .await
                    .map(|()| None);
            }
        };
        self.budget_wait.end();
        let prepared = self.prepare(&provider, &route, &facts, &account).await;
        let (exchange, carried, _copy_permit) = match prepared {
            Ok(prepared) => prepared,
            Err(Unprepared::NoRoom(refusal)) => return Err(walk.with_attempts(refusal)),
            Err(Unprepared::Untranslatable(error)) => {
                walk.rule_out(&account, &route, error.path(), format!("{error} ({route})"));
                return Ok(None);
            }
        };
        let mut attempt = Attempt::begin(
            dispatcher,
            context,
            &self.snapshot,
            Clearance {
                client: self.client.clone(),
                provider,
                lease,
                tariff,
                hold,
            },
            walk,
            &exchange,
        );
        let sent = {
            let send = pin!(call::send(
                &mut attempt,
                &exchange,
                self.met_stale_connection
            ));
            dispatcher.admission.unless_cut(send).await
        };
        let failure = match sent {
            Some(Ok(reply)) => {
                let learning = &dispatcher.catalog.learning;
                let key = self.lessons_key(&route, &account);
                let refused = self
                    .repairs
                    .hints
                    .served(carried, (&key, &account), learning);
                record::hints_refused(&context.info, &route, &refused);
                return self.answer(attempt, exchange, reply, walk).await.map(Some);
            }
            Some(Err(failure)) => failure,
            None => return Err(Box::pin(relay::cut_by_shutdown(attempt, walk)).await),
        };

        let mut fault = failure.fault;
        let repeats = Box::pin(self.repair(&mut fault, &attempt, &exchange, carried)).await;
        Box::pin(attempt.failed(fault, walk)).await;
        if repeats || failure.was_stale {
            walk.repeat();
        }
        self.met_stale_connection |= failure.was_stale;
        self.went_unanswered = failure.went_unanswered;
        Ok(None)
    }
}
