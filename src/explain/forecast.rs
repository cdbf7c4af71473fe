//! What would happen to a request now. No provider is called, and no account loses its turn.

use std::sync::Arc;

use brama_actors::{RequestId, Walk};
use brama_protocol::Endpoint;

use super::{Explanation, Step};
use crate::{app::App, catalog::Selector, clients::Client};

const MOST_STEPS: usize = 200;

pub async fn forecast(app: &Arc<App>, client: &Client, model: &str) -> Explanation {
    let (live, endpoint, now) = (app.live(), Endpoint::Chat, app.actors.now());
    let mut explanation = Explanation {
        at_ms: now.as_millisecond(),
        client: client.name.to_string(),
        endpoint: format!("POST /v1{}", endpoint.path()),
        model: model.into(),
        result: "would_serve".into(),
        ..Explanation::default()
    };
    let selector = Selector {
        app,
        live: &live,
        client,
        endpoint,
        discovers: false,
    };
    let allowed = app.allowances.check(client, &app.store);
    let plan = match allowed.and(selector.plan(model).await) {
        Ok(plan) => plan,
        Err(refusal) => {
            explanation.refuse(&refusal, now);
            return explanation;
        }
    };
    let undiscovered = plan
        .gaps
        .iter()
        .flat_map(|gaps| gaps.iter())
        .any(|gap| gap.cause.is_none());
    let forecast = app
        .actors
        .forecast(Walk::new(RequestId::random(), Arc::new(plan)))
        .await;
    let mut outcomes = std::iter::once("next").chain(std::iter::repeat("standby"));
    let steps = forecast
        .order
        .iter()
        .map(|(route, account, hindrance)| match hindrance {
            Some(why) => Step::skipped(account, route, why),
            None => Step::new(account, route, outcomes.next().unwrap_or_default()),
        });
    explanation.steps = steps.take(MOST_STEPS).collect();
    match forecast.refusal {
        Some(refusal)
            if undiscovered && refusal.kind == brama_actors::Kind::DependencyUnavailable =>
        {
            explanation.result = "unknown".into();
            explanation.message = Some(
                "a request would first discover the models; `brama models` does that now".into(),
            );
        }
        Some(refusal) => explanation.refuse(&refusal, now),
        None => {}
    }
    explanation
}
