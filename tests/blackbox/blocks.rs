//! When a block is set, what it covers and when it lifts.

use futures_util::future::join_all;

use crate::support::*;

const DAY: i64 = 86_400;

#[tokio::test]
async fn a_rate_limit_blocks_one_model_from_the_very_next_request() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(600));
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    let moment = Moment::now();
    gateway.assert_moves_on_to("b", ["main/m", "main/m"]).await;
    gateway.chat("main/n").await.served_by("a");

    let block = gateway.report().await.block("a");
    moment.assert_deadline(block.blocked_until_ms, 600);
    assert_eq!(
        (block.model.as_deref(), block.quota_exhausted),
        (Some("m"), false)
    );
    assert!(block.reason.contains("Too many calls."), "{block:?}");
}

#[tokio::test]
async fn one_models_overage_refusal_leaves_the_other_models_in_service() {
    let provider = Provider::start();
    let overage = Reply::overage_spent().header("anthropic-ratelimit-unified-5h-status", "allowed");
    provider.once("a", overage);
    let gateway = Setup::pool(&provider, "anthropic", &["a"]).start().await;

    gateway
        .ask(Messages, "main/m")
        .await
        .refused("provider_rate_limited");
    gateway.ask(Messages, "main/n").await.served_by("a");
    gateway
        .ask(Messages, "main/m")
        .await
        .refused("subscription_unavailable")
        .after_attempts(0);
    assert_eq!(provider.count("a"), 2);
    assert_eq!(
        gateway.report().await.block("a").model.as_deref(),
        Some("m")
    );
}

#[tokio::test]
async fn a_plan_window_or_a_spent_balance_blocks_every_model() {
    let moment = Moment::whole_second();
    let provider = Provider::start();
    provider.once("a", Reply::window_spent(moment.epoch_seconds() + DAY));
    provider.once("b", Reply::error(402, "billing_error", "Pay up."));
    provider.once(
        "c",
        Reply::error(402, "billing_error", "Pay up.").header("retry-after", 3600),
    );
    let gateway = Setup::pool(&provider, "anthropic", &["a", "b", "c", "d"])
        .start()
        .await;

    gateway
        .ask(Messages, "main/m")
        .await
        .served_by("d")
        .after_attempts(4);
    gateway
        .ask(Messages, "main/n")
        .await
        .served_by("d")
        .after_attempts(1);

    let report = gateway.report().await;
    for (account, seconds, spent) in [("a", DAY, false), ("b", 900, true), ("c", 3600, true)] {
        let block = report.block(account);
        moment.assert_deadline(block.blocked_until_ms, seconds);
        assert_eq!(
            (block.model, block.quota_exhausted),
            (None, spent),
            "{account}"
        );
    }
}

#[tokio::test]
async fn a_block_lifts_by_itself_in_the_report_in_readiness_and_in_routing() {
    let provider = Provider::start();
    provider.once("a", Reply::balance_spent().header("retry-after", 1));
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let blocked_at = now_ms();
    gateway
        .chat("main/m")
        .await
        .refused("provider_quota_exhausted");
    gateway.until_unblocked("a").await;
    assert!(now_ms() - blocked_at >= 1000);
    assert_eq!(gateway.probe("/readyz").await.status, 200);
    gateway.chat("main/m").await.served_by("a");
}

#[tokio::test]
async fn neither_a_shorter_hint_nor_an_earlier_calls_success_ends_a_block() {
    let (provider, gate) = (Provider::start(), Gate::default());
    provider.once(
        "a",
        Reply::json(200, &Chat.answer("early", "Hello")).after(&gate),
    );
    provider.once("a", Reply::rate_limit(1).after(&gate));
    provider.once("a", Reply::rate_limit(3600));
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let earlier = [(); 2].map(|()| gateway.request(Chat, "main/m").in_background());
    provider.call(2).await;
    gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited");
    let block = gateway.report().await.block("a");

    gate.open();
    let answers: Vec<_> = join_all(earlier)
        .await
        .into_iter()
        .map(Result::unwrap)
        .collect();
    let hinted = answers.iter().find(|answer| answer.status != 200).unwrap();
    assert!(
        hinted.refused("provider_rate_limited").retry_after > Some(3500),
        "{hinted:?}"
    );
    assert_eq!(
        gateway.report().await.block("a").blocked_until_ms,
        block.blocked_until_ms
    );
    gateway
        .chat("main/m")
        .await
        .refused("subscription_unavailable")
        .after_attempts(0);
}

#[tokio::test]
async fn a_stated_reset_counts_up_to_35_days_and_a_past_or_unreadable_one_as_none() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let stated = |reset: &str| Reply::throttled().header("retry-after", reset);
    let cases = [
        (stated("90"), Some(90)),
        (stated("89.5"), Some(90)),
        (stated("90").header("retry-after-ms", 30_000), Some(30)),
        (Reply::rate_limit(400 * DAY), Some(35 * DAY)),
        (stated("Thu, 01 Jan 2015 00:00:00 GMT"), None),
        (stated("-5"), None),
        (stated("soon"), None),
        (stated("NaN"), None),
    ];
    for (n, (reply, seconds)) in cases.into_iter().enumerate() {
        provider.once("a", reply);
        let moment = Moment::now();
        let refusal = gateway
            .chat(&format!("main/m{n}"))
            .await
            .refused("provider_rate_limited");
        match seconds {
            Some(seconds) => moment.assert_remaining(refusal.retry_after, seconds),
            None => assert_eq!(refusal.retry_after, None),
        }
    }
    assert_eq!(gateway.report().await.blocks("a").len(), 4);
}

#[tokio::test]
async fn a_burst_limit_moves_the_overflow_on_and_the_account_is_soon_back() {
    let (provider, gate) = (Provider::start(), Gate::default());
    for _ in 0..3 {
        provider.once(
            "a",
            Reply::stream(Chat.stream("burst", "Hello")).after(&gate),
        );
    }
    provider.always(
        "a",
        Reply::json(429, &json!({"error": {"message": "Too many at once."}})),
    );
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    let streams = [(); 8].map(|()| gateway.stream(Chat, "main/m").in_background());
    eventually("the overflow", async || {
        (provider.count("b") == 5).then_some(())
    })
    .await;
    assert!(
        gateway
            .report()
            .await
            .blocks("a")
            .iter()
            .all(|block| !block.quota_exhausted)
    );
    gate.open();
    for answer in join_all(streams).await {
        assert!(answer.unwrap().body.ends_with("data: [DONE]\n\n"));
    }

    assert_eq!(gateway.report().await.blocks("a"), []);
    provider.decide("a", Call::served);
    gateway.until_served_by("a", Chat, "main/m").await;
}

#[tokio::test]
async fn a_rate_limited_pool_costs_no_call_until_its_reset_and_then_serves() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(2));
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let moment = Moment::now();
    (gateway.chat("main/m").await).refused("provider_rate_limited");

    until("the reset", async || {
        let answer = gateway.chat("main/m").await;
        if answer.status != 200 {
            let refusal = answer.refused("subscription_unavailable");
            moment.assert_remaining(refusal.after_attempts(0).retry_after, 2);
        }
        answer.status == 200
    })
    .await;
    assert!(moment.elapsed_ms() >= 2000);
    assert_eq!(provider.count("a"), 2);
}
