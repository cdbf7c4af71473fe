//! A hint that the target cannot express is dropped, and the caller is told.

use super::harness::*;

#[tokio::test]
async fn a_hint_with_no_counterpart_is_dropped_and_named() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        let hints = match way.caller {
            Chat => {
                json!({"seed": 7, "logit_bias": {"50256": -100}, "frequency_penalty": 0.5, "made_up": true})
            }
            Messages => json!({"top_k": 5, "context_management": {"edits": []}, "made_up": true}),
            Responses => json!({"truncation": "auto", "max_tool_calls": 3, "made_up": true}),
        };
        bench.says(way, &Turn::hello());
        for trip in bench.trips(way, &with(way.request(), hints.clone())).await {
            for hint in hints.as_object().unwrap().keys() {
                assert_eq!(trip.names_as_dropped(hint).sent.get(hint), None);
            }
        }
    }
}

#[tokio::test]
async fn a_value_outside_the_targets_range_is_named_and_not_sent() {
    let bench = Bench::start().await;
    let stops = json!({"stop_sequences": ["1", "2", "3", "4", "5"]});
    let breakpoints =
        vec![json!({"type": "text", "text": "Hi", "cache_control": {"type": "ephemeral"}}); 5];
    for (caller, provider, fields, hint) in [
        (Chat, Messages, json!({"temperature": 1.6}), "temperature"),
        (
            Chat,
            Messages,
            json!({"response_format": {"type": "json_object"}}),
            "format",
        ),
        (
            Chat,
            Messages,
            json!({"messages": [{"role": "user", "content": breakpoints}]}),
            "cache_control",
        ),
        (Chat, Messages, json!({"stop": ["\n", "END"]}), "stop"),
        (Messages, Responses, stops.clone(), "stop"),
        (
            Messages,
            Responses,
            json!({"metadata": {"user_id": "u".repeat(150)}}),
            "user",
        ),
    ] {
        let way = Direction::new(caller, provider);
        bench
            .greet(way, &with(way.request(), fields))
            .await
            .names_as_dropped(hint);
    }
    let way = Direction::new(Messages, Chat).named("openai");
    bench
        .greet(way, &with(way.request(), stops))
        .await
        .names_as_dropped("stop");
}

#[tokio::test]
async fn claude_is_sent_a_temperature_or_a_top_p_but_not_both() {
    let bench = Bench::start().await;
    for way in Direction::to(Messages) {
        let request = with(
            way.request(),
            json!({"model": "messages/claude-sonnet-4-5", "top_p": 0.9}),
        );
        assert_eq!(bench.greet(way, &request).await.sent["top_p"], 0.9);

        let trip = bench
            .greet(way, &with(request, json!({"temperature": 0.5})))
            .await;
        assert_eq!((trip.dropped(), trip.sent.get("top_p")), ("top_p", None));
        assert_eq!(trip.sent["temperature"], 0.5);
    }
}

#[tokio::test]
async fn a_one_token_probe_is_served_where_the_least_limit_is_higher() {
    let bench = Bench::start().await;
    let way = Direction::new(Messages, Responses);
    let trip = bench
        .greet(way, &with(way.request(), json!({"max_tokens": 1})))
        .await;
    assert_eq!(trip.sent["max_output_tokens"], 16);
}

#[tokio::test]
async fn odd_or_countless_field_names_leave_a_short_plain_header() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        let mut request = with(
            way.request(),
            json!({"a\r\nx-added: 1": 1, "żółć": 1, "x".repeat(9000): 1}),
        );
        for n in 0..2000 {
            request[format!("made_up_{n}")] = json!(n);
        }
        let trip = bench.greet(way, &request).await;
        assert_eq!(trip.answer.header("x-added"), None);
        assert!(
            (1..4096).contains(&trip.dropped().len()),
            "{}",
            trip.dropped()
        );
    }
}

#[tokio::test]
async fn only_what_the_serving_route_dropped_is_named() {
    let bench =
        Bench::start_with(|setup| setup.set("aliases.both", json!(["chat/m", "messages/m"]))).await;
    for account in ["chat", "chat-spare"] {
        bench.provider.always(account, Reply::outage());
    }
    let request = with(Messages.request("both", "Hi"), json!({"top_k": 5}));
    let answer = bench.send(Messages, &request).await;
    assert_eq!(answer.served_by("messages").header("x-brama-dropped"), None);
    assert_eq!(bench.provider.last_call().json()["top_k"], 5);
}
