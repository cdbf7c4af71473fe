//! Following a run: its stages, its waits for a person, and reattaching to it.

use super::world::*;
use crate::support::*;

#[tokio::test]
async fn a_wait_for_a_person_is_logged_and_reported_until_the_next_stage() {
    let (world, confirmed, done) = (World::new(), Gate::default(), Gate::default());
    let run = Run::started().stage("google_2fa_check");
    let run = run.asks("Confirm on your phone").wait(&confirmed);
    (world.weles).once("a", run.stage("token_exchange").wait(&done).signs_in());
    let gateway = world.with_dead(&["a"]).start().await;
    let progress = async |words: &str| {
        until(words, async || {
            let lines = gateway.logged("credential_sign_in_progress");
            lines.iter().any(|line| line.to_string().contains(words))
        })
        .await;
        eventually(words, async || {
            let found = gateway.report().await.sign_in("a").clone();
            found.to_string().contains(words).then_some(found)
        })
        .await
    };

    let waiting = progress("Confirm on your phone").await;
    assert_eq!(waiting["state"], "running");
    assert_eq!(waiting["stages"], json!(["google_2fa_check"]));
    assert_says(&waiting["waiting_for"], "Confirm on your phone");
    let table = gateway.setup.run(&["accounts", "list"]).await;
    let run_id = Weles::run_id("a");
    table
        .says("Confirm on your phone")
        .says(&run_id)
        .says("one@example.com");
    assert_eq!(waiting["run_id"], run_id);
    assert_eq!(
        gateway.logged("credential_sign_in_progress")[1]["run_id"],
        run_id
    );
    let metrics = gateway
        .admin(reqwest::Method::GET, "/metrics")
        .answer()
        .await
        .body;
    assert!(
        metrics.contains(r#"needs_person{account="a",provider="main"} 1"#),
        "{metrics}"
    );

    confirmed.open();
    assert_eq!(progress("token_exchange").await["waiting_for"], Value::Null);
    done.open();
    gateway.until_sign_in("a", "signed_in").await;
}

#[tokio::test]
async fn blank_lines_unknown_events_odd_requests_and_huge_output_do_not_spoil_a_run() {
    let world = World::new();
    let run = Run::started()
        .raw("\n  \r\n")
        .event(json!({"event": "weather", "stage": 7, "ok": false}))
        .event(json!({"event": "operator_request", "request": {}}))
        .event(json!({"event": "operator_request",
                      "request": {"unreadable": true, "line": RAW_OUTPUT}}))
        .stage("étape_finale")
        .delivers()
        .event(json!({"event": "result", "ok": true,
                      "stdout_tail": RAW_OUTPUT.repeat(100_000)}))
        .raw("nothing after the result is read\n");
    world.weles.once("a", run.stall());
    let mut gateway = world.with_dead(&["a"]).start().await;

    let found = gateway.until_sign_in("a", "signed_in").await;
    assert_eq!(found["waiting_for"], Value::Null);
    assert_eq!(world.weles.runs("a"), 1);
    gateway.stop_and_assert_nowhere(&[RAW_OUTPUT]).await;
}

#[tokio::test]
async fn a_cut_stream_is_reattached_within_the_same_attempt() {
    let (world, gate) = (World::new(), Gate::default());
    world.weles.once("a", Run::started().stage("one").cut());
    let replayed = || Run::joined().stage("one").stage("two");
    world.weles.once("a", replayed());
    (world.weles).once("a", replayed().stage("three").wait(&gate).signs_in());
    let gateway = world.with_dead(&["a"]).start().await;

    let stages = eventually("the third stage", async || {
        let stages = gateway.report().await.sign_in("a")["stages"].clone();
        stages.to_string().contains("three").then_some(stages)
    });
    assert_eq!(stages.await, json!(["one", "two", "three"]));
    gate.open();

    let lines = gateway.journal("subscription_sign_in", 1).await;
    assert_eq!(lines[0]["result"], "signed_in");
    let requests = world.weles.requests("/reauth", "a");
    assert_eq!(requests, vec![requests[0].clone(); 3]);
}

#[tokio::test]
async fn a_run_that_cannot_be_rejoined_is_waited_for_and_no_second_one_starts() {
    for is_old in [false, true] {
        let (world, gate) = (World::new(), Gate::default());
        if is_old {
            world.weles.downgrade();
        }
        world
            .weles
            .once("a", Run::started().stage("one").wait(&gate).cut());
        let gateway = world
            .with_dead(&["a"])
            .set("maintenance.interval", OFTEN)
            .start()
            .await;
        gateway.until_logged("credential_sign_in_progress", 1).await;

        // A request to rejoin it now gets a 409.
        world.weles.edit_login("a");
        gate.open();
        until("two looks at the run", async || {
            world.weles.server.reads().len() >= 2
        })
        .await;
        assert_eq!(gateway.report().await.sign_in("a")["state"], "running");
        world.vault.put("a", &Grant::fresh("late").flat());
        world.weles.end_unseen("a");
        gateway.until_sign_in("a", "signed_in").await;
        assert_eq!(
            (world.weles.resolves("a"), world.weles.runs("a")),
            (1, if is_old { 1 } else { 2 })
        );
    }
}

#[tokio::test]
async fn a_grant_delivered_just_before_a_cut_is_used_and_no_second_browser_starts() {
    let world = World::new();
    world
        .weles
        .once("a", Run::started().delivers().exits().cut());
    let setup = world.with_dead(&["a"]);
    let gateway = setup.set("maintenance.interval", OFTEN).start().await;

    gateway.until_served_by("a", Chat, "main/m").await;
    assert!(world.provider.last_call().account.starts_with("a.1-"));
    assert_eq!(gateway.report().await.sign_in("a")["failure"], Value::Null);
}

#[tokio::test]
async fn an_operator_who_asks_during_a_run_starts_no_other() {
    let (world, gate) = (World::new(), Gate::default());
    (world.weles).once("a", Run::started().stage("one").wait(&gate).signs_in());
    let gateway = world.with_dead(&["a"]).start().await;
    gateway.until_logged("credential_sign_in_progress", 1).await;

    let verdict = gateway.act("sign-in", "a", "not_started").await;
    assert_says(&verdict["detail"], "a sign-in is running already");
    assert_eq!(
        verdict["subscription"]["automatic_sign_in"]["state"],
        "running"
    );
    gate.open();
    gateway.until_sign_in("a", "signed_in").await;
    assert_eq!(world.weles.runs("a"), 1);
}
