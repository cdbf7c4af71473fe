//! Refusals and cuts reach the caller in its own dialect.

use super::harness::*;

fn stream_request(way: Direction) -> Value {
    streamed(way.caller, &way.request_with_tools())
}

/// The events up to the middle of a tool call's arguments.
fn begun(dialect: Dialect) -> Reply {
    let said = Turn::of([
        Part::text("Checking."),
        Part::call("call_1", "weather", r#"{"city":"Par"#),
    ]);
    let events = dialect.wire().events(&said, &mut whole);
    let half = events
        .iter()
        .position(|event| event.to_string().contains("Par"))
        .unwrap();
    Reply::stream(dialect.unfinished(&events[..=half]))
}

#[tokio::test]
async fn a_failure_before_any_output_leaves_one_clean_stream_from_the_next_account() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        let opened = || Reply::stream(way.provider.opening("id-of-failed"));
        let healthy = way
            .provider
            .framed(&way.provider.wire().events(&Turn::hello(), &mut whole));
        bench.provider.always(&way.spare(), Reply::stream(healthy));
        for (failure, n) in [
            opened().send(way.provider.overload_event()),
            opened().cut(),
            opened(),
            Reply::outage(),
        ]
        .into_iter()
        .zip(1..)
        {
            bench.gateway.forgive(way.name).await;
            bench.provider.once(way.name, failure);
            let request = way
                .caller
                .stream_request(&way.route(), &format!("{way} {n}"));
            let answer = bench.send(way.caller, &request).await;
            answer.served_by(&way.spare()).after_attempts(2);
            let wire = way.caller.wire();
            assert_eq!(wire.read(&wire.fold(&answer.body)), Turn::hello(), "{way}");
            assert!(!answer.body.contains("id-of-failed"), "{answer:?}");
        }
    }
}

#[tokio::test]
async fn a_stream_that_breaks_after_output_ends_with_an_error_and_is_not_replayed() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        let dialect = way.provider;
        for failure in [
            begun(dialect).cut(),
            begun(dialect),
            begun(dialect).send(r#"data: {"half an ev"#).cut(),
            begun(dialect)
                .send(dialect.overload_event())
                .send(dialect.closing()),
        ] {
            bench.gateway.forgive(way.name).await;
            bench.provider.once(way.name, failure);
            let answer = bench.send(way.caller, &stream_request(way)).await;
            answer
                .broke_off(way.caller, "dependency_unavailable")
                .after_attempts(1);
            assert!(answer.body.contains("Checking."), "{answer:?}");
            // A client runs a call as soon as its block or item closes.
            let closed = answer
                .events()
                .into_iter()
                .map(|event| event.json())
                .any(|data| {
                    (data["type"] == "content_block_stop" && data["index"] == 1)
                        || (data["type"] == "response.output_item.done"
                            && data["output_index"] == 1)
                });
            assert!(!closed, "{answer:?}");
        }
        assert_eq!(bench.provider.count(&way.spare()), 0);
    }
    assert_eq!(
        bench.gateway.measured("chat", "failures", 8).await["failures"],
        8
    );
}

#[tokio::test]
async fn the_error_event_of_a_responses_stream_continues_its_numbering() {
    let bench = Bench::start().await;
    for way in Direction::from(Responses) {
        bench.gateway.forgive(way.name).await;
        bench.provider.once(way.name, begun(way.provider).cut());
        let answer = bench.send(Responses, &stream_request(way)).await;
        for (number, event) in answer.events().iter().enumerate() {
            assert_eq!(event.json()["sequence_number"], number, "{answer:?}");
        }
    }
}

#[tokio::test]
async fn an_event_that_cannot_be_read_is_not_skipped_over() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        let name = match way.provider {
            Chat => "",
            Messages => "event: content_block_delta\n",
            Responses => "event: response.function_call_arguments.delta\n",
        };
        bench.gateway.forgive(way.name).await;
        let garbled = format!("{name}data: {{\"delta\":\"is\n\n");
        bench.provider.once(
            way.name,
            begun(way.provider)
                .send(garbled)
                .send(way.provider.closing()),
        );
        bench
            .send(way.caller, &stream_request(way))
            .await
            .broke_off(way.caller, "provider_failure");
    }
}

