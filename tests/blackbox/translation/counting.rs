//! count_tokens gives the provider's figure, or an estimate that says it is one.

use super::harness::*;

async fn count(bench: &Bench, model: &str, fields: Value) -> Answer {
    let request = json!({"model": model, "messages": [{"role": "user", "content": "Hi"}]});
    bench
        .gateway
        .post("/v1/messages/count_tokens")
        .json(&with(request, fields))
        .answer()
        .await
}

async fn estimate(bench: &Bench, model: &str, fields: Value) -> u64 {
    let answer = count(bench, model, fields).await;
    let tokens = answer.json()["input_tokens"].as_u64().expect(&answer.body);
    assert_eq!(
        (answer.status, answer.json()),
        (200, json!({"input_tokens": tokens, "estimated": true}))
    );
    tokens
}

#[tokio::test]
async fn a_providers_own_count_is_passed_on_unmarked() {
    let bench = Bench::start().await;
    bench
        .provider
        .once("messages", Reply::json(200, &json!({"input_tokens": 5000})));
    assert_eq!(
        count(&bench, "messages/m", json!({})).await.json(),
        json!({"input_tokens": 5000})
    );
}

#[tokio::test]
async fn an_estimate_counts_the_system_prompt_the_tools_and_the_history_and_calls_nobody() {
    let bench = Bench::start().await;
    // About 2,000 tokens for any common tokenizer.
    let prose = "The quick brown fox jumps over the lazy dog. ".repeat(200);
    let result = json!([{"type": "tool_result", "tool_use_id": "call_1", "content": prose}]);
    for model in ["chat/m", "responses/m", "codex/m"] {
        assert!((1..50).contains(&estimate(&bench, model, json!({})).await));
        for fields in [
            json!({"system": prose}),
            json!({"tools": [{"name": "clock", "description": prose, "input_schema": {"type": "object"}}]}),
            json!({"messages": [{"role": "user", "content": result}]}),
        ] {
            let tokens = estimate(&bench, model, fields).await;
            assert!((1800..3500).contains(&tokens), "{tokens}");
        }
    }
    assert!(bench.provider.calls().is_empty());
}

#[tokio::test]
async fn an_estimate_is_not_misled_by_an_images_bytes_or_a_dense_script() {
    let bench = Bench::start().await;
    let source =
        json!({"type": "base64", "media_type": "image/png", "data": "QUJD".repeat(100_000)});
    let image =
        json!({"messages": [{"role": "user", "content": [{"type": "image", "source": source}]}]});
    let tokens = estimate(&bench, "chat/m", image).await;
    assert!((100..5000).contains(&tokens), "{tokens}");

    let tokens = estimate(
        &bench,
        "chat/m",
        json!({"system": "東京の天気は晴れです".repeat(100)}),
    )
    .await;
    assert!((600..2000).contains(&tokens), "{tokens}");
}

#[tokio::test]
async fn a_provider_without_the_route_is_not_blocked_for_it() {
    let bench = Bench::start().await;
    for account in ["messages", "messages-spare"] {
        bench.provider.once(
            account,
            Reply::error(404, "not_found_error", "No such path."),
        );
    }
    let answer = count(&bench, "messages/m", json!({})).await;
    match answer.status {
        200 => assert_eq!(answer.json()["estimated"], true),
        _ => drop(answer.refused("invalid_request")),
    }
    bench.gateway.report().await.assert_all_healthy();
    (bench.gateway.ask(Messages, "messages/m").await).served_by("messages");
}
