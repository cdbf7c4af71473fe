//! The config changes while a request, or a discovery, is under way.

use crate::renewal::world::World;
use crate::support::*;

#[tokio::test]
async fn a_change_during_a_discovery_does_not_empty_the_model_list() {
    let (provider, gate) = (Provider::start(), Gate::default());
    provider.lists(Reply::models(&["m"]).after(&gate));
    let mut gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let request = gateway.request(Chat, "m").in_background();
    until("the list to be read", async || !provider.reads().is_empty()).await;
    gateway.reconfigure(|setup| setup).await;
    gate.open();
    request.await.unwrap().served_by("a");
    gateway.chat("m").await.served_by("a");
}

#[tokio::test]
async fn the_next_call_has_the_new_settings_and_no_account_is_called_twice() {
    let (old, new, gate) = (Provider::start(), Provider::start(), Gate::default());
    old.always("a", Reply::outage().after(&gate));
    let setup = Setup::pool(&old, "openai", &["a"]).provider("other", &old, "openai", &["b"]);
    let setup = setup.set("aliases.both", json!(["main/m", "other/m"]));
    let mut gateway = setup.start().await;

    let request = gateway.request(Chat, "both").in_background();
    until("the first call", async || old.count("a") == 1).await;
    let moved = |setup: Setup| {
        setup
            .set("providers.other.base_url", new.base_url("openai"))
            .set("providers.other.headers", json!({"x-tenant": "new"}))
    };
    gateway.reconfigure(moved).await;
    gate.open();
    request.await.unwrap().served_by("b").after_attempts(2);
    assert_eq!(new.last_call().header("x-tenant"), Some("new"));
}

#[tokio::test]
async fn a_request_that_was_still_uploading_follows_its_alias_to_the_new_route() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]).set("aliases.fast", json!(["main/m"]));
    let mut gateway = setup
        .provider("other", &provider, "openai", &["b"])
        .start()
        .await;
    let body = json!({"model": "fast", "messages": [{"role": "user", "content": "Hi"}]});
    let (body, key) = (body.to_string(), secret(CLIENT));

    let mut caller = RawConnection::open(&gateway.url).await;
    let head = format!(
        "POST /v1/chat/completions HTTP/1.1\r\nhost: brama\r\nauthorization: Bearer {key}\r\n\
         expect: 100-continue\r\ncontent-length: {}\r\n\r\n",
        body.len()
    );
    caller.write(&head).await;
    caller.read_until("100 Continue\r\n\r\n").await;
    let moved = |setup: Setup| {
        setup
            .set("aliases.fast", json!(["other/m"]))
            .set("accounts.a.provider", "other")
    };
    gateway.reconfigure(moved).await;
    caller.write(&body).await;
    let answer = caller.read_until("\r\n\r\n").await;
    assert!(answer.contains("x-brama-route: other/m"), "{answer}");
}

#[tokio::test]
async fn an_account_that_becomes_a_vault_grant_never_presents_its_former_key() {
    let world = World::new();
    let setup = world.with_vault(&[("a", Grant::fresh("a").flat())]);
    let as_grant = |setup: Setup| {
        let grant = json!({"skarbiec": Vault::item_name("a")});
        setup.set("accounts.a", json!({"provider": "main", "grant": grant}))
    };
    let setup = setup.set("accounts.a", json!({"provider": "main"}));
    let mut gateway = setup.secret("accounts.a.api_key", "a").start().await;
    gateway.chat("main/m").await.served_by("a");

    gateway.reconfigure(as_grant).await;
    assert_eq!(world.token_used(&gateway, "a").await, "a-T1");
}
