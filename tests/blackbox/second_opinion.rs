//! Where a spent key looks like a bad request, another account decides which it was.

use crate::support::*;

const SPENT: &str = "The spending limit is reached.";

#[tokio::test]
async fn a_spent_key_behind_a_plain_400_is_blocked_after_three_requests_that_another_serves() {
    let provider = Provider::start();
    provider.always(
        "a",
        Reply::error(402, "billing_error", "Payment needs attention."),
    );
    provider.always("b", Reply::bad_request(SPENT));
    let gateway = Setup::pool(&provider, "anthropic", &["a", "b", "c"])
        .start()
        .await;

    let moment = Moment::now();
    for _ in 0..10 {
        gateway.ask(Messages, "main/m").await.served_by("c");
    }
    assert_eq!(
        ["a", "b", "c"].map(|account| provider.count(account)),
        [1, 3, 10]
    );

    let report = gateway.report().await;
    assert!(
        report
            .block("a")
            .reason
            .contains("Payment needs attention.")
    );
    assert!(report.block("b").reason.contains(SPENT));
    moment.assert_deadline(report.block("b").blocked_until_ms, 60);
}

#[tokio::test]
async fn a_really_bad_request_is_repeated_once_and_blocks_nobody() {
    let accounts = ["a", "b", "c"];
    for (profile, dialect) in [("anthropic", Messages), ("gemini", Chat), ("xai", Chat)] {
        let provider = Provider::start();
        for account in accounts {
            provider.always(account, Reply::bad_request("A required field is missing."));
        }
        let gateway = Setup::pool(&provider, profile, &accounts).start().await;

        for _ in 0..5 {
            let refusal = gateway
                .ask(dialect, "main/m")
                .await
                .refused("invalid_request");
            refusal
                .after_attempts(2)
                .says("A required field is missing.");
        }
        assert_eq!(provider.callers(), ["a", "b"].repeat(5), "{profile}");
        gateway.report().await.assert_all_healthy();
    }
}

#[tokio::test]
async fn the_second_opinion_comes_from_the_account_that_served_last() {
    let provider = Provider::start();
    provider.once("a", Reply::outage());
    provider.once("b", Reply::outage());
    provider.always("a", Reply::bad_request(SPENT));
    let gateway = Setup::pool(&provider, "anthropic", &["a", "b", "c"])
        .start()
        .await;

    gateway.ask(Messages, "main/m").await.served_by("c");
    gateway
        .ask(Messages, "main/m")
        .await
        .served_by("c")
        .after_attempts(2);
    assert_eq!(provider.callers(), ["a", "b", "c", "a", "c"]);
}

#[tokio::test]
async fn the_caller_gets_the_400_when_the_second_opinion_fails_in_any_way() {
    let provider = Provider::start();
    provider.always("a", Reply::bad_request("A required field is missing."));
    provider.once("b", Reply::outage());
    provider.once("b", Reply::rate_limit(600));
    let gateway = Setup::pool(&provider, "anthropic", &["a", "b", "c"])
        .start()
        .await;

    for _ in 0..2 {
        let refusal = gateway
            .ask(Messages, "main/m")
            .await
            .refused("invalid_request");
        refusal
            .after_attempts(2)
            .says("A required field is missing.");
    }
    assert_eq!(provider.count("c"), 0);
}

#[tokio::test]
async fn a_plain_403_blocks_only_after_three_in_a_row() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    let refuse = async |times| {
        for _ in 0..times {
            provider.once("a", Reply::forbidden());
            gateway
                .chat("main/m")
                .await
                .served_by("b")
                .after_attempts(2);
        }
    };

    refuse(2).await;
    gateway.chat("main/m").await.served_by("a");
    refuse(2).await;
    gateway.report().await.assert_all_healthy();

    refuse(1).await;
    gateway
        .chat("main/m")
        .await
        .served_by("b")
        .after_attempts(1);
    assert!(
        gateway
            .report()
            .await
            .block("a")
            .reason
            .contains("Not from here.")
    );
}

#[tokio::test]
async fn a_403_that_every_account_gives_blocks_none_of_them() {
    let provider = Provider::start();
    provider.always("a", Reply::forbidden());
    provider.always("b", Reply::forbidden());
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    for _ in 0..5 {
        gateway
            .chat("main/m")
            .await
            .refused("provider_failure")
            .after_attempts(2);
    }
    gateway.report().await.assert_all_healthy();
}
