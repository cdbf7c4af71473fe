//! A `journal.jsonl` that cannot be written is reported, and holds nothing up.

use std::fs;

use crate::renewal::world::*;
use crate::support::*;

/// A folder in the file's place stops root too.
async fn break_journal(gateway: &Gateway) {
    let file = gateway.setup.path(Gateway::JOURNAL);
    let _absent = fs::remove_file(&file);
    fs::create_dir(file).unwrap();
    let unblock = json!({"subscription_id": "a"});
    gateway.verdict("unblock", &unblock).await;
    until_ledger([gateway], "failing").await;
}

#[tokio::test]
async fn accounts_still_sign_in_and_the_lines_are_written_later() {
    let world = World::new();
    let gateway = world.settled(world.with_weles(&["a"], Grant::fresh)).await;
    break_journal(&gateway).await;

    gateway.act("sign-in", "a", "started").await;
    until("the sign-in's entry", async || {
        gateway.journal_kinds().await[0] == "subscription_sign_in"
    })
    .await;
    let errors = gateway.report().await.0["errors"].to_string();
    assert!(errors.contains("journal.jsonl"), "{errors}");

    fs::remove_dir(gateway.setup.path(Gateway::JOURNAL)).unwrap();
    let lines = gateway.journal("subscription_sign_in", 1).await;
    assert_eq!(lines[0]["result"], "signed_in");
    until_ledger([&gateway], "ok").await;
}

#[tokio::test]
async fn orders_are_vouched_for_and_refusals_wait_for_the_database() {
    let provider = Provider::start();
    provider.always("a", Reply::rate_limit(3600));
    let mut gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    break_journal(&gateway).await;

    gateway.act("retire", "b", "retired").await;
    let mut ledger = gateway.setup.ledger().await;
    for nth in 0..10 {
        let model = format!("model-{nth}");
        (gateway.chat(&format!("main/{model}")).await).refused("provider_rate_limited");
        let facts = ledger.texts("SELECT name FROM facts").await;
        assert!(facts.concat().contains(&model), "{model}");
    }
    gateway.stop().await;
    assert_eq!(gateway.logged("journal_file_incomplete")[0]["lines"], 2);
}

#[tokio::test]
async fn it_does_not_hide_a_database_that_fails_next() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    break_journal(&gateway).await;
    gateway.setup.ledger().await.set_writable(false).await;
    gateway.chat("main/m").await.served_by("a");

    let lines = gateway.until_logged("ledger_failing", 2).await;
    assert_says(&lines[0]["detail"], "journal.jsonl cannot be written");
    assert_says(&lines[1]["detail"], "no space left");
}
