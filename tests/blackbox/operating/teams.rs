//! Teams' budgets that are set at run time, and what a key's holder may read.

use reqwest::Method;

use super::admin::assert_fields;
use crate::{money::one_account, support::*};

#[tokio::test]
async fn a_budget_set_at_run_time_binds_the_teams_keys_through_a_kill_until_it_is_removed() {
    let provider = Provider::start();
    let setup = one_account(&provider);
    let setup = setup
        .set("clients.ci.team", "red")
        .set("teams.blue.budget_usd", 9);
    let mut gateway = setup.start().await;
    let key = gateway
        .create_key(json!({"name": "bot", "team": "red"}))
        .await;
    gateway.chat("main/m").await.served_by("a");

    gateway
        .printed(&["teams", "set", "red", "--budget-usd", "0.005"])
        .await;
    gateway.restart().await;
    gateway
        .chat("main/m")
        .await
        .refused("budget_exhausted")
        .says("team 'red'");
    gateway
        .chat_as(&key, "main/m")
        .await
        .refused("budget_exhausted");
    let teams = gateway.printed_json(&["teams", "list", "--json"]).await["teams"].take();
    assert_fields(
        &teams[0],
        json!({"name": "blue", "source": "config", "clients": []}),
    );
    assert_fields(
        &teams[1],
        json!({"source": "created", "spent_usd": 0.01, "clients": ["ci", "bot"]}),
    );

    gateway.printed(&["teams", "remove", "red"]).await;
    gateway.chat_as(&key, "main/m").await.served_by("a");
    let configured = gateway
        .setup
        .run(&["teams", "set", "blue", "--budget-usd", "1"])
        .await;
    assert!(!configured.says("[teams.blue]").status.success());
    assert_eq!(gateway.journal_kinds().await[..2], ["team_budget"; 2]);
}

#[tokio::test]
async fn a_key_reads_its_own_usage_and_no_other() {
    let provider = Provider::start();
    let gateway = one_account(&provider).start().await;
    let key = gateway
        .create_key(json!({"name": "bot", "team": "red"}))
        .await;
    let mate = gateway
        .create_key(json!({"name": "mate", "team": "red"}))
        .await;
    for holder in [&key, &mate, &mate] {
        gateway.chat_as(holder, "main/m").await.served_by("a");
    }
    gateway.usage_by("client", 3).await;

    let own = async |query| {
        let path = format!("/v1/key/usage?{query}");
        gateway
            .anonymous(Method::GET, &path)
            .bearer_auth(&key)
            .answer()
            .await
    };
    for query in ["by=client", "by=client&team=red", "by=client&client=bot"] {
        let report = own(query).await.json();
        assert_fields(&report["rows"][0], json!({"client": "bot"}));
        assert_eq!(report["totals"]["requests"], 1, "{query}");
    }
    own("client=mate").await.refused("forbidden");

    gateway.printed(&["keys", "revoke", "mate"]).await;
    let successor = gateway.create_key(json!({"name": "mate"})).await;
    let report = gateway
        .anonymous(Method::GET, "/v1/key/usage?by=team")
        .bearer_auth(successor);
    assert_eq!(report.answer().await.json()["rows"], json!([]));
}
