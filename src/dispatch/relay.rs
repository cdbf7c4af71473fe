//! Passes a stream on from its first real output. Nothing is replayed from here: a failure is told.

use std::time::Duration;

use brama_actors::{Refusal, Walk, ports::Ledger};
use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};

use super::{attempt::Attempt, upstream::Upstream};
use crate::{core::error_body, telemetry::record};

/// How long a provider gets to close its body after the terminator.
const CLOSING_WAIT: Duration = Duration::from_secs(1);

/// The provider is read only when the caller is ready for more, which is the back-pressure.
pub(super) fn relay(
    mut attempt: Attempt,
    mut upstream: Box<Upstream>,
    mut walk: Walk,
) -> BoxStream<'static, Bytes> {
    async_stream::stream! {
        let fault = loop {
            let error = loop {
                match upstream.next_beat(&mut attempt) {
                    Ok(Some(_)) => {}
                    Ok(None) => break None,
                    Err(event) => break Some(event),
                }
            };
            let events = upstream.take();
            if upstream.complete {
                // Settled first: a client may hang up as soon as it reads the terminator.
                attempt.completed();
                tokio::spawn(tokio::time::timeout(CLOSING_WAIT, upstream.finish()));
                yield events;
                return;
            }
            if !events.is_empty() {
                yield events;
            }
            if let Some(event) = error {
                break upstream.fault(event, &attempt).await;
            }
            if let Err(fault) = upstream.fill(&attempt).await {
                break fault;
            }
        };

        let errand = attempt.errand.clone();
        let refusal = Refusal::new(fault.class.kind(), &*fault.message);
        attempt.failed(fault, &mut walk).await;
        errand.app.store.durable().await;
        let refusal = walk.sign(refusal);
        record::refused(errand.id, &errand.span, Some(&errand.model), &refusal);
        let event = upstream.watch.error_event(error_body::error(&refusal));
        drop(upstream);
        yield event;
    }
    .boxed()
}
