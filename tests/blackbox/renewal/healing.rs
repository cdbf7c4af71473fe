//! A dead grant is signed in again through Weles, with no operator.

use futures_util::future::join_all;

use super::world::*;
use crate::support::*;

#[tokio::test]
async fn a_503_leads_to_one_sign_in_however_many_callers_retry_and_then_to_200() {
    let (world, gate) = (World::new(), Gate::default());
    let run = Run::started().stage("browser_started").wait(&gate);
    world.weles.once("a", run.signs_in());
    let setup = world.with_weles(&["a"], Grant::fresh);
    let mut gateway = setup
        .set("providers.main.weles_name", "codex")
        .start()
        .await;
    gateway.chat("main/m").await.served_by("a");
    let revision = world.weles.identity("a")["account_revision"].clone();

    world.disown("a");
    for _ in 0..3 {
        for answer in join_all((0..10).map(|_| gateway.chat("main/m"))).await {
            assert!(answer.refused(REAUTHORIZE).should_retry);
            assert_eq!(answer.header("x-brama-fixer"), Some("brama"));
        }
        world.weles.until_runs("a", 1).await;
    }
    gateway.until_sign_in("a", "running").await;
    gate.open();
    gateway.until_served_by("a", Chat, "main/m").await;

    let resolve = json!({"provider": "codex", "subscription_id": "a", "login_item": null});
    assert_eq!(world.weles.requests("/reauth/resolve", "a"), [resolve]);
    let run = json!({"provider": "codex", "subscription_id": "a", "login_item": "login-a",
                     "account_revision": revision});
    assert_eq!(world.weles.requests("/reauth", "a"), [run]);
    assert_eq!(world.tokens.presented(), ["a-R1", "a.1-R1"]);
    assert_eq!(world.provider.last_call().account, "a.1-T2");
    world.vault.until_holds("a", "a.1-R2").await;

    let sign_in = gateway.until_sign_in("a", "signed_in").await;
    assert_eq!(sign_in["last_attempt"]["result"], "signed_in");
    assert_eq!(gateway.report().await.0["ok"], true);
    (gateway.stop_and_assert_nowhere(&[SECRET_MARK, RAW_OUTPUT])).await;
    assert_eq!(gateway.logged("credential_signed_in").len(), 1);

    gateway.restart().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a.1-T2");
    let report = gateway.report().await;
    assert_eq!(report.sign_in("a")["last_attempt"], sign_in["last_attempt"]);
}

#[tokio::test]
async fn a_failed_sign_in_is_the_cause_in_the_next_refusal_and_survives_a_kill() {
    let world = World::new();
    world.weles.once("a", Run::wrong_password());
    let mut gateway = world.with_dead(&["a"]).start().await;
    let failure = gateway.until_sign_in("a", "failed").await["failure"].clone();
    assert_eq!(failure["code"], "GOOGLE_PASSWORD_REJECTED");
    assert_eq!(failure["stage"], "google_email");
    let line = &gateway.until_logged("credential_sign_in_failed", 1).await[0];
    let point = "brama.subscriptions.automatic-sign-in";
    assert_eq!(line["envelope"]["failure_point"], point);

    let mut messages = Vec::new();
    for _ in 0..2 {
        let answer = gateway.chat("main/m").await;
        assert_eq!(answer.header("x-brama-fixer"), Some("person"));
        let refusal = answer.refused(REAUTHORIZE).after_attempts(0);
        let refusal = refusal.says("Weles saw GOOGLE_PASSWORD_REJECTED.");
        messages.push(refusal.says("google_email").message);

        let report = gateway.report().await;
        assert_eq!(report.sign_in("a")["failure"], failure);
        assert_eq!(report.0["ok"], false);
        let error = &report.0["errors"][0];
        assert_eq!(error["failure_point"], point);
        assert_eq!(error["impact"], "one automatic sign-in");
        assert_eq!(error["error_code"], "config");
        assert_eq!(error["context"]["subscription"], "a");
        assert!(!error["context"]["attempted_at_ms"].is_null(), "{error}");
        gateway.restart().await;
    }
    assert_eq!(messages[0], messages[1]);
    assert_eq!(world.weles.runs("a"), 1);
    (gateway.stop_and_assert_nowhere(&[SECRET_MARK, RAW_OUTPUT])).await;
}

#[tokio::test]
async fn a_dead_standby_account_is_found_and_signed_in_while_another_serves() {
    let world = World::new();
    world.tokens.revoke("b");
    let grant = |id: &str| Grant::lasting(id, if id == "a" { 3600 } else { 301 });
    let setup = world.with_weles(&["a", "b"], grant);
    let mut gateway = setup.set("maintenance.interval", OFTEN).start().await;

    until("`b` to be signed in", async || {
        gateway.chat("main/m").await.served_by("a");
        gateway.report().await.sign_in("b")["state"] == "signed_in"
    })
    .await;
    gateway.report().await.assert_all_healthy();
    gateway.stop().await;
    assert_eq!((world.weles.runs("a"), world.weles.runs("b")), (0, 1));
    assert_eq!(gateway.logged("credential_refresh_failed").len(), 1);
}

