//! `brama accounts`, against a running gateway.

use super::world::*;
use crate::support::*;

async fn accounts(gateway: &Gateway, args: &str, input: &str) -> Output {
    let args: Vec<_> = ["accounts"].into_iter().chain(args.split(' ')).collect();
    let output = gateway.setup.run_with_input(&args, input).await;
    assert_absent(SECRET_MARK, "the command's output", &output.text());
    output
}

async fn succeeds(gateway: &Gateway, args: &str, input: &str) -> Output {
    let output = accounts(gateway, args, input).await;
    assert!(output.status.success(), "{args}: {output:?}");
    output
}

async fn fails(gateway: &Gateway, args: &str, input: &str) -> Output {
    let output = accounts(gateway, args, input).await;
    assert_eq!(output.status.code(), Some(1), "{args}: {output:?}");
    output
}

#[tokio::test]
async fn add_reads_a_key_or_a_grant_from_stdin_and_remove_takes_it_away() {
    let world = World::new();
    world.vault.put("new", &Grant::fresh("vault").flat());
    let gateway = world.setup("openai").spare_key("old").start().await;

    for (flags, input, token) in [
        (" --max-concurrent 2", format!("{}\n", secret("key")), "key"),
        (
            "",
            format!("{:#}\n", Grant::fresh("own").claude()),
            "own-T1",
        ),
        (" --skarbiec item-new", String::new(), "vault-T1"),
    ] {
        let args = format!("add new --provider main --priority 1{flags}");
        succeeds(&gateway, &args, &input).await.says("new");
        assert_eq!(world.token_used(&gateway, "new").await, token);
        succeeds(&gateway, "remove new", "").await;
        gateway.chat("main/m").await.served_by("old");
    }
}

#[tokio::test]
async fn add_takes_no_key_only_when_told_so_and_never_one_from_its_arguments() {
    let world = World::new();
    let gateway = world.setup("ollama").start().await;

    fails(&gateway, "add new --provider main", "").await;
    let torn = format!(r#"{{"access_token": "{}""#, secret("new"));
    fails(&gateway, "add new --provider main", &torn).await;
    let output = accounts(&gateway, "add new --provider main --api-key x", "").await;
    assert_eq!(output.status.code(), Some(2), "{output:?}");

    succeeds(&gateway, "add new --provider main --no-key", "").await;
    assert!(gateway.report().await.ids().contains(&"new"));
}

#[tokio::test]
async fn each_action_takes_effect_and_its_verdict_is_the_exit_code() {
    let world = World::new();
    let setup = world.with_file(&Grant::fresh("a").flat());
    let gateway = setup.spare_key("b").start().await;

    succeeds(&gateway, "retire a --reason holiday", "").await;
    gateway.chat("main/m").await.served_by("b");
    let line = &gateway.journal("subscription_retire", 1).await[0];
    assert_eq!(line["reason"], "holiday");
    succeeds(&gateway, "reinstate a", "").await;

    world.provider.once("a-T1", Reply::rate_limit(3600));
    gateway
        .chat("main/m")
        .await
        .served_by("b")
        .after_attempts(2);
    succeeds(&gateway, "unblock a", "").await;
    let output = succeeds(&gateway, "refresh a --json", "").await;
    let verdict: Value = serde_json::from_str(&output.stdout).unwrap();
    assert_eq!(verdict["result"], "refreshed");
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");

    world.tokens.revoke("a");
    let output = fails(&gateway, "refresh a", "").await;
    output.says(TokenEndpoint::DISOWNED);
    fails(&gateway, "retire nobody", "").await.says("nobody");
    fails(&gateway, "remove a", "").await.says("config");
}

#[tokio::test]
async fn sign_in_shows_stages_and_waits_as_they_happen() {
    let (world, gate) = (World::new(), Gate::default());
    let run = Run::started().stage("google_2fa_check");
    let run = run.asks("Confirm on your phone\u{1b}[2J").wait(&gate);
    world
        .weles
        .once("a", run.stage("token_exchange").signs_in());
    let gateway = world.settled(world.with_weles(&["a"], Grant::fresh)).await;

    let mut command = gateway.setup.spawn(&["accounts", "sign-in", "a"], "shown");
    until("the wait to be shown", async || {
        gateway
            .setup
            .read("shown")
            .contains("Confirm on your phone")
    })
    .await;
    assert_eq!(command.try_wait().unwrap(), None);
    gate.open();

    let status = within("the command to end", command.wait()).await.unwrap();
    let shown = gateway.setup.read("shown");
    assert!(status.success(), "{shown}");
    for stage in ["google_2fa_check", "token_exchange"] {
        assert_eq!(shown.matches(stage).count(), 1, "{shown}");
    }
    assert_absent("\u{1b}[2J", "the command's output", &shown);
    assert_eq!(world.token_used(&gateway, "a").await, "a.1-T2");
}

#[tokio::test]
async fn a_sign_in_that_fails_or_is_not_run_says_why_and_exits_non_zero() {
    let world = World::new();
    world.weles.once("a", Run::wrong_password());
    let gateway = world.settled(world.with_weles(&["a"], Grant::fresh)).await;

    let output = fails(&gateway, "sign-in a", "").await;
    output.says("Weles saw GOOGLE_PASSWORD_REJECTED.");
    fails(&gateway, "sign-in a", "").await.says("not run");
    let output = fails(&gateway, "list", "").await;
    output.says("GOOGLE_PASSWORD_REJECTED");

    world.weles.edit_login("a");
    let output = succeeds(&gateway, "sign-in a --json", "").await;
    let verdict: Value = serde_json::from_str(&output.stdout).expect(&output.stdout);
    assert_eq!(verdict["ok"], true);
}
