//! Accounts that are added and removed while the gateway runs.

use futures_util::future::join_all;

use super::world::*;
use crate::support::*;

fn account(id: &str, field: &str, value: impl Into<Value>) -> Value {
    json!({"subscription_id": id, "provider": "main", "priority": 1, field: value.into()})
}

async fn add(gateway: &Gateway, body: &Value) {
    let verdict = gateway.verdict("add", body).await;
    assert_eq!(verdict["ok"], true, "{verdict}");
    assert_eq!(verdict["subscription"]["id"], body["subscription_id"]);
    assert_absent(SECRET_MARK, "the verdict", &verdict.to_string());
}

#[tokio::test]
async fn each_kind_of_account_serves_at_once_and_after_a_kill_until_it_is_removed() {
    for (field, value, token) in [
        ("api_key", json!(secret("key")), "key"),
        ("grant", Grant::expired("own").claude(), "own-T2"),
        ("skarbiec", json!(Vault::item_name("new")), "vault-T2"),
    ] {
        let world = World::new();
        world.vault.put("new", &Grant::expired("vault").flat());
        let mut gateway = world.setup("openai").spare_key("old").start().await;

        add(&gateway, &account("new", field, value)).await;
        assert_eq!(world.token_used(&gateway, "new").await, token);
        gateway.restart().await;
        assert_eq!(world.token_used(&gateway, "new").await, token);

        gateway.order("remove", "new").await;
        for _ in 0..2 {
            gateway.chat("main/m").await.served_by("old");
            assert_eq!(gateway.report().await.ids(), ["old"]);
            gateway.restart().await;
        }
        assert!(!world.vault.item("new").is_null());
    }
}

#[tokio::test]
async fn an_account_with_no_credential_is_for_a_keyless_profile_only() {
    let world = World::new();
    let setup = world.setup("openai");
    let setup = setup.provider("local", &world.provider, "ollama", &[""; 0]);
    let gateway = setup.start().await;

    let keyless = |provider| json!({"subscription_id": "new", "provider": provider});
    let answer = gateway.action("add", &keyless("main")).answer().await;
    answer.refused("invalid_request");
    add(&gateway, &keyless("local")).await;
    gateway.until_served_by("new", Chat, "local/m").await;
    assert_eq!(world.provider.last_call().header("authorization"), None);
}

#[tokio::test]
async fn an_added_vault_account_is_signed_in_like_any_other() {
    let world = World::new();
    world.vault.put("a", &Grant::expired("a").flat());
    world.tokens.revoke("a");
    let gateway = world.with_weles(&[], Grant::fresh).start().await;

    add(&gateway, &account("a", "skarbiec", Vault::item_name("a"))).await;
    gateway.until_served_by("a", Chat, "main/m").await;
    assert_eq!(world.weles.runs("a"), 1);
}

#[tokio::test]
async fn an_added_accounts_concurrency_limit_holds_and_its_removal_cuts_no_running_call() {
    let (world, gate) = (World::new(), Gate::default());
    let answer = Reply::json(200, &Chat.answer("id", "Hello"));
    world.provider.once("new", answer.after(&gate));
    let mut gateway = world.setup("openai").spare_key("old").start().await;
    let mut body = account("new", "api_key", secret("new"));
    body["max_concurrent"] = json!(1);
    add(&gateway, &body).await;
    gateway.restart().await;

    let running = gateway.request(Chat, "main/m").in_background();
    world.provider.call(1).await;
    gateway.chat("main/m").await.served_by("old");
    gateway.order("remove", "new").await;
    gate.open();
    running.await.unwrap().served_by("new");
    assert_eq!(gateway.report().await.ids(), ["old"]);
}

#[tokio::test]
async fn a_removed_accounts_name_starts_clean_even_if_its_refresh_ends_late() {
    let world = World::new();
    world.provider.once("first-T1", Reply::rate_limit(3600));
    let mut gateway = world.setup("openai").start().await;
    add(
        &gateway,
        &account("a", "grant", Grant::fresh("first").flat()),
    )
    .await;
    gateway
        .chat("main/m")
        .await
        .refused("provider_rate_limited");
    let gate = world.tokens.hold_once();
    let refresh = gateway.action("refresh", &json!({"subscription_id": "a"}));
    let refresh = refresh.in_background();
    world.tokens.until_presented(1).await;

    gateway.order("remove", "a").await;
    gateway
        .chat("main/m")
        .await
        .refused("credential_unauthorized");
    add(
        &gateway,
        &account("a", "grant", Grant::fresh("second").flat()),
    )
    .await;
    gate.open();
    refresh.await.unwrap();
    assert_eq!(world.token_used(&gateway, "a").await, "second-T1");
    gateway.stop().await;
    gateway.restart().await;
    assert_eq!(world.token_used(&gateway, "a").await, "second-T1");
}

#[tokio::test]
async fn of_several_adds_under_one_name_exactly_one_wins() {
    let world = World::new();
    let mut gateway = world.setup("openai").start().await;

    let keys = ["k0", "k1", "k2", "k3", "k4"];
    let adds = keys.map(|key| gateway.action("add", &account("a", "api_key", secret(key))));
    let mut winners = Vec::new();
    for (key, answer) in keys.iter().zip(join_all(adds.map(Exchange::answer)).await) {
        match answer.status {
            200 => winners.push(*key),
            _ => drop(answer.refused("state_conflict")),
        }
    }
    assert_eq!(winners, [world.token_used(&gateway, "a").await]);
    gateway.restart().await;
    assert_eq!(winners, [world.token_used(&gateway, "a").await]);
}

#[tokio::test]
async fn a_bad_add_changes_nothing_and_echoes_no_secret() {
    let world = World::new();
    let setup = world.setup("openai").spare_key("old");
    let setup = setup.provider("keys", &world.provider, "anthropic", &[""; 0]);
    let mut gateway = setup.start().await;
    let with = |mut body: Value, key: &str, value: Value| {
        body[key] = value;
        body
    };
    let key = account("new", "api_key", secret("new"));
    let grant = account("new", "grant", Grant::fresh("new").flat());

    for body in [
        with(key.clone(), "provider", json!("nowhere")),
        with(key.clone(), "grant", Grant::fresh("new").flat()),
        with(key.clone(), "max_concurrent", json!(0)),
        with(key.clone(), "priority", json!(secret("misplaced"))),
        with(key.clone(), "subscription_id", json!("")),
        with(key.clone(), "subscription_id", json!("two\nlines")),
        account("new", "api_key", ""),
        account("new", "api_key", secret("two\nlines")),
        account("new", "grant", json!({"token": secret("new")})),
        account("new", "skarbiec", "--help"),
    ] {
        let answer = gateway.action("add", &body).answer().await;
        assert_eq!(answer.status, 400, "{body}");
        answer.refused("invalid_request");
        assert_absent(SECRET_MARK, "the refusal", &answer.body);
    }
    let taken = gateway.action("add", &with(key, "subscription_id", json!("old")));
    taken.answer().await.refused("state_conflict");
    let no_oauth = gateway.action("add", &with(grant, "provider", json!("keys")));
    no_oauth
        .answer()
        .await
        .refused("state_conflict")
        .says("oauth");

    assert_eq!(gateway.report().await.ids(), ["old"]);
    assert_eq!(world.token_used(&gateway, "old").await, "old");
    gateway.stop_and_assert_nowhere(&[SECRET_MARK]).await;
}
