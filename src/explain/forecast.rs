//! What would happen to a request now. It calls no provider and does not advance the rotation.

use std::{sync::Arc, time::Duration};

use brama_actors::{
    AccountId, Actors, Class, Kind, Outlook, Plan, Refusal, RequestId, Route, Walk,
};

use super::{Explanation, Step};
use crate::{
    admission::Admission,
    budgets::{Budgets, Unit},
    catalog::{Selector, Turn},
};

const MAX_STEPS: usize = 200;

pub struct Forecaster<'a> {
    pub selector: Selector<'a>,
    pub actors: &'a Actors,
    pub budgets: &'a Budgets,
    pub admission: &'a Admission,
}

type Order = [(Route, AccountId, Outlook)];

impl Forecaster<'_> {
    pub async fn explain(&self, model: &str) -> Explanation {
        let Self {
            selector, actors, ..
        } = self;
        let now = actors.now();
        let mut explanation = Explanation {
            at_ms: now.as_millisecond(),
            client: selector.client.name.to_string(),
            endpoint: format!("POST {}", selector.endpoint.route()),
            model: model.into(),
            ..Explanation::default()
        };
        let plan = match self.plan(model).await {
            Ok(mut plan) => {
                explanation.split = selector.split(model, &plan).await;
                selector
                    .share_out(model, &mut plan, Turn::Peek)
                    .map(|()| plan)
            }
            refused => refused,
        };
        let plan = match plan {
            Ok(plan) => plan,
            Err(refusal) => {
                explanation.refuse(&refusal, actors.now());
                return explanation;
            }
        };
        let mut gaps = plan.gaps.iter().flat_map(|gaps| gaps.iter());
        let undiscovered = gaps.any(|gap| gap.cause.is_none());
        let walk = Walk::new(RequestId::random(), Arc::new(plan));
        let forecast = actors.forecast(walk.clone()).await;
        explanation.steps = steps(&forecast.order);
        explanation.causes = actors
            .causes(&walk, &actors.accounts())
            .into_iter()
            .map(Into::into)
            .collect();
        match forecast.refusal {
            Some(refusal) if undiscovered && refusal.kind == Kind::DependencyUnavailable => {
                explanation.result = "unknown".into();
                explanation.message = Some(
                    "a request would first discover the models; `brama models` does that now"
                        .into(),
                );
            }
            Some(refusal) => explanation.refuse(&refusal, now),
            None => {
                let (result, message) = prospect(&forecast.order, walk.plan.queue_wait);
                (explanation.result, explanation.message) = (result.into(), message);
            }
        }
        explanation.with_lessons(&selector.catalog.learning)
    }

    /// Checks the gateway's and the client's limits as a request would, without using any of them.
    async fn plan(&self, model: &str) -> Result<Plan, Refusal> {
        let Self {
            selector, budgets, ..
        } = self;
        let client = selector.client;
        client.ensure_unexpired()?;
        drop(self.admission.admit()?);
        budgets.ensure_left(client.allowances(), Unit::Tokens)?;
        budgets.check_rates(&client.allowance)?;
        let mut plan = selector.plan(model).await?;
        selector.keep_affordable(&mut plan, budgets)?;
        Ok(plan)
    }
}

/// The result and its reason, for a request that no refusal awaits.
fn prospect(order: &Order, queue_wait: Duration) -> (&'static str, Option<String>) {
    if order
        .iter()
        .any(|(.., outlook)| matches!(outlook, Outlook::Ready))
    {
        return ("would_serve", None);
    }
    // A request rather waits for a healthy account than calls a silent one.
    let has_full = order
        .iter()
        .any(|(.., outlook)| matches!(outlook, Outlook::Full));
    let failing = order
        .iter()
        .find_map(|(_, account, outlook)| match outlook {
            Outlook::Failing(evidence) if has_full && evidence.class == Class::Silence => None,
            Outlook::Failing(evidence) => Some(format!("{account}: {}", evidence.cause)),
            _ => None,
        });
    match failing {
        Some(cause) => (
            "may_fail",
            Some(format!(
                "every account that can be asked has failed its last call like this; {cause}"
            )),
        ),
        None => {
            let wait = humantime::format_duration(queue_wait);
            let message = format!(
                "every account that could serve is full; a request waits up to {wait} for room, and is then refused with gateway_overloaded"
            );
            ("would_wait", Some(message))
        }
    }
}

fn steps(order: &Order) -> Vec<Step> {
    let mut outcomes = std::iter::once("next").chain(std::iter::repeat("standby"));
    let step = |(route, account, outlook): &(Route, AccountId, Outlook)| match outlook {
        Outlook::Ready => Step::new(account, route, outcomes.next().unwrap_or_default()),
        Outlook::Full => Step::new(account, route, "full"),
        Outlook::Failing(evidence) => Step {
            code: Some(evidence.class.kind().code().into()),
            detail: Some(evidence.cause.to_string()),
            ..Step::new(account, route, "failing")
        },
        Outlook::Unavailable(why) => Step::skipped(account, route, why),
    };
    let mut steps = Vec::from_iter(order.iter().map(step));
    // A long list loses skipped accounts first, since its causes count those.
    let usable = steps
        .iter()
        .filter(|step| step.outcome != "skipped")
        .count();
    let mut places = 0..MAX_STEPS.saturating_sub(usable);
    steps.retain(|step| step.outcome != "skipped" || places.next().is_some());
    steps.truncate(MAX_STEPS);
    steps
}
