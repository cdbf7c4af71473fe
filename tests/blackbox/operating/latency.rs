//! Time to the first token, by route and account.

use super::admin::assert_fields;
use crate::support::*;

#[tokio::test]
async fn an_account_is_timed_by_its_own_call_and_not_by_the_wait_for_another() {
    let (provider, gate) = (Provider::start(), Gate::default());
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;
    let held = async |reply: Reply, gate: &Gate| {
        let calls = provider.calls().len();
        provider.once("a", reply.after(gate));
        let running = gateway.stream(Chat, "main/m").in_background();
        provider.call(calls + 1).await;
        until("the request to be slow", async || {
            let log = gateway.admin_json("/v1/admin/request-log").await;
            log["running"][0]["duration_ms"].as_u64() >= Some(600)
        })
        .await;
        gate.open();
        running.await.unwrap()
    };
    gateway.stream(Chat, "main/m").answer().await.served_by("a");
    held(provider.last_call().served(), &gate)
        .await
        .served_by("a");
    held(Reply::rate_limit(600), &Gate::default())
        .await
        .served_by("b");
    provider.once("b", Reply::outage());
    gateway.chat("main/m").await;

    let report = eventually("four requests in the log", async || {
        Some(gateway.admin_json("/v1/admin/latency").await).filter(|it| it["requests"] == 4)
    })
    .await;
    let route = &report["routes"][0];
    assert_fields(
        route,
        json!({"route": "main/m", "requests": 4, "unanswered": 1, "whole_answer": null}),
    );
    let p95 = |id: &str| {
        let own = route["accounts"]
            .as_array()
            .unwrap()
            .iter()
            .find(|it| it["account"] == id);
        own.unwrap()["first_token"]["p95_ms"].as_u64().unwrap()
    };
    assert!(p95("a") >= 500 && p95("b") < p95("a"), "{route}");
    let newest = gateway.admin_json("/v1/admin/latency?limit=1").await;
    assert_fields(&newest, json!({"requests": 1, "has_more": true}));
}
