//! `brama accounts login` against a scripted authorization server.

mod authority;
mod browser;
mod chatgpt;
mod device;
mod identity;
mod private_ca;
mod terminal;

use reqwest::Method;
use url::Url;

use self::{authority::Authority, terminal::Terminal};
use crate::support::*;

const MODEL: &str = "main/m";

/// A gateway whose provider `main` has no account yet.
struct World {
    authority: Authority,
    provider: Provider,
    gateway: Gateway,
}

impl World {
    async fn start() -> Self {
        Self::with("openai", |_, setup| setup).await
    }

    /// `adjust` is given the authorization server's URL.
    async fn with(profile: &str, adjust: impl FnOnce(&str, Setup) -> Setup) -> Self {
        let (authority, provider) = (Authority::start(), Provider::start());
        let url = &authority.url;
        let oauth = match profile {
            "chatgpt" => json!({"token_url": format!("{url}/token"), "issuer": url}),
            _ => json!({
                "client_id": "operator",
                "token_url": format!("{url}/token"),
                "authorize_url": format!("{url}/authorize"),
                "device_url": format!("{url}/device"),
                "scopes": ["openid", "offline_access"],
            }),
        };
        let setup = Setup::pool(&provider, profile, &[]).set("providers.main.oauth", oauth);
        Self {
            gateway: adjust(url, setup).start().await,
            authority,
            provider,
        }
    }

    fn login(&self, args: &[&str]) -> Terminal {
        Terminal::login(&self.gateway, &[args, &["--provider", "main"]].concat())
    }

    /// Runs the browser flow up to the pasted redirect, and gives the address that was opened.
    async fn approved(&self, args: &[&str]) -> (Terminal, Url) {
        let mut terminal = self.login(&[args, &["--browser"]].concat());
        let address = terminal.address().await;
        let redirect = self.authority.approve(&address);
        terminal.paste(redirect.as_str()).await;
        (terminal, address)
    }

    /// Signs in as a member of `organisation`, and gives the result and the account's id.
    async fn sign_in(&self, organisation: &'static str, args: &[&str]) -> (String, String) {
        self.authority.script().organisation = organisation;
        let (terminal, _) = self.approved(&[args, &["--json"]].concat()).await;
        let report: Value = serde_json::from_str(&terminal.succeeds().await.stdout).unwrap();
        let text = |value: &Value| value.as_str().unwrap().to_owned();
        (text(&report["result"]), text(&report["subscription"]["id"]))
    }

    async fn assert_serves_with(&self, account: &str, token: &str) {
        self.gateway.ask(Responses, MODEL).await.served_by(account);
        assert_eq!(self.provider.last_call().account, token);
        assert_absent(SECRET_MARK, "the log", &self.gateway.stderr());
    }

    async fn assert_no_account(&self) {
        assert_eq!(self.gateway.report().await.ids(), [""; 0]);
    }
}

/// What a browser on this machine does with a redirect.
async fn visit(url: &Url) -> Answer {
    let browser = Client::new(url.as_str());
    browser.anonymous(Method::GET, "").answer().await
}

#[tokio::test]
async fn a_mistake_in_the_command_is_found_before_anyone_signs_in() {
    let world = World::with("openai", |_, setup| {
        setup.provider("plain", &Provider::start(), "openai", &["key"])
    })
    .await;
    for (args, words) in [
        (&["nobody"][..], "there is no account 'nobody'"),
        (
            &["key", "--provider", "main"],
            "belongs to provider 'plain'",
        ),
        (&["two words", "--provider", "main"], "cannot be an account"),
        (&["--provider", "plain"], "oauth"),
        (&["--provider", "else/where"], "else/where"),
    ] {
        let output = Terminal::login(&world.gateway, args).fails().await;
        assert_absent("Open this", "the terminal", &output.says(words).text());
    }
}

#[tokio::test]
async fn a_grant_that_cannot_be_renewed_is_pointed_out() {
    let world = World::start().await;
    world.authority.script().tokens = json!({"refresh_token": null, "token_type": null});
    let (terminal, _) = world.approved(&["work"]).await;
    terminal.succeeds().await.says("no refresh token");
    world.assert_serves_with("work", "access-1").await;
}

#[tokio::test]
async fn a_token_endpoint_that_wants_json_gets_it() {
    let json = |_: &str, setup: Setup| setup.set("providers.main.oauth.encoding", "json");
    let world = World::with("openai", json).await;
    world.sign_in("one", &[]).await;
    assert!(world.authority.script().posts[0].is_json);
}

#[tokio::test]
async fn a_bad_token_answer_is_explained_without_being_quoted() {
    let world = World::start().await;
    let nested = json!({"error": {"code": "bad_client", "message": "Unknown\u{1b}[2J client."}});
    for (status, answer, words) in [
        (200, json!(secret("bare")), "missing or malformed"),
        (
            200,
            json!({"id_token": secret("a")}),
            "missing or malformed",
        ),
        (200, json!({"access_token": "a".repeat(300_000)}), "256 KiB"),
        (200, json!({"error": "bad_code"}), "(bad_code)"),
        (401, nested, "(bad_client: Unknown [2J client.)"),
        (403, json!(secret("page")), "(HTTP 403)"),
        (502, json!(secret("page")), "unavailable (HTTP 502)"),
    ] {
        world.authority.script().answers.push_back((status, answer));
        world.approved(&[]).await.0.fails().await.says(words);
    }
    world.assert_no_account().await;
}
