//! A token endpoint has 30 seconds. The gateway runs inside the test, whose clock jumps ahead.

use std::time::Duration;

use tokio::time::{Instant, advance, pause, resume};

use crate::renewal::world::{World, assert_says};
use crate::support::*;

async fn jump_to(instant: Instant) {
    pause();
    advance(instant.saturating_duration_since(Instant::now())).await;
    resume();
}

/// In small steps, as time passes for a process that is running.
async fn run_to(instant: Instant) {
    while Instant::now() < instant {
        jump_to(instant.min(Instant::now() + Duration::from_millis(20))).await;
        tokio::task::yield_now().await;
    }
}

#[tokio::test]
async fn a_silent_token_endpoint_is_given_up_after_30_seconds_and_the_old_token_serves_on() {
    let world = World::new();
    world.tokens.once(Reply::silence());
    let (gateway, client, _folder) = world.with_file(&Grant::fresh("a").flat()).embed().await;
    assert_eq!(client.chat("main/m").await.status, 200);

    let asked = Instant::now();
    // Not `in_background`, whose patience the jump would use up.
    let refresh = client.action("refresh", &json!({"subscription_id": "a"}));
    let refresh = tokio::spawn(refresh.send());
    let exchange = world.tokens.server.call(1).await;
    let arrived = Instant::now();

    run_to(asked + Duration::from_secs(25)).await;
    client.chat("main/m").await.served_by("a");
    let early = refresh.is_finished() && asked.elapsed() < Duration::from_secs(30);
    assert!(!early, "the exchange was given up before its deadline");

    run_to(arrived + Duration::from_secs(30)).await;
    exchange.closed().await;
    assert!(arrived.elapsed() < Duration::from_secs(40));
    let verdict = within("the verdict", refresh).await.unwrap().unwrap();
    let verdict: Value = verdict.json().await.unwrap();
    assert_eq!(verdict["result"], "failed", "{verdict}");
    assert_says(&verdict["detail"], "did not answer");

    client.maintain().await;
    client.chat("main/m").await.served_by("a");
    assert_eq!(world.provider.callers(), ["a-T1"; 3]);
    assert_eq!(world.tokens.presented(), ["a-R1"]);
    gateway.shutdown().await;
}

#[tokio::test]
async fn a_pause_of_the_process_does_not_count_against_the_token_endpoint() {
    let world = World::new();
    let gate = world.tokens.hold_once();
    let (gateway, client, _folder) = world.with_file(&Grant::fresh("a").flat()).embed().await;
    let refresh = client.action("refresh", &json!({"subscription_id": "a"}));
    let refresh = tokio::spawn(refresh.send());
    world.tokens.until_presented(1).await;

    jump_to(Instant::now() + Duration::from_secs(33)).await;
    client.round_trips().await;
    gate.open();
    let verdict = within("the verdict", refresh).await.unwrap().unwrap();
    let verdict: Value = verdict.json().await.unwrap();
    assert_eq!(verdict["result"], "refreshed", "{verdict}");
    client.chat("main/m").await.served_by("a");
    assert_eq!(world.provider.callers(), ["a-T2"]);
    gateway.shutdown().await;
}
