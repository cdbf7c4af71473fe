//! Takes one request through routes and accounts until one serves it.

mod again;
mod answer;
mod budget;
mod call;
mod config;
mod prepare;
mod repair;

use std::sync::Arc;

use brama_actors::{Plan, Refusal, Walk};
use brama_protocol::{Dialect, Usage};

use self::{budget::BudgetWait, repair::Repairs};
use super::{
    CallerResponse, Dispatcher, Payload, Recorder, RequestContext, ResponseBody, plan::plan,
    references::References,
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
    payload: Box<Payload>,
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
            if let Some(call) = self.begin_call(lease?, walk).await?
                && let Some(answer) = self.make_call(call, walk).await?
            {
                return Ok(answer);
            }
        }
    }
}
