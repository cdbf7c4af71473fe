//! Keeps a streaming caller waiting without letting a proxy time it out.

use std::{sync::Arc, time::Duration};

use brama_actors::Refusal;
use futures_util::{StreamExt, future::BoxFuture};
use tokio::time::timeout;
use tracing::Instrument;

use super::{Answer, Content, Errand, error_event};

const SHORTEST_PAUSE: Duration = Duration::from_millis(100);
const LONGEST_PAUSE: Duration = Duration::from_secs(10);

/// A walk that ends within `stream_hold` is answered as it ended. After that the caller gets a 200 and
/// keep-alives while the walk goes on, and a refusal becomes the dialect's error event.
pub(super) async fn patiently(
    errand: Arc<Errand>,
    hold: Duration,
    walk: BoxFuture<'static, Result<Answer, Refusal>>,
) -> Result<Answer, Refusal> {
    let mut walk = walk.instrument(errand.info.span.clone());
    if let Ok(ended) = timeout(hold, &mut walk).await {
        return ended;
    }
    let (dialect, headers) = (errand.info.endpoint.dialect(), errand.keep_alive());
    let events = async_stream::stream! {
        let ended = loop {
            yield dialect.codec().keep_alive();
            if let Ok(ended) = timeout(hold.clamp(SHORTEST_PAUSE, LONGEST_PAUSE), &mut walk).await {
                break ended;
            }
        };
        drop(walk);
        match ended.map(|answer| answer.content) {
            Ok(Content::Events(events)) => for await event in events {
                yield event;
            },
            Ok(Content::Whole(body)) => yield body,
            Ok(Content::Large(_)) => {}
            Err(refusal) => yield error_event(&errand.info, refusal, 0),
        }
    };
    Ok(Answer {
        headers,
        ..Answer::unreceipted(Content::Events(events.boxed()))
    })
}
