//! A balance that has been topped up serves again long before its block would end.

use std::time::{Duration, Instant};

use crate::support::*;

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
