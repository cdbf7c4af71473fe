//! PKCE, with the redirect arriving at the loopback port or pasted.

use super::authority::{query, redirect};
use super::*;

#[tokio::test]
async fn a_redirect_to_the_loopback_port_adds_an_account_that_serves() {
    let world = World::start().await;
    let mut terminal = world.login(&["work", "--browser"]);
    terminal.close_stdin();
    let address = terminal.address().await;
    let asked = query(&address);
    assert_eq!(asked["client_id"], "operator");
    assert_eq!(asked["scope"], "openid offline_access");
    assert!(!asked.contains_key("ext_agent_host_id"));

    let redirect = world.authority.approve(&address);
    assert_eq!(redirect.host_str(), Some("127.0.0.1"));
    assert_eq!(redirect.path(), "/callback");
    // Browsers open connections ahead of need.
    let _idle = RawConnection::open(&redirect.origin().ascii_serialization()).await;
    let page = visit(&redirect).await;
    assert_eq!(page.status, 200);
    assert_absent(SECRET_MARK, "the page", &page.body);

    assert!(terminal.succeeds().await.stdout.contains("work"));
    world.assert_serves_with("work", "access-1").await;
}

#[tokio::test]
async fn a_pasted_redirect_works_and_a_bad_paste_can_be_tried_again() {
    let world = World::start().await;
    let mut terminal = world.login(&["work", "--browser"]);
    let address = terminal.address().await;
    for mistake in ["hello", address.as_str()] {
        terminal.paste(mistake).await;
        terminal.shows("not the end of this sign-in").await;
    }
    let redirect = world.authority.approve(&address).to_string();
    let as_shown = redirect.trim_start_matches("http://");
    terminal.paste(&format!(" {as_shown}#_ \r")).await;
    terminal.succeeds().await;
    world.assert_serves_with("work", "access-1").await;
}

#[tokio::test]
async fn a_redirect_with_the_wrong_state_is_not_exchanged_and_ends_nothing() {
    let world = World::start().await;
    let mut terminal = world.login(&["work", "--browser"]);
    let right = world.authority.approve(&terminal.address().await);
    let code = &query(&right)["code"];
    for wrong in [
        format!("code={code}&state=other"),
        format!("code={code}&state="),
        format!("code={code}"),
        "error=access_denied&state=other".into(),
    ] {
        let mut url = right.clone();
        url.set_query(Some(&wrong));
        assert_eq!(visit(&url).await.status, 400);
        terminal.paste(url.as_str()).await;
        terminal.shows("not the end of this sign-in").await;
    }
    assert_eq!(world.authority.script().posts.len(), 0);

    visit(&right).await;
    terminal.succeeds().await;
}

#[tokio::test]
async fn a_denial_is_told_in_inert_words() {
    let world = World::start().await;
    let mut terminal = world.login(&["--browser"]);
    let words = "<script>No</script>\u{1b}[2J\nthanks";
    let denial = [("error", "access_denied"), ("error_description", words)];
    let page = visit(&redirect(&terminal.address().await, &denial)).await;
    assert!(page.body.contains("did not succeed"), "{page:?}");
    assert_absent("script", "the page", &page.body);

    let output = terminal.fails().await;
    output.says("declined (access_denied: <script>No</script> [2J thanks)");
    world.assert_no_account().await;
}

#[tokio::test]
async fn a_refusal_that_quotes_the_code_does_not_show_it() {
    let world = World::start().await;
    let mut terminal = world.login(&["--browser"]);
    let quoted = format!("{SECRET_MARK} was used");
    let answer = json!({"error": "invalid_grant", "error_description": quoted});
    world.authority.script().answers.push_back((400, answer));
    visit(&redirect(
        &terminal.address().await,
        &[("code", SECRET_MARK)],
    ))
    .await;
    terminal.fails().await.says("[redacted] was used");
}

#[tokio::test]
async fn an_id_token_of_another_sign_in_is_not_taken() {
    let issuer = |url: &str, setup: Setup| setup.set("providers.main.oauth.issuer", url);
    let world = World::with("openai", issuer).await;
    for (claims, words) in [
        (json!({"nonce": "old"}), "another sign-in"),
        (json!({"aud": "other"}), "another client"),
        (json!({"iss": "other"}), "another issuer"),
    ] {
        world.authority.script().claims = claims;
        world.approved(&[]).await.0.fails().await.says(words);
    }
    world.assert_no_account().await;
}

#[tokio::test]
async fn the_wait_for_a_person_ends() {
    let world = World::start().await;
    for flow in ["--browser", "--device"] {
        let terminal = world.login(&[flow, "--timeout", "50ms"]);
        terminal.fails().await.says("nobody signed in within 50ms");
    }
}

#[tokio::test]
async fn a_redirect_port_that_is_taken_is_named() {
    let taken = SilentPort::new();
    let port = Url::parse(&taken.url).unwrap().port().unwrap();
    let fixed = |_: &str, setup: Setup| setup.set("providers.main.oauth.redirect_port", port);
    let world = World::with("openai", fixed).await;
    let output = world.login(&["--browser"]).fails().await;
    output.says(&format!("127.0.0.1:{port}"));
}
