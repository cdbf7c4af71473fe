//! A balance that has been topped up serves again long before its block would end.

use std::time::{Duration, Instant};

use crate::{
    operating::alerts::{Webhook, alerting},
    support::*,
};

#[tokio::test]
async fn a_spent_account_is_tried_after_ten_seconds_but_only_if_no_other_can_serve() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    provider.once("a", Reply::balance_spent());
    provider.once("b", Reply::rate_limit(600));
    let began = Instant::now();
    gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited");

    // `b` is blocked only for that model.
    let only_a_could_serve = eventually("the top-up", async || {
        let asked = provider.count("a");
        gateway.chat("main/other").await.served_by("b");
        assert_eq!(provider.count("a"), asked);
        Some(gateway.chat("main/m").await).filter(|answer| answer.status == 200)
    });

    only_a_could_serve.await.served_by("a");
    assert!(began.elapsed() >= Duration::from_secs(10));
    assert_eq!(provider.count("a"), 2);
}

#[tokio::test]
async fn a_try_that_finds_it_still_spent_is_no_recovery_and_is_logged_once() {
    let (provider, hook, gate) = (Provider::start(), Webhook::start(), Gate::default());
    provider.once("a", Reply::balance_spent());
    provider.always("a", Reply::balance_spent().after(&gate));
    let gateway = alerting(Setup::pool(&provider, "openai", &["a"]), &hook.0.url)
        .start()
        .await;
    gateway
        .chat("main/m")
        .await
        .refused("provider_quota_exhausted");
    hook.until_heard("pool_empty main").await;

    let (mut trying, began) = (Vec::new(), Instant::now());
    let mut pace = tokio::time::interval(Duration::from_millis(250));
    // The block is lifted for two seconds, in which the alerts are looked at several times.
    while provider.count("a") < 9 {
        pace.tick().await;
        let as_sdk = gateway
            .request(Chat, "main/m")
            .header("x-stainless-retry-count", 0);
        trying.push(as_sdk.in_background());
    }
    assert!(
        began.elapsed() < Duration::from_secs(10),
        "an SDK waits only a second"
    );
    gate.open();
    for request in trying {
        request.await.unwrap().refused("provider_quota_exhausted");
    }

    assert_eq!(gateway.until_logged("credential_blocked", 2).await.len(), 2);
    assert!(
        !hook.heard().contains(&"recovered main".into()),
        "{:?}",
        hook.heard()
    );
}
