//! Tool calls keep their identity, their arguments and their results.

use super::harness::*;

fn two_calls() -> [Part; 2] {
    [
        Part::call("call_1", "weather", r#"{"city":"Paris"}"#),
        Part::call("call_2", "weather", r#"{"city":"Oslo"}"#),
    ]
}

fn letters(text: &str) -> Vec<String> {
    text.chars().map(String::from).collect()
}

/// A Chat provider's stream of these tool call deltas.
fn chat_stream(deltas: &[Value], finish_reason: &str) -> Reply {
    let mut events = Chat.wire().events(&Turn::of([]), &mut whole);
    events[1]["choices"][0]["finish_reason"] = json!(finish_reason);
    events.splice(
        1..1,
        deltas
            .iter()
            .map(|calls| chat_delta(json!({"tool_calls": calls}))),
    );
    Reply::stream(Chat.framed(&events))
}

async fn heard(bench: &Bench, way: Direction, reply: Reply) -> Turn {
    bench.provider.once(way.name, reply);
    let request = streamed(way.caller, &way.request_with_tools());
    bench.trip(way, &request).await.turn()
}

/// Streams `said` in every direction, with each text cut up by `fragments`.
async fn assert_heard_whole(bench: &Bench, said: &Turn, fragments: Fragments<'_>) {
    for way in Direction::all() {
        let events = way.provider.wire().events(said, fragments);
        let stream = Reply::stream(way.provider.framed(&events));
        assert_eq!(heard(bench, way, stream).await, *said, "{way}");
    }
}

#[tokio::test]
async fn parallel_calls_in_fragments_stay_apart() {
    let bench = Bench::start().await;
    let said = Turn::of([&[Part::text("Checking.")], &two_calls()[..]].concat());
    assert_heard_whole(&bench, &said, &mut letters).await;
}

#[tokio::test]
async fn interleaved_fragments_become_blocks_that_never_overlap() {
    let bench = Bench::start().await;
    let open = |index, id| json!({"index": index, "id": id, "type": "function", "function": {"name": "weather", "arguments": ""}});
    let more = |index, piece| json!({"index": index, "function": {"arguments": piece}});
    let deltas = [
        json!([open(0, "call_1"), open(1, "call_2")]),
        json!([more(1, r#"{"ci"#)]),
        json!([more(0, r#"{"city":"Pa"#), more(1, r#"ty":"Os"#)]),
        json!([more(1, r#"lo"}"#)]),
        json!([more(0, r#"ris"}"#)]),
    ];
    for way in Direction::to(Chat) {
        let turn = heard(&bench, way, chat_stream(&deltas, "tool_calls")).await;
        assert_eq!(turn, Turn::of(two_calls()), "{way}");
    }
}

#[tokio::test]
async fn interleaved_response_items_stay_apart() {
    let bench = Bench::start().await;
    let said = Turn::of(two_calls());
    let mut events = Responses.wire().events(&said, &mut whole);
    // Each call has four events: added, delta, arguments done and item done.
    let calls: Vec<_> = events.drain(2..10).collect();
    events.splice(2..2, [0, 4, 5, 1, 6, 7, 2, 3].map(|at| calls[at].clone()));
    for way in Direction::to(Responses) {
        assert_eq!(
            heard(&bench, way, Reply::stream(Responses.framed(&events))).await,
            said,
            "{way}"
        );
    }
}

#[tokio::test]
async fn whole_calls_that_share_an_index_or_have_none_stay_apart() {
    let bench = Bench::start().await;
    let call = |id, city| json!({"id": id, "type": "function", "function": {"name": "weather", "arguments": json!({"city": city}).to_string()}});
    for way in Direction::to(Chat) {
        for index in [json!({}), json!({"index": 0})] {
            let deltas = [call("call_1", "Paris"), call("call_2", "Oslo")]
                .map(|call| json!([with(call, index.clone())]));
            // Servers that do this also tend to finish with `stop`.
            let turn = heard(&bench, way, chat_stream(&deltas, "stop")).await;
            assert_eq!(turn, Turn::of(two_calls()), "{way}");
        }
    }
}

#[tokio::test]
async fn a_call_whose_id_is_repeated_or_blank_in_later_fragments_is_one_call() {
    let bench = Bench::start().await;
    let piece = |id, name, text| json!([{"index": 0, "id": id, "function": {"name": name, "arguments": text}}]);
    let deltas = [
        piece("call_1", "weather", r#"{"city""#),
        piece("call_1", "", r#":"Par"#),
        piece("", "", r#"is"}"#),
    ];
    for way in Direction::to(Chat) {
        let turn = heard(&bench, way, chat_stream(&deltas, "tool_calls")).await;
        assert_eq!(turn.parts, two_calls()[..1], "{way}");
    }
}

#[tokio::test]
async fn a_call_without_arguments_has_an_empty_object() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        bench.says(
            way,
            &Turn::of([
                Part::call("call_1", "clock", ""),
                Part::call("call_2", "clock", ""),
            ]),
        );
        for trip in bench.trips(way, &way.request_with_tools()).await {
            let expected = ["call_1", "call_2"].map(|id| Part::call(id, "clock", "{}"));
            assert_eq!(trip.turn().parts, expected, "{way}");
        }
    }
}

#[tokio::test]
async fn empty_arguments_in_old_history_reach_the_provider_as_an_empty_object() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        let (wire, mut request) = (way.caller.wire(), way.request_with_tools());
        wire.echo(
            &mut request,
            &wire.answer(&Turn::of([Part::call("call_1", "clock", "")])),
        );
        let sent = bench.greet(way, &request).await.sent;
        match way.provider {
            Messages => assert_eq!(found(&sent, "input"), [&json!({})]),
            _ => assert_eq!(found(&sent, "arguments"), ["{}"]),
        }
    }
}

#[tokio::test]
async fn an_empty_argument_delta_does_not_end_the_call() {
    let bench = Bench::start().await;
    let said = Turn::of(two_calls());
    let mut padded = |text: &str| {
        letters(text)
            .into_iter()
            .flat_map(|letter| [String::new(), letter])
            .collect()
    };
    assert_heard_whole(&bench, &said, &mut padded).await;
}

#[tokio::test]
async fn output_that_arrives_only_in_a_closing_event_is_not_lost() {
    let bench = Bench::start().await;
    let said = Turn::of(
        [
            &[Part::thought("Hm.", None), Part::text("Checking.")],
            &two_calls()[..],
        ]
        .concat(),
    );
    let events = Responses.wire().events(&said, &mut |_| Vec::new());
    for way in Direction::to(Responses) {
        assert_eq!(
            heard(&bench, way, Reply::stream(Responses.framed(&events))).await,
            said,
            "{way}"
        );
    }
}

#[tokio::test]
async fn the_output_limit_inside_a_call_is_reported_as_the_limit() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        bench.says(
            way,
            &Turn::of([Part::call("call_1", "weather", r#"{"city":"Par"#)]).stopped(Stop::Limit),
        );
        for trip in bench.trips(way, &way.request_with_tools()).await {
            assert_eq!(trip.turn().stop, Stop::Limit, "{way}");
            assert!(
                !found(&trip.document, "status").contains(&&json!("completed")),
                "{trip:?}"
            );
        }
    }
}

#[tokio::test]
async fn call_ids_that_the_target_would_refuse_still_pair_calls_with_results() {
    let bench = Bench::start().await;
    let long = "x".repeat(90);
    let ids = [
        "functions.clock:0",
        "functions.clock.0",
        &format!("{long}1"),
        &format!("{long}2"),
    ];
    let openai = Direction::new(Messages, Chat).named("openai");
    for way in Direction::all().chain([openai]) {
        let (wire, mut request) = (way.caller.wire(), way.request_with_tools());
        wire.echo(
            &mut request,
            &wire.answer(&Turn::of(ids.map(|id| Part::call(id, "clock", "{}")))),
        );
        let sent = bench.greet(way, &request).await.sent;
        assert_eq!(
            sent.to_string().matches("Sunny").count(),
            ids.len(),
            "{way}"
        );
        if way.name == "openai" {
            assert!(
                found(&sent, "id").iter().all(|id| string(id).len() <= 40),
                "{sent}"
            );
        }
    }
}

#[tokio::test]
async fn a_tool_that_returns_nothing_still_has_its_result() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        let (wire, mut request) = (way.caller.wire(), way.request_with_tools());
        wire.echo(&mut request, &wire.answer(&Turn::of(two_calls())));
        let request = request
            .to_string()
            .replacen("Sunny", "", 1)
            .replacen(r#""Sunny""#, "[]", 1);
        let sent = bench
            .greet(way, &serde_json::from_str(&request).unwrap())
            .await
            .sent;
        assert_eq!(sent.to_string().matches("call_2").count(), 2, "{way}");
    }
}
