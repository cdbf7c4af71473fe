//! Where a spent key looks like a bad request, another account decides which it was.

use super::statuses;
use crate::support::*;

const SPENT: &str = "The spending limit is reached.";
const MISSING: &str = "A required field is missing.";

async fn three(provider: &Provider, profile: &str) -> Gateway {
    let setup = Setup::pool(provider, profile, &["a", "b", "c"]);
    setup.start().await
}

#[tokio::test]
async fn two_spent_accounts_cost_one_request_and_do_not_hide_a_third() {
    let provider = Provider::start();
    let gateway = three(&provider, "anthropic").await;
    gateway.ask(Messages, "main/m").await.served_by("a");
    provider.always("a", Reply::bad_request(SPENT));
    provider.always("b", Reply::bad_request(SPENT));

    let first = gateway.ask(Messages, "main/m").await;
    first.refused("invalid_request").after_attempts(2);
    assert_eq!(statuses(&gateway, Messages, "main/m", 20).await, [200; 20]);
    let report = gateway.report().await;
    report.assert_all_healthy();
    for id in ["a", "b"] {
        assert_eq!(report.standing(id), "degraded");
        assert_eq!(report.account(id)["degraded"][0]["cause"], SPENT);
    }
}

#[tokio::test]
async fn a_really_bad_request_is_repeated_once_and_one_such_changes_nothing() {
    for (profile, dialect) in [("anthropic", Messages), ("gemini", Chat), ("xai", Chat)] {
        let provider = Provider::start();
        for account in ["a", "b", "c"] {
            provider.decide(account, |call| match call.text().contains("orphan") {
                true => Reply::bad_request(MISSING),
                false => call.served(),
            });
        }
        let gateway = three(&provider, profile).await;

        for _ in 0..5 {
            let answer = gateway.prompt(dialect, "main/m", "orphan").answer().await;
            answer
                .refused("invalid_request")
                .after_attempts(2)
                .says(MISSING);
            let report = gateway.report().await;
            assert_eq!(["a", "b", "c"].map(|id| report.standing(id)), ["ready"; 3]);
            gateway.ask(dialect, "main/m").await.served_by("a");
        }
    }
}

#[tokio::test]
async fn a_rate_limit_or_an_outage_is_no_opinion() {
    for failure in [Reply::outage(), Reply::rate_limit(600)] {
        let provider = Provider::start();
        provider.always("a", Reply::bad_request(SPENT));
        provider.once("b", failure);
        let gateway = three(&provider, "anthropic").await;

        let answer = gateway.ask(Messages, "main/m").await;
        answer.served_by("c").after_attempts(3);
    }
}

#[tokio::test]
async fn a_400_that_no_other_account_could_judge_is_worth_a_retry() {
    let provider = Provider::start();
    provider.always("a", Reply::bad_request(SPENT));
    provider.once("b", Reply::rate_limit(30));
    let gateway = Setup::pool(&provider, "anthropic", &["a", "b"])
        .start()
        .await;

    let answer = gateway.ask(Messages, "main/m").await;
    assert!(answer.refused("invalid_request").says(SPENT).should_retry);
}

#[tokio::test]
async fn the_400_of_an_account_known_to_be_spent_is_not_blamed_on_the_caller() {
    let provider = Provider::start();
    provider.always("a", Reply::bad_request(SPENT));
    let gateway = Setup::pool(&provider, "anthropic", &["a", "b"])
        .start()
        .await;
    gateway.ask(Messages, "main/m").await.served_by("b");

    provider.once("b", Reply::rate_limit(30));
    let answer = gateway.ask(Messages, "main/m").await;
    answer.refused("provider_rate_limited").after_attempts(2);
    gateway.order("retire", "b").await;
    let answer = gateway.ask(Messages, "main/m").await;
    answer.refused("provider_failure").says(SPENT);
}

#[tokio::test]
async fn two_spent_accounts_do_not_end_a_running_conversation() {
    let provider = Provider::start();
    let gateway = three(&provider, "anthropic").await;
    let turn = || {
        gateway
            .request(Messages, "main/m")
            .header("session_id", "one")
            .answer()
    };
    turn().await.served_by("a");
    provider.always("a", Reply::bad_request(SPENT));
    provider.always("b", Reply::bad_request(SPENT));

    turn().await.served_by("c").after_attempts(3);
}
