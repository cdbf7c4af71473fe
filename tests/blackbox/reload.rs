//! The config is read again without a restart.

use crate::support::*;

/// Takes `section.name` out of the config file.
fn remove_table(gateway: &Gateway, table: &str) {
    let mut config: toml::Table = gateway.setup.read("brama.toml").parse().unwrap();
    let (section, name) = table.split_once('.').unwrap();
    config[section]
        .as_table_mut()
        .unwrap()
        .remove(name)
        .unwrap();
    gateway.setup.write("brama.toml", config.to_string());
}

#[tokio::test]
async fn a_signal_an_admin_call_and_the_command_each_reload() {
    let provider = Provider::start();
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let point_at =
        |route: &'static str| move |setup: Setup| setup.set("aliases.fast", json!([route]));

    gateway.edit(point_at("main/by-signal"));
    gateway.chat("fast").await.refused("invalid_request");
    gateway.hang_up();
    gateway.until_logged("config_reloaded", 1).await;
    gateway.chat("fast").await.routed_to("main/by-signal");

    gateway.reconfigure(point_at("main/by-call")).await;
    gateway.chat("fast").await.routed_to("main/by-call");

    gateway.edit(point_at("main/by-command"));
    let as_client = gateway.post("/v1/admin/reload").answer().await;
    as_client.refused("forbidden");
    gateway.chat("fast").await.routed_to("main/by-call");
    let output = gateway.setup.run(&["reload"]).await;
    assert!(output.status.success(), "{output:?}");
    gateway.chat("fast").await.routed_to("main/by-command");
    gateway.until_logged("config_reloaded", 3).await;
}

#[tokio::test]
async fn a_bad_file_is_refused_with_its_line_and_none_of_it_takes_effect() {
    let provider = Provider::start();
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    gateway.edit(|setup| setup.set("aliases.fast", json!(["main/m"])));
    let good = gateway.setup.read("brama.toml");
    let line = format!("brama.toml:{}", good.lines().count() + 2);

    let faults = [
        "[limits]\nmax_atempts = 3".to_owned(),
        "[accounts.b]\nprovider = \"absent\"".to_owned(),
        "[clients.new]\nkey = { file = \"missing.key\" }".to_owned(),
        format!("[clients.new]\nkey = \"{}", secret("pasted")),
    ];
    for fault in &faults {
        gateway
            .setup
            .write("brama.toml", format!("{good}{fault}\n"));
        let answer = gateway.reload().await;
        answer.refused("invalid_request").says(&line);
        assert_absent(SECRET_MARK, "the refusal", &answer.body);
        gateway.chat("main/m").await.served_by("a");
        gateway.chat("fast").await.refused("invalid_request");
    }

    gateway.hang_up();
    let lines = gateway.until_logged("config_reload_failed", faults.len() + 1);
    assert!(lines.await.pop().unwrap().to_string().contains(&line));
    gateway.chat("main/m").await.served_by("a");

    let command = gateway.setup.command(&["reload"]);
    gateway
        .setup
        .write("brama.toml", format!("{good}{}\n", faults[0]));
    let output = Output::of(command).await;
    assert!(!output.says(&line).status.success());
    assert!(gateway.logged("config_reloaded").is_empty());
    gateway.stop_and_assert_nowhere(&[SECRET_MARK]).await;
}

#[tokio::test]
async fn a_file_that_has_gone_is_not_taken_for_an_empty_one() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    std::fs::remove_file(gateway.setup.path("brama.toml")).unwrap();
    gateway.reload().await.refused("invalid_request");
    gateway.chat("main/m").await.served_by("a");
}

#[tokio::test]
async fn accounts_and_providers_come_change_and_go() {
    let (provider, moved) = (Provider::start(), Provider::start());
    let mut gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    let add = |setup: Setup| setup.provider("new", &provider, "openai", &["c"]);
    gateway.reconfigure(add).await;
    gateway.chat("new/m").await.served_by("c");

    gateway
        .reconfigure(|setup| setup.set("accounts.a.priority", 9))
        .await;
    gateway.chat("main/m").await.served_by("b");

    let url = moved.base_url("openai");
    let change = |setup: Setup| {
        (setup.set("providers.main.base_url", url)).secret("accounts.b.api_key", "replaced")
    };
    gateway.reconfigure(change).await;
    gateway.chat("main/m").await.served_by("b");
    assert_eq!(moved.callers(), ["replaced"]);

    for table in ["accounts.b", "accounts.c", "providers.new"] {
        remove_table(&gateway, table);
    }
    assert_eq!(gateway.reload().await.status, 200);
    gateway.chat("main/m").await.served_by("a");
    gateway.chat("new/m").await.refused("invalid_request");
    assert_eq!(gateway.report().await.ids(), ["a"]);
}

