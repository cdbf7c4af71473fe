//! An operator's action runs to its end, and what it has stored comes into force.

use reqwest::{Method, RequestBuilder};

use crate::renewal::world::*;
use crate::support::*;

fn revoke(gateway: &Gateway, name: &str) -> RequestBuilder {
    let revoke = gateway.admin(Method::POST, "/v1/admin/keys/revoke");
    revoke.json(&json!({"name": name}))
}

fn add(gateway: &Gateway, id: &str) -> RequestBuilder {
    let account = json!({"subscription_id": id, "provider": "main", "api_key": secret(id)});
    gateway.action("add", &account)
}

/// Hangs up while the action waits for the database, which is held until `ROLLBACK`.
async fn abandon(gateway: &Gateway, action: RequestBuilder) -> Ledger {
    let mut ledger = gateway.setup.ledger().await;
    ledger.hold_writes().await;
    let caller = action.in_background();
    gateway.round_trips().await;
    caller.abort();
    assert!(caller.await.unwrap_err().is_cancelled());
    gateway.round_trips().await;
    ledger
}

async fn until_refused(gateway: &Gateway, key: &str) {
    until("the key to be refused", async || {
        gateway.chat_as(key, "main/m").await.status == 401
    })
    .await;
}

#[tokio::test]
async fn an_action_whose_caller_leaves_takes_effect_and_is_journaled() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let key = gateway.create_key(json!({"name": "app"})).await;
    let on = |verb, id| gateway.action(verb, &json!({"subscription_id": id}));
    for (kind, action) in [
        ("key_revoke", revoke(&gateway, "app")),
        ("subscription_add", add(&gateway, "b")),
        ("subscription_retire", on("retire", "a")),
        ("subscription_remove", on("remove", "b")),
    ] {
        abandon(&gateway, action).await.run("ROLLBACK").await;
        assert_eq!(gateway.journal(kind, 1).await.len(), 1);
    }
    (gateway.chat_as(&key, "main/m").await).refused("unauthenticated");
    let report = gateway.report().await;
    assert_eq!((report.ids(), report.state("a")), (vec!["a"], "disabled"));
}

#[tokio::test]
async fn a_stop_waits_for_an_action_whose_caller_has_left() {
    let mut gateway = Setup::new().start().await;
    gateway.create_key(json!({"name": "app"})).await;
    let mut ledger = abandon(&gateway, revoke(&gateway, "app")).await;
    gateway.terminate();
    gateway.until_logged("draining", 1).await;
    ledger.run("ROLLBACK").await;
    assert_eq!(gateway.exited().await.code(), Some(0));
    assert!(gateway.setup.read(Gateway::JOURNAL).contains("key_revoke"));
}

#[tokio::test]
async fn a_change_that_was_stored_comes_into_force_once_the_roster_can_be_read_again() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;
    let key = gateway.create_key(json!({"name": "app"})).await;
    let mut ledger = gateway.setup.ledger().await;
    (ledger.run("INSERT INTO accounts VALUES ('torn', '{')")).await;

    let mut messages = Vec::new();
    for action in [revoke(&gateway, "app"), add(&gateway, "b")] {
        let answer = action.answer().await;
        answer.refused("dependency_unavailable");
        messages.push(answer.json()["error"]["message"].take());
    }
    ledger.run("DELETE FROM accounts WHERE id = 'torn'").await;

    until_refused(&gateway, &key).await;
    until("the added account", async || {
        gateway.report().await.ids() == ["a", "b"]
    })
    .await;
    let kinds = ["subscription_add", "key_revoke", "key_create"];
    assert_eq!(gateway.journal_kinds().await, kinds);
    for message in &messages {
        assert_says(message, "the change is stored");
    }
}
