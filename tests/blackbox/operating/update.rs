//! Accounts that are changed in place, and the slips that adding or changing one refuses.

use super::admin::assert_fields;
use crate::{money::priced, renewal::world::*, support::*};

fn with_key(id: &str, key: &str) -> Value {
    json!({"subscription_id": id, "provider": "main", "api_key": key, "priority": 7, "max_concurrent": 3, "budget_usd": 5})
}

#[tokio::test]
async fn a_revoked_key_is_replaced_in_place_and_the_rest_is_kept() {
    let provider = Provider::start();
    let mut gateway = priced(Setup::pool(&provider, "openai", &[])).start().await;
    gateway.verdict("add", &with_key("a", &secret("old"))).await;
    gateway.chat("main/m").await.served_by("a");
    provider.revoke("old");
    gateway.chat("main/m").await.refused(REAUTHORIZE);

    let replace = ["accounts", "update", "a", "--key", "--reason", "rotated"];
    gateway
        .setup
        .run_with_input(&replace, &secret("new"))
        .await
        .succeeded();
    gateway.chat("main/m").await.served_by("a");
    gateway
        .printed(&[
            "accounts",
            "update",
            "a",
            "--priority",
            "2",
            "--unset",
            "budget-usd",
        ])
        .await;
    gateway.restart().await;
    gateway.chat("main/m").await.served_by("a");
    assert_eq!(provider.count("new"), 2);
    let expected = json!({"state": "ready", "priority": 2, "max_concurrent": 3, "budget_usd": null, "configured": null});
    assert_fields(gateway.report().await.account("a"), expected);
    let entry = &gateway.journal("subscription_update", 2).await[0];
    assert_fields(entry, json!({"reason": "rotated", "detail": "api_key"}));
    gateway.stop_and_assert_nowhere(&[&secret("new")]).await;
}

#[tokio::test]
async fn a_disowned_grant_is_not_cured_by_unblocking_but_by_a_new_one_that_is_proven() {
    let world = World::new();
    world.tokens.revoke("first");
    let gateway = world.setup("openai").start().await;
    let account = json!({"subscription_id": "a", "provider": "main", "priority": 7, "grant": Grant::expired("first").flat()});
    gateway.verdict("add", &account).await;
    gateway.until_credential("a", "needs_reauthorization").await;

    let verdict = gateway
        .verdict("unblock", &json!({"subscription_id": "a"}))
        .await;
    assert_fields(&verdict, json!({"ok": false, "result": "unchanged"}));
    assert_says(&verdict["detail"], "only a new sign-in");
    let key = json!({"subscription_id": "a", "api_key": secret("k")});
    gateway
        .action("update", &key)
        .answer()
        .await
        .refused("invalid_request")
        .says("holds a grant");

    let grant = json!({"subscription_id": "a", "grant": Grant::fresh("second").flat()});
    let verdict = gateway.verdict("update", &grant).await;
    assert_fields(
        &verdict["subscription"],
        json!({"state": "ready", "priority": 7}),
    );
    assert_eq!(world.token_used(&gateway, "a").await, "second-T2");

    world.tokens.revoke("spent");
    let spent = json!({"subscription_id": "a", "grant": Grant::fresh("spent").flat()});
    gateway
        .action("update", &spent)
        .answer()
        .await
        .refused("state_conflict")
        .says("not taken");
    assert_eq!(world.token_used(&gateway, "a").await, "second-T2");
}

#[tokio::test]
async fn an_account_from_the_config_says_where_it_is_changed() {
    let gateway = Setup::pool(&Provider::start(), "openai", &["a"])
        .start()
        .await;
    let configured = gateway.report().await.account("a")["configured"].clone();
    assert_says(&configured["place"], "brama.toml:");
    assert_says(&configured["credential"], "a.key");

    for (field, value, place) in [
        ("api_key", json!("sk-new"), "a.key"),
        ("priority", json!(2), "brama.toml:"),
    ] {
        let change = gateway.action("update", &json!({"subscription_id": "a", field: value}));
        change.answer().await.refused("state_conflict").says(place);
    }
}

#[tokio::test]
async fn a_key_with_its_scheme_or_one_that_another_account_holds_is_refused() {
    let gateway = Setup::pool(&Provider::start(), "openai", &["a"])
        .start()
        .await;
    gateway.verdict("add", &with_key("b", &secret("b"))).await;

    for (key, code, why) in [
        ("Bearer sk-1".into(), "invalid_request", "`Bearer`"),
        (
            "Authorization: bearer sk-1".into(),
            "invalid_request",
            "`Bearer`",
        ),
        (
            secret("a"),
            "state_conflict",
            "account 'a' already holds this key",
        ),
    ] {
        let change = json!({"subscription_id": "b", "api_key": key});
        for request in [
            gateway.action("add", &with_key("c", &key)),
            gateway.action("update", &change),
        ] {
            request.answer().await.refused(code).says(why);
        }
    }
    let same = json!({"subscription_id": "b", "api_key": secret("b")});
    assert_says(
        &gateway.verdict("update", &same).await["detail"],
        "the key that it had",
    );
}

#[tokio::test]
async fn a_new_account_has_neither_the_counts_nor_the_spending_of_a_removed_namesake() {
    let provider = Provider::start();
    let mut gateway = priced(Setup::pool(&provider, "openai", &[])).start().await;
    let mut account = with_key("a", &secret("a"));
    account["budget_usd"] = json!(0.001);
    for _ in 0..2 {
        gateway.verdict("add", &account).await;
        gateway.chat("main/m").await.served_by("a");
        gateway.chat("main/m").await.refused("budget_exhausted");
        eventually("the spent budget to need a person", async || {
            gateway.report().await.account("a")["needs_person"]
                .as_str()
                .map(drop)
        })
        .await;
        gateway.stop().await;
        gateway.restart().await;
        assert_eq!(
            gateway.report().await.account("a")["measured"]["requests"],
            1
        );
        gateway.order("remove", "a").await;
    }
    assert_eq!(gateway.totals("account=a").await["requests"], 2);
}

#[tokio::test]
async fn an_action_says_that_the_journals_file_fails() {
    let setup = Setup::pool(&Provider::start(), "openai", &[]);
    let gateway = setup.start().await;
    std::fs::create_dir(gateway.setup.path(Gateway::JOURNAL)).unwrap();

    let verdict = gateway.verdict("add", &with_key("a", &secret("a"))).await;
    assert_says(
        &verdict["detail"],
        "added, but journal.jsonl cannot be written",
    );
}