#[tokio::test]
async fn a_change_of_state_wakes_maintenance_though_no_caller_was_refused() {
    let world = World::new();
    let setup = world.with_weles(&["a"], Grant::fresh).spare_key("b");
    let gateway = setup.start().await;
    gateway.chat("main/m").await.served_by("a");

    world.disown("a");
    gateway.chat("main/m").await.served_by("b");
    gateway.until_sign_in("a", "signed_in").await;
}

#[tokio::test]
async fn two_accounts_under_one_email_stay_two_and_keep_their_settings_and_history() {
    let world = World::new();
    let gateway = world
        .settled(world.with_weles(&["a", "b"], Grant::fresh))
        .await;
    gateway.chat("main/m").await.served_by("a");

    for id in ["a", "b", "a"] {
        assert_eq!(sign_in(&gateway, id).await["state"], "signed_in");
    }
    assert_eq!(gateway.report().await.ids(), ["a", "b"]);
    assert_eq!(world.token_used(&gateway, "a").await, "a.2-T2");
    assert_eq!(gateway.measured("a", "requests", 2).await["requests"], 2);
    world.vault.until_holds("b", "b.1-R2").await;
}

#[tokio::test]
async fn sign_ins_take_turns_while_refreshes_go_on() {
    let (world, gate, dead) = (World::new(), Gate::default(), ["a", "b", "c"]);
    for id in dead {
        world.weles.once(id, Run::started().wait(&gate).signs_in());
    }
    let setup = world.with_dead(&dead);
    let gateway = setup
        .file_grant("d", &Grant::fresh("d").flat())
        .start()
        .await;
    let runs = || dead.map(|id| world.weles.runs(id));
    for id in dead {
        gateway.until_credential(id, DISOWNED).await;
    }
    until("a run", async || runs().contains(&1)).await;

    gateway.maintain().await;
    gateway.act("refresh", "d", "refreshed").await;
    gateway.round_trips().await;
    assert_eq!(runs().iter().sum::<usize>(), 1);
    gate.open();
    for id in dead {
        gateway.until_sign_in(id, "signed_in").await;
    }
    assert_eq!(runs(), [1, 1, 1]);
}

#[tokio::test]
async fn a_run_that_hangs_gives_way_to_the_next_account() {
    let world = World::new();
    world
        .weles
        .always("a", Run::started().stage("browser_login").stall());
    world.tokens.revoke("a");
    let grant = |id: &str| Grant::lasting(id, if id == "a" { -60 } else { 3600 });
    let setup = world.with_weles(&["a", "b"], grant);
    let gateway = setup.set("weles.timeout", "700ms").start().await;
    world.weles.until_runs("a", 1).await;

    world.disown("b");
    gateway.until_served_by("b", Chat, "main/m").await;
    let first = &gateway.journal("subscription_sign_in", 1).await[0];
    assert_eq!(first["subscription_id"], "a");
    assert_eq!(first["result"], "failed");
}

#[tokio::test]
async fn no_sign_in_begins_during_the_accounts_refresh() {
    let world = World::new();
    let gate = world.tokens.hold_once();
    let gateway = world.with_weles(&["a"], Grant::due).start().await;
    world.tokens.until_presented(1).await;

    let request = gateway.action("sign-in", &json!({"subscription_id": "a"}));
    let asked = request.in_background();
    gateway.round_trips().await;
    gateway.chat("main/m").await.served_by("a");
    assert_eq!(world.weles.runs("a"), 0);

    gate.open();
    assert_eq!(asked.await.unwrap().json()["result"], "started");
    gateway.until_sign_in("a", "signed_in").await;
}

#[tokio::test]
async fn no_refresh_touches_the_item_during_the_accounts_sign_in() {
    let (world, gate) = (World::new(), Gate::default());
    (world.weles).once("a", Run::started().wait(&gate).signs_in());
    let gateway = world.settled(world.with_weles(&["a"], Grant::fresh)).await;
    gateway.act("sign-in", "a", "started").await;

    let request = gateway.action("refresh", &json!({"subscription_id": "a"}));
    let asked = request.in_background();
    gateway.maintain().await;
    gateway.round_trips().await;
    gateway.chat("main/m").await.served_by("a");
    assert!(world.tokens.presented().is_empty());

    gate.open();
    asked.await.unwrap();
    gateway.until_sign_in("a", "signed_in").await;
    assert_eq!(world.tokens.presented()[0], "a.1-R1");
}

#[tokio::test]
async fn a_slow_refresh_of_one_account_does_not_hold_up_the_sign_in_of_another() {
    let world = World::new();
    world.tokens.hold_once();
    let grant = |id: &str| Grant::lasting(id, if id == "slow" { 240 } else { 3600 });
    let gateway = world.settled(world.with_weles(&["a", "slow"], grant)).await;
    world.tokens.until_presented(1).await;

    world.disown("a");
    gateway.chat("main/m").await.served_by("slow");
    gateway.until_sign_in("a", "signed_in").await;
}
