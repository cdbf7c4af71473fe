//! The plans that only stream serve buffered callers too, within their request rules.

use super::harness::*;

fn ways() -> impl Iterator<Item = Direction> {
    let plans =
        |caller| ["codex", "chatgpt"].map(|name| Direction::new(caller, Responses).named(name));
    Dialect::ALL.into_iter().flat_map(plans)
}

fn said() -> Turn {
    Turn::of([
        Part::text("Checking."),
        Part::call("call_1", "weather", r#"{"city":"Oslo"}"#),
    ])
}

/// As the Codex backend sends it: the closing event does not repeat the output.
fn stream() -> String {
    let mut events = Responses.wire().events(&said(), &mut whole);
    events.last_mut().unwrap()["response"]["output"] = json!([]);
    events.insert(1, json!({"type": "codex.rate_limits", "rate_limits": {}}));
    Responses.framed(&events)
}

#[tokio::test]
async fn a_buffered_caller_gets_one_document_built_from_the_stream() {
    let bench = Bench::start().await;
    for way in ways() {
        bench.provider.always(way.name, Reply::stream(stream()));
        let answer = bench.send(way.caller, &way.request_with_tools()).await;
        assert_eq!(
            answer.served_by(way.name).header("content-type"),
            Some("application/json")
        );
        assert_eq!(way.caller.wire().read(&answer.json()), said(), "{way}");
        assert_eq!(bench.provider.last_call().json()["stream"], true);
    }
    let measured = bench.gateway.measured("codex", "requests", 3).await;
    assert_eq!(
        (&measured["input_tokens"], &measured["output_tokens"]),
        (&json!(3000), &json!(120))
    );
}

#[tokio::test]
async fn a_buffered_responses_caller_gets_the_providers_own_items() {
    let bench = Bench::start().await;
    let mut said = Responses.wire().answer(&Turn::of([
        Part::thought("Hm.", Some("blob")),
        Part::text("Cold."),
    ]));
    push(
        &mut said["output"],
        json!({"id": "ws_1", "type": "web_search_call", "status": "completed"}),
    );
    said["made_up"] = json!(true);
    let mut events = response_events(&said, &mut whole);
    events.last_mut().unwrap()["response"]["output"] = json!([]);
    bench
        .provider
        .always("codex", Reply::stream(Responses.framed(&events)));

    let request = with(
        Responses.request("codex/m", "Hi"),
        json!({"tools": [{"type": "web_search"}]}),
    );
    assert_eq!(bench.send(Responses, &request).await.json(), said);
    assert_eq!(bench.provider.last_call().json()["tools"], request["tools"]);
}

#[tokio::test]
async fn what_a_plan_refuses_is_left_out_and_named() {
    let bench = Bench::start().await;
    for way in ways() {
        let conversation = json!([{"role": "system", "content": "Rules"}, {"role": "user", "content": "Hi"},
                                  {"role": "system", "content": "More rules"}]);
        let fields = match way.caller {
            Chat => {
                json!({"messages": conversation, "max_tokens": 99, "user": "u", "metadata": {"k": "v"}})
            }
            Messages => json!({"system": "Rules", "metadata": {"user_id": "u"}}),
            Responses => {
                json!({"input": conversation, "max_output_tokens": 99, "truncation": "auto",
                                "user": "u", "metadata": {"k": "v"}, "store": true})
            }
        };
        let request = with(
            with(way.request(), fields),
            json!({"temperature": 0.5, "top_p": 0.9}),
        );
        bench.provider.always(way.name, Reply::stream(stream()));
        for request in [streamed(way.caller, &request), request] {
            let answer = bench.send(way.caller, &request).await;
            let dropped = answer
                .served_by(way.name)
                .header("x-brama-dropped")
                .unwrap_or_default();
            for hint in ["temperature", "top_p", "tokens"] {
                assert!(dropped.contains(hint), "{way}: `{dropped}`");
            }

            let sent = bench.provider.last_call().json();
            assert!(sent["stream"] == true && sent["store"] == false, "{sent}");
            assert!(sent.to_string().contains("Rules"), "{sent}");
            for key in ["max_output_tokens", "temperature", "top_p", "truncation"] {
                assert_eq!(sent.get(key), None, "{sent}");
            }
            if way.name == "chatgpt" {
                assert_eq!(
                    (sent.get("metadata"), sent.get("user")),
                    (None, None),
                    "{sent}"
                );
                assert!(!found(&sent, "role").contains(&&json!("system")), "{sent}");
            }
        }
    }
}

#[tokio::test]
async fn a_plain_text_input_becomes_a_list() {
    let bench = Bench::start().await;
    for name in ["codex", "chatgpt"] {
        bench
            .gateway
            .ask(Responses, &format!("{name}/m"))
            .await
            .served_by(name);
        let sent = bench.provider.last_call().json();
        let [message] = list(&sent["input"]) else {
            panic!("{sent}")
        };
        assert!(
            message["role"] == "user" && message.to_string().contains(r#""Hi""#),
            "{sent}"
        );
    }
}

#[tokio::test]
async fn a_request_that_keeps_the_rules_passes_byte_for_byte() {
    let bench = Bench::start().await;
    let body = r#"{"model":"MODEL", "instructions":"Caf\u00e9", "input":[{"role":"user","content":"Hi"}],
        "made_up":1.0, "store":false, "stream":true}"#;
    for name in ["codex", "chatgpt"] {
        bench.provider.always(name, Reply::stream(stream()));
        let request = bench
            .gateway
            .post(Responses.path())
            .body(body.replace("MODEL", &format!("{name}/m")));
        let answer = request.answer().await;
        assert_eq!(
            (answer.header("x-brama-dropped"), &answer.body),
            (None, &stream())
        );
        assert_eq!(
            bench.provider.last_call().text(),
            body.replace("MODEL", "m")
        );
    }
}

#[tokio::test]
async fn a_stored_response_is_never_silently_left_out() {
    let bench = Bench::start().await;
    bench.provider.decide("chatgpt", |call| {
        match call.json().get("previous_response_id") {
            Some(_) => Reply::bad_request("previous_response_id is not supported."),
            None => call.served(),
        }
    });
    let request = with(
        Responses.request("chatgpt/m", "Hi"),
        json!({"previous_response_id": "resp_0"}),
    );
    bench
        .send(Responses, &request)
        .await
        .refused("invalid_request")
        .says("previous_response_id");
}

#[tokio::test]
async fn a_refusal_inside_the_stream_is_rotated_past_or_answered_as_a_document() {
    let bench = Bench::start().await;
    let opened = |event| Reply::stream(Responses.opening("id")).send(event);
    for way in ways() {
        bench
            .provider
            .once(way.name, opened(Responses.overload_event()));
        bench.provider.once(&way.spare(), Reply::stream(stream()));
        let answer = bench.send(way.caller, &way.request_with_tools()).await;
        answer.served_by(&way.spare()).after_attempts(2);
        assert_eq!(way.caller.wire().read(&answer.json()), said());

        bench.gateway.forgive(way.name).await;
        let overflow =
            opened(Responses.error_event("context_length_exceeded", "Input does not fit."));
        bench.provider.once(way.name, overflow);
        let request = way.caller.request(&way.route(), &format!("A long {way}"));
        bench
            .send(way.caller, &request)
            .await
            .refused("context_length_exceeded")
            .after_attempts(1);
    }
}

#[tokio::test]
async fn a_stream_that_breaks_never_becomes_half_a_document() {
    let bench = Bench::start().await;
    let begun = || Reply::stream(Responses.opening("id") + &Responses.half_a_tool_call());
    for way in ways() {
        for failure in [
            begun(),
            begun().cut(),
            begun().send(Responses.overload_event()),
        ] {
            bench.provider.always(way.name, failure.clone());
            bench.provider.always(&way.spare(), failure);
            bench
                .send(way.caller, &way.request_with_tools())
                .await
                .refused("dependency_unavailable");
        }
    }
}

#[tokio::test]
async fn a_buffered_caller_gets_no_keep_alives_and_a_stall_times_out() {
    let limits = json!({"stream_hold": "10ms", "stream_idle": "300ms", "buffered_answer": "600ms"});
    let bench = Bench::start_with(|setup| setup.set("limits", limits)).await;
    bench
        .provider
        .once("codex", Reply::stream(Responses.opening("id")).stall());
    bench
        .gateway
        .chat("codex/m")
        .await
        .refused("dependency_timeout")
        .after_attempts(1);
    bench.provider.last_call().closed().await;
}

#[tokio::test]
async fn a_field_written_twice_is_left_out_twice_and_otherwise_the_last_counts() {
    let bench = Bench::start().await;
    bench.provider.always("codex", Reply::stream(stream()));
    let body =
        r#"{"model":"codex/m","temperature":1,"input":"First","temperature":0,"input":"Last"}"#;

    let request = bench.gateway.post(Responses.path()).body(body);
    request.answer().await.served_by("codex");
    let sent = bench.provider.last_call().json();
    assert_eq!(sent.get("temperature"), None, "{sent}");
    assert_eq!(sent["input"], json!([{"role": "user", "content": "Last"}]));
}
