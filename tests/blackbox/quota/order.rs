//! Which account of a priority serves next.

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;

use super::plans::*;
use crate::support::*;

fn equals(setup: Setup, ids: &[&str]) -> Setup {
    (ids.iter()).fold(setup, |setup, id| {
        setup.set(&format!("accounts.{id}.priority"), 1)
    })
}

/// The account's answers carry `window` as its weekly one.
fn announces(provider: &Provider, id: &str, window: Window) {
    provider.decide(id, move |call| window.on(call.served(), "primary", 7 * DAY));
}

/// The accounts that serve the next `count` requests, each after the one before was counted.
async fn servers(provider: &Provider, gateway: &Gateway, count: usize) -> Vec<String> {
    let before = provider.calls().len();
    for _ in 0..count {
        gateway.chat("main/m").await.after_attempts(1);
        let id = &provider.last_call().account;
        gateway
            .measured(id, "requests", provider.count(id) as u64)
            .await;
    }
    provider.callers().split_off(before)
}

#[tokio::test]
async fn each_account_is_asked_once_and_then_the_quota_that_expires_first_is_spent() {
    let (provider, ids) = (Provider::start(), ["a", "b", "c"]);
    for (id, days) in [("a", 5), ("b", 1), ("c", 3)] {
        announces(&provider, id, Window::new(50, days * DAY));
    }
    let gateway = equals(Setup::pool(&provider, "openai", &ids), &ids)
        .start()
        .await;

    let mut first = servers(&provider, &gateway, 3).await;
    first.sort();
    assert_eq!(first, ids);
    assert_eq!(servers(&provider, &gateway, 4).await, ["b"; 4]);

    announces(&provider, "b", Window::new(100, DAY));
    assert_eq!(servers(&provider, &gateway, 4).await, ["b", "c", "c", "c"]);
}

#[tokio::test]
async fn reports_order_the_accounts_too_but_never_across_priorities() {
    let provider = Provider::start();
    provider.reports([
        ("a", Window::new(10, 5 * DAY).report()),
        ("b", Window::new(10, 2 * DAY).report()),
        ("reserve", Window::new(10, HOUR).report()),
    ]);
    let setup = metered(&provider, "openai", &["a", "b", "reserve"]);
    let gateway = equals(setup, &["a", "b"]).start().await;
    gateway.plan_usage().await;

    let served = servers(&provider, &gateway, 6).await;
    assert_eq!(served[2..], ["b"; 4]);
    assert_eq!(provider.count("reserve"), 0);
}

#[tokio::test]
async fn accounts_whose_quota_expires_together_take_turns() {
    let (provider, ids, window) = (Provider::start(), ["a", "b"], Window::new(10, DAY));
    for id in ids {
        announces(&provider, id, window);
    }
    let gateway = equals(Setup::pool(&provider, "openai", &ids), &ids)
        .start()
        .await;

    servers(&provider, &gateway, 8).await;
    assert_eq!(ids.map(|id| provider.count(id)), [4, 4]);
}

#[tokio::test]
async fn a_window_seen_full_on_a_served_answer_goes_last_until_it_resets_and_is_not_blocked() {
    let (provider, ids) = (Provider::start(), ["a", "b"]);
    let gateway = equals(Setup::pool(&provider, "openai", &ids), &ids)
        .start()
        .await;
    announces(&provider, "a", Window::new(100, DAY));
    servers(&provider, &gateway, 2).await;
    assert_eq!(servers(&provider, &gateway, 4).await, ["b"; 4]);
    gateway.report().await.assert_all_healthy();

    announces(&provider, "a", Window::new(100, 2));
    provider.once("b", Reply::outage());
    gateway
        .chat("main/m")
        .await
        .served_by("a")
        .after_attempts(2);
    gateway.until_served_by("a", Chat, "main/m").await;
}

/// `a` has just come out of a block, and its answers wait for the gate.
async fn fresh_from_a_block(provider: &Provider, ids: &[&str]) -> (Gateway, Gate) {
    provider.once("a", Reply::rate_limit(1));
    let gateway = equals(Setup::pool(provider, "openai", ids), ids)
        .start()
        .await;
    while provider.count("a") == 0 {
        gateway.chat("main/m").await;
    }
    gateway.until_unblocked("a").await;
    (gateway, hold(provider))
}

fn hold(provider: &Provider) -> Gate {
    let gate = Gate::default();
    let held = gate.clone();
    provider.decide("a", move |call| call.served().after(&held));
    gate
}

fn crowd(gateway: &Gateway) -> FuturesUnordered<tokio::task::JoinHandle<Answer>> {
    (0..8)
        .map(|_| gateway.request(Chat, "main/m").in_background())
        .collect()
}

#[tokio::test]
async fn an_account_fresh_from_a_block_takes_one_request_before_the_crowd() {
    let provider = Provider::start();
    let (gateway, gate) = fresh_from_a_block(&provider, &["a", "b"]).await;

    let mut answers = crowd(&gateway);
    for _ in 0..7 {
        answers.next().await.unwrap().unwrap().served_by("b");
    }
    gate.open();
    answers.next().await.unwrap().unwrap().served_by("a");
    gateway.measured("a", "requests", 2).await;

    hold(&provider);
    let _second_crowd = crowd(&gateway);
    until("`a` to take its share", async || provider.count("a") >= 5).await;
}

#[tokio::test]
async fn an_account_fresh_from_a_block_takes_the_crowd_when_no_other_can() {
    let provider = Provider::start();
    let (gateway, gate) = fresh_from_a_block(&provider, &["a"]).await;

    let answers = crowd(&gateway);
    provider.call(9).await;
    gate.open();
    for answer in answers {
        answer.await.unwrap().served_by("a");
    }
}
