//! `/v1/models` and `brama models`.

use reqwest::Method;

use super::two_routes;
use crate::support::*;

#[tokio::test]
async fn the_list_holds_routes_aliases_and_usable_selectors_and_each_can_be_called() {
    let provider = Provider::start();
    let gateway = two_routes(&provider)
        .set("aliases.fast", json!(["two/n"]))
        .set("aliases.old", json!({"replaced_by": "fast"}))
        .set("tasks.review", json!(["one/m"]))
        .start()
        .await;

    let list = gateway.models().await;
    assert_eq!((&list["ok"], &list["errors"]), (&json!(true), &json!([])));
    let names = ids(&list);
    assert_eq!(
        names,
        ["any", "best", "fast", "one/m", "task:review", "two/n"]
    );
    for name in names {
        assert_eq!(gateway.chat(&name).await.status, 200, "{name}");
    }
}

#[tokio::test]
async fn brama_models_prints_every_model_whatever_the_clients_may_use() {
    let provider = Provider::start();
    provider.offers(&["found", "odd\u{1b}[2J"]);
    let gateway = two_routes(&provider)
        .provider("local", &provider, "ollama", &["c"])
        .set("aliases.fast", json!(["two/n"]))
        .set("clients.ci.models", json!(["one/*"]))
        .start()
        .await;

    let table = gateway.setup.run(&["models"]).await;
    assert!(table.status.success(), "{table:?}");
    table.says("two/n").says("local/found").says("fast");
    assert_absent("\u{1b}[2J", "the table", &table.text());

    let printed = gateway.setup.run(&["models", "--json"]).await;
    let printed: Value = serde_json::from_str(&printed.stdout).unwrap();
    let served = gateway.admin(Method::GET, "/v1/admin/models").answer();
    assert_eq!(printed, served.await.json());
    assert_eq!(printed["ok"], true);

    let as_client = gateway.get("/v1/admin/models").answer().await;
    as_client.refused("forbidden");
}

#[tokio::test]
async fn brama_models_fails_on_a_partial_list_and_still_prints_the_rest() {
    let provider = Provider::start();
    provider.lists(Reply::outage());
    let setup = two_routes(&provider).provider("local", &provider, "ollama", &["c"]);
    let gateway = setup.start().await;

    for args in [&["models"][..], &["models", "--json"]] {
        let output = gateway.setup.run(args).await;
        assert_eq!(output.status.code(), Some(1), "{output:?}");
        output.says("one/m").says("Busy right now.");
    }
}
