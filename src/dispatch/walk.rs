//! Takes one request through routes and accounts until one serves it.

use std::sync::Arc;

use brama_actors::{AccountId, Class, Kind, Lease, Refusal, Scope, Walk};
use brama_protocol::{CallerRequest, Endpoint, Exchange, Usage};
use serde_json::json;

use super::{
    Answer, Content, Errand, Payload,
    attempt::Attempt,
    call::{self, Reply},
    large,
    plan::plan,
    reasoning, relay,
    wait::{self, Waited},
};
use crate::{
    clients::Client,
    telemetry::{record, spans},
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

struct Walker<'a> {
    errand: &'a Arc<Errand>,
    payload: &'a Payload,
    walk: Walk,
    /// The client that the plan was made for.
    client: Arc<Client>,
    /// The account that is asked again without other accounts' reasoning.
    repaired: Option<AccountId>,
    /// A pooled connection turned out closed, so the next calls each open their own.
    met_stale_connection: bool,
}

pub(super) async fn serve(errand: Arc<Errand>, payload: Payload) -> Result<Answer, Refusal> {
    let mut unanswered = Unanswered(Some(&errand));
    let answer = plan_and_walk(&errand, &payload).await;
    unanswered.0 = None;
    answer
}

async fn plan_and_walk(errand: &Arc<Errand>, payload: &Payload) -> Result<Answer, Refusal> {
    let plan = plan(errand, &errand.client, payload)
        .await
        .inspect_err(|refusal| errand.refused(None, refusal))?;
    if errand.endpoint == Endpoint::CountTokens && plan.candidates.is_empty() {
        errand.app.metrics.served(errand);
        let count = json!({ "input_tokens": errand.input_estimate, "estimated": true });
        return Ok(Answer::unreceipted(Content::Whole(
            count.to_string().into(),
        )));
    }
    let mut walker = Walker {
        errand,
        payload,
        walk: Walk::new(errand.id, plan),
        client: errand.client.clone(),
        repaired: None,
        met_stale_connection: false,
    };
    walker.walk.link = spans::link_to(&errand.span);
    let answer = walker.walk_and_wait().await;
    answer.inspect_err(|refusal| errand.refused(Some(&walker.walk), refusal))
}

