//! Requests about what providers store, from their first byte to their last.

mod routes;
mod upload;

use std::sync::Arc;

use axum::{
    body::Body,
    extract::{FromRef, Request},
    http::{HeaderMap, header, request::Parts},
    response::{IntoResponse, Response},
};
use brama_actors::{Kind, Refusal};
use brama_protocol::{Endpoint, segment};
use brama_providers::client::request_id_in;
use brama_store::state_dir::StateDir;
use bytes::Bytes;
use futures_util::StreamExt;
use tokio::sync::OwnedSemaphorePermit;
use tokio_util::task::TaskTracker;
use tracing::Instrument;

pub use self::routes::routes;
use super::{
    body::{self, Incoming},
    refusal::{Refused, set},
    scope::RequestScope,
    state::RouterState,
};
use crate::{
    admission::{Admission, BufferPermit},
    clients,
    dispatch::RequestContext,
    stored::{Answer, Caller, Content, Creation, FileUpload, Spool, Spooled, Stored, Target},
    telemetry::spans,
};

/// Azure's version is the provider's to set, and a key must not travel on.
const UNFORWARDED_PARAMETERS: [&str; 3] = ["api-version", "api-key", "key"];

#[derive(Clone)]
pub struct StoredApi {
    stored: Arc<Stored>,
    admission: Arc<Admission>,
    state: StateDir,
    actions: TaskTracker,
}

/// The body of a request that stores something.
enum Received {
    File(Box<FileUpload>),
    MessageBatch(Spooled),
    Json(Bytes, BufferPermit),
}

impl FromRef<RouterState> for StoredApi {
    fn from_ref(state: &RouterState) -> Self {
        Self {
            stored: FromRef::from_ref(state),
            admission: FromRef::from_ref(state),
            state: FromRef::from_ref(state),
            actions: FromRef::from_ref(state),
        }
    }
}

impl StoredApi {
    async fn create(
        self,
        endpoint: Endpoint,
        scope: RequestScope,
        request: Request,
    ) -> Result<Response, Refused> {
        let (head, body) = request.into_parts();
        let endpoint = in_dialect(endpoint, &head.headers);
        let caller = caller(&scope, head)?;
        let recorder = &self.stored.recorder;
        let mut context =
            RequestContext::new(scope.id, caller.client.clone(), endpoint, recorder.clone());
        let received = self.receive(&caller, &mut context, body).await;
        let (permit, received) = received.map_err(|refusal| {
            recorder.refused(&context, None, &refusal);
            refused(&caller, refusal)
        })?;
        spans::routed(&context.info);
        let actions = self.actions.clone();
        // It runs to its end, since a batch whose caller has left is billed all the same.
        let creating = async move {
            let creation = Creation {
                stored: &self.stored,
                caller: &caller,
                context: &context,
            };
            let created = match received {
                Received::File(upload) => creation.file(*upload).await,
                Received::MessageBatch(content) => creation.message_batch(content).await,
                Received::Json(body, _buffered) if endpoint.is_batch() => {
                    creation.batch(body).await
                }
                Received::Json(body, _buffered) => creation.conversation(body).await,
            };
            respond(&caller, created, permit)
        };
        let crashed = |_| Refusal::new(Kind::InternalError, "the request crashed").into();
        actions
            .spawn(creating.in_current_span())
            .await
            .map_err(crashed)
    }

    async fn receive(
        &self,
        caller: &Caller,
        context: &mut RequestContext,
        body: Body,
    ) -> Result<(OwnedSemaphorePermit, Received), Refusal> {
        let (headers, limits) = (&caller.headers, &caller.snapshot.config.limits);
        context.info.tags = clients::tags(headers)?;
        let permit = self.admission.admit()?;
        self.stored.budgets.admit(&caller.client.allowance).await?;
        let spool = || Spool::new(&self.state, self.admission.spool_permit());
        let received = match context.info.endpoint {
            Endpoint::Files | Endpoint::MessageFiles => Received::File(
                upload::file(headers, Incoming::upload(headers, body, limits)?, spool()?)
                    .await?
                    .into(),
            ),
            Endpoint::MessageBatches => Received::MessageBatch(
                upload::whole(Incoming::upload(headers, body, limits)?, spool()?).await?,
            ),
            _ => {
                let (body, buffered) = body::read(headers, body, limits, &self.admission).await?;
                Received::Json(body, buffered)
            }
        };
        Ok((permit, received))
    }

