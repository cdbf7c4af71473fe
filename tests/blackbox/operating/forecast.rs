//! What would happen to a request now.

use super::admin::{assert_fields, steps};
use crate::renewal::world::REAUTHORIZE;
use crate::support::*;

async fn forecast(gateway: &Gateway, query: &str) -> Value {
    let path = format!("/v1/admin/explain?model={query}");
    gateway.admin_json(&path).await
}

#[tokio::test]
async fn a_forecast_names_the_next_account_and_calls_no_provider() {
    let provider = Provider::start();
    provider.once("a", Reply::rate_limit(600));
    let setup = Setup::pool(&provider, "openai", &["a", "b", "c"]);
    let gateway = setup
        .set("providers.main.models", json!(["m"]))
        .start()
        .await;
    let since = Moment::now();
    gateway.chat("main/m").await.served_by("b");

    let walk = forecast(&gateway, "main/m").await;
    assert_fields(&walk, json!({"request_id": null, "result": "would_serve"}));
    assert_eq!(steps(&walk), ["a skipped", "b next", "c standby"]);
    since.assert_deadline(walk["steps"][0]["until_ms"].as_i64().unwrap(), 600);
    let unblocked = steps(&forecast(&gateway, "main/n").await);
    assert_eq!(unblocked, ["a next", "b standby", "c standby"]);

    let printed = gateway.printed_json(&["explain", "main/m", "--json"]).await;
    assert_eq!(printed["steps"], walk["steps"]);
    let text = gateway.setup.run(&["explain", "main/m"]).await;
    text.says("Too many calls.").says("next");
    assert_eq!((provider.calls().len(), provider.reads().len()), (2, 0));
}

#[tokio::test]
async fn a_forecast_for_a_selector_or_a_bare_name_asks_for_no_model_list() {
    let provider = Provider::start();
    provider.lists(Reply::outage());
    let setup = Setup::pool(&provider, "openai-compatible", &["a"]);
    let gateway = setup.set("maintenance.interval", "1h").start().await;
    gateway.get("/v1/models").answer().await;
    gateway.round_trips().await;
    let reads = provider.reads().len();

    for model in ["any", "m"] {
        assert_ne!(forecast(&gateway, model).await["result"], "would_serve");
    }
    assert_eq!((provider.calls().len(), provider.reads().len()), (0, reads));
}

#[tokio::test]
async fn asking_does_not_move_the_turn_among_equal_accounts() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a", "b"]);
    let gateway = setup.set("accounts.b.priority", 1).start().await;

    for n in 0..4 {
        let foreseen = steps(&forecast(&gateway, "main/m").await);
        assert_eq!(steps(&forecast(&gateway, "main/m").await), foreseen);
        let next = foreseen.iter().find_map(|step| step.strip_suffix(" next"));
        let request = gateway.prompt(Chat, "main/m", &format!("Topic {n}"));
        request.answer().await.served_by(next.unwrap());
    }
}

#[tokio::test]
async fn a_foreseen_refusal_is_the_one_that_a_request_then_gets() {
    let rate = ["subscription_unavailable", "provider_rate_limited"];
    for (reply, codes) in [
        (Reply::rate_limit(600), rate),
        (Reply::balance_spent(), ["provider_quota_exhausted"; 2]),
        (Reply::bad_key(), [REAUTHORIZE; 2]),
    ] {
        let provider = Provider::start();
        provider.once("a", reply);
        let setup = Setup::pool(&provider, "openai", &["a"]);
        let routes = json!(["main/m", "empty/m"]);
        let setup = setup.provider("empty", &provider, "openai", &[""; 0]);
        let gateway = setup.set("aliases.smart", routes).start().await;
        gateway.chat("main/m").await;

        for (model, code) in ["main/m", "smart"].into_iter().zip(codes) {
            let walk = forecast(&gateway, model).await;
            let answer = gateway.chat(model).await;
            let expected = json!({
                "result": code, "message": answer.refused(code).message,
                "fixer": answer.header("x-brama-fixer"),
            });
            assert_fields(&walk, expected);
            assert_eq!(steps(&walk), ["a skipped"]);
        }
        assert_eq!(provider.calls().len(), 1);
    }
}

#[tokio::test]
async fn a_forecast_for_a_client_obeys_its_key_and_spends_none_of_its_rate() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    let key = json!({"name": "app", "models": ["main/m"], "accounts": ["b"],
                     "requests_per_minute": 1, "token_budget": 10});
    let key = gateway.create_key(key).await;

    let walk = forecast(&gateway, "main/m&client=app").await;
    assert!(steps(&walk).contains(&"b next".to_owned()), "{walk}");
    let walk = forecast(&gateway, "main/n&client=app").await;
    assert_eq!(walk["result"], "forbidden", "{walk}");

    gateway.chat_as(&key, "main/m").await.served_by("b");
    let walk = forecast(&gateway, "main/m&client=app").await;
    assert_eq!(walk["result"], "budget_exhausted", "{walk}");
    let unknown = ["explain", "main/m", "--client", "nobody"];
    assert!(!gateway.setup.run(&unknown).await.status.success());
}

#[tokio::test]
async fn a_forecast_tells_of_full_accounts_a_missing_model_and_a_drain() {
    let (provider, gate) = (Provider::start(), Gate::default());
    let setup = Setup::pool(&provider, "openai", &["a"]);
    let (embedded, client, _setup) = setup.set("accounts.a.max_concurrent", 1).embed().await;
    let forecast = async |query| {
        client
            .admin_json(&format!("/v1/admin/explain?model={query}"))
            .await
    };

    provider.once("a", Reply::unknown_model());
    client.ask(Responses, "main/gone").await;
    let walk = forecast("main/gone&endpoint=/v1/responses").await;
    assert_eq!(
        (&walk["result"], steps(&walk)),
        (&json!("may_fail"), vec!["a failing".into()])
    );
    assert_eq!(forecast("main/m").await["result"], "would_serve");

    provider.once(
        "a",
        Reply::json(200, &Chat.answer("id", "Hello")).after(&gate),
    );
    let running = client.request(Chat, "main/m").in_background();
    provider.call(2).await;
    let walk = forecast("main/m").await;
    assert_eq!(
        (&walk["result"], steps(&walk)),
        (&json!("would_wait"), vec!["a full".into()])
    );
    gate.open();
    running.await.unwrap().served_by("a");

    embedded.drain().await;
    assert_eq!(forecast("main/m").await["result"], "gateway_overloaded");
}
