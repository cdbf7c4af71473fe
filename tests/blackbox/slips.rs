//! The slips that people make in a config, a key or a command line: each is read as it was meant,
//! or refused with its fix.

use crate::support::*;

#[tokio::test]
async fn a_value_that_would_be_misread_is_refused_with_its_line_and_fix() {
    let setup = Setup::bare();
    let pasted = format!("translate_to = '{}'", secret("pasted"));
    for (table, line, fix) in [
        ("limits", "max_body = 64", "64MiB"),
        ("limits", "stream_idle = '5M'", "`m` for minutes"),
        ("limits", "max_attempts = '3'", "without quotes"),
        ("server", "listen = 'localhost:8080'", "127.0.0.1:8080"),
        ("accounts", "provider = 'openai'", "[accounts.NAME]"),
        ("accounts.a", "provider = 'OpenAI'", "built in: openai, "),
        ("providers.openai", "models = 'gpt-5'", "a list"),
        ("providers.openai", &pasted, "`chat`"),
        (
            "providers.anthropic",
            "base_url = 'http://127.0.0.1:1/v1/'",
            "not end in /v1",
        ),
        (
            "providers.openai",
            "base_url = 'http://127.0.0.1:1/v1/responses'",
            "not end in /responses",
        ),
    ] {
        setup.write("brama.toml", format!("[{table}]\n{line}\n"));
        let output = setup.run(&["check"]).await;
        assert!(!output.says("brama.toml:2").says(fix).status.success());
        assert_absent(SECRET_MARK, "the output", &output.text());
    }
}

#[tokio::test]
async fn a_key_with_shell_text_around_it_is_refused_and_a_padded_one_is_not() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let (setup, key) = (&gateway.setup, secret("b"));
    let add = ["accounts", "add", "b", "--provider", "main"];

    for text in [
        format!("\"{key}\""),
        format!("'{key}'"),
        format!("export OPENAI_API_KEY={key}"),
    ] {
        setup.write("a.key", &text);
        let exported = Setup::bare().env("OPENAI_API_KEY", &text);
        for output in [
            setup.run(&["check"]).await,
            setup.run_with_input(&add, &text).await,
            exported.run(&["check"]).await,
        ] {
            assert!(!output.says("quotes or NAME=").status.success());
            assert_absent(SECRET_MARK, "the output", &output.text());
        }
    }
    setup.write("a.key", "c2VjcmV0_KEY==");
    setup.run(&["check"]).await.succeeded();
}

#[tokio::test]
async fn a_path_may_start_at_the_home_folder() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]);
    setup.write("home/keys/a", secret("from-home"));
    let home = setup.path("home");
    let gateway = setup
        .env("HOME", home.to_str().unwrap())
        .set("accounts.a.api_key", json!({"file": "~/keys/a"}))
        .start()
        .await;

    gateway.chat("main/m").await.served_by("a");
    assert_eq!(provider.callers(), ["from-home"]);
}

#[tokio::test]
async fn an_empty_config_variable_counts_as_unset() {
    let setup = Setup::new().env("BRAMA_CONFIG", "");
    let output = setup.run(&["check"]).await;
    output.succeeded().says("brama.toml is valid");
}

#[tokio::test]
async fn a_bad_address_is_blamed_on_the_variable_that_holds_it() {
    let setup = Setup::bare()
        .env("AZURE_OPENAI_API_KEY", secret("a"))
        .env("AZURE_OPENAI_ENDPOINT", "my-resource");
    let output = setup.run(&["check"]).await;
    output.says("AZURE_OPENAI_ENDPOINT must be a whole URL");
}

#[tokio::test]
async fn a_reload_names_the_changes_that_wait_for_a_restart_until_they_are_undone() {
    let setup = Setup::new().on_sqlite().master_key(MASTER_KEY);
    let mut gateway = setup.start().await;
    // The gateway was started with --listen, which the file does not override.
    gateway.edit(|setup| {
        (setup.master_key(&"ab".repeat(32)))
            .set("limits.max_waiting", 1)
            .set("server.listen", "127.0.0.1:1")
    });
    for _ in 0..2 {
        let output = gateway.setup.run(&["reload"]).await;
        output.says("take a restart: server.master_key, limits.max_waiting.");
    }

    gateway.edit(|setup| setup.master_key(MASTER_KEY).set("limits.max_waiting", 1024));
    assert_eq!(gateway.reload().await.json()["needs_restart"], json!([]));
}

