//! Messages on the wire.

use super::*;

pub struct MessagesWire;

const STOPS: [(Stop, &str); 4] = [
    (Stop::Done, "end_turn"),
    (Stop::Tools, "tool_use"),
    (Stop::Limit, "max_tokens"),
    (Stop::Filtered, "refusal"),
];

fn block(part: &Part) -> Value {
    match part {
        Part::Thought { text, seal } => {
            json!({"type": "thinking", "thinking": text, "signature": seal.as_deref().unwrap_or("")})
        }
        Part::Text(text) => json!({"type": "text", "text": text}),
        Part::Call {
            id,
            name,
            arguments,
        } => {
            let input = serde_json::from_str(arguments).unwrap_or(json!({}));
            json!({"type": "tool_use", "id": id, "name": name, "input": input})
        }
    }
}

impl Wire for MessagesWire {
    fn answer(&self, turn: &Turn) -> Value {
        let Usage {
            input,
            cached,
            output,
            reasoning,
        } = turn.usage;
        let stop = STOPS.iter().find(|(stop, _)| *stop == turn.stop).unwrap().1;
        json!({"id": "msg_1", "type": "message", "role": "assistant", "model": "m-1",
               "content": turn.parts.iter().map(block).collect::<Value>(),
               "stop_reason": stop, "stop_sequence": null,
               "usage": {"input_tokens": input - cached, "cache_creation_input_tokens": 0,
                         "cache_read_input_tokens": cached, "output_tokens": output,
                         "output_tokens_details": {"thinking_tokens": reasoning}}})
    }

    fn events(&self, turn: &Turn, fragments: Fragments<'_>) -> Vec<Value> {
        let answer = self.answer(turn);
        let usage = with(
            answer["usage"].clone(),
            json!({"output_tokens": 1, "output_tokens_details": null}),
        );
        let start = with(
            answer.clone(),
            json!({"content": [], "stop_reason": null, "usage": usage}),
        );
        let mut events = vec![
            json!({"type": "message_start", "message": start}),
            json!({"type": "ping"}),
        ];
        for (index, part) in turn.parts.iter().enumerate() {
            let (empty, kind, key, text) = match part {
                Part::Thought { text, .. } => {
                    (Part::thought("", None), "thinking_delta", "thinking", text)
                }
                Part::Text(text) => (Part::text(""), "text_delta", "text", text),
                Part::Call {
                    id,
                    name,
                    arguments,
                } => (
                    Part::call(id, name, ""),
                    "input_json_delta",
                    "partial_json",
                    arguments,
                ),
            };
            let mut deltas: Vec<_> = fragments(text)
                .iter()
                .map(|piece| json!({"type": kind, key: piece}))
                .collect();
            if let Part::Thought {
                seal: Some(seal), ..
            } = part
            {
                deltas.push(json!({"type": "signature_delta", "signature": seal}));
            }
            events.push(json!({"type": "content_block_start", "index": index, "content_block": block(&empty)}));
            events.extend(deltas.iter().map(
                |delta| json!({"type": "content_block_delta", "index": index, "delta": delta}),
            ));
            events.push(json!({"type": "content_block_stop", "index": index}));
        }
        events.push(json!({"type": "message_delta", "usage": answer["usage"],
                           "delta": {"stop_reason": answer["stop_reason"], "stop_sequence": null}}));
        events.push(json!({"type": "message_stop"}));
        events
    }