#[tokio::test]
async fn a_buffered_answer_with_no_output_moves_to_the_next_account() {
    let bench = Bench::start().await;
    for way in Direction::all().filter(|way| way.name != "codex") {
        for (body, n) in [json!({}), json!({"choices": 7, "content": 7, "output": 7})]
            .iter()
            .zip(1..)
        {
            bench.gateway.forgive(way.name).await;
            bench.provider.once(way.name, Reply::json(200, body));
            let answer = bench
                .send(
                    way.caller,
                    &way.caller.request(&way.route(), &format!("{way} {n}")),
                )
                .await;
            answer.served_by(&way.spare()).after_attempts(2);
        }
    }
}

#[tokio::test]
async fn text_flows_as_it_comes_and_a_stall_ends_with_an_error() {
    let bench = Bench::start_with(|setup| setup.set("limits.stream_idle", "1s")).await;
    let stalls = Direction::all().map(async |way| {
        bench.provider.always(way.name, begun(way.provider).stall());
        let mut stream = bench
            .gateway
            .post(way.caller.path())
            .json(&stream_request(way))
            .open()
            .await;
        stream.read_until("Par").await;
        stream
            .finish()
            .await
            .broke_off(way.caller, "dependency_timeout");
    });
    futures_util::future::join_all(stalls).await;
}

#[tokio::test]
async fn after_keep_alives_the_stream_is_still_in_the_callers_dialect() {
    let bench = Bench::start_with(|setup| setup.set("limits.stream_hold", "20ms")).await;
    for way in Direction::all() {
        let gate = Gate::default();
        let healthy = way
            .provider
            .framed(&way.provider.wire().events(&Turn::hello(), &mut whole));
        bench
            .provider
            .once(way.name, Reply::stream(healthy).after(&gate));
        let stream = bench.gateway.stream(way.caller, &way.route()).open().await;
        gate.open();
        let wire = way.caller.wire();
        assert_eq!(
            wire.read(&wire.fold(&stream.finish().await.body)),
            Turn::hello(),
            "{way}"
        );
    }
}

#[tokio::test]
async fn a_chat_stream_that_ends_after_its_finish_reason_is_complete() {
    let bench = Bench::start().await;
    let events = Chat.wire().events(&Turn::hello(), &mut whole);
    for way in Direction::to(Chat) {
        for events in [&events[..], &events[..events.len() - 1]] {
            bench
                .provider
                .once(way.name, Reply::stream(Chat.unfinished(events)));
            let turn = bench.trip(way, &stream_request(way)).await.turn();
            assert_eq!((turn.text(), turn.stop), ("Hello".into(), Stop::Done));
        }
    }
}

#[tokio::test]
async fn a_models_refusal_is_shown_as_its_text() {
    let bench = Bench::start().await;
    let said = Turn::of([Part::text("I cannot help.")]);
    for way in Direction::all().filter(|way| way.provider != Messages) {
        let wire = way.provider.wire();
        let refusing = |value: Value| -> Value {
            let text = value
                .to_string()
                .replace(r#","refusal":null"#, "")
                .replace("output_text", "refusal");
            let text = text
                .replace(r#""content":"I"#, r#""refusal":"I"#)
                .replace(r#""text":"#, r#""refusal":"#);
            serde_json::from_str(&text).unwrap()
        };
        let events = refusing(json!(wire.events(&said, &mut whole)));
        bench.replies(way, &refusing(wire.answer(&said)), list(&events));
        for trip in bench.trips(way, &way.request()).await {
            assert_eq!(trip.turn().text(), said.text(), "{way}");
        }
    }
}

#[tokio::test]
async fn a_providers_echo_of_a_translated_prompt_is_cut() {
    let bench = Bench::start().await;
    let private = "the merger with the northern firm closes on the ninth";
    for way in Direction::all() {
        for account in [way.name, &way.spare()] {
            bench.provider.always(
                account,
                Reply::bad_request(&format!("Cannot read `{private}` here.")),
            );
        }
        let answer = bench
            .gateway
            .prompt(way.caller, &way.route(), private)
            .answer()
            .await;
        let refusal = answer.refused("invalid_request").says("Cannot read");
        assert!(!refusal.message.contains(private), "{refusal:?}");
    }
    assert!(!bench.gateway.stderr().contains(private));
}