impl Walker<'_> {
    /// Walks, and walks again for as long as a refusal is worth waiting out.
    async fn walk_and_wait(&mut self) -> Result<Answer, Refusal> {
        let (errand, payload) = (self.errand, self.payload);
        let (mut may_wait, mut retries) = (true, 0);
        loop {
            let refusal = match self.walk_once().await {
                Err(refusal) => refusal,
                served => return served,
            };
            let waited = match may_wait {
                true => wait::for_cure(errand, payload, &self.walk, &refusal).await,
                false => Waited::NotAtAll,
            };
            match waited {
                Waited::UntilCured => {}
                // One more walk, so that the refusal is true as of now.
                Waited::InVain => may_wait = false,
                Waited::NotAtAll if wait::for_retry(errand, payload, &refusal, retries).await => {
                    retries += 1;
                }
                Waited::NotAtAll => return Err(refusal),
            }
            self.check_client()?;
            self.start_over().await?;
        }
    }

    async fn walk_once(&mut self) -> Result<Answer, Refusal> {
        loop {
            let known_steps = self.walk.steps().len();
            let lease = self.errand.app.actors.next(&mut self.walk).await;
            record::skipped(self.errand, self.walk.steps().iter().skip(known_steps));
            let lease = lease?;
            if self.check_client()? {
                drop(lease);
                self.start_over().await?;
            } else if let Some(answer) = self.call(lease).await? {
                return Ok(answer);
            }
        }
    }

    /// A request may have waited for hours, and its key been revoked, narrowed or spent meanwhile.
    /// Says whether the client's limits have changed.
    fn check_client(&mut self) -> Result<bool, Refusal> {
        let client = self.errand.current_client(self.payload).and_then(|client| {
            client.ensure_budget(&self.errand.app.store)?;
            Ok(client)
        });
        let client = client.map_err(|refusal| self.walk.sign(refusal))?;
        let earlier = std::mem::replace(&mut self.client, client);
        Ok(!Arc::ptr_eq(&earlier, &self.client) && earlier.terms != self.client.terms)
    }

    async fn start_over(&mut self) -> Result<(), Refusal> {
        let plan = plan(self.errand, &self.client, self.payload).await;
        self.walk.plan = plan.map_err(|refusal| self.walk.sign(refusal))?;
        self.walk.start_over();
        self.repaired = None;
        self.met_stale_connection = false;
        Ok(())
    }

    /// `None` when the walk goes on.
    async fn call(&mut self, lease: Lease) -> Result<Option<Answer>, Refusal> {
        let (errand, walk) = (self.errand, &mut self.walk);
        let live = errand.app.live();
        let Some(provider) = live.providers.get(&lease.route().provider).cloned() else {
            let message = "the provider was removed from the config during this request";
            return Err(walk.sign(Refusal::new(Kind::DependencyUnavailable, message)));
        };
        let caller = CallerRequest {
            id: errand.id,
            endpoint: errand.endpoint,
            stream: errand.stream,
            headers: &self.payload.headers,
            body: &self.payload.body,
        };
        let destination =
            provider.destination(errand.endpoint, &lease.route().model, errand.stream);
        let mut exchange = match Exchange::new(&caller, &destination) {
            Ok(exchange) => exchange,
            Err(error) => {
                let why = format!("{error} ({})", lease.route());
                walk.rule_out(lease.account(), lease.route(), &error.path, why);
                return Ok(None);
            }
        };
        let (account, conversations) = (lease.account().clone(), &errand.app.conversations);
        let is_own = |hash| conversations.issued_by(hash, &account);
        // Reasoning that the account did not issue is left out only once it has refused it.
        if self.repaired.as_ref() == Some(&account)
            || conversations.is_strict(errand.thread, &account)
        {
            exchange.drop_foreign_reasoning(is_own);
        }
        let mut attempt = Attempt::begin(errand, provider, lease, walk, &exchange);
        let send = call::send(&mut attempt, &exchange, self.met_stale_connection);
        let failure = match errand.app.admission.unless_cut(send).await {
            Some(Ok(reply)) => return answer(attempt, exchange, reply, walk).await.map(Some),
            Some(Err(failure)) => failure,
            None => return Err(relay::cut_by_shutdown(attempt, walk).await),
        };

        let mut fault = failure.fault;
        if fault.class == Class::NotFound && errand.thread.has_reference() {
            fault.scope = Scope::Request;
        }
        let repairable = self.repaired.is_none()
            && reasoning::is_curable(&mut fault, &account, || exchange.foreign_reasoning(is_own));
        attempt.failed(fault, walk).await;
        if repairable {
            self.repaired = Some(account);
        }
        if repairable || failure.was_stale {
            walk.repeat();
        }
        self.met_stale_connection |= failure.was_stale;
        Ok(None)
    }
}

async fn answer(
    mut attempt: Attempt,
    exchange: Exchange,
    reply: Reply,
    walk: &mut Walk,
) -> Result<Answer, Refusal> {
    let receipt = Some(attempt.served(walk, exchange));
    let headers = attempt.errand.returned_headers();
    let content = match reply {
        Reply::Whole(body) => {
            attempt.completed();
            Content::Whole(body)
        }
        Reply::Large(start, rest) => {
            Content::Large(large::relay(attempt, start, *rest, walk.clone()))
        }
        Reply::Begun(events) if attempt.errand.stream => {
            Content::Events(relay::relay(attempt, events, walk.clone()))
        }
        Reply::Begun(events) => Content::Whole(relay::gather(attempt, events, walk).await?),
    };
    Ok(Answer {
        receipt,
        headers,
        content,
    })
}