    fn fold(&self, stream: &str) -> Value {
        let events = named_events(stream);
        let [start, blocks @ .., delta, stop] = events.as_slice() else {
            panic!("{stream}")
        };
        let frame = [start, delta, stop].map(|event| string(&event["type"]));
        assert_eq!(
            frame,
            ["message_start", "message_delta", "message_stop"],
            "{stream}"
        );
        let mut message = start["message"].clone();
        assert!(
            message["content"] == json!([]) && message["stop_reason"].is_null(),
            "{stream}"
        );
        assert!(message["usage"]["input_tokens"].is_u64(), "{stream}");
        assert!(message["usage"]["output_tokens"].is_u64(), "{stream}");

        let blocks = blocks.split_inclusive(|event| event["type"] == "content_block_stop");
        for (index, events) in blocks.enumerate() {
            assert!(
                events.iter().all(|event| event["index"] == index),
                "{stream}"
            );
            push(&mut message["content"], fold_block(events, stream));
        }
        assert!(delta["usage"]["output_tokens"].is_u64(), "{stream}");
        message["usage"] = with(message["usage"].clone(), delta["usage"].clone());
        with(message, delta["delta"].clone())
    }

    fn read(&self, answer: &Value) -> Turn {
        assert!(
            answer["type"] == "message" && answer["role"] == "assistant",
            "{answer}"
        );
        assert!(
            !string(&answer["id"]).is_empty() && answer["model"].is_string(),
            "{answer}"
        );
        let parts = answer["content"].as_array().unwrap().iter().map(|block| {
            let text = |key| string(&block[key]);
            match text("type") {
                "thinking" => Part::thought(
                    text("thinking"),
                    Some(text("signature")).filter(|seal| !seal.is_empty()),
                ),
                "redacted_thinking" => Part::thought("", Some(text("data"))),
                "text" if !text("text").is_empty() => Part::text(text("text")),
                "tool_use" if block["input"].is_object() => {
                    Part::call(text("id"), text("name"), &block["input"].to_string())
                }
                _ => panic!("a block that cannot be sent back: {answer}"),
            }
        });
        let count = |path| tokens(answer, path);
        let cached = count("/cache_read_input_tokens");
        let usage = Usage {
            input: count("/input_tokens") + cached + count("/cache_creation_input_tokens"),
            cached,
            output: count("/output_tokens"),
            reasoning: count("/output_tokens_details/thinking_tokens"),
        };
        let stop = STOPS
            .iter()
            .find(|(_, word)| answer["stop_reason"] == *word);
        Turn {
            parts: parts.collect(),
            stop: stop.unwrap_or_else(|| panic!("{answer}")).0,
            usage,
        }
    }

    fn echo(&self, request: &mut Value, answer: &Value) {
        let calls = list(&answer["content"])
            .iter()
            .filter(|block| block["type"] == "tool_use");
        let results: Vec<_> = calls
            .map(|call| json!({"type": "tool_result", "tool_use_id": call["id"], "content": "Sunny"}))
            .collect();
        let next = if results.is_empty() {
            json!("Go on")
        } else {
            json!(results)
        };
        push(
            &mut request["messages"],
            json!({"role": "assistant", "content": answer["content"]}),
        );
        push(
            &mut request["messages"],
            json!({"role": "user", "content": next}),
        );
    }

    fn tool(&self, name: &str, schema: Value) -> Value {
        json!({"name": name, "input_schema": schema})
    }
}

fn fold_block(events: &[Value], stream: &str) -> Value {
    let [start, deltas @ .., stop] = events else {
        panic!("{stream}")
    };
    assert_eq!(start["type"], "content_block_start", "{stream}");
    assert_eq!(stop["type"], "content_block_stop", "{stream}");
    let mut block = start["content_block"].clone();
    let mut arguments = String::new();
    for event in deltas {
        assert_eq!(event["type"], "content_block_delta", "{stream}");
        let delta = &event["delta"];
        match (string(&block["type"]), string(&delta["type"])) {
            ("text", "text_delta") => append(&mut block["text"], &delta["text"]),
            ("thinking", "thinking_delta") => append(&mut block["thinking"], &delta["thinking"]),
            ("thinking", "signature_delta") => block["signature"] = delta["signature"].clone(),
            ("tool_use", "input_json_delta") => arguments += string(&delta["partial_json"]),
            _ => panic!("{delta} does not belong in its block: {stream}"),
        }
    }
    // The output limit can leave arguments unfinished.
    if let Ok(input) = serde_json::from_str(&arguments) {
        block["input"] = input;
    }
    block
}
