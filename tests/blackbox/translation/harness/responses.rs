//! Responses on the wire.

use super::response_items::{fold_item, item_events};
use super::*;

pub struct ResponsesWire;

fn item(index: usize, part: &Part) -> Value {
    match part {
        Part::Thought { text, seal } => {
            let summary = (!text.is_empty()).then(|| json!({"type": "summary_text", "text": text}));
            json!({"id": format!("rs_{index}"), "type": "reasoning",
                   "summary": Vec::from_iter(summary), "encrypted_content": seal})
        }
        Part::Text(text) => json!({
            "id": format!("msg_{index}"), "type": "message", "status": "completed", "role": "assistant",
            "content": [{"type": "output_text", "annotations": [], "text": text}],
        }),
        Part::Call {
            id,
            name,
            arguments,
        } => json!({
            "id": format!("fc_{index}"), "type": "function_call", "status": "completed",
            "call_id": id, "name": name, "arguments": arguments,
        }),
    }
}

/// The stream of a finished response.
pub fn events_of(answer: &Value, fragments: Fragments<'_>) -> Vec<Value> {
    let begun =
        json!({"status": "in_progress", "incomplete_details": null, "output": [], "usage": null});
    let begun = with(answer.clone(), begun);
    let mut events = Vec::from(
        ["response.created", "response.in_progress"]
            .map(|kind| json!({"type": kind, "response": begun})),
    );
    for (index, item) in list(&answer["output"]).iter().enumerate() {
        events.extend(item_events(index, item, fragments));
    }
    events.push(
        json!({"type": format!("response.{}", string(&answer["status"])), "response": answer}),
    );
    let numbered = events.into_iter().zip(0..);
    numbered
        .map(|(event, number)| with(event, json!({"sequence_number": number})))
        .collect()
}

impl Wire for ResponsesWire {
    fn answer(&self, turn: &Turn) -> Value {
        let Usage {
            input,
            cached,
            output,
            reasoning,
        } = turn.usage;
        let (status, details) = match turn.stop {
            Stop::Done | Stop::Tools => ("completed", Value::Null),
            Stop::Limit => ("incomplete", json!({"reason": "max_output_tokens"})),
            Stop::Filtered => ("incomplete", json!({"reason": "content_filter"})),
        };
        let items = turn
            .parts
            .iter()
            .enumerate()
            .map(|(index, part)| item(index, part));
        json!({"id": "resp_1", "object": "response", "created_at": 1_767_225_600, "model": "m-1",
               "tools": [], "tool_choice": "auto", "parallel_tool_calls": true,
               "status": status, "error": null, "incomplete_details": details,
               "output": items.collect::<Value>(),
               "usage": {"input_tokens": input, "input_tokens_details": {"cached_tokens": cached},
                         "output_tokens": output, "output_tokens_details": {"reasoning_tokens": reasoning},
                         "total_tokens": input + output}})
    }

    fn events(&self, turn: &Turn, fragments: Fragments<'_>) -> Vec<Value> {
        events_of(&self.answer(turn), fragments)
    }

    fn fold(&self, stream: &str) -> Value {
        let events = named_events(stream);
        for (number, event) in events.iter().enumerate() {
            assert_eq!(event["sequence_number"], number, "{stream}");
        }
        let [created, running, items @ .., last] = events.as_slice() else {
            panic!("{stream}")
        };
        let response = &last["response"];
        for (event, kind) in [
            (created, "response.created"),
            (running, "response.in_progress"),
        ] {
            assert_eq!(event["type"], kind, "{stream}");
            assert_eq!(event["response"]["id"], response["id"], "{stream}");
            assert_eq!(event["response"]["status"], "in_progress", "{stream}");
            assert_eq!(event["response"]["output"], json!([]), "{stream}");
        }
        assert_eq!(
            last["type"],
            format!("response.{}", string(&response["status"])),
            "{stream}"
        );

        let items = items.split_inclusive(|event| event["type"] == "response.output_item.done");
        let items = items.enumerate().map(|(index, events)| {
            assert!(
                events.iter().all(|event| event["output_index"] == index),
                "{stream}"
            );
            fold_item(events, stream)
        });
        assert_eq!(items.collect::<Value>(), response["output"], "{stream}");
        response.clone()
    }

    fn read(&self, answer: &Value) -> Turn {
        assert!(
            answer["object"] == "response" && answer["created_at"].is_number(),
            "{answer}"
        );
        assert!(
            !string(&answer["id"]).is_empty() && answer["model"].is_string(),
            "{answer}"
        );
        for key in ["tools", "tool_choice", "parallel_tool_calls"] {
            assert!(!answer[key].is_null(), "{answer}");
        }
        let items = answer["output"].as_array().unwrap();
        let ids: std::collections::HashSet<_> =
            items.iter().map(|item| string(&item["id"])).collect();
        assert_eq!(ids.len(), items.len(), "{answer}");
        let parts = items.iter().map(|item| {
            let texts = ["text", "refusal"]
                .into_iter()
                .flat_map(|key| found(item, key));
            let text: String = texts.map(string).collect();
            match string(&item["type"]) {
                "reasoning" if item["summary"].is_array() => {
                    Part::thought(&text, item["encrypted_content"].as_str())
                }
                "message" if item["role"] == "assistant" && !text.is_empty() => Part::Text(text),
                "function_call" => Part::call(
                    string(&item["call_id"]),
                    string(&item["name"]),
                    string(&item["arguments"]),
                ),
                _ => panic!("an unexpected item: {answer}"),
            }
        });
        let count = |path| tokens(answer, path);
        let usage = Usage {
            input: count("/input_tokens"),
            cached: count("/input_tokens_details/cached_tokens"),
            output: count("/output_tokens"),
            reasoning: count("/output_tokens_details/reasoning_tokens"),
        };
        assert_eq!(
            count("/total_tokens"),
            usage.input + usage.output,
            "{answer}"
        );
        let turn = Turn {
            usage,
            ..Turn::of(parts.collect::<Vec<_>>())
        };
        match (
            string(&answer["status"]),
            answer["incomplete_details"]["reason"].as_str(),
        ) {
            ("completed", None) => turn,
            ("incomplete", Some("max_output_tokens")) => turn.stopped(Stop::Limit),
            ("incomplete", Some("content_filter")) => turn.stopped(Stop::Filtered),
            _ => panic!("{answer}"),
        }
    }

    fn echo(&self, request: &mut Value, answer: &Value) {
        let input = &mut request["input"];
        if input.is_string() {
            *input = json!([{"role": "user", "content": input}]);
        }
        let output = list(&answer["output"]);
        let calls = output.iter().filter(|item| item["call_id"].is_string());
        let mut next: Vec<_> = calls
            .map(|call| {
                json!({"type": format!("{}_output", string(&call["type"])),
                               "call_id": call["call_id"], "output": "Sunny"})
            })
            .collect();
        if next.is_empty() {
            next.push(json!({"role": "user", "content": "Go on"}));
        }
        input
            .as_array_mut()
            .unwrap()
            .extend(output.iter().cloned().chain(next));
    }

    fn tool(&self, name: &str, schema: Value) -> Value {
        json!({"type": "function", "name": name, "parameters": schema})
    }
}
