//! Turns the reply of the account that serves into the caller's response.

use brama_actors::{AccountId, Refusal, Walk};
use brama_protocol::{Endpoint, Exchange, items};
use futures_util::StreamExt;

use super::Walker;
use crate::dispatch::{CallerResponse, ResponseBody, attempt::Attempt, call::ProviderReply, relay};

impl Walker<'_> {
    pub(super) async fn answer(
        &self,
        mut attempt: Box<Attempt>,
        exchange: Box<Exchange>,
        reply: ProviderReply,
        walk: &mut Walk,
    ) -> Result<CallerResponse, Refusal> {
        let dispatcher = self.dispatcher;
        let request = &self.context.info;
        let account = attempt.account.clone();
        let keeps_items = request.endpoint == Endpoint::Responses
            && self.payload.body.is_stored
            && !exchange.provider_keeps_items;
        let is_background = exchange.storage.is_background;
        let has_private_ids = attempt.has_private_ids();
        let receipt = Some(attempt.served(walk, &exchange));
        drop(exchange);
        if request.stream {
            attempt.keep_or_free_request(&dispatcher.kept_requests);
        }
        let headers = self.context.returned_headers();
        let content =
            match reply {
                ProviderReply::Whole(body) => {
                    attempt.completed();
                    ResponseBody::Whole(body)
                }
                ProviderReply::Unbuffered(answer) => ResponseBody::Relayed(
                    answer.content_type(),
                    answer.relay(attempt, walk.clone()),
                ),
                ProviderReply::Begun(events) if request.stream => ResponseBody::Events(
                    relay::relay(attempt, events, walk.clone(), dispatcher.admission.clone()),
                ),
                ProviderReply::Begun(events) => ResponseBody::Whole(
                    Box::pin(relay::gather(attempt, events, walk, &dispatcher.admission)).await?,
                ),
            };
        if is_background {
            // The caller may come back for it at any node, or after a crash.
            Box::pin(dispatcher.recorder.store.flush()).await;
        } else if has_private_ids {
            Box::pin(dispatcher.ownership.save()).await;
        }
        Ok(CallerResponse {
            receipt,
            headers,
            content: if keeps_items {
                self.keep_items(content, account)
            } else {
                content
            },
        })
    }

    /// Keeps each item before the caller sees it, since its next request may follow at once.
    fn keep_items(&self, content: ResponseBody, account: AccountId) -> ResponseBody {
        let conversations = self.dispatcher.conversations.clone();
        let client = self.client.name.clone();
        let keep = move |found| conversations.items.keep(&client, &account, found);
        match content {
            ResponseBody::Whole(answer) => {
                keep(items::in_answer(&answer));
                ResponseBody::Whole(answer)
            }
            ResponseBody::Events(events) => ResponseBody::Events(
                events
                    .inspect(move |events| keep(items::in_events(events)))
                    .boxed(),
            ),
            relayed @ ResponseBody::Relayed(..) => relayed,
        }
    }
}
