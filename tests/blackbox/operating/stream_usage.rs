//! A Chat stream is counted whether or not its caller asked for usage.

use super::admin::assert_fields;
use crate::support::*;

fn data(chunk: Value) -> String {
    format!("data: {chunk}\n\n")
}

/// The healthy stream without its usage chunk.
fn without_usage() -> String {
    (Chat.stream("id", "Hello").split_inclusive("\n\n"))
        .filter(|event| !event.contains("usage"))
        .collect()
}

/// Reports usage only when asked, as OpenAI does.
fn usage_on_request(call: &Call) -> Reply {
    if call.json()["stream_options"]["include_usage"] == true {
        Reply::stream(Chat.stream("id", "Hello"))
    } else {
        Reply::stream(without_usage())
    }
}

async fn stream_with(gateway: &Gateway, options: Option<Value>) -> Answer {
    let mut body = Chat.request("main/m", "Hi");
    body["stream"] = json!(true);
    if let Some(options) = options {
        body["stream_options"] = options;
    }
    gateway.post(Chat.path()).json(&body).answer().await
}

async fn assert_counted(gateway: &Gateway, streams: u64) {
    let expected = json!({"input_tokens": 1000 * streams, "output_tokens": 40 * streams,
                          "unmeasured_calls": 0});
    assert_fields(&gateway.usage_by("client", streams).await[0], expected);
}

#[tokio::test]
async fn only_a_caller_that_asked_sees_the_usage_chunk() {
    let provider = Provider::start();
    provider.decide("a", usage_on_request);
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    for options in [
        None,
        Some(Value::Null),
        Some(json!({"include_usage": false})),
        Some(json!({"include_obfuscation": false})),
    ] {
        let answer = stream_with(&gateway, options).await;
        assert_eq!(answer.served_by("a").body, without_usage());
    }
    assert_eq!(
        provider.last_call().json()["stream_options"],
        json!({"include_obfuscation": false, "include_usage": true})
    );
    let asked = stream_with(&gateway, Some(json!({"include_usage": true}))).await;
    assert_eq!(asked.body, Chat.stream("id", "Hello"));
    assert_counted(&gateway, 5).await;
}

#[tokio::test]
async fn the_usage_chunk_is_hidden_however_the_bytes_are_split() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    for (size, line_end) in [(1, "\n"), (7, "\r\n"), (4096, "\r\n")] {
        let bytes = Chat.stream("id", "Hello").replace('\n', line_end);
        let pieces = bytes.as_bytes().chunks(size).map(<[u8]>::to_vec);
        provider.once("a", pieces.fold(Reply::stream(""), Reply::send));
        let answer = stream_with(&gateway, None).await;
        assert_eq!(answer.events(), events(&without_usage()), "{size}");
    }
    assert_counted(&gateway, 3).await;
}

#[tokio::test]
async fn a_chunk_that_holds_more_than_usage_is_kept() {
    let provider = Provider::start();
    let last = json!({
        "choices": [{"index": 0, "delta": {"content": "Bye"}, "finish_reason": "stop"}],
        "usage": {"prompt_tokens": 1000, "completion_tokens": 40},
    });
    let filters = json!({"choices": [], "usage": null, "prompt_filter_results": []});
    let stream = data(filters) + &Chat.text("Hello") + &data(last) + "data: [DONE]\n\n";
    provider.once("a", Reply::stream(stream));
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    let events = stream_with(&gateway, None).await.events();
    assert_eq!(events.len(), 4, "{events:?}");
    assert_eq!(events[2].json()["choices"][0]["delta"]["content"], "Bye");
    assert_counted(&gateway, 1).await;
}

#[tokio::test]
async fn a_translated_stream_is_counted_and_shows_no_usage_chunk_either() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "anthropic", &["a"]).start().await;

    let answer = stream_with(&gateway, None).await;
    assert!(answer.served_by("a").body.ends_with("data: [DONE]\n\n"));
    assert_absent("prompt_tokens", "the stream", &answer.body);
    assert_counted(&gateway, 1).await;
}

#[tokio::test]
async fn a_call_that_does_not_stream_gets_no_stream_options() {
    let provider = Provider::start();
    let gateway = Setup::pool(&provider, "openai", &["a"]).start().await;

    gateway.chat("main/m").await.served_by("a");
    assert_eq!(provider.last_call().json(), Chat.request("m", "Hi"));
}
