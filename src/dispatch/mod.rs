//! Gets a request answered. `walk` goes from account to account; for each, `call` sends the
//! request, `attempt` accounts for it, and `relay` passes a stream on.

mod attempt;
mod call;
mod context;
mod hints;
mod hold;

mod outcome;
mod overflow;
mod plan;
mod reasoning;
mod recorder;
mod references;
mod relay;
mod retries;
mod tag_limiter;
mod unbuffered;
mod upstream;
mod wait;
mod waiting_room;
mod walk;

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderValue};
use brama_actors::{AccountId, Actors, Kind, Refusal, RequestId, Route};
use brama_protocol::{Dialect, Endpoint, Expected, Medium, ScannedRequest};
use bytes::Bytes;
use futures_util::{
    StreamExt,
    stream::{self, BoxStream},
};

pub use self::{
    attempt::KeptRequests,
    call::{outage, oversized, silence},
    context::{Payload, RequestContext},
    outcome::{ABANDONED, RUNNING, SERVED, SETTLED},
    recorder::Recorder,
    waiting_room::WaitingRoom,
};
use crate::{
    admission::Admission,
    budgets::Budgets,
    catalog::Catalog,
    clients::Client,
    conversation::Conversations,
    ownership::Ownership,
    registry::{ConfigSnapshot, Registry},
    telemetry::{RequestInfo, record},
};

pub struct Dispatcher {
    pub registry: Arc<Registry>,
    pub actors: Actors,
    pub catalog: Arc<Catalog>,
    pub conversations: Arc<Conversations>,
    pub ownership: Arc<Ownership>,
    pub admission: Arc<Admission>,
    pub budgets: Arc<Budgets>,
    pub recorder: Arc<Recorder>,
    pub waiting_room: WaitingRoom,
    pub kept_requests: KeptRequests,
}

pub struct CallerResponse {
    /// `None` when no account has served: for an estimated token count, or a stream whose headers
    /// went out before an account answered.
    pub receipt: Option<Receipt>,
    /// The provider's headers that the caller gets.
    pub headers: HeaderMap,
    pub content: ResponseBody,
}

pub struct Receipt {
    pub route: Route,
    pub account: AccountId,
    pub attempts: u32,
    /// The request fields that were not sent to the provider.
    pub dropped: Vec<String>,
}

pub enum ResponseBody {
    Whole(Bytes),
    /// Sound, plain text, or JSON above `max_body`, with its type.
    Relayed(HeaderValue, BoxStream<'static, std::io::Result<Bytes>>),
    /// Ends with the dialect's terminator or its error event, never with neither.
    Events(BoxStream<'static, Bytes>),
}

impl CallerResponse {
    fn without_receipt(content: ResponseBody) -> Self {
        Self {
            receipt: None,
            headers: HeaderMap::new(),
            content,
        }
    }
}

impl Dispatcher {
    /// A request that an operator's command makes. No key's limits apply to it. It may be for one
    /// account only.
    pub async fn for_operator(
        self: Arc<Self>,
        endpoint: Endpoint,
        body: ScannedRequest,
        account: Option<AccountId>,
    ) -> Result<CallerResponse, Refusal> {
        let mut client = Client::operator();
        client.limits.accounts = account.map(|id| Arc::new([id].into()));
        let client = Arc::new(client);
        let mut context =
            RequestContext::new(RequestId::random(), client, endpoint, self.recorder.clone());
        context.info.model = body.model.clone();
        context.info.stream = body.stream;
        context.expected = Expected::of(endpoint, &body);
        let payload = Box::new(Payload {
            body,
            headers: HeaderMap::new(),
            _buffer_permit: self.admission.buffer_permit(),
        });
        let snapshot = self.registry.snapshot();
        self.dispatch(Arc::new(context), payload, snapshot).await
    }

    /// `snapshot` is the config that the request was admitted under.
    pub async fn dispatch(
        self: Arc<Self>,
        context: Arc<RequestContext>,
        payload: Box<Payload>,
        snapshot: Arc<ConfigSnapshot>,
    ) -> Result<CallerResponse, Refusal> {
        self.recorder.began(&context);
        let request = &context.info;
        let dialect = request.endpoint.dialect();
        let streams_to_codex =
            request.stream && dialect == Dialect::Responses && is_codex(&payload.headers);
        let stream_hold = snapshot.config.limits.stream_hold;
        // Boxed once, since every layer above would copy this large future.
        let walk = Box::pin(walk::serve(self, context.clone(), payload, snapshot));
        // Keep-alives would commit to events, and a sound model may not send any.
        let ended = if request.stream && !request.endpoint.medium().is_some_and(Medium::may_be_raw)
        {
            hold::with_keepalive(context.clone(), stream_hold, walk).await
        } else {
            walk.await
        };
        match ended {
            // Codex compacts only when it learns of an overflow inside a stream.
            Err(refusal) if streams_to_codex && refusal.kind == Kind::ContextLengthExceeded => {
                let event = stream::iter([error_event(request, refusal, 0)]);
                Ok(CallerResponse::without_receipt(ResponseBody::Events(
                    event.boxed(),
                )))
            }
            ended => ended.map_err(|refusal| dialect.caller_codec().reword(refusal)),
        }
    }
}

fn is_codex(headers: &HeaderMap) -> bool {
    let agent = headers.get("user-agent");
    agent.is_some_and(|agent| agent.as_bytes().starts_with(b"codex"))
        || headers.contains_key("originator")
}

/// A refusal for a caller whose stream has begun.
fn error_event(request: &RequestInfo, refusal: Refusal, sequence_number: u64) -> Bytes {
    let dialect = request.endpoint.dialect();
    let refusal = dialect.caller_codec().reword(refusal);
    record::refused(
        request.id,
        &request.span,
        Some(&request.client),
        Some(&request.model),
        &refusal,
    );
    dialect
        .caller_codec()
        .error_event(&refusal, sequence_number)
}
