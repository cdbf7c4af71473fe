//! Cache markers arrive where they were put, or are named as dropped.

use super::harness::*;

#[tokio::test]
async fn cache_markers_reach_a_messages_provider_where_they_were_put() {
    let bench = Bench::start().await;
    let way = Direction::new(Chat, Messages);
    let marker = json!({"type": "ephemeral", "ttl": "1h"});
    let marked = |text| json!([{"type": "text", "text": text, "cache_control": marker}]);
    let mut request = with(
        way.request_with_tools(),
        json!({
            "cache_control": marker, "made_up": 1,
            "messages": [{"role": "system", "content": marked("Rules")}, {"role": "user", "content": marked("Hi")}],
        }),
    );
    request["tools"][1]["cache_control"] = marker.clone();

    let trip = bench.greet(way, &request).await;
    for place in ["", "/system/0", "/tools/1", "/messages/0/content/0"] {
        assert_eq!(
            trip.sent.pointer(&format!("{place}/cache_control")),
            Some(&marker),
            "{}",
            trip.sent
        );
    }
    assert_eq!(trip.dropped(), "made_up");
}

#[tokio::test]
async fn a_cache_breakpoint_becomes_a_cache_marker() {
    let bench = Bench::start().await;
    for way in Direction::to(Messages) {
        let (history, kind) = if way.caller == Chat {
            ("messages", "text")
        } else {
            ("input", "input_text")
        };
        let part =
            json!({"type": kind, "text": "Hi", "prompt_cache_breakpoint": {"mode": "explicit"}});
        let request = with(
            way.request(),
            json!({history: [{"role": "user", "content": [part]}]}),
        );
        let sent = bench.greet(way, &request).await.sent;
        assert_eq!(
            sent["messages"][0]["content"][0]["cache_control"],
            json!({"type": "ephemeral"}),
            "{way}"
        );
    }
}

#[tokio::test]
async fn cache_markers_that_the_target_lacks_are_named_once() {
    let bench = Bench::start().await;
    let marker = json!({"type": "ephemeral"});
    let marked = json!([{"type": "text", "text": "Hi", "cache_control": marker}]);
    for way in Direction::from(Messages) {
        for fields in [
            json!({"cache_control": marker}),
            json!({"messages": [
                {"role": "assistant", "content": [{"type": "tool_use", "id": "call_1", "name": "clock", "input": {}}]},
                {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "call_1", "content": marked}]},
            ]}),
            json!({"system": marked, "messages": [{"role": "user", "content": marked}]}),
            json!({"tools": [{"name": "clock", "input_schema": {"type": "object"}, "cache_control": marker}]}),
        ] {
            let trip = bench.greet(way, &with(way.request(), fields)).await;
            assert_eq!(trip.dropped(), "cache_control", "{way}");
            assert!(found(&trip.sent, "cache_control").is_empty(), "{way}");
        }
    }
}