#[tokio::test]
async fn a_reload_names_a_changed_address() {
    let (gateway, client, setup) = Setup::new().embed().await;

    let setup = setup.set("server.listen", "127.0.0.1:1");
    setup.config_file();
    let reload = client.admin(reqwest::Method::POST, "/v1/admin/reload");
    let report = reload.answer().await.json();
    assert_eq!(report["needs_restart"], json!(["server.listen"]));
    gateway.shutdown().await;
}

#[tokio::test]
async fn a_reload_refuses_a_provider_at_the_address_that_the_gateway_was_given() {
    let provider = Provider::start();
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    gateway.edit(|setup| setup.set("providers.main.base_url", "http://127.0.0.1:0/v1"));
    let answer = gateway.reload().await;
    answer.refused("invalid_request").says("own address");
    gateway.chat("main/m").await.served_by("a");
}

#[tokio::test]
async fn with_url_the_exported_token_beats_that_of_the_config_at_hand() {
    let gateway = Setup::new().start().await;
    let elsewhere = Setup::bare()
        .secret("server.admin_token", "of-another-gateway")
        .env("BRAMA_ADMIN_TOKEN", secret(ADMIN));

    let output = elsewhere
        .run(&["keys", "list", "--url", &gateway.url])
        .await;
    output.succeeded().says("ci");
}

#[tokio::test]
async fn a_server_that_is_not_brama_is_not_said_to_be_down() {
    let provider = Provider::start();
    provider.offers(&["m"]);
    let url = format!("{}/v1/models?", provider.url);
    let output = Setup::new().run(&["keys", "list", "--url", &url]).await;
    assert!(!output.says("not a report").status.success());
}

#[tokio::test]
async fn key_commands_read_commas_as_lists_and_name_the_flag_that_is_wrong() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    let run = async |line: &str| {
        gateway
            .setup
            .run(&line.split(' ').collect::<Vec<_>>())
            .await
    };

    run("keys create new --model main/m,best --account a,b --max-wait 90s")
        .await
        .succeeded();
    let list: Value = serde_json::from_str(&run("keys list --json").await.stdout).unwrap();
    let new = &list["keys"][1];
    assert_eq!(new["models"], json!(["main/m", "best"]));
    assert_eq!(new["accounts"], json!(["a", "b"]));
    assert_eq!(new["max_wait"], "1m 30s");

    for (line, flag) in [
        ("keys create other --max-wait soon", "--max-wait"),
        ("keys usage --since week", "--since"),
        ("keys usage --by hour,day", "--by"),
    ] {
        assert!(!run(line).await.says(flag).status.success());
    }
}

#[tokio::test]
async fn the_banner_does_not_offer_a_revoked_key() {
    let provider = Provider::start();
    let setup = Setup::bare().provider("main", &provider, "openai", &["a"]);
    let mut gateway = setup.start().await;
    gateway
        .setup
        .run(&["keys", "revoke", "default"])
        .await
        .succeeded();

    gateway.restart().await;
    until("the banner", async || gateway.stdout().contains("curl ")).await;
    assert!(gateway.stdout().contains("brama keys create"));
    assert_absent("client.key", "the banner", &gateway.stdout());
}

#[tokio::test]
async fn explain_does_not_call_a_bare_name_unknown_before_the_lists_are_read() {
    let provider = Provider::start();
    provider.offers(&["m"]);
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let explain = async |name| gateway.setup.run(&["explain", name]).await;

    explain("m").await.says("`brama models`");
    assert!(provider.reads().is_empty());
    gateway.setup.run(&["models"]).await.succeeded();
    explain("m").await.says("would be served");
    explain("n").await.says("no provider lists 'n'");
}

#[tokio::test]
async fn a_backup_says_when_the_state_folder_has_no_ledger() {
    let setup = Setup::bare();
    let output = setup.run(&["state", "backup", "copy.sqlite"]).await;
    assert!(!output.says("BRAMA_STATE_DIR").status.success());
    assert!(!setup.path("copy.sqlite").exists());
}

#[tokio::test]
async fn a_key_pasted_as_a_files_name_is_not_shown() {
    let pasted = "sk-proj-Ab3dEf6hIj9lMn2pQr5tUv8x";
    let setup = Setup::new().set("clients.ci.key", json!({"file": pasted}));
    let output = setup.run(&["check"]).await;
    assert_absent(pasted, "the error", &output.says("takes a path").text());
}