    async fn list(
        self,
        endpoint: Endpoint,
        scope: RequestScope,
        request: Request,
    ) -> Result<Response, Refused> {
        let caller = caller(&scope, request.into_parts().0)?;
        let permit = self.admission.admit()?;
        let listed = self
            .stored
            .list(&caller, in_dialect(endpoint, &caller.headers))
            .await;
        Ok(respond(&caller, listed, permit))
    }

    /// `below` is the path after the first of `ids`, with a place for the second.
    async fn forward(
        self,
        endpoint: Endpoint,
        (ids, below): (Vec<String>, &str),
        scope: RequestScope,
        request: Request,
    ) -> Result<Response, Refused> {
        let (head, body) = request.into_parts();
        let mut ids = ids.into_iter();
        let target = Target {
            method: head.method.clone(),
            endpoint,
            id: ids.next().unwrap_or_default(),
            below: below.replace("{item}", &segment(&ids.next().unwrap_or_default())),
        };
        let caller = caller(&scope, head)?;
        let permit = self.admission.admit()?;
        let (body, _buffered) = body::read(
            &caller.headers,
            body,
            &scope.snapshot.config.limits,
            &self.admission,
        )
        .await?;
        let answer = self.stored.forward(&caller, target, body).await;
        Ok(respond(&caller, answer, permit))
    }
}

fn caller(scope: &RequestScope, head: Parts) -> Result<Caller, Refused> {
    let query = url::form_urlencoded::parse(head.uri.query().unwrap_or_default().as_bytes());
    Ok(Caller {
        client: scope.snapshot.keys.client(&head.headers)?,
        snapshot: scope.snapshot.clone(),
        query: query
            .into_owned()
            .filter(|(name, _)| !UNFORWARDED_PARAMETERS.contains(&&**name))
            .collect(),
        headers: head.headers,
    })
}

/// Both vendors have `/v1/files`, and Anthropic's clients always send its version.
fn in_dialect(endpoint: Endpoint, headers: &HeaderMap) -> Endpoint {
    match endpoint {
        Endpoint::Files if headers.contains_key("anthropic-version") => Endpoint::MessageFiles,
        other => other,
    }
}

fn refused(caller: &Caller, refusal: Refusal) -> Refused {
    Refused {
        client: Some(caller.client.name.clone()),
        ..refusal.into()
    }
}

fn respond(
    caller: &Caller,
    answer: Result<Answer, Refusal>,
    permit: OwnedSemaphorePermit,
) -> Response {
    let Answer {
        account,
        headers,
        content,
    } = match answer {
        Ok(answer) => answer,
        Err(refusal) => return refused(caller, refusal).into_response(),
    };
    let mut response = match content {
        Content::Json(document) => {
            ([(header::CONTENT_TYPE, "application/json")], document).into_response()
        }
        Content::Relayed(pieces) => {
            let mut response = Response::new(Body::from_stream(pieces.inspect(move |_| {
                let _held = &permit;
            })));
            for name in ["content-type", "content-length", "content-disposition"] {
                headers
                    .get(name)
                    .inspect(|value| set(&mut response, name, *value));
            }
            // A file is its uploader's text, and must not run on the console's origin.
            set(&mut response, "content-security-policy", "sandbox");
            set(&mut response, "x-accel-buffering", "no");
            response
        }
    };
    if let Some(account) = account {
        set(&mut response, "x-brama-account", &*account);
    }
    if let Some(id) = request_id_in(&headers) {
        set(&mut response, "x-brama-provider-request-id", id);
    }
    response
}
