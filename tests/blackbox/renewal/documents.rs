//! The three shapes of grant document, and the profiles that take grants.

use super::world::*;
use crate::support::*;

/// Refreshes `document` in the vault and returns what is written back.
async fn rotated(document: &Value, expires_at_ms: i64, answer: Value) -> Value {
    let world = World::new();
    let setup = world.with_vault(&[("a", document.clone())]);
    let gateway = setup.start().await;
    gateway.chat("main/m").await.served_by("a");
    let report = gateway.report().await;
    let credential = &report.account("a")["credential"];
    assert_eq!(credential["expires_at_ms"], expires_at_ms);
    let sent = world.provider.last_call();
    let token = sent
        .header("authorization")
        .unwrap()
        .strip_prefix("Bearer ");
    assert!(document.to_string().contains(token.unwrap()));

    world.tokens.amend_once(answer);
    gateway.act("refresh", "a", "refreshed").await;
    world.vault.until_holds("a", "a-R2").await;
    world.vault.grant("a")
}

#[tokio::test]
async fn a_flat_document_keeps_its_other_fields_and_its_expiry_in_seconds() {
    let (moment, grant) = (Moment::whole_second(), Grant::lasting("a", 1000));
    let mut document = grant.flat();
    document["device"] = json!({"name": "desk", "ids": [1, 2]});

    let found = rotated(&document, grant.expires_at_ms, json!({})).await;
    let expiry = found["expires_at"].as_f64().unwrap();
    moment.assert_deadline((expiry * 1000.0) as i64, 3600);
    document["access_token"] = json!(secret("a-T2"));
    document["refresh_token"] = json!(secret("a-R2"));
    document["expires_at"] = found["expires_at"].clone();
    assert_eq!(found, document);
}

#[tokio::test]
async fn an_expiry_may_also_be_given_in_milliseconds_or_as_a_date() {
    let grant = Grant::lasting("a", 1000);
    let date = jiff::Timestamp::from_millisecond(grant.expires_at_ms).unwrap();
    for expiry in [json!(grant.expires_at_ms), json!(date)] {
        let mut document = grant.flat();
        document["expires_at"] = expiry;
        rotated(&document, grant.expires_at_ms, json!({})).await;
    }
}

#[tokio::test]
async fn a_claude_document_keeps_its_other_fields_and_its_expiry_in_milliseconds() {
    let (moment, grant) = (Moment::whole_second(), Grant::lasting("a", 1000));
    let mut document = grant.claude();
    document["mcpOAuth"] = json!({"server": {"accessToken": "another"}});

    let found = rotated(&document, grant.expires_at_ms, json!({})).await;
    let expiry = found["claudeAiOauth"]["expiresAt"].as_i64().unwrap();
    moment.assert_deadline(expiry, 3600);
    document["claudeAiOauth"]["accessToken"] = json!(secret("a-T2"));
    document["claudeAiOauth"]["refreshToken"] = json!(secret("a-R2"));
    document["claudeAiOauth"]["expiresAt"] = json!(expiry);
    assert_eq!(found, document);
}

#[tokio::test]
async fn a_codex_document_keeps_its_other_fields_and_takes_its_expiry_from_the_token() {
    let (moment, grant) = (Moment::whole_second(), Grant::lasting("a", 1000));
    let mut document = grant.codex();
    document["OPENAI_API_KEY"] = Value::Null;
    document["tokens"]["account_id"] = json!("org-1");
    let access = jwt(&json!({"exp": moment.epoch_seconds() + 7200}));

    let answer = json!({"access_token": access, "expires_in": null});
    let found = rotated(&document, grant.expires_at_ms, answer).await;
    let refreshed: jiff::Timestamp = found["last_refresh"].as_str().unwrap().parse().unwrap();
    moment.assert_deadline(refreshed.as_millisecond(), 0);
    document["tokens"]["access_token"] = json!(access);
    document["tokens"]["refresh_token"] = json!(secret("a-R2"));
    document["last_refresh"] = found["last_refresh"].clone();
    assert_eq!(found, document);
}

#[tokio::test]
async fn each_plan_profile_refreshes_and_serves_a_document_of_any_shape() {
    let grant = Grant::expired("a");
    for (profile, dialect, document) in [
        ("chatgpt", Responses, grant.flat()),
        ("codex", Responses, grant.codex()),
        ("kimi", Chat, grant.claude()),
    ] {
        let world = World::new();
        let setup = world.setup(profile).file_grant("a", &document);
        let gateway = setup.start().await;

        let request = gateway.stream(dialect, "main/m");
        let request = request.header("chatgpt-account-id", "the-callers");
        request.answer().await.served_by("a");
        let call = world.provider.last_call();
        assert_eq!(call.account, "a-T2", "{profile}");
        assert!(call.header("user-agent").unwrap().starts_with("brama/"));
        let organisation = (profile == "codex").then_some("org-1");
        assert_eq!(call.header("chatgpt-account-id"), organisation);
    }
}

#[tokio::test]
async fn a_grant_goes_as_a_bearer_with_the_callers_beta_flag_and_without_its_key() {
    let world = World::new();
    let setup = world.setup("anthropic");
    let setup = setup.file_grant("a", &Grant::fresh("a").claude());
    let gateway = setup.start().await;

    let request = gateway.request(Messages, "main/m");
    let request = request.header("anthropic-beta", "never-seen-2031-01-01");
    request.answer().await.served_by("a");
    let call = world.provider.last_call();
    let bearer = format!("Bearer {}", secret("a-T1"));
    assert_eq!(call.header("authorization"), Some(&*bearer));
    assert_eq!(call.header("x-api-key"), None);
    let flags = call.header("anthropic-beta").unwrap();
    assert!(flags.contains("never-seen-2031-01-01"), "{flags}");
    let headers = format!("{:?}", call.headers);
    assert_absent(&secret(CLIENT), "the provider's headers", &headers);
}

#[tokio::test]
async fn a_config_that_could_never_renew_its_grant_stops_the_start() {
    let (world, grant) = (World::new(), Grant::fresh("a").flat());
    let no_client = json!({"token_url": world.tokens.config()["token_url"]});
    let codex = world.setup("codex").file_grant("a", &grant);
    let file_for_weles = world.with_weles(&[], Grant::fresh).file_grant("a", &grant);
    let no_weles = world.with_vault(&[("a", grant.clone())]);
    let two_credentials = world.with_file(&grant).secret("accounts.a.api_key", "a");

    for (setup, words) in [
        (codex.set("providers.main.oauth", no_client), "client_id"),
        (
            file_for_weles.set("accounts.a.sign_in", "weles"),
            "skarbiec",
        ),
        (no_weles.set("accounts.a.sign_in", "weles"), "[weles]"),
        (two_credentials, "grant"),
    ] {
        let output = setup.refuses_to_start().await;
        output.says("brama.toml").says(words);
        assert_absent(SECRET_MARK, "the error", &output.text());
    }
}
