//! Keeps a streaming caller waiting without letting a proxy time it out.

use std::{sync::Arc, time::Duration};

use brama_actors::Refusal;
use futures_util::{StreamExt, future::BoxFuture};
use tokio::time::timeout;
use tracing::Instrument;

use super::{CallerResponse, RequestContext, ResponseBody, error_event};

const MIN_PAUSE: Duration = Duration::from_millis(100);
const MAX_PAUSE: Duration = Duration::from_secs(10);

/// A walk that ends within `stream_hold` gets a normal response. After that the caller gets a 200
/// and keep-alives while the walk goes on, and a refusal becomes the dialect's error event.
pub(super) async fn with_keepalive(
    context: Arc<RequestContext>,
    hold: Duration,
    walk: BoxFuture<'static, Result<CallerResponse, Refusal>>,
) -> Result<CallerResponse, Refusal> {
    let mut walk = walk.instrument(context.info.span.clone());
    if let Ok(ended) = timeout(hold, &mut walk).await {
        return ended;
    }
    let dialect = context.info.endpoint.dialect();
    let headers = context.keep_alive();
    let events = async_stream::stream! {
        let ended = loop {
            yield dialect.caller_codec().keep_alive();
            if let Ok(ended) = timeout(hold.clamp(MIN_PAUSE, MAX_PAUSE), &mut walk).await {
                break ended;
            }
        };
        drop(walk);
        match ended.map(|answer| answer.content) {
            Ok(ResponseBody::Events(events)) => for await event in events {
                yield event;
            },
            Ok(ResponseBody::Whole(body)) => yield body,
            Ok(ResponseBody::Relayed(..)) => {}
            Err(refusal) => yield error_event(&context.info, refusal, 0),
        }
    };
    Ok(CallerResponse {
        headers,
        ..CallerResponse::without_receipt(ResponseBody::Events(events.boxed()))
    })
}
