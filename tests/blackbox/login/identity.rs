//! Which account a grant goes to.

use super::*;

#[tokio::test]
async fn two_organisations_under_one_address_are_two_accounts_each_renewed_in_place() {
    let mut world = World::start().await;
    let (result, first) = world.sign_in("one", &[]).await;
    assert_eq!(result, "added");
    world.assert_serves_with(&first, "access-1").await;
    let history = world.gateway.measured(&first, "requests", 1).await;

    let (result, second) = world.sign_in("two", &[]).await;
    assert_eq!(result, "added");
    assert_ne!(first, second);
    let renewed = world.sign_in("one", &[]).await;
    assert_eq!(renewed, ("renewed".into(), first.clone()));

    world.gateway.stop().await;
    world.gateway.restart().await;
    let report = world.gateway.report().await;
    assert_eq!(report.ids().len(), 2);
    report.assert_all_healthy();
    assert_eq!(report.account(&first)["measured"], history);
}

#[tokio::test]
async fn a_grant_of_another_identity_is_refused_and_the_old_one_serves_on() {
    let world = World::start().await;
    world.sign_in("one", &["work"]).await;
    for (organisation, claims) in [("two", json!({})), ("one", json!({"sub": "user-2"}))] {
        world.authority.script().organisation = organisation;
        world.authority.script().claims = claims;
        let (terminal, _) = world.approved(&["work"]).await;
        terminal.fails().await.says("the gateway refused");
    }
    assert_eq!(world.gateway.report().await.ids(), ["work"]);
    world.assert_serves_with("work", "access-1").await;
}

#[tokio::test]
async fn a_sign_in_revives_a_configured_account_with_its_settings() {
    let mut world = World::with("openai", |_, setup| {
        let grant = json!({
            "access_token": secret("old"),
            "refresh_token": secret("spent"),
            "account": {"email_address": "user@example.com"},
            "organization": {"uuid": "one"},
        });
        setup.write("grant.json", grant.to_string());
        let account = json!({"provider": "main", "priority": 1, "grant": {"file": "grant.json"}});
        setup.set("accounts.work", account)
    })
    .await;
    let expired = Reply::error(401, "token_expired", "Expired.");
    world.provider.always("old", expired);
    assert_eq!(world.gateway.ask(Responses, MODEL).await.status, 503);
    let report = world.gateway.report().await;
    assert_eq!(report.state("work"), "needs_reauthorization");

    assert_eq!(world.sign_in("two", &["another"]).await.0, "added");
    let renewed = world.sign_in("one", &[]).await;
    assert_eq!(renewed, ("renewed".into(), "work".into()));
    assert_eq!(world.gateway.report().await.account("work")["priority"], 1);
    // Its priority still puts it first, and the old file does not come back with a restart.
    for _ in 0..2 {
        world.assert_serves_with("work", "access-2").await;
        world.assert_serves_with("work", "access-2").await;
        world.gateway.restart().await;
    }
}

#[tokio::test]
async fn one_identity_cannot_become_two_accounts() {
    let world = World::start().await;
    world.sign_in("one", &["work"]).await;
    let (terminal, _) = world.approved(&["twin"]).await;
    terminal.fails().await.says("that of account 'work'");
    assert_eq!(world.gateway.report().await.ids(), ["work"]);
}

#[tokio::test]
async fn a_named_account_needs_no_provider() {
    let world = World::start().await;
    world.sign_in("one", &["work"]).await;
    let output = Terminal::login(&world.gateway, &["work"]).succeeds().await;
    output.says("work: renewed");
    world.assert_serves_with("work", "access-2").await;
}

#[tokio::test]
async fn the_grant_keeps_the_answers_other_fields_and_gains_an_expiry() {
    let world = World::start().await;
    let began = Moment::whole_second();
    for (organisation, result) in [("one", "added"), ("two", "added"), ("one", "renewed")] {
        world.authority.script().tokens = json!({
            "id_token": null,
            "expires_in": "7200",
            "account": {"uuid": "user-1"},
            "organization": {"uuid": organisation},
        });
        let (found, id) = world.sign_in(organisation, &[]).await;
        assert_eq!(found, result);
        let report = world.gateway.report().await;
        let expiry = report.account(&id)["credential"]["expires_at_ms"].as_i64();
        began.assert_deadline(expiry.unwrap(), 7200);
    }
}
