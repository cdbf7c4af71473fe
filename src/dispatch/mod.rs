//! Walks one request through routes and accounts until one serves it.

mod attempt;
mod call;
mod hold;
mod outgoing;
mod relay;
mod upstream;
mod wait;

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use axum::http::{HeaderMap, HeaderValue};
use brama_actors::{AccountId, Candidate, Kind, Plan, Refusal, RequestId, Route, Walk};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use tracing::Span;

pub use self::{attempt::ALL_KEPT_REQUESTS, wait::WaitingRoom};
use self::{attempt::Attempt, call::Reply, outgoing::Outgoing, wait::Waited};
use crate::{
    admission::Room,
    app::App,
    catalog::Selector,
    clients::{Client, Reservation},
    conversation::Thread,
    dialects::{Dialect, Endpoint, Scanned},
    explain,
    roster::Live,
    telemetry::{
        record,
        spans::{self, OpenSpan},
    },
    translate::estimate,
};

/// Who asked for what. It lasts as long as the answer does.
pub struct Errand {
    pub id: RequestId,
    pub span: OpenSpan,
    pub arrived: Instant,
    pub app: Arc<App>,
    /// The configuration as it was on arrival.
    pub live: Arc<Live>,
    pub client: Arc<Client>,
    pub endpoint: Endpoint,
    /// As the caller wrote it.
    pub model: Arc<str>,
    pub stream: bool,
    /// How long the caller would rather wait than be refused.
    pub wait: Duration,
    pub thread: Thread,
    pub traceparent: Option<HeaderValue>,
    /// Present if the client has a token budget.
    pub reservation: Option<Reservation>,
}

/// What the caller sent. It is dropped once an account serves.
pub struct Payload {
    pub body: Scanned,
    pub headers: HeaderMap,
    pub _room: Room,
}

pub struct Answer {
    /// `None` when a stream had to begin before any account served it.
    pub receipt: Option<Receipt>,
    pub content: Content,
}

pub struct Receipt {
    pub route: Route,
    pub account: AccountId,
    pub attempts: u32,
    /// What the provider was not sent.
    pub dropped: Vec<String>,
    /// The provider's headers that the caller gets.
    pub headers: HeaderMap,
}

pub enum Content {
    Whole(Bytes),
    /// Ends with the dialect's terminator or its error event, never with neither.
    Events(BoxStream<'static, Bytes>),
}

impl Errand {
    /// Under the current span, and as yet for no model.
    pub fn new(app: Arc<App>, live: Arc<Live>, client: Arc<Client>, endpoint: Endpoint) -> Self {
        Self {
            id: RequestId::random(),
            span: OpenSpan(Span::current()),
            arrived: Instant::now(),
            app,
            live,
            client,
            endpoint,
            model: Arc::default(),
            stream: false,
            wait: Duration::ZERO,
            thread: Thread::default(),
            traceparent: None,
            reservation: None,
        }
    }

    pub fn refused(&self, walk: Option<&Walk>, refusal: &Refusal) {
        self.app.metrics.request(
            self.endpoint.path(),
            self.client.name.clone(),
            refusal.kind.code(),
        );
        explain::keep(self, walk, Err(refusal));
    }
}

pub async fn dispatch(errand: Arc<Errand>, payload: Payload) -> Result<Answer, Refusal> {
    let dialect = errand.endpoint.dialect();
    if !errand.stream {
        return serve(errand, payload)
            .await
            .map_err(|refusal| dialect.phrase(refusal));
    }
    let agent = payload
        .headers
        .get("user-agent")
        .is_some_and(|agent| agent.as_bytes().starts_with(b"codex"));
    let is_codex =
        dialect == Dialect::Responses && (agent || payload.headers.contains_key("originator"));
    match hold::patiently(errand.clone(), serve(errand.clone(), payload)).await {
        // Codex compacts only when it learns of an overflow inside a stream.
        Err(refusal) if is_codex && refusal.kind == Kind::ContextLengthExceeded => {
            let event = std::future::ready(error_event(&errand, refusal, 0));
            Ok(Answer {
                receipt: None,
                content: Content::Events(Box::pin(futures_util::stream::once(event))),
            })
        }
        ended => ended.map_err(|refusal| dialect.phrase(refusal)),
    }
}

/// A refusal for a caller whose stream has begun.
fn error_event(errand: &Errand, refusal: Refusal, sequence_number: u64) -> Bytes {
    let dialect = errand.endpoint.dialect();
    let refusal = dialect.phrase(refusal);
    record::refused(errand.id, &errand.span, Some(&errand.model), &refusal);
    dialect.error_event(&refusal, sequence_number)
}

async fn serve(errand: Arc<Errand>, payload: Payload) -> Result<Answer, Refusal> {
    let plan = plan(&errand, &payload)
        .await
        .inspect_err(|refusal| errand.refused(None, refusal))?;
    let mut walk = Walk::new(errand.id, plan);
    if errand.endpoint == Endpoint::CountTokens && walk.plan.candidates.is_empty() {
        let estimate = serde_json::json!({ "input_tokens": estimate::tokens(payload.body.bytes()), "estimated": true });
        return Ok(Answer {
            receipt: None,
            content: Content::Whole(estimate.to_string().into()),
        });
    }
    walk.link = spans::link_to(&errand.span);
    walk_and_wait(&errand, &payload, &mut walk)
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
        match wait::wait(&errand.app, errand, walk, &refusal).await {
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

async fn plan(errand: &Errand, payload: &Payload) -> Result<Arc<Plan>, Refusal> {
    let (app, live) = (&errand.app, errand.app.live());
    let selector = Selector {
        app,
        live: &live,
        client: &errand.client,
        endpoint: errand.endpoint,
        discovers: true,
    };
    let mut plan = selector.plan(&errand.model).await?;
    if live.accounts > 1 {
        let provider_of =
            |account: &AccountId| Some(app.actors.account(account).ok()?.spec.provider.clone());
        plan.affinity = app.conversations.affinity(
            errand.thread,
            &payload.body,
            &mut plan.candidates,
            provider_of,
        );
    }
    if errand.endpoint == Endpoint::CountTokens {
        // Only the model that would answer can count for it; with none, the count is estimated.
        let counts = |candidate: &Candidate| {
            live.providers
                .get(&candidate.route.provider)
                .is_none_or(|provider| provider.profile.endpoints.contains(&errand.endpoint))
        };
        let first_counts = plan.candidates.first().is_some_and(counts);
        plan.candidates
            .retain(|candidate| first_counts && counts(candidate));
    }
    Ok(Arc::new(plan))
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
