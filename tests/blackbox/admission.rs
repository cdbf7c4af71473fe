//! Past its stated limits the gateway refuses at once, and recovers when the load passes.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use crate::support::*;

/// Every call on `account` waits for the returned gate.
fn hold(provider: &Provider, account: &str) -> Gate {
    let gate = Gate::default();
    let held = gate.clone();
    provider.decide(account, move |call| call.served().after(&held));
    gate
}

#[track_caller]
fn assert_overloaded(answer: &Answer) {
    assert!(
        answer.refused("gateway_overloaded").retry_after >= Some(1),
        "{answer:?}"
    );
}

#[tokio::test]
async fn requests_past_max_requests_are_refused_while_the_probes_still_answer() {
    let provider = Provider::start();
    let gate = hold(&provider, "a");
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup.set("limits.max_requests", 2).start().await;

    let admitted = [(); 2].map(|()| gateway.request(Chat, "main/m").in_background());
    provider.call(2).await;
    assert_overloaded(&gateway.chat("main/m").await);
    assert_eq!(gateway.probe("/health").await.status, 200);
    gateway.report().await.assert_all_healthy();

    gate.open();
    for request in admitted {
        request.await.unwrap().served_by("a");
    }
    gateway.until_served_by("a", Chat, "main/m").await;
    assert_eq!(provider.count("a"), 3);
}

#[tokio::test]
async fn an_open_stream_counts_against_max_requests_until_its_caller_leaves() {
    let provider = Provider::start();
    provider.once("a", Reply::stream(Chat.text("Hello")).stall());
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup.set("limits.max_requests", 1).start().await;

    let mut stream = gateway.stream(Chat, "main/m").open().await;
    stream.read_until("Hello").await;
    assert_overloaded(&gateway.chat("main/m").await);
    drop(stream);
    gateway.until_served_by("a", Chat, "main/m").await;
}

#[tokio::test]
async fn bodies_past_max_buffered_are_refused_until_memory_is_given_back() {
    let provider = Provider::start();
    let gate = hold(&provider, "a");
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .set("limits.max_body", "48KiB")
        .set("limits.max_buffered", "64KiB")
        .start()
        .await;
    let large = || gateway.prompt(Chat, "main/m", &"x".repeat(40_000));

    let first = large().in_background();
    provider.call(1).await;
    assert_overloaded(&large().answer().await);

    gate.open();
    first.await.unwrap().served_by("a");
    for _ in 0..3 {
        eventually("room", async || {
            (large().answer().await.status == 200).then_some(())
        })
        .await;
    }
    gateway.report().await.assert_all_healthy();
}

#[tokio::test]
async fn a_full_account_passes_requests_to_the_next() {
    let provider = Provider::start();
    let gate = hold(&provider, "a");
    let setup = Setup::pool(&provider, "openai", &["a", "b"]);
    let gateway = setup.set("accounts.a.max_concurrent", 1).start().await;

    let first = gateway.request(Chat, "main/m").in_background();
    provider.call(1).await;
    gateway
        .chat("main/m")
        .await
        .served_by("b")
        .after_attempts(1);
    gate.open();
    first.await.unwrap().served_by("a");
}

#[tokio::test]
async fn a_crowd_fills_a_bounded_queue_and_the_rest_are_refused_at_once() {
    const CROWD: usize = 20;
    const RUNNING_OR_QUEUED: usize = 1 + 8;
    let provider = Provider::start();
    let gate = hold(&provider, "a");
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .set("accounts.a.max_concurrent", 1)
        .set("limits.queue_wait", "5m")
        .start()
        .await;

    let mut crowd: FuturesUnordered<_> = (0..CROWD)
        .map(|_| gateway.request(Chat, "main/m").in_background())
        .collect();
    for _ in RUNNING_OR_QUEUED..CROWD {
        assert_overloaded(&crowd.next().await.unwrap().unwrap());
    }
    provider.call(1).await;
    assert_eq!(provider.count("a"), 1);

    gate.open();
    while let Some(answer) = crowd.next().await {
        answer.unwrap().served_by("a").after_attempts(1);
    }
    assert_eq!(provider.count("a"), RUNNING_OR_QUEUED);
}

#[tokio::test]
async fn a_queued_request_gives_up_after_queue_wait_and_leaks_no_slot() {
    let provider = Provider::start();
    provider.once("a", Reply::silence());
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .set("accounts.a.max_concurrent", 1)
        .set("limits.queue_wait", "200ms")
        .start()
        .await;

    let first = gateway.request(Chat, "main/m").in_background();
    provider.call(1).await;
    let queued_at = now_ms();
    assert_overloaded(&gateway.chat("main/m").await);
    assert!(now_ms() - queued_at >= 200);

    first.abort();
    gateway.until_served_by("a", Chat, "main/m").await;
    assert_eq!(provider.count("a"), 2);
}

#[tokio::test]
async fn a_translated_copy_counts_against_max_buffered_but_one_request_always_fits() {
    let provider = Provider::start();
    let gate = hold(&provider, "a");
    let gateway = Setup::pool(&provider, "anthropic", &["a"])
        .set("limits.max_body", "96KiB")
        .set("limits.max_buffered", "100KiB")
        .start()
        .await;
    let of_size = |dialect, bytes| gateway.prompt(dialect, "main/m", &"x".repeat(bytes));

    let translated = of_size(Chat, 40_000).in_background();
    provider.call(1).await;
    assert_overloaded(&of_size(Messages, 40_000).answer().await);
    gate.open();
    translated.await.unwrap().served_by("a");

    eventually("room", async || {
        (of_size(Chat, 90_000).answer().await.status == 200).then_some(())
    })
    .await;
    gateway.report().await.assert_all_healthy();
}
