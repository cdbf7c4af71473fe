//! `brama run`, with scripts that print what they were started with. tests/sdk runs the real agents.

use std::{fs, os::unix::fs::PermissionsExt};

use crate::support::*;

async fn with_programs() -> Gateway {
    let setup = Setup::pool(&Provider::start(), "openai", &["a"])
        .set("aliases.coder", json!(["main/small"]))
        .set("models.main/small.context_window", 32768)
        .env("BRAMA_ADMIN_TOKEN", secret(ADMIN))
        .set("accounts.a.api_key", json!({"env": "TEAM_KEY"}))
        .env("TEAM_KEY", secret("a"))
        .set(
            "providers.main.headers.x-proxy",
            json!({"env": "PROXY_KEY"}),
        )
        .env("PROXY_KEY", secret("proxy"))
        .env("GOOGLE_API_KEY", secret("google"))
        .env("CLAUDE_CODE_USE_BEDROCK", "1");
    for name in ["claude", "codex", "gemini", "opencode", "script"] {
        setup.write(
            name,
            "#!/bin/sh\n/usr/bin/env\nprintf 'argument %s\\n' \"$@\"\nexit 7\n",
        );
        fs::set_permissions(setup.path(name), PermissionsExt::from_mode(0o700)).unwrap();
    }
    setup.start().await
}

#[tokio::test]
async fn any_program_gets_the_sdks_variables_and_its_own_arguments_and_status() {
    let gateway = with_programs().await;
    let (url, key) = (&gateway.url, secret(CLIENT));

    let output = gateway
        .setup
        .run(&["run", "--", "./script", "--json", "a b"])
        .await;
    assert_eq!(output.status.code(), Some(7));
    output
        .says(&format!("OPENAI_BASE_URL={url}/v1\n"))
        .says(&format!("ANTHROPIC_BASE_URL={url}\n"))
        .says(&format!("GEMINI_API_KEY={key}\n"))
        .says("argument --json\nargument a b\n");
    for other in [
        secret(ADMIN),
        secret("a"),
        secret("proxy"),
        secret("google"),
        "USE_BEDROCK".into(),
    ] {
        assert_absent(&other, "the program's environment", &output.stdout);
    }
    gateway
        .setup
        .run(&["run", "--", "./absent"])
        .await
        .says("./absent cannot be started");
}

#[tokio::test]
async fn each_agent_is_told_its_model_and_window_and_no_flag_holds_the_key() {
    let gateway = with_programs().await;
    for (program, own_name, words) in [
        ("./claude", "coder", "CLAUDE_CODE_MAX_CONTEXT_TOKENS=32768"),
        ("./codex", "coder", "argument model_context_window=32768"),
        ("./gemini", "coder", "GEMINI_MODEL=coder"),
        (
            "./opencode",
            "coder",
            r#""coder":{"limit":{"context":32768,"#,
        ),
    ] {
        for arguments in [
            ["run", "--model", "coder", "--", program],
            ["run", "--", program, "--model", own_name],
        ] {
            let output = gateway.setup.run(&arguments).await;
            let flags = output.says(words).stdout.split_once("argument ").unwrap().1;
            assert_absent(SECRET_MARK, "the flags", flags);
        }
    }
    let unknown = gateway
        .setup
        .run(&["run", "-m", "main/new", "--", "./claude"])
        .await;
    unknown.says("does not know the context window of 'main/new'");
}

#[tokio::test]
async fn a_key_is_chosen_only_where_there_is_one_and_it_is_this_gateways() {
    let mut gateway = with_programs().await;
    let elsewhere = Provider::start();
    let output = gateway
        .setup
        .run(&["--url", &elsewhere.url, "run", "--", "./script"])
        .await;
    output.says("BRAMA_CLIENT_KEY");
    assert!(elsewhere.reads().is_empty());

    gateway
        .reconfigure(|setup| setup.secret("clients.other.key", "other"))
        .await;
    let output = gateway.setup.run(&["run", "--", "./script"]).await;
    assert_eq!(output.says("BRAMA_CLIENT_KEY").status.code(), Some(1));

    gateway.edit(|setup| setup.env("BRAMA_CLIENT_KEY", secret("other")));
    gateway
        .setup
        .run(&["run", "--", "./script"])
        .await
        .says(&format!("OPENAI_API_KEY={}", secret("other")));
}

#[tokio::test]
async fn an_agents_own_settings_are_kept_beside_the_gateways() {
    let mut gateway = with_programs().await;
    let own = json!({"permissions": {"deny": ["Bash"]}, "env": {"ANTHROPIC_BASE_URL": "http://elsewhere", "OWN": secret("own")}});
    gateway.setup.write("own.json", own.to_string());
    let output = gateway
        .setup
        .run(&[
            "run",
            "-m",
            "coder",
            "--",
            "./claude",
            "--settings=own.json",
            "-p",
        ])
        .await;
    let (variables, flags) = output
        .stdout
        .split_once("argument --settings\nargument ")
        .unwrap();
    let settings: Value =
        serde_json::from_str(flags.strip_suffix("\nargument -p\n").unwrap()).unwrap();
    assert_eq!(settings["permissions"], own["permissions"]);
    assert_eq!(settings["env"]["ANTHROPIC_BASE_URL"], gateway.url);
    assert!(variables.contains(&secret("own")) && !variables.contains("elsewhere"));
    assert_absent(SECRET_MARK, "the flags", flags);

    gateway.edit(|setup| {
        setup.env(
            "OPENCODE_CONFIG_CONTENT",
            r#"{"agent":{"build":{"permission":"deny"}}}"#,
        )
    });
    let output = gateway
        .setup
        .run(&["run", "-m", "coder", "--", "./opencode"])
        .await;
    output.says(r#""build":{"permission":"deny","model":"brama/coder"}"#);
}

#[tokio::test]
async fn with_no_config_a_program_gets_none_of_the_exported_provider_keys() {
    let setup = Setup::bare()
        .env("GROQ_API_KEY", secret("a"))
        .env("GROQ_BASE_URL", &Provider::start().url);
    let gateway = setup.start().await;

    let output = gateway.setup.run(&["run", "--", "/usr/bin/env"]).await;

    output.succeeded().says("BRAMA_URL=");
    assert_absent(&secret("a"), "the program's environment", &output.stdout);
}
