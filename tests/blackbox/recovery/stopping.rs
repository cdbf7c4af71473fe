//! A stop while the database refuses every write.

use std::fs;

use crate::renewal::world::*;
use crate::support::*;

const RESERVE: &str = "state/ledger.reserve";

/// It has served two requests of the client `app` that the database lacks, in two batches.
async fn with_unwritten_usage(provider: &Provider) -> (Gateway, Ledger) {
    let gateway = Setup::pool(provider, "openai", &["a"]).start().await;
    let budget = json!({"name": "app", "token_budget": 50_000});
    let key = gateway.create_key(budget).await;
    let mut ledger = gateway.setup.ledger().await;
    ledger.set_writable(false).await;
    for _ in 0..2 {
        gateway.chat_as(&key, "main/m").await.served_by("a");
        until_ledger([&gateway], "failing").await;
    }
    (gateway, ledger)
}

async fn assert_counted_once(gateway: &Gateway) {
    let report = gateway.report().await;
    assert_eq!(report.account("a")["measured"]["requests"], 2);
    assert_eq!(gateway.tokens_spent("app").await, 2080);
}

#[tokio::test]
async fn usage_waits_in_the_reserve_through_a_kill_and_counts_once() {
    let provider = Provider::start();
    let (mut gateway, mut ledger) = with_unwritten_usage(&provider).await;
    let unblock = json!({"subscription_id": "a"});
    gateway.verdict("unblock", &unblock).await;
    let refusal = gateway.chat("nowhere/m").await;
    gateway.stop().await;

    gateway.restart().await;
    assert_counted_once(&gateway).await;
    gateway.kill();
    let stale = fs::read(gateway.setup.path(RESERVE)).unwrap();
    ledger.set_writable(true).await;
    // The second time is as after a crash between the commit and the clearing of the reserve.
    for _ in 0..2 {
        gateway.setup.write(RESERVE, &stale);
        gateway.restart().await;
        assert_counted_once(&gateway).await;
        assert_eq!(gateway.usage_by("client", 2).await[0]["requests"], 2);
        let kinds = ["subscription_unblock", "key_create"];
        assert_eq!(gateway.journal_kinds().await, kinds);
        let walk = format!("/v1/admin/requests/{}", refusal.request_id());
        gateway.admin_json(&walk).await;
        gateway.stop().await;
    }
}

#[tokio::test]
async fn a_database_that_returns_during_the_stop_gets_the_usage() {
    let provider = Provider::start();
    let (mut gateway, mut ledger) = with_unwritten_usage(&provider).await;
    gateway.terminate();
    gateway.until_logged("waiting_for_ledger", 1).await;
    ledger.set_writable(true).await;
    assert_eq!(gateway.exited().await.code(), Some(0));

    fs::remove_file(gateway.setup.path(RESERVE)).unwrap();
    gateway.restart().await;
    assert_counted_once(&gateway).await;
}

#[tokio::test]
async fn what_the_reserve_cannot_take_either_is_reported_and_fails_the_exit() {
    let provider = Provider::start();
    let (mut gateway, _ledger) = with_unwritten_usage(&provider).await;
    fs::remove_file(gateway.setup.path(RESERVE)).unwrap();
    fs::create_dir(gateway.setup.path(RESERVE)).unwrap();
    gateway.terminate();
    assert_eq!(gateway.exited().await.code(), Some(1));

    let line = &gateway.logged("ledger_changes_lost")[0];
    assert_eq!(line["level"], "ERROR");
    assert_says(&line["lost"], "calls: 2, tokens: 2080");
}

#[tokio::test]
async fn journal_entries_give_way_to_usage_when_the_reserve_cannot_take_both() {
    let provider = Provider::start();
    let (mut gateway, mut ledger) = with_unwritten_usage(&provider).await;
    let unblock = json!({"subscription_id": "a", "reason": "\u{1}".repeat(500)});
    for _ in 0..250 {
        gateway.verdict("unblock", &unblock).await;
    }
    gateway.terminate();
    assert_eq!(gateway.exited().await.code(), Some(1));
    let line = &gateway.logged("ledger_changes_lost")[0];
    assert_says(&line["lost"], "journal entries: 250");

    ledger.set_writable(true).await;
    gateway.restart().await;
    assert_counted_once(&gateway).await;
    assert_eq!(gateway.usage_by("client", 2).await[0]["requests"], 2);
}
