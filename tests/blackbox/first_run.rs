//! Starting with no config file at all.

use std::os::unix::fs::PermissionsExt;
use std::process::Command;

use reqwest::{Method, RequestBuilder};

use crate::support::*;

fn with_exported_keys(provider: &Provider) -> Setup {
    Setup::bare()
        .env("OPENAI_API_KEY", secret("from-openai"))
        .env("OPENAI_BASE_URL", provider.base_url("openai"))
        .env("ANTHROPIC_API_KEY", secret("from-anthropic"))
        .env("ANTHROPIC_BASE_URL", provider.base_url("anthropic"))
}

fn generated(gateway: &Gateway, file: &str) -> String {
    gateway
        .setup
        .read(&format!("state/{file}"))
        .trim()
        .to_owned()
}

#[tokio::test]
async fn exported_keys_become_accounts_behind_generated_secrets_that_last() {
    let provider = Provider::start();
    let mut gateway = with_exported_keys(&provider).start().await;
    let (key, token) = (
        generated(&gateway, "client.key"),
        generated(&gateway, "admin.token"),
    );
    assert!(key.len() >= 32 && token.len() >= 32 && key != token);
    for file in ["state", "state/client.key", "state/admin.token"] {
        let mode = gateway
            .setup
            .path(file)
            .metadata()
            .unwrap()
            .permissions()
            .mode();
        assert_eq!(mode & 0o077, 0, "{file} is open to others");
    }
    gateway.stop().await;
    for secret in [&key, &token, SECRET_MARK] {
        assert_absent(
            secret,
            "the output",
            &(gateway.stdout() + &gateway.stderr()),
        );
    }

    gateway.restart().await;
    for (dialect, name) in [(Chat, "openai"), (Messages, "anthropic")] {
        let request = gateway
            .anonymous(Method::POST, dialect.path())
            .bearer_auth(&key);
        let body = dialect.request(&format!("{name}/m"), "Hi");
        request.json(&body).answer().await.served_by(name);
    }
    assert_eq!(provider.callers(), ["from-openai", "from-anthropic"]);

    let request = gateway
        .anonymous(Method::GET, "/v1/subscription-pool")
        .bearer_auth(&token);
    assert_eq!(
        Report(request.answer().await.json()).ids(),
        ["anthropic", "openai"]
    );
    assert!(
        gateway
            .setup
            .run(&["accounts", "list"])
            .await
            .says("anthropic")
            .status
            .success()
    );
}

/// The request that the banner's curl line makes. A real shell expands the line, into a stand-in
/// for curl, which may not be installed.
async fn pasted(gateway: &Gateway) -> RequestBuilder {
    let banner = eventually("the banner", async || {
        Some(gateway.stdout().replace("\\\n", " ")).filter(|banner| banner.contains("curl "))
    })
    .await;
    let line = banner
        .lines()
        .find(|line| line.trim_start().starts_with("curl "))
        .expect(&banner);
    let mut shell = Command::new("/bin/sh");
    shell
        .arg("-c")
        .arg(format!("curl() {{ printf '%s\\n' \"$@\"; }}; {line}"));
    let expanded = Output::of(shell).await.stdout;
    let args: Vec<_> = expanded.lines().collect();
    let values_of = |flag| {
        args.windows(2)
            .filter(move |pair| pair[0] == flag)
            .map(|pair| pair[1])
    };

    let path = args
        .iter()
        .find_map(|arg| arg.strip_prefix(&gateway.url))
        .expect(line);
    let request = match values_of("-d").next() {
        Some(body) => gateway.anonymous(Method::POST, path).body(body.to_owned()),
        None => gateway.anonymous(Method::GET, path),
    };
    values_of("-H")
        .map(|header| header.split_once(':').unwrap())
        .fold(request, |request, (name, value)| {
            request.header(name, value.trim())
        })
}

#[tokio::test]
async fn the_printed_curl_line_works_when_pasted() {
    for profile in ["openai", "anthropic"] {
        let (provider, setup, prefix) = (Provider::start(), Setup::bare(), profile.to_uppercase());
        let awkward_folder = setup.path("Application Support/it's $mine");
        let gateway = setup
            .env("BRAMA_STATE_DIR", awkward_folder.to_str().unwrap())
            .env(&format!("{prefix}_API_KEY"), secret("exported"))
            .env(&format!("{prefix}_BASE_URL"), provider.base_url(profile))
            .start()
            .await;

        pasted(&gateway).await.answer().await.served_by(profile);
    }
}

#[tokio::test]
async fn with_no_account_it_starts_unready_and_says_how_to_add_one() {
    let gateway = Setup::bare().start().await;

    eventually("advice", async || {
        gateway.stdout().contains("OPENAI_API_KEY").then_some(())
    })
    .await;
    assert_eq!(gateway.probe("/health").await.status, 200);
    assert_eq!(gateway.probe("/readyz").await.status, 503);

    let request = gateway
        .anonymous(Method::POST, Chat.path())
        .json(&Chat.request("openai/m", "Hi"));
    let answer = request
        .bearer_auth(generated(&gateway, "client.key"))
        .answer()
        .await;
    answer
        .refused("credential_unauthorized")
        .says("no active 'openai' credential");
}