#[tokio::test]
async fn client_keys_allowlists_and_limits_change_at_once() {
    let provider = Provider::start();
    let mut gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    let narrow = |setup: Setup| {
        (setup.set("clients.ci.models", json!(["main/m"]))).set("limits.max_attempts", 1)
    };
    gateway.reconfigure(narrow).await;
    gateway.chat("main/n").await.refused("forbidden");
    provider.once("a", Reply::outage());
    let refusal = gateway
        .chat("main/m")
        .await
        .refused("dependency_unavailable");
    refusal.after_attempts(1);

    gateway
        .reconfigure(|setup| setup.secret("clients.ci.key", "next"))
        .await;
    gateway.chat("main/m").await.refused("unauthenticated");
    let request = gateway.anonymous(reqwest::Method::POST, Chat.path());
    let request = request.bearer_auth(secret("next"));
    let answer = request.json(&Chat.request("main/m", "Hi")).answer().await;
    assert_eq!(answer.status, 200);
}

#[tokio::test]
async fn blocks_verdicts_usage_and_added_accounts_survive() {
    let provider = Provider::start();
    provider.once("blocked", Reply::rate_limit(600));
    provider.once("refused", Reply::bad_key());
    let setup = Setup::pool(&provider, "openai", &["retired", "blocked", "refused"]);
    let mut gateway = setup.start().await;
    gateway.order("retire", "retired").await;
    let added = json!({"subscription_id": "added", "provider": "main", "api_key": secret("added")});
    assert_eq!(gateway.verdict("add", &added).await["ok"], true);
    gateway.chat("main/m").await.served_by("added");
    gateway.measured("added", "requests", 1).await;
    let before = gateway.report().await;

    let change = |setup: Setup| {
        (setup.set("accounts.blocked.max_concurrent", 4)).set("providers.main.models", json!(["m"]))
    };
    gateway.reconfigure(change).await;
    let after = gateway.report().await;
    for id in before.ids() {
        for field in ["blocks", "credential", "retired", "measured"] {
            assert_eq!(after.account(id)[field], before.account(id)[field], "{id}");
        }
    }
    (gateway.chat("main/m").await.served_by("added")).after_attempts(1);
}

#[tokio::test]
async fn a_grant_keeps_its_rotated_token() {
    let world = crate::renewal::world::World::new();
    let mut gateway = world.with_file(&Grant::expired("a").flat()).start().await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");

    gateway
        .reconfigure(|setup| setup.set("accounts.a.priority", 5))
        .await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T2");
    gateway.act("refresh", "a", "refreshed").await;
    assert_eq!(world.tokens.presented(), ["a-R1", "a-R2"]);
}

#[tokio::test]
async fn a_running_stream_ends_whole_even_if_its_account_is_removed() {
    let (provider, gate) = (Provider::start(), Gate::default());
    let begun = Reply::stream(Chat.opening("id") + &Chat.text("Hello"));
    provider.once("a", begun.wait(&gate).send(Chat.closing()));
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    let mut stream = gateway.stream(Chat, "main/m").open().await;
    stream.read_until("Hello").await;

    remove_table(&gateway, "accounts.a");
    assert_eq!(gateway.reload().await.status, 200);
    gateway.chat("main/m").await.served_by("b");
    gate.open();
    assert_eq!(
        stream.finish().await.events(),
        events(&Chat.stream("id", "Hello"))
    );
}

#[tokio::test]
async fn no_request_fails_while_reloads_run() {
    let provider = Provider::start();
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let client = Client::clone(&gateway);

    let traffic = async {
        for _ in 0..60 {
            client.chat("main/m").await.served_by("a");
        }
    };
    let reloads = async {
        for priority in 1..12 {
            let change = |setup: Setup| setup.set("accounts.a.priority", priority);
            gateway.reconfigure(change).await;
        }
    };
    tokio::join!(traffic, reloads);
    assert_eq!(gateway.measured("a", "requests", 60).await["requests"], 60);
}

#[tokio::test]
async fn a_provider_that_moves_is_asked_for_its_models_again() {
    let (provider, moved) = (Provider::start(), Provider::start());
    provider.offers(&["old"]);
    moved.offers(&["new"]);
    let mut gateway = Setup::pool(&provider, "ollama", &["a"]).start().await;
    gateway.chat("any").await.routed_to("main/old");

    let url = moved.base_url("ollama");
    gateway
        .reconfigure(|setup| setup.set("providers.main.base_url", url))
        .await;
    until("the new list", async || {
        gateway.routes().await == ["main/new"]
    })
    .await;
}
