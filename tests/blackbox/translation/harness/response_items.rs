//! The events of one Responses output item, written and folded.

use super::*;

/// How an item's text is streamed: the item's list of parts, the index into it, the events' stem
/// for a part and their stem for its text.
const MESSAGE: [&str; 4] = ["content", "content_index", "content_part", "output_text"];
const REFUSAL: [&str; 4] = ["content", "content_index", "content_part", "refusal"];
const SUMMARY: [&str; 4] = [
    "summary",
    "summary_index",
    "reasoning_summary_part",
    "reasoning_summary_text",
];

fn event(stem: &str, step: &str, fields: Value) -> Value {
    with(json!({"type": format!("response.{stem}.{step}")}), fields)
}

pub fn item_events(index: usize, item: &Value, fragments: Fragments<'_>) -> Vec<Value> {
    let mut inner = Vec::new();
    let emptied = if let Some(arguments) = item["arguments"].as_str() {
        let stem = "function_call_arguments";
        inner.extend(
            fragments(arguments)
                .iter()
                .map(|piece| event(stem, "delta", json!({"delta": piece}))),
        );
        inner.push(event(stem, "done", json!({"arguments": arguments})));
        json!({"arguments": "", "status": "in_progress"})
    } else {
        let reasons = item["type"] == "reasoning";
        let [parts, key, part_stem, stem] = if reasons { SUMMARY } else { MESSAGE };
        for (at, part) in list(&item[parts]).iter().enumerate() {
            let empty = with(part.clone(), json!({"text": ""}));
            inner.push(event(part_stem, "added", json!({key: at, "part": empty})));
            let pieces = fragments(string(&part["text"]));
            inner.extend(
                pieces
                    .iter()
                    .map(|piece| event(stem, "delta", json!({key: at, "delta": piece}))),
            );
            inner.push(event(stem, "done", json!({key: at, "text": part["text"]})));
            inner.push(event(part_stem, "done", json!({key: at, "part": part})));
        }
        match reasons {
            true => json!({"summary": [], "encrypted_content": "unfinished-blob"}),
            false => json!({"content": [], "status": "in_progress"}),
        }
    };
    let edge = |step, item| {
        event(
            "output_item",
            step,
            json!({"output_index": index, "item": item}),
        )
    };
    let place = json!({"item_id": item["id"], "output_index": index});
    let mut events = vec![edge("added", with(item.clone(), emptied))];
    events.extend(inner.into_iter().map(|event| with(event, place.clone())));
    events.push(edge("done", item.clone()));
    events
}

pub fn fold_item(events: &[Value], stream: &str) -> Value {
    let [added, inner @ .., done] = events else {
        panic!("{stream}")
    };
    assert_eq!(added["type"], "response.output_item.added", "{stream}");
    assert_eq!(done["type"], "response.output_item.done", "{stream}");
    let (empty, item) = (&added["item"], &done["item"]);
    for key in ["id", "type", "call_id", "name", "namespace"] {
        assert_eq!(empty[key], item[key], "{stream}");
    }
    assert!(
        inner.iter().all(|event| event["item_id"] == item["id"]),
        "{stream}"
    );

    let [parts, key, part_stem, stem] = match string(&item["type"]) {
        "message" if item["content"][0]["type"] == "refusal" => REFUSAL,
        "message" => MESSAGE,
        "reasoning" => SUMMARY,
        kind => {
            let (stem, key) = match kind {
                "function_call" => ("function_call_arguments", "arguments"),
                "custom_tool_call" => ("custom_tool_call_input", "input"),
                _ => panic!("{stream}"),
            };
            assert_eq!(empty[key], "", "{stream}");
            assert_eq!(fold_text(inner, stem, key, stream), item[key], "{stream}");
            return item.clone();
        }
    };
    assert_eq!(empty[parts], json!([]), "{stream}");
    let field = if stem == "refusal" { stem } else { "text" };
    let closing = format!("response.{part_stem}.done");
    let runs = inner.split_inclusive(|event| event["type"] == closing);
    let folded = runs.enumerate().map(|(at, events)| {
        assert!(events.iter().all(|event| event[key] == at), "{stream}");
        let [added, text @ .., done] = events else {
            panic!("{stream}")
        };
        assert_eq!(
            added["type"],
            format!("response.{part_stem}.added"),
            "{stream}"
        );
        assert!(
            done["type"] == closing && added["part"][field] == "",
            "{stream}"
        );
        assert_eq!(
            fold_text(text, stem, field, stream),
            done["part"][field],
            "{stream}"
        );
        done["part"].clone()
    });
    assert_eq!(folded.collect::<Value>(), item[parts], "{stream}");
    item.clone()
}

/// Deltas, then one event that repeats their sum under `key`.
fn fold_text(events: &[Value], stem: &str, key: &str, stream: &str) -> Value {
    let [deltas @ .., done] = events else {
        panic!("{stream}")
    };
    let mut sum = json!("");
    for event in deltas {
        assert_eq!(event["type"], format!("response.{stem}.delta"), "{stream}");
        append(&mut sum, &event["delta"]);
    }
    assert_eq!(done["type"], format!("response.{stem}.done"), "{stream}");
    assert_eq!(done[key], sum, "{stream}");
    sum
}
