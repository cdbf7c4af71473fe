//! A rate limit with no stated reset blocks for a second, doubling while it keeps proving true.

use crate::support::*;

/// Lets `a` refuse one request, which `b` serves, and checks the length of the block.
async fn assert_next_block(provider: &Provider, gateway: &Gateway, seconds: i64) {
    provider.once("a", Reply::throttled());
    let moment = Moment::now();
    gateway
        .chat("main/m")
        .await
        .served_by("b")
        .after_attempts(2);
    match gateway.report().await.blocks("a").pop() {
        Some(block) => moment.assert_deadline(block.blocked_until_ms, seconds),
        // On a stalled machine the block may already be over, but never early.
        None => assert!(moment.elapsed_ms() >= seconds * 1000, "no block was set"),
    }
}

#[tokio::test]
async fn the_block_doubles_while_others_serve_and_a_success_resets_it() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    for seconds in [1, 2] {
        assert_next_block(&provider, &gateway, seconds).await;
        gateway.until_unblocked("a").await;
    }
    gateway.chat("main/m").await.served_by("a");
    assert_next_block(&provider, &gateway, 1).await;
}

#[tokio::test]
async fn a_request_that_every_account_refuses_never_raises_the_block() {
    let provider = Provider::start();
    for account in ["a", "b"] {
        provider.decide(account, |call| match call.text().contains("long context") {
            true => Reply::error(429, "rate_limit_error", "Long context needs extra usage."),
            false => call.served(),
        });
    }
    let gateway = Setup::pool(&provider, "anthropic", &["a", "b"])
        .start()
        .await;

    for _ in 0..2 {
        let answer = gateway
            .prompt(Messages, "main/m", "long context")
            .answer()
            .await;
        let refusal = answer.refused("provider_rate_limited").after_attempts(2);
        assert_eq!(
            refusal.says("Long context needs extra usage.").retry_after,
            Some(1)
        );
        gateway.until_unblocked("a").await;
        gateway.until_unblocked("b").await;
    }
    gateway.ask(Messages, "main/m").await.served_by("a");
    assert_eq!(provider.callers(), ["a", "b", "a", "b", "a"]);
}
