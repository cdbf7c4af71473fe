//! One rich exchange in each direction, whole. `INSTA_UPDATE=always` rewrites the snapshots.

use super::harness::*;

fn rich_request(way: Direction) -> Value {
    let text = match way.caller {
        Chat => include_str!("fixtures/chat.json"),
        Messages => include_str!("fixtures/messages.json"),
        Responses => include_str!("fixtures/responses.json"),
    };
    with(
        serde_json::from_str(text).unwrap(),
        json!({"model": way.route()}),
    )
}

fn rich_turn() -> Turn {
    let mut turn = Turn::of([
        Part::thought("Oslo is north.", Some("c2VhbA==")),
        Part::text("I will check \"Oslo\"."),
        Part::call("call_c", "weather", r#"{"unit":"C","city":"Oslo"}"#),
        Part::call("call_d", "clock", "{}"),
    ]);
    turn.usage.reasoning = 12;
    turn
}

fn halves(text: &str) -> Vec<String> {
    let (first, second) = text.split_at(text.len() / 2);
    vec![first.to_owned(), second.to_owned()]
}

fn pretty(document: &Value) -> String {
    serde_json::to_string_pretty(document).unwrap()
}

#[tokio::test]
async fn a_rich_exchange_is_translated_in_every_direction() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        let (wire, turn) = (way.provider.wire(), rich_turn());
        bench.replies(way, &wire.answer(&turn), &wire.events(&turn, &mut halves));
        let [buffered, stream] = bench.trips(way, &rich_request(way)).await;

        let request = format!(
            "x-brama-dropped: {}\n\n{}",
            buffered.dropped(),
            pretty(&buffered.sent)
        );
        let answer = buffered.comparable(&pretty(&buffered.document));
        let events = stream.comparable(&stream.answer.body);
        insta::with_settings!({prepend_module_to_snapshot => false, omit_expression => true}, {
            insta::assert_snapshot!(format!("{way}_request"), request);
            insta::assert_snapshot!(format!("{way}_answer"), answer);
            insta::assert_snapshot!(format!("{way}_stream"), events);
        });

        assert_eq!(stream.dropped(), buffered.dropped(), "{way}");
        let manner = json!({"stream": null, "stream_options": null});
        assert_eq!(
            with(stream.sent, manner.clone()),
            with(buffered.sent, manner),
            "{way}"
        );
    }
}
