//! The pool report's word on what no account serves, and on added accounts that are left out.

use super::admin::assert_fields;
use crate::{renewal::world::*, support::*};

async fn unserved(gateway: &Gateway) -> Value {
    gateway.report().await.0["unserved"].take()
}

#[tokio::test]
async fn a_model_is_unserved_once_every_account_is_blocked_or_failing_for_it() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    let since = Moment::now();
    provider.once("a", Reply::rate_limit(600));
    gateway.chat("main/m").await.served_by("b");
    assert_eq!(unserved(&gateway).await, json!([]));

    provider.once("b", Reply::outage());
    gateway.chat("main/m").await;
    assert_fields(
        &unserved(&gateway).await[0],
        json!({"model": "m", "is_failing": true}),
    );

    provider.once("b", Reply::rate_limit(120));
    gateway.chat("main/m").await;
    let gap = &unserved(&gateway).await[0];
    assert_fields(
        gap,
        json!({"provider": "main", "model": "m", "is_failing": false}),
    );
    since.assert_deadline(gap["returns_at_ms"].as_i64().unwrap(), 120);
    let list = gateway.setup.run(&["accounts", "list"]).await;
    list.says("main/m at /chat/completions is not served");
}

#[tokio::test]
async fn a_vault_item_that_does_not_exist_is_reported_when_it_is_added() {
    let world = World::new();
    let gateway = world.setup("openai").start().await;
    let account = json!({"subscription_id": "a", "provider": "main", "skarbiec": "misspelt"});
    assert_says(
        &gateway.verdict("add", &account).await["detail"],
        "it cannot serve yet",
    );
    assert_fields(
        &unserved(&gateway).await[0],
        json!({"provider": "main", "model": null}),
    );
}

#[tokio::test]
async fn a_built_in_provider_that_loses_its_last_account_is_reported_until_a_reload() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let gateway = setup
        .env("GROQ_API_BASE", provider.base_url("groq"))
        .start()
        .await;
    gateway
        .verdict(
            "add",
            &json!({"subscription_id": "g", "provider": "groq", "api_key": secret("g")}),
        )
        .await;

    assert_says(
        &gateway.order("remove", "g").await["detail"],
        "'groq' has no account left",
    );
    assert_fields(
        &unserved(&gateway).await[0],
        json!({"provider": "groq", "detail": "it has no account"}),
    );
    gateway.printed(&["reload"]).await;
    assert_eq!(unserved(&gateway).await, json!([]));
}

#[tokio::test]
async fn an_added_account_that_the_config_has_no_place_for_is_reported_and_can_be_removed() {
    let provider = Provider::start();
    let setup =
        Setup::pool(&provider, "openai", &[]).provider("old", &provider, "openai", &[""; 0]);
    let mut gateway = setup.start().await;
    let account = |id, at| json!({"subscription_id": id, "provider": at, "api_key": secret(&format!("added-{id}"))});
    gateway.verdict("add", &account("a", "main")).await;
    gateway.verdict("add", &account("b", "old")).await;
    let renamed = |setup: Setup| {
        setup
            .set("providers", json!({}))
            .provider("main", &provider, "openai", &["a"])
    };
    gateway.reconfigure(renamed).await;

    let left_out = gateway.report().await.0["left_out"].take();
    assert_says(
        &left_out[0]["cause"],
        "an account in the config has its name",
    );
    assert_says(&left_out[1]["cause"], "its provider 'old'");
    gateway
        .setup
        .run(&["accounts", "list"])
        .await
        .says("brama accounts remove b");
    let again = gateway.action("add", &account("b", "main")).answer().await;
    again.refused("state_conflict").says("remove it first");

    gateway.chat("main/m").await.served_by("a");
    for id in ["a", "b"] {
        gateway.act("remove", id, "removed").await;
    }
    gateway.verdict("add", &account("b", "main")).await;
    let report = gateway.report().await;
    assert_eq!(
        (report.ids(), &report.0["left_out"]),
        (vec!["a", "b"], &json!([]))
    );
    gateway.measured("a", "requests", 1).await;
}
