//! An agent behind Brama does no worse than one that calls its provider directly.

mod aliases;
mod echoes;
mod estimates;
mod evidence;
mod fairness;
mod keep_alives;
mod paying_twice;
mod refused_keys;
mod sdk_retries;
mod second_opinion;
mod top_ups;

use std::time::Duration;

use reqwest::RequestBuilder;

use crate::support::*;

/// An error with no code, which says no more than its status.
fn plain(status: u16, message: &str) -> Reply {
    let error = json!({"message": message, "type": "error", "code": null});
    Reply::json(status, &json!({"error": error}))
}

async fn statuses(gateway: &Gateway, dialect: Dialect, model: &str, count: usize) -> Vec<u16> {
    let mut statuses = Vec::new();
    for _ in 0..count {
        statuses.push(gateway.ask(dialect, model).await.status);
    }
    statuses
}

/// As an SDK whose timeout is shorter than Brama's. Returns once the call has been cancelled.
async fn time_out(provider: &Provider, request: RequestBuilder) {
    let nth = provider.calls().len() + 1;
    let mut caller = request.in_background();
    let call = provider.call(nth).await;
    let patience = tokio::time::timeout(Duration::from_millis(400), &mut caller);
    patience.await.expect_err("the provider answered");
    caller.abort();
    call.closed().await;
}
