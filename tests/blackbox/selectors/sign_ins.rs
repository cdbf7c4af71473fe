//! What a selector's refusal says of the sign-ins that would cure it, word for word.

use super::{LEDGER, NO_MODEL, UNDISCOVERED, blocked_member};
use crate::renewal::world::*;
use crate::support::*;

const RENEWAL_FAILED: &str = "; the automatic sign-in that renews them failed: ";

/// `<code>: <detail>` of the account's sign-in, once it has failed.
async fn failure(gateway: &Gateway, id: &str) -> String {
    let sign_in = gateway.until_sign_in(id, "failed").await;
    let text = |key| sign_in["failure"][key].as_str().unwrap();
    assert!(text("detail").contains("google_email") && text("detail").contains("Weles saw"));
    format!("{}: {}", text("code"), text("detail"))
}

fn awaiting(report: &Report, id: &str) -> String {
    format!("{id}: awaiting sign-in: {}", report.cause(id))
}

#[tokio::test]
async fn a_pool_that_all_needs_sign_in_says_who_renews_each_member_and_what_failed() {
    let world = World::new();
    world.weles.always("a", Run::started().stall());
    world.weles.always("b", Run::wrong_password());
    world.provider.always("c", Reply::bad_key());
    let setup = world.with_weles(&["b", "a"], Grant::fresh).spare_key("c");
    let gateway = setup.start().await;
    sign_in(&gateway, "b").await;
    let failure = failure(&gateway, "b").await;
    world.disown("a");
    world.disown("b");
    gateway.chat("main/m").await.refused(REAUTHORIZE);

    let report = gateway.report().await;
    assert!(report.cause("a").contains(TokenEndpoint::DISOWNED));
    let [a, b, c] = ["a", "b", "c"].map(|id| awaiting(&report, id));
    let expected = format!(
        "{NO_MODEL}{a} (renewed by the automatic Weles sign-in); \
         {b} (the automatic Weles sign-in that renews it failed: {failure}); \
         {c} (not renewed by the automatic Weles sign-in)"
    );
    let calls = world.provider.calls().len();
    for request in [gateway.request(Chat, "best"), gateway.stream(Chat, "any")] {
        let answer = request.answer().await;
        let refusal = answer.refused(REAUTHORIZE).after_attempts(0);
        assert_eq!(refusal.message, expected);
        assert_eq!(answer.header("x-brama-fixer"), Some("brama"));
    }
    assert_eq!(world.provider.calls().len(), calls);
    assert_eq!(world.provider.reads().len(), 0);
}

#[tokio::test]
async fn a_pool_that_nothing_renews_is_for_a_person_to_fix() {
    let provider = Provider::start();
    let gateway = super::two_routes(&provider).start().await;
    provider.always("a", Reply::bad_key());
    gateway.chat("one/m").await.refused(REAUTHORIZE);
    gateway.order("retire", "b").await;

    let answer = gateway.chat("any").await;
    let message = answer.refused(REAUTHORIZE).after_attempts(0).message;
    let a = awaiting(&gateway.report().await, "a");
    let unaided = " (not renewed by the automatic Weles sign-in)";
    let opening = format!("{NO_MODEL}{a}{unaided}; b: awaiting sign-in: ");
    assert!(
        message.starts_with(&opening) && message.ends_with(unaided),
        "{message}"
    );
    assert_eq!(answer.header("x-brama-fixer"), Some("person"));
}

#[tokio::test]
async fn the_ledgers_refusal_ends_with_each_failed_sign_in_that_still_stands() {
    let world = World::new();
    world.weles.once("a", Run::wrong_password());
    world.weles.once("c", Run::failure("CAPTCHA_SHOWN", false));
    world.provider.always("b", Reply::rate_limit(600));
    let setup = world.with_dead(&["c", "a"]).spare_key("b");
    let setup = setup.set("providers.main.models", json!(["m"]));
    let gateway = setup.start().await;
    let (first, second) = (failure(&gateway, "a").await, failure(&gateway, "c").await);
    gateway.chat("main/m").await;

    let assert_ending = async |ending: String| {
        let answer = gateway.chat("best").await;
        let message = answer.refused("provider_rate_limited").message;
        let report = gateway.report().await;
        let [a, c] = ["a", "c"].map(|id| awaiting(&report, id));
        let b = blocked_member(&message, &report, "b");
        assert_eq!(message, format!("{LEDGER}{a}; {b}; {c}{ending}"));
    };
    assert_ending(format!("{RENEWAL_FAILED}a: {first}; c: {second}")).await;

    world.weles.edit_login("a");
    assert_eq!(sign_in(&gateway, "a").await["state"], "signed_in");
    world.weles.always("a", Run::started().stall());
    for token in ["a.1-T1", "a.1-T2"] {
        world.provider.always(token, Reply::bad_key());
    }
    world.disown("a.1");
    gateway.chat("main/m").await;
    assert_ending(format!("{RENEWAL_FAILED}c: {second}")).await;
}

#[tokio::test]
async fn a_failed_discovery_ends_with_the_failed_sign_in_of_another_member() {
    let world = World::new();
    world.provider.lists(Reply::outage());
    world.weles.once("a", Run::wrong_password());
    let setup = world.with_dead(&["a"]);
    let setup = setup.file_grant("b", &Grant::fresh("b").flat());
    let gateway = setup.start().await;
    let ending = format!("{RENEWAL_FAILED}a: {}", failure(&gateway, "a").await);

    let refusal = gateway.chat("best").await.refused("dependency_unavailable");
    let message = refusal.says("Busy right now.").message;
    assert!(
        message.starts_with(UNDISCOVERED) && message.ends_with(&ending),
        "{message}"
    );
    assert_eq!(world.provider.readers(Provider::MODELS), ["b-T1"]);
}

#[tokio::test]
async fn a_selector_serves_as_soon_as_a_member_is_signed_in_again() {
    let (world, gate) = (World::new(), Gate::default());
    world.provider.offers(&["m"]);
    world.weles.once("a", Run::started().wait(&gate).signs_in());
    let gateway = world.with_dead(&["a"]).start().await;
    world.weles.until_runs("a", 1).await;
    gateway
        .chat("best")
        .await
        .refused(REAUTHORIZE)
        .says(NO_MODEL);

    gate.open();
    gateway.until_sign_in("a", "signed_in").await;
    gateway.chat("best").await.routed_to("main/m");
}

#[tokio::test]
async fn a_disowned_grant_whose_token_still_works_is_not_refused() {
    let world = World::new();
    world.provider.offers(&["m"]);
    world.tokens.revoke("a");
    world.weles.always("a", Run::started().stall());
    let gateway = world.with_weles(&["a"], Grant::due).start().await;
    gateway.until_credential("a", DISOWNED).await;

    gateway.chat("best").await.served_by("a");
}
