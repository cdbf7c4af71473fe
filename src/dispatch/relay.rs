//! Passes a stream on from its first real output. Nothing is replayed from here: a failure is told.

use std::time::Duration;

use brama_actors::{Fault, Refusal, Walk, ports::Ledger};
use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};
use tokio::time::Instant;

use super::{attempt::Attempt, call, error_event, upstream::Upstream};

/// How long a provider gets to close its body after the terminator.
const CLOSING_WAIT: Duration = Duration::from_secs(1);
/// A translation swallows the provider's own keep-alives.
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(5);

/// The provider is read only when the caller is ready for more, which is the back-pressure.
pub(super) fn relay(
    mut attempt: Attempt,
    mut upstream: Box<Upstream>,
    mut walk: Walk,
) -> BoxStream<'static, Bytes> {
    async_stream::stream! {
        let mut last_sent = Instant::now();
        let fault = loop {
            let interruption = upstream.read_buffered(&mut attempt);
            let events = upstream.take();
            if upstream.complete {
                // Settled first: a client may hang up as soon as it reads the terminator.
                close(attempt, upstream);
                yield events;
                return;
            }
            if !events.is_empty() {
                yield events;
                last_sent = Instant::now();
            } else if upstream.is_rendered() && last_sent.elapsed() >= KEEP_ALIVE_EVERY {
                yield attempt.errand.endpoint.dialect().keep_alive();
                last_sent = Instant::now();
            }
            if let Err(fault) = upstream.go_on(interruption, &attempt).await {
                break fault;
            }
        };
        let (errand, sent) = (attempt.errand.clone(), upstream.next_sequence());
        drop(upstream);
        let refusal = broken(attempt, fault, &mut walk).await;
        errand.refused(Some(&walk), &refusal);
        yield error_event(&errand, refusal, sent);
    }
    .boxed()
}

/// For a caller that did not ask for the stream that its provider insists on.
pub(super) async fn gather(
    mut attempt: Attempt,
    mut upstream: Box<Upstream>,
    walk: &mut Walk,
) -> Result<Bytes, Refusal> {
    let patience = attempt.limits().buffered_answer;
    let to_the_end = async {
        loop {
            let interruption = upstream.read_buffered(&mut attempt);
            let whole = upstream.take();
            if upstream.complete {
                return Ok(whole);
            }
            upstream.go_on(interruption, &attempt).await?;
        }
    };
    match tokio::time::timeout(patience, to_the_end)
        .await
        .unwrap_or_else(|_| Err(call::silence(patience)))
    {
        Ok(whole) => {
            close(attempt, upstream);
            Ok(whole)
        }
        Err(fault) => Err(broken(attempt, fault, walk).await),
    }
}

fn close(attempt: Attempt, upstream: Box<Upstream>) {
    attempt.completed();
    tokio::spawn(tokio::time::timeout(CLOSING_WAIT, upstream.finish()));
}

async fn broken(attempt: Attempt, fault: Fault, walk: &mut Walk) -> Refusal {
    let (app, refusal) = (
        attempt.errand.app.clone(),
        Refusal::new(fault.class.kind(), &*fault.message),
    );
    attempt.failed(fault, walk).await;
    app.store.durable().await;
    walk.sign(refusal)
}
