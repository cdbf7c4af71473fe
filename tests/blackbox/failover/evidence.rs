//! What a provider states, blocks; what Brama only infers, reorders.

use super::{plain, statuses, time_out};
use crate::support::*;

#[tokio::test]
async fn with_one_account_a_failure_that_states_no_wait_costs_only_its_own_request() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    for status in [429, 401, 402, 403, 404, 500] {
        provider.once("a", plain(status, "No."));
        assert_ne!(gateway.chat("main/m").await.status, 200);
        gateway.chat("main/m").await.served_by("a");
        // The answer may overtake the account's message about it. A pass waits for the mailbox.
        gateway.maintain().await;
        assert_eq!(gateway.report().await.standing("a"), "ready", "{status}");
    }
}

#[tokio::test]
async fn a_failing_account_goes_last_is_shown_with_its_cause_and_is_probed_back_in() {
    let provider = Provider::start();
    provider.once("a", Reply::throttled());
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    let moment = Moment::now();
    gateway.chat("main/m").await.served_by("b");
    gateway.chat("main/n").await.served_by("a");
    let report = gateway.report().await;
    report.assert_healthy("a");
    assert_eq!(report.standing("a"), "degraded");
    let evidence = &report.account("a")["degraded"][0];
    assert_eq!(evidence["cause"], "Too many calls.");
    assert_eq!(evidence["endpoint"], "/chat/completions");
    moment.assert_deadline(evidence["probe_at_ms"].as_i64().unwrap(), 2);
    let list = gateway.printed(&["accounts", "list"]).await;
    assert!(list.contains("degraded") && list.contains("Too many calls."));

    gateway.until_served_by("a", Chat, "main/m").await;
    assert!(moment.elapsed_ms() >= 2000);
    gateway.until_logged("account_recovered", 1).await;
    assert_eq!(gateway.logged("account_degraded").len(), 1);
    assert_eq!(gateway.report().await.standing("a"), "ready");
}

#[tokio::test]
async fn a_402_for_one_large_request_leaves_the_small_ones() {
    let provider = Provider::start();
    provider.decide("a", |call| match call.json()["max_tokens"].as_u64() {
        Some(30_000..) => {
            let metadata = json!({"limit_source": "openrouter_credits"});
            let error = json!({"code": 402, "message": "Ask for less.", "metadata": metadata});
            Reply::json(402, &json!({"error": error}))
        }
        _ => call.served(),
    });
    let gateway = Setup::pool(&provider, "openrouter", &["a"]).start().await;

    let mut large = Chat.request("main/m", "Hi");
    large["max_tokens"] = json!(64_000);
    let answer = gateway.post(Chat.path()).json(&large).answer().await;
    answer
        .refused("provider_quota_exhausted")
        .says("Ask for less.");
    assert_eq!(statuses(&gateway, Chat, "main/m", 3).await, [200; 3]);
}

#[tokio::test]
async fn a_block_covers_only_the_endpoint_that_was_refused_also_after_a_restart() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(600));
    let mut gateway = Setup::pool(&provider, "anthropic", &["a"]).start().await;
    let count = async |gateway: &Gateway| {
        let request = gateway.post("/v1/messages/count_tokens");
        request
            .json(&Messages.request("main/m", "Hi"))
            .answer()
            .await
    };

    count(&gateway).await.refused("provider_rate_limited");
    gateway.restart().await;
    gateway.ask(Messages, "main/m").await.served_by("a");
    count(&gateway).await.refused("subscription_unavailable");
    let block = gateway.report().await.block("a");
    assert_eq!(block.endpoint.as_deref(), Some("/messages/count_tokens"));

    // A translated request meets the block on the endpoint that it would go to.
    provider.once("a", Reply::rate_limit(600));
    gateway.ask(Messages, "main/m").await;
    (gateway.chat("main/m").await).refused("subscription_unavailable");
}

#[tokio::test]
async fn a_request_above_the_whole_token_limit_blocks_nobody_else() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "anthropic", &["a"]).start().await;
    let limited = |remaining: u32| {
        Reply::error(429, "rate_limit_error", "Too many tokens.")
            .header("retry-after", 50)
            .header("anthropic-ratelimit-input-tokens-limit", 3000)
            .header("anthropic-ratelimit-input-tokens-remaining", remaining)
    };

    for (words, remaining, blocks) in [(4000, 1200, 0), (10, 3000, 0), (1000, 200, 1)] {
        provider.once("a", limited(remaining));
        let request = gateway.prompt(Messages, "main/m", &"word ".repeat(words));
        request.answer().await.refused("provider_rate_limited");
        assert_eq!(gateway.report().await.blocks("a").len(), blocks, "{words}");
    }
}

#[tokio::test]
async fn three_refusing_accounts_do_not_hide_a_fourth() {
    for failure in [Reply::forbidden(), Reply::outage()] {
        let provider = Provider::start();
        for account in ["a", "b", "c"] {
            provider.always(account, failure.clone());
        }
        let setup = Setup::pool(&provider, "openai", &["a", "b", "c", "d"]);
        let gateway = setup.start().await;

        let first = gateway.chat("main/m").await;
        assert_eq!(first.header("x-should-retry"), Some("true"), "{first:?}");
        assert_eq!(statuses(&gateway, Chat, "main/m", 20).await, [200; 20]);
        let report = gateway.report().await;
        let standings = ["a", "b", "c", "d"].map(|id| report.standing(id));
        assert_eq!(standings, ["degraded", "degraded", "degraded", "ready"]);
    }
}

#[tokio::test]
async fn a_hung_account_is_noticed_though_callers_leave_first_and_its_conversation_moves() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    let turn = || gateway.request(Chat, "main/m").header("session_id", "one");
    turn().answer().await.served_by("a");

    provider.always("a", Reply::silence());
    time_out(&provider, turn()).await;
    assert_eq!(gateway.report().await.standing("a"), "ready");
    let moment = Moment::now();
    time_out(&provider, turn()).await;
    gateway.until_logged("account_degraded", 1).await;

    turn().answer().await.served_by("b").after_attempts(1);
    let report = gateway.report().await;
    let probe_at = report.account("a")["degraded"][0]["probe_at_ms"].as_i64();
    moment.assert_deadline(probe_at.unwrap(), 30);
}

#[tokio::test]
async fn one_quick_failure_moves_no_other_conversation_off_its_cache() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    let turn = || gateway.request(Chat, "main/m").header("session_id", "one");
    turn().answer().await.served_by("a");

    provider.once("a", Reply::throttled());
    gateway.chat("main/m").await.served_by("b");
    turn().answer().await.served_by("a").after_attempts(1);
}
