//! A waiting request is checked again before each call, and no client can keep another out.

use futures_util::{StreamExt, stream::FuturesUnordered};
use reqwest::Method;
use tokio::task::JoinHandle;

use crate::support::*;

const BLOCKED: &str = "subscription_unavailable";

/// `main/m` is blocked for ten minutes.
async fn blocked(provider: &Provider, limits: Value) -> Gateway {
    provider.once("a", Reply::rate_limit(600));
    let setup = Setup::pool(provider, "openai", &["a"]);
    let gateway = setup.set("limits", limits).start().await;
    gateway.chat("main/m").await;
    gateway
}

fn wait_as(gateway: &Gateway, key: &str, prompt: &str) -> JoinHandle<Answer> {
    let request = gateway.post_as(key, Chat.path(), &Chat.request("main/m", prompt));
    request.header("prefer", "wait=900").in_background()
}

/// Returns once the request sleeps.
async fn sleep_as(gateway: &Gateway, key: &str, prompt: &str) -> JoinHandle<Answer> {
    let asleep = gateway.logged("request_waiting").len();
    let sleeper = wait_as(gateway, key, prompt);
    gateway.until_logged("request_waiting", asleep + 1).await;
    sleeper
}

#[tokio::test]
async fn a_waiter_whose_key_is_revoked_ends_at_once_with_no_further_call() {
    let provider = Provider::start();
    let gateway = blocked(&provider, json!({})).await;
    let key = gateway.create_key(json!({"name": "leaked"})).await;
    let waiter = sleep_as(&gateway, &key, "Hi").await;

    let revoke = gateway.admin(Method::POST, "/v1/admin/keys/revoke");
    revoke.json(&json!({"name": "leaked"})).answer().await;
    waiter.await.unwrap().refused("unauthenticated");
    assert_eq!(provider.calls().len(), 1);
}

#[tokio::test]
async fn a_waiter_is_held_to_the_allowlist_and_the_budget_as_they_are_when_it_wakes() {
    for (key, value, code) in [
        ("models", json!(["main/n"]), "forbidden"),
        ("token_budget", json!(1000), "budget_exhausted"),
    ] {
        let provider = Provider::start();
        let mut gateway = blocked(&provider, json!({})).await;
        let waiter = sleep_as(&gateway, &secret(CLIENT), "Hi").await;

        let narrow = |setup: Setup| setup.set(&format!("clients.ci.{key}"), value);
        gateway.reconfigure(narrow).await;
        gateway.chat("main/n").await.served_by("a");
        gateway.order("unblock", "a").await;
        waiter.await.unwrap().refused(code);
        assert_eq!(provider.calls().len(), 2);
    }
}

#[tokio::test]
async fn sleepers_leave_half_of_max_buffered_to_requests_that_can_be_served() {
    let provider = Provider::start();
    let limits = json!({"max_body": "100KiB", "max_buffered": "400KiB"});
    let gateway = blocked(&provider, limits).await;
    let (key, large) = (secret(CLIENT), "x".repeat(100_000));

    let _sleepers = [
        sleep_as(&gateway, &key, &large).await,
        sleep_as(&gateway, &key, &large).await,
    ];
    wait_as(&gateway, &key, &large)
        .await
        .unwrap()
        .refused(BLOCKED);
    let other = gateway.prompt(Chat, "main/n", &large).answer().await;
    other.served_by("a");
}

#[tokio::test]
async fn a_client_that_has_all_waiting_places_gives_one_up_to_another() {
    let provider = Provider::start();
    let gateway = blocked(&provider, json!({"max_waiting": 2})).await;
    let light = gateway.create_key(json!({"name": "light"})).await;
    let first = sleep_as(&gateway, &secret(CLIENT), "Hi").await;
    let second = sleep_as(&gateway, &secret(CLIENT), "Hi").await;

    let newcomer = sleep_as(&gateway, &light, "Hi").await;
    second.await.unwrap().refused(BLOCKED);
    gateway.order("unblock", "a").await;
    for waiter in [first, newcomer] {
        waiter.await.unwrap().served_by("a");
    }
}

#[tokio::test]
async fn a_light_client_gets_a_place_in_a_full_queue_and_an_early_turn() {
    let (provider, gate) = (Provider::start(), Gate::default());
    let held = gate.clone();
    provider.decide("a", move |call| call.served().after(&held));
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .set("accounts.a.max_concurrent", 1)
        .set("limits.queue_wait", "5m")
        .start()
        .await;
    let light = gateway.create_key(json!({"name": "light"})).await;
    let mut crowd: FuturesUnordered<_> = (0..10)
        .map(|_| gateway.request(Chat, "main/m").in_background())
        .collect();
    let mut next_is_refused = async || {
        let answer = crowd.next().await.unwrap().unwrap();
        answer.refused("gateway_overloaded");
    };
    next_is_refused().await;

    let request = gateway.post_as(&light, Chat.path(), &Chat.request("main/m", "light"));
    let newcomer = request.in_background();
    next_is_refused().await;
    gate.open();
    newcomer.await.unwrap().served_by("a");
    assert!(provider.call(3).await.text().contains("light"));
}
