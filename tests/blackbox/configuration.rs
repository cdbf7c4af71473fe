//! Finding, reading and refusing a config file.

use crate::support::*;

fn config(provider: &Provider) -> String {
    let base_url = provider.base_url("openai");
    format!(
        r#"[clients.ci]
key = {{ env = "CI_KEY" }}

[providers.openai]
base_url = "{base_url}"

[accounts.a]
provider = "openai"
api_key = {{ file = "a.key" }}

[limits]
stream_idle = "5m"
"#
    )
}

fn setup() -> Setup {
    let setup = Setup::bare().env("CI_KEY", secret(CLIENT));
    setup.write("a.key", secret("a"));
    setup
}

#[tokio::test]
async fn a_bom_crlf_or_trailing_newline_changes_nothing() {
    let (provider, setup) = (Provider::start(), setup());
    setup.write(
        "brama.toml",
        format!("\u{feff}{}", config(&provider).replace('\n', "\r\n")),
    );
    setup.write("a.key", format!("\u{feff}{}\r\n", secret("a")));
    let gateway = setup.env("CI_KEY", secret(CLIENT) + "\n").start().await;

    gateway.chat("openai/m").await.served_by("a");
    assert_eq!(provider.callers(), ["a"]);
}

#[tokio::test]
async fn the_flag_beats_the_variable_and_paths_start_at_the_config_file() {
    let (provider, setup) = (
        Provider::start(),
        setup().env("BRAMA_CONFIG", "etc/good.toml"),
    );
    setup.write("brama.toml", "not toml");
    setup.write("etc/bad.toml", "not toml");
    setup.write("etc/good.toml", config(&provider));
    setup.write("etc/a.key", secret("beside-the-config"));

    for named in ["etc/bad.toml", "etc/missing.toml"] {
        assert!(
            !setup
                .run(&["check", "--config", named])
                .await
                .says(named)
                .status
                .success()
        );
    }
    setup.start().await.chat("openai/m").await.served_by("a");
    assert_eq!(provider.callers(), ["beside-the-config"]);
}

#[tokio::test]
async fn check_accepts_a_good_config_without_calling_anyone() {
    let (provider, setup) = (Provider::start(), setup());
    setup.write("brama.toml", config(&provider));

    let output = setup.run(&["check"]).await;
    assert!(output.status.success(), "{output:?}");
    assert_absent(SECRET_MARK, "the output", &output.text());
    let output = setup.run(&["check", "--json"]).await;
    assert_eq!(
        serde_json::from_str::<Value>(&output.stdout).expect(&output.stderr)["ok"],
        true
    );
    assert!(provider.calls().is_empty() && provider.reads().is_empty());
}

#[tokio::test]
async fn a_mistake_stops_the_start_with_file_line_and_fix_and_prints_no_secret() {
    let (provider, setup) = (Provider::start(), setup());
    setup.write("empty.key", "\n");
    let (key_file, key) = (r#"{ file = "a.key" }"#, secret("a"));

    // What is replaced, by what, on which line, and a word that points to the fix.
    for (good, bad, line, hint) in [
        ("stream_idle", "stream_idel".to_owned(), 12, "stream_idle"),
        (r#""5m""#, r#""five""#.to_owned(), 12, ""),
        (
            r#"provider = "openai""#,
            r#"provider = "opnai""#.to_owned(),
            8,
            "[providers.opnai]",
        ),
        ("CI_KEY", "UNSET_KEY".to_owned(), 2, "UNSET_KEY"),
        ("a.key", "missing.key".to_owned(), 9, "missing.key"),
        ("a.key", "empty.key".to_owned(), 9, "empty"),
        (key_file, format!(r#""{key}""#), 9, "env"),
        (key_file, format!(r#""{key}"#), 9, ""),
        (key_file, format!(r#"{{ env = "{key}" }}"#), 9, ""),
    ] {
        setup.write("brama.toml", config(&provider).replace(good, &bad));
        let checked = setup.run(&["check"]).await;
        assert!(!checked.status.success(), "{bad}: {checked:?}");
        for output in [checked, setup.refuses_to_start().await] {
            output.says(&format!("brama.toml:{line}")).says(hint);
            assert_absent(SECRET_MARK, "the output", &output.text());
        }
    }
}
