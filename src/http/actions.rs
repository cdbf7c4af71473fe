//! An operator's action runs to its end even if the caller disconnects. A partial one would leave
//! the ledger, the running gateway and the journal inconsistent.

use axum::{
    extract::{Request, State},
    middleware::Next,
    response::{IntoResponse, Response},
};
use brama_actors::{Kind, Refusal};
use tokio_util::task::TaskTracker;
use tracing::Instrument;

use super::refusal::Refused;

pub async fn run_to_end(
    State(actions): State<TaskTracker>,
    request: Request,
    next: Next,
) -> Response {
    if request.method().is_safe() {
        return next.run(request).await;
    }
    let action = actions.spawn(next.run(request).in_current_span());
    action.await.unwrap_or_else(|_| {
        Refused::from(Refusal::new(Kind::InternalError, "the action crashed")).into_response()
    })
}

/// An operator's reason as the journal keeps it; `None` if it is blank.
pub fn given_reason(given: &Option<String>) -> Option<&str> {
    const MAX_CHARACTERS: usize = 500;
    let reason = given
        .as_deref()
        .map(str::trim)
        .filter(|text| !text.is_empty())?;
    let end = reason.char_indices().nth(MAX_CHARACTERS);
    reason.get(..end.map_or(reason.len(), |(at, _)| at))
}
