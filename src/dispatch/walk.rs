//! Takes one request through routes and accounts until one serves it.

use std::sync::Arc;

use brama_actors::{Kind, Refusal, Walk};
use serde_json::json;

use super::{
    Answer, Content, Errand, Payload,
    attempt::Attempt,
    call::{self, Reply},
    outgoing::Outgoing,
    plan::plan,
    relay,
    wait::{self, Waited},
};
use crate::{
    dialects::{Endpoint, Usage},
    telemetry::{record, spans},
    translate::estimate,
};

/// Dropped while it still holds the errand, it means that the caller left before any answer.
struct Unanswered<'a>(Option<&'a Errand>);

impl Drop for Unanswered<'_> {
    fn drop(&mut self) {
        if let Some(errand) = self.0 {
            record::abandoned(errand, None, &Usage::default());
        }
    }
}

pub(super) async fn serve(errand: Arc<Errand>, payload: Payload) -> Result<Answer, Refusal> {
    let mut unanswered = Unanswered(Some(&errand));
    let answer = plan_and_walk(&errand, &payload).await;
    unanswered.0 = None;
    answer
}

async fn plan_and_walk(errand: &Arc<Errand>, payload: &Payload) -> Result<Answer, Refusal> {
    let plan = plan(errand, payload)
        .await
        .inspect_err(|refusal| errand.refused(None, refusal))?;
    if errand.endpoint == Endpoint::CountTokens && plan.candidates.is_empty() {
        errand.app.metrics.served(errand);
        let count =
            json!({ "input_tokens": estimate::tokens(payload.body.bytes()), "estimated": true });
        return Ok(Answer::unreceipted(Content::Whole(
            count.to_string().into(),
        )));
    }
    let mut walk = Walk::new(errand.id, plan);
    walk.link = spans::link_to(&errand.span);
    walk_and_wait(errand, payload, &mut walk)
        .await
        .inspect_err(|refusal| errand.refused(Some(&walk), refusal))
}

/// Walks, and for a caller who would rather wait, walks again once its refusal is cured.
async fn walk_and_wait(
    errand: &Arc<Errand>,
    payload: &Payload,
    walk: &mut Walk,
) -> Result<Answer, Refusal> {
    let mut may_wait = !errand.wait.is_zero();
    loop {
        let refusal = match walk_once(errand, payload, walk).await {
            Err(refusal) if may_wait => refusal,
            ended => return ended,
        };
        match wait::wait(errand, walk, &refusal).await {
            Waited::NotAtAll => return Err(refusal),
            Waited::UntilCured => {}
            // One more walk, so that the refusal is true as of now.
            Waited::InVain => may_wait = false,
        }
        walk.plan = plan(errand, payload)
            .await
            .map_err(|refusal| walk.sign(refusal))?;
        walk.start_over();
    }
}

async fn walk_once(
    errand: &Arc<Errand>,
    payload: &Payload,
    walk: &mut Walk,
) -> Result<Answer, Refusal> {
    let mut repaired = None;
    loop {
        let known_steps = walk.steps().len();
        let lease = errand.app.actors.next(walk).await;
        record::skipped(errand, walk.steps().iter().skip(known_steps));
        let lease = lease?;
        let Some(provider) = errand
            .app
            .live()
            .providers
            .get(&lease.route().provider)
            .cloned()
        else {
            let message = "the provider was removed from the config during this request";
            return Err(walk.sign(Refusal::new(Kind::DependencyUnavailable, message)));
        };

        let repairing = repaired.as_ref() == Some(lease.account());
        let outgoing = match Outgoing::new(errand, payload, &provider, &lease, repairing) {
            Ok(outgoing) => outgoing,
            Err(misfit) => {
                walk.rule_out(
                    &lease,
                    &misfit.path,
                    format!("{misfit} ({})", lease.route()),
                );
                continue;
            }
        };
        let mut attempt = Attempt::begin(errand, provider, lease, walk, &outgoing);
        match call::send(&mut attempt, &outgoing).await {
            Ok((headers, reply)) => {
                let receipt = Some(attempt.served(walk, outgoing, headers));
                let content = match reply {
                    Reply::Whole(body) => {
                        attempt.completed();
                        Content::Whole(body)
                    }
                    Reply::Begun(events) if errand.stream => {
                        Content::Events(relay::relay(attempt, events, walk.clone()))
                    }
                    Reply::Begun(events) => {
                        Content::Whole(relay::gather(attempt, events, walk).await?)
                    }
                };
                return Ok(Answer { receipt, content });
            }
            Err(mut fault) => {
                let account = attempt.account.clone();
                let repairable =
                    repaired.is_none() && outgoing.diagnose(errand, &account, &mut fault);
                attempt.failed(fault, walk).await;
                if repairable {
                    walk.repair();
                    repaired = Some(account);
                }
            }
        }
    }
}
