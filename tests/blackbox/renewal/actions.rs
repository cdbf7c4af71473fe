//! An operator's actions bind the very next request, and last.

use reqwest::Method;

use super::world::*;
use crate::support::*;

const VERBS: [&str; 6] = [
    "refresh",
    "sign-in",
    "retire",
    "reinstate",
    "unblock",
    "remove",
];

#[tokio::test]
async fn a_retired_account_is_left_alone_and_keeps_its_grant_for_reinstating() {
    let world = World::new();
    let setup = world.with_weles(&["a"], Grant::expired).spare_key("b");
    let mut gateway = setup.start().await;
    gateway.chat("main/m").await.served_by("a");

    let row = &gateway.order("retire", "a").await["subscription"];
    assert_eq!(row["retired"], true);
    assert_eq!(row["credential"]["state"], "disabled");
    assert_eq!(row["automatic_sign_in"]["state"], "retired");
    gateway.chat("main/m").await.served_by("b");
    gateway.restart().await;
    gateway.order("retire", "a").await;
    gateway.chat("main/m").await.served_by("b");

    let verdict = gateway.order("reinstate", "a").await;
    assert_eq!(verdict["subscription"]["retired"], false);
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    gateway.restart().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    assert_eq!(world.tokens.presented(), ["a-R1"]);
}

#[tokio::test]
async fn retiring_during_a_refresh_takes_effect_at_once_and_loses_no_token() {
    let world = World::new();
    let gate = world.tokens.hold_once();
    let setup = world.with_file(&Grant::expired("a").flat());
    let mut gateway = setup.spare_key("b").start().await;
    let waiting = gateway.request(Chat, "main/m").in_background();
    world.tokens.until_presented(1).await;

    gateway.order("retire", "a").await;
    gateway.chat("main/m").await.served_by("b");
    gate.open();
    waiting.await.unwrap().served_by("b");
    gateway.until_logged("credential_refreshed", 1).await;
    gateway.chat("main/m").await.served_by("b");

    gateway.restart().await;
    assert_eq!(gateway.report().await.account("a")["retired"], true);
    gateway.order("reinstate", "a").await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
}

#[tokio::test]
async fn a_sign_in_that_ends_after_a_retirement_does_not_undo_it() {
    let (world, gate) = (World::new(), Gate::default());
    (world.weles).once("a", Run::started().wait(&gate).signs_in());
    let gateway = world.with_dead(&["a"]).start().await;
    world.weles.until_runs("a", 1).await;
    let assert_left_to_a_person = async || {
        let answer = gateway.chat("main/m").await;
        answer.refused(REAUTHORIZE).says("a: retired");
        assert_eq!(answer.header("x-brama-fixer"), Some("person"));
    };

    gateway.order("retire", "a").await;
    assert_left_to_a_person().await;
    gate.open();
    gateway.journal("subscription_sign_in", 1).await;
    assert_left_to_a_person().await;
    gateway.order("reinstate", "a").await;
    gateway.until_served_by("a", Chat, "main/m").await;
}

#[tokio::test]
async fn a_dead_account_is_not_signed_in_until_it_is_reinstated() {
    let world = World::new();
    let gateway = world.settled(world.with_weles(&["a"], Grant::fresh)).await;
    world.disown("a");
    world.weles.resolve_with("a", Reply::hang_up());
    gateway.chat("main/m").await.refused(REAUTHORIZE);
    gateway.until_sign_in("a", "failed").await;

    gateway.order("retire", "a").await;
    world.weles.resolve_with("a", None);
    gateway.chat("main/m").await.refused(REAUTHORIZE);
    gateway.maintain().await;
    gateway.round_trips().await;
    assert_eq!(world.weles.runs("a"), 0);
    assert_eq!(gateway.report().await.0["ok"], true);
    gateway.order("reinstate", "a").await;
    gateway.until_sign_in("a", "signed_in").await;
}

#[tokio::test]
async fn unblocking_changes_the_routing_and_lasts_through_a_kill() {
    for reply in [
        Reply::rate_limit(86400),
        Reply::balance_spent(),
        Reply::bad_key(),
    ] {
        let provider = Provider::start();
        provider.once("a", reply);
        let mut gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
        gateway.chat("main/m").await.served_by("b");

        let verdict = gateway.order("unblock", "a").await;
        assert_eq!(verdict["subscription"]["blocks"], json!([]));
        gateway.chat("main/m").await.served_by("a");
        gateway.restart().await;
        gateway.chat("main/m").await.served_by("a");
        gateway.report().await.assert_all_healthy();
    }
}

#[tokio::test]
async fn a_refresh_keeps_the_accounts_blocks() {
    let world = World::new();
    world.provider.once("a-T1", Reply::rate_limit(3600));
    let mut gateway = world.with_file(&Grant::fresh("a").flat()).start().await;
    gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited");
    let block = gateway.report().await.block("a");

    gateway.act("refresh", "a", "refreshed").await;
    assert_eq!(gateway.report().await.block("a"), block);
    gateway.restart().await;
    assert_eq!(gateway.report().await.block("a"), block);
}

#[tokio::test]
async fn a_refused_manual_refresh_answers_with_the_providers_words() {
    let world = World::new();
    world.tokens.revoke("a");
    let gateway = world.with_file(&Grant::fresh("a").flat()).start().await;

    let verdict = gateway.act("refresh", "a", "failed").await;
    assert_says(&verdict["detail"], TokenEndpoint::DISOWNED);
    assert_eq!(verdict["subscription"]["credential"]["state"], DISOWNED);
}

#[tokio::test]
async fn an_action_needs_the_admin_token_a_known_account_and_a_state_that_allows_it() {
    let world = World::new();
    let setup = world.with_file(&Grant::fresh("a").flat()).spare_key("key");
    let gateway = setup.start().await;
    let about = |id| json!({"subscription_id": id});

    for verb in VERBS {
        let answer = gateway.action(verb, &about("nobody")).answer().await;
        answer.refused("subscription_not_found").before_dispatch();
    }
    for verb in VERBS.into_iter().chain(["add"]) {
        let path = format!("/v1/admin/subscription-pool/{verb}");
        let anonymous = gateway.anonymous(Method::POST, &path).json(&about("a"));
        anonymous.answer().await.refused("unauthenticated");
        let client = gateway.post(&path).json(&about("a"));
        client.answer().await.refused("forbidden");
        for body in [json!({}), json!({"subscription_id": 7}), json!("a")] {
            let answer = gateway.action(verb, &body).answer().await;
            answer.refused("invalid_request");
        }
    }
    for (verb, id, words) in [
        ("remove", "a", "comes from the config"),
        ("refresh", "key", "holds an API key"),
        ("sign-in", "key", "holds an API key"),
        ("sign-in", "a", "brama accounts login"),
    ] {
        let answer = gateway.action(verb, &about(id)).answer().await;
        answer.refused("state_conflict").says(words);
    }
    gateway.report().await.assert_all_healthy();
    assert_eq!(world.token_used(&gateway, "a").await, "a-T1");
}

#[tokio::test]
async fn a_refresh_asked_for_while_the_vault_is_first_read_is_still_made() {
    let world = World::new();
    world.vault.hold("get");
    let setup = world.with_vault(&[("a", Grant::fresh("a").flat())]);
    let gateway = setup.start().await;
    world.vault.held().await;

    let request = gateway.action("refresh", &json!({"subscription_id": "a"}));
    let asked = request.in_background();
    gateway.round_trips().await;
    world.vault.allow("get");
    assert_eq!(asked.await.unwrap().json()["result"], "refreshed");
    assert_eq!(world.tokens.presented(), ["a-R1"]);
}
