//! Stopping, dying and starting again on the same state folder.

use std::fs;
use std::time::Duration;

use crate::renewal::world::World;
use crate::support::*;

const LEDGER: &str = "state/ledger.sqlite";

#[tokio::test]
async fn a_block_survives_a_kill_straight_after_the_refusal_that_reported_it() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(3600));
    provider.once("b", Reply::outage());
    let mut gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    let moment = Moment::now();
    gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited");
    gateway.restart().await;
    let block = gateway.report().await.block("a");
    moment.assert_deadline(block.blocked_until_ms, 3600);

    gateway.restart().await;
    gateway
        .chat("main/m")
        .await
        .served_by("b")
        .after_attempts(1);
    assert_eq!(gateway.report().await.block("a"), block);
    assert_eq!(provider.count("a"), 1);
}

#[tokio::test]
async fn a_kill_loses_no_usage_older_than_a_second() {
    let mut gateway = Setup::pool(&Provider::start(), "openai", &["a"])
        .start()
        .await;
    for _ in 0..3 {
        gateway.chat("main/m").await.served_by("a");
    }
    let measured = gateway.measured("a", "requests", 3).await;

    // The passing of time is what is promised here; the extra is for a loaded machine.
    tokio::time::sleep(Duration::from_millis(1500)).await;
    gateway.restart().await;
    assert_eq!(gateway.report().await.account("a")["measured"], measured);
}

#[tokio::test]
async fn a_served_request_waits_on_no_write_and_a_refusal_waits_for_its_block() {
    let provider = Provider::start();
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let mut writer = gateway.setup.ledger().await;
    writer.hold_writes().await;

    provider.once("a", Reply::rate_limit(3600));
    let refused = gateway.request(Chat, "main/limited").in_background();
    provider.call(1).await;
    for _ in 0..5 {
        gateway.chat("main/m").await.served_by("a");
    }
    assert!(
        !refused.is_finished(),
        "the refusal was sent before its block could be stored"
    );

    writer.close().await;
    refused.await.unwrap().refused("provider_rate_limited");
    gateway.restart().await;
    assert_eq!(
        gateway.report().await.block("a").model.as_deref(),
        Some("limited")
    );
}

#[tokio::test]
async fn a_second_process_on_the_same_state_folder_is_refused() {
    let gateway = Setup::pool(&Provider::start(), "openai", &["a"])
        .start()
        .await;

    let folder = gateway.setup.path("state");
    gateway
        .setup
        .refuses_to_start()
        .await
        .says(folder.to_str().unwrap());
    gateway.chat("main/m").await.served_by("a");
}

#[tokio::test]
async fn a_damaged_ledger_is_reported_and_left_byte_for_byte() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(3600));
    let mut gateway = Setup::pool(&provider, "openai", &["a"])
        .on_sqlite()
        .start()
        .await;
    gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited");
    gateway.stop().await;

    let sound = fs::read(gateway.setup.path(LEDGER)).unwrap();
    let mut overwritten = sound.clone();
    overwritten[sound.len() / 2..].fill(0xAB);
    let truncated = sound[..sound.len() / 2].to_vec();
    for damaged in [b"not a database\n".repeat(500), overwritten, truncated] {
        gateway.setup.write(LEDGER, &damaged);
        gateway.setup.refuses_to_start().await.says("ledger.sqlite");
        assert!(fs::read(gateway.setup.path(LEDGER)).unwrap() == damaged);
    }

    gateway.setup.write(LEDGER, &sound);
    gateway.restart().await;
    gateway
        .chat("main/m")
        .await
        .refused("subscription_unavailable");
}

#[tokio::test]
async fn sigterm_turns_new_work_away_finishes_running_streams_and_keeps_their_usage() {
    let (provider, gate) = (Provider::start(), Gate::default());
    let begun = Reply::stream(Chat.opening("id") + &Chat.text("Hello"));
    provider.once("a", begun.wait(&gate).send(Chat.closing()));
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let mut stream = gateway.stream(Chat, "main/m").open().await;
    stream.read_until("Hello").await;

    gateway.terminate();
    eventually("readiness to go false", async || {
        (gateway.probe("/readyz").await.status == 503).then_some(())
    })
    .await;
    gateway.chat("main/m").await.refused("gateway_overloaded");

    gate.open();
    assert_eq!(stream.finish().await.body, Chat.stream("id", "Hello"));
    assert_eq!(gateway.exited().await.code(), Some(0));

    gateway.restart().await;
    assert_eq!(
        gateway.report().await.account("a")["measured"]["output_tokens"],
        40
    );
}

#[tokio::test]
async fn a_stream_that_never_ends_holds_the_exit_only_for_the_drain_limit() {
    let provider = Provider::start();
    provider.once("a", Reply::stream(Chat.text("Hello")).stall());
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let mut gateway = setup.set("limits.drain", "300ms").start().await;
    let mut stream = gateway.stream(Chat, "main/m").open().await;
    stream.read_until("Hello").await;

    let moment = Moment::now();
    gateway.stop().await;
    assert!(moment.elapsed_ms() >= 300);
}

#[tokio::test]
async fn sigterm_waits_for_both_a_stream_and_a_refresh_whichever_ends_last() {
    for refresh_ends_first in [true, false] {
        let (world, output) = (World::new(), Gate::default());
        let exchange = world.tokens.hold_once();
        let begun = Reply::stream(Chat.opening("id") + &Chat.text("Hello"));
        (world.provider).once("a-T1", begun.wait(&output).send(Chat.closing()));
        let mut gateway = world.with_file(&Grant::due("a").flat()).start().await;
        world.tokens.until_presented(1).await;
        let mut stream = gateway.stream(Chat, "main/m").open().await;
        stream.read_until("Hello").await;

        gateway.terminate();
        gateway.until_logged("draining", 1).await;
        assert_eq!(gateway.probe("/readyz").await.status, 503);
        if refresh_ends_first {
            exchange.open();
            gateway.until_logged("credential_refreshed", 1).await;
        }
        output.open();
        assert_eq!(stream.finish().await.body, Chat.stream("id", "Hello"));
        exchange.open();
        assert_eq!(gateway.exited().await.code(), Some(0));

        gateway.restart().await;
        assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
        assert_eq!(world.tokens.presented(), ["a-R1"]);
    }
}
