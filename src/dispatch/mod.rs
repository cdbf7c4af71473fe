//! Walks one request through a provider's accounts until one serves it.

mod attempt;
mod call;
mod hold;
mod relay;
mod upstream;

use std::{any::Any, sync::Arc, time::Instant};

use axum::http::HeaderMap;
use brama_actors::{AccountId, Actors, Kind, Refusal, RequestId, Route, Walk};
use bytes::Bytes;
use futures_util::stream::BoxStream;
use tokio::sync::Semaphore;
use tracing::Span;

use self::{attempt::Attempt, call::Reply};
use crate::{
    config::Limits,
    dialects::{Endpoint, Scanned},
    providers::Provider,
    store::Store,
    telemetry::{record, spans},
};

/// Who asked for what. It lasts as long as the answer does.
pub struct Errand {
    pub id: RequestId,
    pub span: Span,
    pub arrived: Instant,
    pub client: Arc<str>,
    pub endpoint: Endpoint,
    pub route: Route,
    pub stream: bool,
}

impl Drop for Errand {
    fn drop(&mut self) {
        spans::end_now(&self.span);
    }
}

/// What goes to the provider. It is dropped once an account serves.
pub struct Payload {
    pub body: Scanned,
    pub headers: HeaderMap,
    /// The body's share of the admission limit.
    pub _room: Box<dyn Any + Send + Sync>,
}

#[derive(Clone)]
pub struct Dispatcher {
    pub actors: Actors,
    pub store: Arc<Store>,
    pub limits: Limits,
    kept_requests: Arc<Semaphore>,
}

pub struct Answer {
    /// `None` when a stream had to begin before any account served it.
    pub receipt: Option<Receipt>,
    pub content: Content,
}

pub struct Receipt {
    pub account: AccountId,
    pub attempts: u32,
    /// The provider's headers that the caller gets.
    pub headers: HeaderMap,
}

pub enum Content {
    Whole(Bytes),
    /// Ends with the dialect's terminator or its error event, never with neither.
    Events(BoxStream<'static, Bytes>),
}

impl Dispatcher {
    pub fn new(actors: Actors, store: Arc<Store>, limits: Limits) -> Self {
        let kept_requests = Arc::new(Semaphore::new(attempt::ALL_KEPT_REQUESTS));
        Self {
            actors,
            store,
            limits,
            kept_requests,
        }
    }

    /// `provider` is `None` for a built-in one that has no account.
    pub async fn dispatch(
        &self,
        errand: Arc<Errand>,
        provider: Option<Arc<Provider>>,
        payload: Payload,
    ) -> Result<Answer, Refusal> {
        if !errand.stream {
            return self.walk(errand, provider, payload).await;
        }
        let (dispatcher, walker) = (self.clone(), errand.clone());
        let walk = async move { dispatcher.walk(walker, provider, payload).await };
        hold::patiently(errand, self.limits.stream_hold, walk).await
    }

    async fn walk(
        &self,
        errand: Arc<Errand>,
        provider: Option<Arc<Provider>>,
        payload: Payload,
    ) -> Result<Answer, Refusal> {
        let mut walk = Walk::new(errand.id, errand.route.clone());
        walk.link = spans::link_to(&errand.span);
        loop {
            let known_steps = walk.steps().len();
            let lease = self.actors.next(&mut walk).await;
            record::skipped(&errand, walk.steps().iter().skip(known_steps));
            let lease = lease?;
            let Some(provider) = &provider else {
                let message = "an account was chosen for a provider that is not configured";
                return Err(walk.sign(Refusal::new(Kind::InternalError, message)));
            };

            let mut attempt = Attempt::begin(self, &errand, provider, lease, &walk, &payload);
            match call::send(&mut attempt, &payload).await {
                Err(fault) => attempt.failed(fault, &mut walk).await,
                Ok((headers, reply)) => {
                    let receipt = Some(attempt.served(&walk, headers));
                    let content = match reply {
                        Reply::Whole(body) => {
                            attempt.completed();
                            Content::Whole(body)
                        }
                        Reply::Begun(events) => {
                            Content::Events(relay::relay(attempt, events, walk))
                        }
                    };
                    return Ok(Answer { receipt, content });
                }
            }
        }
    }
}
