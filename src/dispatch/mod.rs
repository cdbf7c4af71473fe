//! Gets a request answered. `walk` goes from account to account; for each, `call` sends the
//! request, `attempt` accounts for it, and `relay` passes a stream on.

mod attempt;
mod call;
mod errand;
mod hold;
mod large;
mod plan;
mod reasoning;
mod relay;
mod upstream;
mod wait;
mod waiting_room;
mod walk;

use std::sync::Arc;

use axum::http::HeaderMap;
use brama_actors::{AccountId, Kind, Refusal, Route};
use brama_protocol::Dialect;
use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};

pub use self::{
    attempt::ALL_KEPT_REQUESTS,
    errand::{Errand, Payload},
    waiting_room::WaitingRoom,
};
use crate::telemetry::record;

pub struct Answer {
    /// `None` when no account has served it: an estimate, or a stream that had to begin first.
    pub receipt: Option<Receipt>,
    /// The provider's headers that the caller gets.
    pub headers: HeaderMap,
    pub content: Content,
}

pub struct Receipt {
    pub route: Route,
    pub account: AccountId,
    pub attempts: u32,
    /// What the provider was not sent.
    pub dropped: Vec<String>,
}

pub enum Content {
    Whole(Bytes),
    /// A document above `max_body`, for a request that does not stream.
    Large(BoxStream<'static, std::io::Result<Bytes>>),
    /// Ends with the dialect's terminator or its error event, never with neither.
    Events(BoxStream<'static, Bytes>),
}

impl Answer {
    fn unreceipted(content: Content) -> Self {
        Self {
            receipt: None,
            headers: HeaderMap::new(),
            content,
        }
    }
}

pub async fn dispatch(errand: Arc<Errand>, payload: Payload) -> Result<Answer, Refusal> {
    let dialect = errand.endpoint.dialect();
    let streams_to_codex =
        errand.stream && dialect == Dialect::Responses && is_codex(&payload.headers);
    // Boxed once, since every layer above would copy this large future.
    let walk = Box::pin(walk::serve(errand.clone(), payload));
    let ended = match errand.stream {
        true => hold::patiently(errand.clone(), walk).await,
        false => walk.await,
    };
    match ended {
        // Codex compacts only when it learns of an overflow inside a stream.
        Err(refusal) if streams_to_codex && refusal.kind == Kind::ContextLengthExceeded => {
            let event = stream::iter([error_event(&errand, refusal, 0)]);
            Ok(Answer::unreceipted(Content::Events(event.boxed())))
        }
        ended => ended.map_err(|refusal| dialect.codec().phrase(refusal)),
    }
}

fn is_codex(headers: &HeaderMap) -> bool {
    let agent = headers.get("user-agent");
    agent.is_some_and(|agent| agent.as_bytes().starts_with(b"codex"))
        || headers.contains_key("originator")
}

/// A refusal for a caller whose stream has begun.
fn error_event(errand: &Errand, refusal: Refusal, sequence_number: u64) -> Bytes {
    let dialect = errand.endpoint.dialect();
    let refusal = dialect.codec().phrase(refusal);
    record::refused(errand.id, &errand.span, Some(&errand.model), &refusal);
    dialect.codec().error_event(&refusal, sequence_number)
}
