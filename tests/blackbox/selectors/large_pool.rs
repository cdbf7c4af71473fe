//! A pool of a thousand is refused in a message that a person can still read.

use super::{LEDGER, NO_MODEL, UNDISCOVERED};
use crate::support::*;

const LONGEST_MESSAGE: usize = 16 * 1024;

fn accounts() -> Vec<String> {
    (0..1000).map(|n| format!("k{n:03}")).collect()
}

/// The accounts that a message names first say nearly as much as a provider may.
fn refusal(id: &str, status: u16, code: &str) -> Reply {
    let repeats = if id < "k020" { 170 } else { 2 };
    Reply::error(status, code, &"Très long. ".repeat(repeats))
}

#[track_caller]
fn assert_bounded(answer: &Answer, code: &str, opening: &str) {
    let message = answer.refused(code).after_attempts(0).message;
    assert!(message.len() <= LONGEST_MESSAGE, "{} bytes", message.len());
    assert!(message.starts_with(opening), "{message}");
    assert!(message.contains(" more"), "the cut is not said: {message}");
}

#[tokio::test]
async fn the_ledgers_refusals_are_cut_short_and_a_member_past_the_cut_still_sets_the_class() {
    let (provider, accounts) = (Provider::start(), accounts());
    for id in &accounts {
        provider.once(id, refusal(id, 401, "invalid_api_key"));
    }
    let gateway = (Setup::new().provider("main", &provider, "openai", &accounts))
        .set("providers.main.models", json!(["m"]))
        .set("limits.max_attempts", 100)
        .start()
        .await;
    while provider.calls().len() < accounts.len() {
        assert_eq!(gateway.chat("main/m").await.status, 503);
    }

    let first = "k000: awaiting sign-in: ";
    let code = "subscription_reauthorization_required";
    assert_bounded(
        &gateway.chat("any").await,
        code,
        &format!("{NO_MODEL}{first}"),
    );

    gateway.order("unblock", "k999").await;
    provider.once("k999", Reply::balance_spent());
    gateway.chat("main/m").await;
    let code = "provider_quota_exhausted";
    assert_bounded(
        &gateway.chat("any").await,
        code,
        &format!("{LEDGER}{first}"),
    );
}

#[tokio::test]
async fn a_discovery_that_fails_on_every_account_is_cut_short() {
    let provider = Provider::start();
    provider.on_read(Provider::MODELS, |read| {
        refusal(&read.account, 503, "server_is_overloaded")
    });
    let setup = Setup::new().provider("main", &provider, "ollama", &accounts()[..100]);
    let gateway = setup.start().await;

    let message = (gateway.chat("any").await.refused("dependency_unavailable")).message;
    assert!(message.len() <= LONGEST_MESSAGE, "{} bytes", message.len());
    assert!(message.starts_with(UNDISCOVERED), "{message}");
}
