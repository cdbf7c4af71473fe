//! Takes a request that names an id to the account that has it.

use std::{io, sync::Arc, time::Duration};

use axum::http::Method;
use brama_actors::{AccountId, Refusal};
use brama_protocol::{
    Endpoint,
    frames::{FrameDecoder, sse},
    segment,
    stored::{self, Progress},
};
use brama_providers::client::{Response, ResponseBody};
use brama_store::StoredId;
use bytes::Bytes;
use futures_util::StreamExt;
use serde_json::Value;
use tokio::time::timeout;

use super::{
    Answer, Caller, Content, Relayed, Stored,
    call::{self, Call},
    create::Subject,
};
use crate::{
    clients::Client,
    config::Limits,
    ownership::{Named, item_of, mark, not_found},
};

/// How long a caller who finds its job ended waits for it to be counted.
const MAX_WAIT_FOR_COUNT: Duration = Duration::from_secs(2);

pub struct Target {
    pub method: Method,
    /// The endpoint that made it.
    pub endpoint: Endpoint,
    pub id: String,
    /// The path below the id, escaped.
    pub below: String,
}

impl Stored {
    pub async fn forward(
        self: &Arc<Self>,
        caller: &Caller,
        target: Target,
        body: Bytes,
    ) -> Result<Answer, Refusal> {
        let Target {
            method,
            endpoint,
            id,
            below,
        } = target;
        let own = self.find(caller, endpoint, &id).await?;
        self.check_items(caller, &body).await?;
        let deletes = method == Method::DELETE && below.is_empty();
        if deletes {
            self.settle_before_deleting(&own).await?;
        }
        let holder = self.holder(&caller.snapshot, &own.account).await?;
        let is_job = (endpoint.is_batch() || endpoint == Endpoint::Responses)
            && !deletes
            && matches!(&*below, "" | "/cancel");
        let call = Call {
            method,
            endpoint,
            rest: &format!("/{}{below}", segment(&id)),
            query: &caller.query,
            callers_headers: &caller.headers,
        };
        let payload = || (!body.is_empty()).then(|| body.payload(None));
        let Response { headers, body, .. } =
            holder.send(&call, payload).await.map_err(call::refusal)?;
        let streams = caller
            .query
            .iter()
            .any(|(name, value)| name == "stream" && value != "false");
        let content = if is_job && !streams {
            let document = holder.document(body).await.map_err(call::refusal)?;
            Content::Json(self.job_seen(&own, endpoint, document).await?)
        } else if is_job {
            Content::Relayed(self.resume(&own, relay(body, holder.limits), holder.limits))
        } else if below.contains("items") {
            let document = holder.document(body).await.map_err(call::refusal)?;
            self.ownership
                .adopt(&own, &stored::item_ids(&String::from_utf8_lossy(&document)))
                .await?;
            Content::Json(document)
        } else {
            Content::Relayed(relay(body, holder.limits))
        };
        let account = Some(own.account.clone());
        if deletes {
            self.ownership.deleted(own);
        }
        Ok(Answer {
            account,
            headers,
            content,
        })
    }

    /// Refuses `items` that name another client's things.
    pub(super) async fn check_items(
        &self,
        caller: &Caller,
        body: &[u8],
    ) -> Result<Vec<Named>, Refusal> {
        if body.is_empty() {
            return Ok(Vec::new());
        }
        let text = String::from_utf8_lossy(body);
        let items = stored::member(&text, "items")
            .map_err(|refusal| refusal.reworded(|why| format!("the body: {why}")))?;
        let references = stored::references_in_items(items.unwrap_or_default());
        self.ownership
            .check(&caller.snapshot, &caller.client, &references)
            .await
    }

    async fn find(
        &self,
        caller: &Caller,
        endpoint: Endpoint,
        id: &str,
    ) -> Result<StoredId, Refusal> {
        let client = &caller.client;
        match self.ownership.find(client, id).await? {
            Some(own) if *own.kind != *endpoint.path() => Err(not_found(client, "id")),
            Some(own) if !client.may_use_account(&own.account) => {
                Err(account_not_allowed(client, &own.account))
            }
            Some(own) => Ok(own),
            None if endpoint == Endpoint::Responses => Err(not_found(client, "id").reworded(|why| {
                format!("{why}; no provider stores a response that was translated, or that had `store: false`")
            })),
            None => Err(not_found(client, "id").reworded(|why| format!("{why}; only what it made through Brama can be reached"))),
        }
    }

    /// A background response's events. Its caller may name their items before the job is settled.
    fn resume(&self, own: &StoredId, events: Relayed, limits: &Limits) -> Relayed {
        let (ownership, own, max_event) = (self.ownership.clone(), own.clone(), limits.max_body);
        let mut decoder = sse::Decoder::default();
        let noted = events.map(move |piece| {
            let piece = piece?;
            decoder.read_data(&piece, |event| {
                if event.contains("response.output_item.") {
                    for id in stored::ids_in_event(event) {
                        ownership.record(item_of(&own, mark(&id)));
                    }
                }
            });
            match decoder.buffered_len() > max_event {
                true => Err(io::ErrorKind::FileTooLarge.into()),
                false => Ok(piece),
            }
        });
        noted.boxed()
    }

    /// The document of a response or a batch, as its caller is to get it.
    async fn job_seen(
        self: &Arc<Self>,
        own: &StoredId,
        endpoint: Endpoint,
        document: Bytes,
    ) -> Result<Bytes, Refusal> {
        if let Some(progress) = Progress::read(&document) {
            self.note_results(own, &progress).await?;
            if progress.is_over() {
                let _ = timeout(MAX_WAIT_FOR_COUNT, self.check_all(own.mark)).await;
            }
        }
        if endpoint != Endpoint::MessageBatches {
            return Ok(document);
        }
        let mut batch: Value = serde_json::from_slice(&document)
            .map_err(|_| call::refusal(call::unreadable("a batch")))?;
        stored::with_own_results_url(&mut batch);
        Ok(batch.to_string().into())
    }
}

pub fn account_not_allowed(client: &Client, account: &AccountId) -> Refusal {
    let message = format!(
        "client '{}' may no longer use account '{account}', which has it",
        client.name
    );
    Refusal::forbidden("account_not_allowed", message)
}

pub fn relay(mut body: ResponseBody, limits: &Limits) -> Relayed {
    let time_limit = limits.stream_idle;
    async_stream::try_stream! {
        while let Some(piece) = timeout(time_limit, body.chunk()).await?.map_err(io::Error::other)? {
            yield piece;
        }
    }
    .boxed()
}
