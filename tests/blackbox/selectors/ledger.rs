//! A selector whose every member the ledger refuses is refused before anything is read.

use super::{LEDGER, blocked_member};
use crate::renewal::world::World;
use crate::support::*;

/// The accounts of `main/m` answer as given, and have each been asked once.
async fn refused_once(provider: &Provider, accounts: &[(&str, Reply)]) -> Gateway {
    for (id, reply) in accounts {
        provider.once(id, reply.clone());
    }
    let ids: Vec<_> = accounts.iter().map(|(id, _)| *id).collect();
    let gateway = Setup::pool(provider, "openai", &ids)
        .set("providers.main.models", json!(["m"]))
        .set("providers.main.vision_models", json!(["m"]))
        .set("tasks.review", json!(["main/m"]))
        .start()
        .await;
    gateway.chat("main/m").await;
    assert_eq!(provider.callers(), ids);
    gateway
}

#[tokio::test]
async fn each_member_has_the_ledgers_own_reason_in_order_of_id_and_a_spent_balance_wins() {
    let provider = Provider::start();
    let accounts = [
        ("c", Reply::bad_key()),
        ("a", Reply::rate_limit(600)),
        ("b", Reply::balance_spent()),
    ];
    let mut gateway = refused_once(&provider, &accounts).await;
    gateway.restart().await;
    let report = gateway.report().await;

    for selector in ["best", "any", "any-vision-capable", "task:review"] {
        for request in [
            gateway.request(Chat, selector),
            gateway.stream(Chat, selector),
        ] {
            let refusal = request.answer().await.refused("provider_quota_exhausted");
            let message = refusal.after_attempts(0).message;
            let [a, b] = ["a", "b"].map(|id| blocked_member(&message, &report, id));
            assert!(a.ends_with("Too many calls.") && b.ends_with("Nothing left to spend."));
            let c = format!("c: awaiting sign-in: {}", report.cause("c"));
            assert!(c.ends_with("Key not accepted."), "{c}");
            assert_eq!(message, format!("{LEDGER}{a}; {b}; {c}"));
        }
    }
    assert_eq!((provider.calls().len(), provider.reads().len()), (3, 0));
}

#[tokio::test]
async fn a_block_outranks_a_member_that_awaits_sign_in() {
    let (provider, moment) = (Provider::start(), Moment::now());
    let accounts = [("a", Reply::bad_key()), ("b", Reply::rate_limit(600))];
    let gateway = refused_once(&provider, &accounts).await;

    let answer = gateway.chat("best").await;
    let refusal = answer.refused("provider_rate_limited").after_attempts(0);
    moment.assert_remaining(refusal.retry_after, 600);
    let report = gateway.report().await;
    let b = blocked_member(&refusal.message, &report, "b");
    let a = format!("a: awaiting sign-in: {}", report.cause("a"));
    assert_eq!(refusal.message, format!("{LEDGER}{a}; {b}"));

    let envelope = &gateway.line("dispatch_refused", &answer).await["envelope"];
    assert_eq!(envelope["error_code"], "rate_limit");
    assert_eq!(envelope["impact"], "one model request");

    // The same block reads differently to a request that names the route.
    (gateway.chat("main/m").await).refused("subscription_unavailable");
}

#[tokio::test]
async fn a_retired_member_awaits_sign_in_until_it_is_reinstated() {
    let provider = Provider::start();
    let accounts = [("a", Reply::rate_limit(600)), ("b", Reply::outage())];
    let gateway = refused_once(&provider, &accounts).await;
    gateway.order("retire", "b").await;

    let refusal = gateway.chat("any").await.refused("provider_rate_limited");
    let a = blocked_member(&refusal.message, &gateway.report().await, "a");
    let opening = format!("{LEDGER}{a}; b: awaiting sign-in: ");
    let cause = refusal.message.strip_prefix(&opening);
    assert!(cause.is_some_and(|cause| !cause.is_empty()), "{refusal:?}");

    gateway.order("reinstate", "b").await;
    gateway.chat("any").await.served_by("b");
}

#[tokio::test]
async fn a_member_is_refused_only_when_blocked_for_all_its_candidate_models_and_named_once() {
    let provider = Provider::start();
    provider.always("a", Reply::rate_limit(600));
    let gateway = Setup::pool(&provider, "openai", &["a"])
        .provider("unlisted", &provider, "openai", &["b"])
        .set("aliases.best", json!(["main/m", "main/n"]))
        .start()
        .await;
    gateway.chat("main/m").await;

    let refusal = gateway.chat("best").await.refused("provider_rate_limited");
    assert_eq!(refusal.after_attempts(1).message, "Too many calls.");

    let refusal = gateway.chat("best").await.refused("provider_rate_limited");
    let message = refusal.after_attempts(0).message;
    let member = message.strip_prefix(LEDGER).expect(&message);
    assert!(member.starts_with("a: rate limited, the block lifts at "));
    assert!(!member.contains("; "), "{message}");
}

#[tokio::test]
async fn no_vault_child_runs_and_no_list_is_read_for_members_that_the_ledger_refuses() {
    let world = World::new();
    world.provider.offers(&["m"]);
    world.provider.once("a-T1", Reply::balance_spent());
    let setup = world.with_vault(&[("a", Grant::fresh("a").flat())]);
    let mut gateway = world.settled(setup).await;
    gateway.chat("main/m").await;
    // A request that asked the vault would now never be answered.
    world.vault.hold("get");
    gateway.restart().await;

    let answer = gateway.chat("best").await;
    let refusal = answer.refused("provider_quota_exhausted").after_attempts(0);
    let a = blocked_member(&refusal.message, &gateway.report().await, "a");
    assert_eq!(refusal.message, format!("{LEDGER}{a}"));
    assert_eq!(world.provider.reads().len(), 0);
    world.vault.allow("get");
}
