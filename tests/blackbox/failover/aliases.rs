//! An alias judges each route as it would be judged alone, and sends a failing one to the back.

use super::statuses;
use crate::support::*;

const FIRST: [&str; 5] = ["a", "b", "c", "d", "e"];

fn with_fallback(provider: &Provider) -> Setup {
    Setup::pool(provider, "openai", &FIRST)
        .provider("spare", provider, "openai", &["z"])
        .set("aliases.smart", json!(["main/m", "spare/m"]))
}

#[tokio::test]
async fn a_silent_route_costs_two_requests_however_many_accounts_it_has() {
    let provider = Provider::start();
    for account in FIRST {
        provider.always(account, Reply::silence());
    }
    let setup = with_fallback(&provider).set("limits.buffered_answer", "500ms");
    let gateway = setup.start().await;

    let found = statuses(&gateway, Chat, "smart", 6).await;
    assert_eq!(found, [504, 504, 200, 200, 200, 200]);
}

#[tokio::test]
async fn a_route_that_is_down_is_not_tried_first_and_gets_its_traffic_back() {
    let provider = Provider::start();
    for account in FIRST {
        provider.always(account, Reply::outage());
    }
    let gateway = with_fallback(&provider).start().await;

    gateway.chat("smart").await.served_by("z").after_attempts(4);
    gateway.chat("smart").await.served_by("z").after_attempts(1);
    let walk = gateway.admin_json("/v1/admin/explain?model=smart").await;
    assert_eq!(walk["steps"][0]["account"], "z");

    provider.decide("d", Call::served);
    gateway.until_served_by("d", Chat, "smart").await;
    gateway.chat("smart").await.served_by("d");
}

#[tokio::test]
async fn one_failing_account_does_not_take_its_route_along() {
    let provider = Provider::start();
    provider.always("a", Reply::silence());
    let setup = with_fallback(&provider).set("limits.buffered_answer", "500ms");
    let gateway = setup.start().await;

    gateway.chat("smart").await.refused("dependency_timeout");
    gateway.chat("smart").await.served_by("b").after_attempts(1);
}

#[tokio::test]
async fn within_a_route_a_short_wait_beats_a_spent_balance_under_any_name() {
    for (name, routes) in [
        ("smart", json!(["main/m"])),
        ("smart", json!(["main/m", "main/n"])),
        ("best", json!(["main/m"])),
    ] {
        let provider = Provider::start();
        provider.always("a", Reply::balance_spent());
        provider.always("b", Reply::rate_limit(30));
        let setup = Setup::pool(&provider, "openai", &["a", "b"]);
        let gateway = setup.set(&format!("aliases.{name}"), routes).start().await;

        for _ in 0..2 {
            let answer = gateway.chat(name).await;
            let found = (answer.status, answer.header("x-should-retry"));
            assert_eq!(found, (429, Some("true")), "{answer:?}");
        }
    }
}

#[tokio::test]
async fn between_routes_a_spent_balance_wins_but_a_short_wait_is_still_worth_a_retry() {
    let provider = Provider::start();
    provider.always("a", Reply::balance_spent());
    provider.always("z", Reply::rate_limit(30));
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .provider("spare", &provider, "openai", &["z"])
        .set("aliases.smart", json!(["main/m", "spare/m"]))
        .start()
        .await;

    for attempts in [2, 0] {
        let refusal = gateway
            .chat("smart")
            .await
            .refused("provider_quota_exhausted");
        assert!(refusal.after_attempts(attempts).should_retry);
    }
}

#[tokio::test]
async fn a_long_block_beside_a_passing_failure_does_not_send_the_caller_away() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(3600));
    provider.once("b", Reply::outage());
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    let refusal = gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited");
    assert_eq!((refusal.retry_after, refusal.should_retry), (None, true));
}

#[tokio::test]
async fn an_alias_with_no_account_is_refused_before_any_dispatch() {
    let setup = Setup::pool(&Provider::start(), "openai", &[]);
    let gateway = setup.set("aliases.smart", json!(["main/m"])).start().await;

    let refusal = gateway
        .chat("smart")
        .await
        .refused("credential_unauthorized");
    refusal.before_dispatch().says("no route of 'smart'");
}
