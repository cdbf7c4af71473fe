//! Relays a stream from its first real output. From then on a failure is not retried: the caller
//! gets an error event.

use std::{sync::Arc, time::Duration};

use brama_actors::{Class, Fault, Refusal, Scope, Walk, ports::Ledger};
use bytes::Bytes;
use futures_util::{StreamExt, stream::BoxStream};
use tokio::time::{Instant, timeout};

use super::{attempt::Attempt, call, error_event, upstream::Upstream};
use crate::admission::Admission;

/// How long a provider gets to close its body after the terminator.
const CLOSING_WAIT: Duration = Duration::from_secs(1);
/// A translation swallows the provider's own keep-alives.
const KEEP_ALIVE_EVERY: Duration = Duration::from_secs(5);

/// The provider is read only when the caller is ready for more, which is the back-pressure.
pub(super) fn relay(
    mut attempt: Box<Attempt>,
    mut upstream: Box<Upstream>,
    mut walk: Walk,
    admission: Arc<Admission>,
) -> BoxStream<'static, Bytes> {
    async_stream::stream! {
        let mut last_sent = Instant::now();
        let fault = loop {
            let is_complete = upstream.reader.read_all(&mut attempt.summary);
            let events = upstream.reader.take();
            if let Ok(true) = is_complete {
                // Record the attempt first: a client may hang up as soon as it reads the
                // terminator.
                let ownership = attempt.has_private_ids().then(|| attempt.ownership.clone());
                close(attempt, upstream);
                if let Some(ownership) = ownership {
                    Box::pin(ownership.save()).await;
                }
                yield events;
                return;
            }
            attempt.count_progress();
            if attempt.has_made_by_tools() {
                let is_private = attempt.has_private_ids();
                attempt.note_made_by_tools();
                if is_private {
                    Box::pin(attempt.ownership.save()).await;
                }
            }
            if !events.is_empty() {
                yield events;
                last_sent = Instant::now();
            } else if upstream.reader.is_rendered() && last_sent.elapsed() >= KEEP_ALIVE_EVERY {
                yield attempt.context.info.endpoint.dialect().caller_codec().keep_alive();
                last_sent = Instant::now();
            }
            match admission.unless_cut(upstream.read_more(is_complete.err(), &attempt)).await {
                Some(Ok(())) => {}
                Some(Err(fault)) => break Some(fault),
                None => break None,
            }
        };
        let context = attempt.context.clone();
        let recorder = attempt.recorder.clone();
        let sent = upstream.reader.next_sequence();
        drop(upstream);
        let refusal = match fault {
            Some(fault) => broken(attempt, fault, &mut walk).await,
            None => cut_by_shutdown(attempt, &mut walk).await,
        };
        recorder.refused(&context, Some(&walk), &refusal);
        yield error_event(&context.info, refusal, sent);
    }
    .boxed()
}

/// Buffers the whole stream, for a non-streaming caller whose provider only streams.
pub(super) async fn gather(
    mut attempt: Box<Attempt>,
    mut upstream: Box<Upstream>,
    walk: &mut Walk,
    admission: &Admission,
) -> Result<Bytes, Refusal> {
    let time_limit = attempt.limits().buffered_answer;
    let to_the_end = async {
        loop {
            let is_complete = upstream.reader.read_all(&mut attempt.summary);
            let whole = upstream.reader.take();
            if let Ok(true) = is_complete {
                return Ok::<_, Fault>(whole);
            }
            attempt.count_progress();
            upstream.read_more(is_complete.err(), &attempt).await?;
        }
    };
    let ended = admission.unless_cut(timeout(time_limit, to_the_end)).await;
    match ended {
        Some(Ok(Ok(whole))) => {
            close(attempt, upstream);
            Ok(whole)
        }
        Some(Ok(Err(fault))) => Err(broken(attempt, fault, walk).await),
        Some(Err(_)) => Err(broken(attempt, call::silence(time_limit), walk).await),
        None => Err(cut_by_shutdown(attempt, walk).await),
    }
}

fn close(attempt: Box<Attempt>, upstream: Box<Upstream>) {
    attempt.completed();
    tokio::spawn(timeout(CLOSING_WAIT, upstream.finish()));
}

/// The refusal is retryable, since another node or the restarted gateway may serve the request.
pub(super) async fn cut_by_shutdown(attempt: Box<Attempt>, walk: &mut Walk) -> Refusal {
    let message = "the gateway shut down before the answer ended";
    let fault = Fault {
        scope: Scope::Request,
        ..Fault::new(Class::Outage, message).billed()
    };
    attempt.failed(fault, walk).await;
    Refusal {
        maybe_billed: false,
        ..walk.with_attempts(Refusal::overloaded(message))
    }
}

pub(super) async fn broken(attempt: Box<Attempt>, fault: Fault, walk: &mut Walk) -> Refusal {
    let store = attempt.recorder.store.clone();
    let refusal = fault.refusal(fault.kind());
    attempt.failed(fault, walk).await;
    store.durable().await;
    walk.with_attempts(refusal)
}
