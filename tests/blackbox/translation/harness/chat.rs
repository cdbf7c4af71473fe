//! Chat Completions on the wire.

use super::*;

pub struct ChatWire;

const STOPS: [(Stop, &str); 4] = [
    (Stop::Done, "stop"),
    (Stop::Tools, "tool_calls"),
    (Stop::Limit, "length"),
    (Stop::Filtered, "content_filter"),
];

fn finish_reason(turn: &Turn) -> &'static str {
    STOPS.iter().find(|(stop, _)| *stop == turn.stop).unwrap().1
}

fn usage(
    Usage {
        input,
        cached,
        output,
        reasoning,
    }: Usage,
) -> Value {
    json!({"prompt_tokens": input, "completion_tokens": output, "total_tokens": input + output,
           "prompt_tokens_details": {"cached_tokens": cached},
           "completion_tokens_details": {"reasoning_tokens": reasoning}})
}

fn chunk(choices: Value) -> Value {
    json!({"id": "chatcmpl-1", "object": "chat.completion.chunk", "created": 1_767_225_600,
           "model": "m-1", "choices": choices, "usage": null})
}

pub fn delta(delta: Value) -> Value {
    chunk(json!([{"index": 0, "delta": delta, "logprobs": null, "finish_reason": null}]))
}

impl Wire for ChatWire {
    fn answer(&self, turn: &Turn) -> Value {
        let mut message = json!({"role": "assistant", "content": null, "refusal": null});
        for part in &turn.parts {
            match part {
                Part::Thought { text, .. } => {
                    append(&mut message["reasoning_content"], &json!(text))
                }
                Part::Text(text) => append(&mut message["content"], &json!(text)),
                Part::Call {
                    id,
                    name,
                    arguments,
                } => push(
                    &mut message["tool_calls"],
                    json!({"id": id, "type": "function",
                           "function": {"name": name, "arguments": arguments}}),
                ),
            }
        }
        json!({"id": "chatcmpl-1", "object": "chat.completion", "created": 1_767_225_600,
               "model": "m-1", "usage": usage(turn.usage),
               "choices": [{"index": 0, "message": message, "finish_reason": finish_reason(turn)}]})
    }

    fn events(&self, turn: &Turn, fragments: Fragments<'_>) -> Vec<Value> {
        let mut deltas = vec![json!({"role": "assistant", "content": "", "refusal": null})];
        let mut index = 0;
        for part in &turn.parts {
            match part {
                Part::Thought { text, .. } => deltas.extend(
                    fragments(text)
                        .iter()
                        .map(|piece| json!({"content": null, "reasoning_content": piece})),
                ),
                Part::Text(text) => {
                    deltas.extend(
                        fragments(text)
                            .iter()
                            .map(|piece| json!({"content": piece})),
                    );
                }
                Part::Call {
                    id,
                    name,
                    arguments,
                } => {
                    deltas.push(
                        json!({"tool_calls": [{"index": index, "id": id, "type": "function",
                                       "function": {"name": name, "arguments": ""}}]}),
                    );
                    deltas.extend(fragments(arguments).iter().map(|piece| {
                        json!({"tool_calls": [{"index": index, "function": {"arguments": piece}}]})
                    }));
                    index += 1;
                }
            }
        }
        let finish =
            chunk(json!([{"index": 0, "delta": {}, "finish_reason": finish_reason(turn)}]));
        let usage = with(chunk(json!([])), json!({"usage": usage(turn.usage)}));
        deltas
            .into_iter()
            .map(delta)
            .chain([finish, usage])
            .collect()
    }

    fn fold(&self, stream: &str) -> Value {
        assert!(stream.ends_with("data: [DONE]\n\n"), "{stream}");
        let events = events(stream);
        assert!(events.iter().all(|event| event.name.is_none()), "{stream}");
        let chunks: Vec<Value> = events[..events.len() - 1]
            .iter()
            .map(|event| event.json())
            .collect();
        let first = &chunks[0];
        assert_eq!(
            first["choices"][0]["delta"]["role"], "assistant",
            "{stream}"
        );
        assert_eq!(found(&json!(chunks), "role").len(), 1, "{stream}");

        let mut message = json!({"role": "assistant", "content": null});
        let (mut finish, mut usage) = (Value::Null, Value::Null);
        for chunk in &chunks {
            assert_eq!(chunk["object"], "chat.completion.chunk", "{stream}");
            for key in ["id", "created", "model"] {
                assert_eq!(chunk[key], first[key], "{stream}");
            }
            assert!(usage.is_null(), "a chunk follows the usage: {stream}");
            usage = chunk["usage"].clone();
            match chunk["choices"].as_array().expect(stream).as_slice() {
                [] => assert!(!finish.is_null() && !usage.is_null(), "{stream}"),
                [choice] => {
                    assert!(finish.is_null() && usage.is_null(), "{stream}");
                    assert!(
                        choice["index"] == 0 && choice["delta"].is_object(),
                        "{stream}"
                    );
                    absorb(&mut message, &choice["delta"]);
                    finish = choice["finish_reason"].clone();
                }
                _ => panic!("more than one choice: {stream}"),
            }
        }
        assert!(finish.is_string(), "{stream}");
        json!({"id": first["id"], "object": "chat.completion", "created": first["created"],
               "model": first["model"], "usage": usage,
               "choices": [{"index": 0, "message": message, "finish_reason": finish}]})
    }

    fn read(&self, answer: &Value) -> Turn {
        assert_eq!(answer["object"], "chat.completion", "{answer}");
        assert!(
            answer["created"].is_u64() && answer["model"].is_string(),
            "{answer}"
        );
        assert!(!string(&answer["id"]).is_empty(), "{answer}");
        let [choice] = list(&answer["choices"]) else {
            panic!("{answer}")
        };
        let message = &choice["message"];
        assert_eq!(message["role"], "assistant", "{answer}");

        let said = |key| message[key].as_str().filter(|text| !text.is_empty());
        let mut parts =
            Vec::from_iter(said("reasoning_content").map(|text| Part::thought(text, None)));
        let seals = found(&message["reasoning_details"], "signature");
        parts.extend(
            seals
                .iter()
                .map(|seal| Part::thought("", Some(string(seal)))),
        );
        parts.extend(said("content").or(said("refusal")).map(Part::text));
        parts.extend(list(&message["tool_calls"]).iter().map(|call| {
            assert_eq!(call["type"], "function", "{answer}");
            let function = &call["function"];
            Part::call(
                string(&call["id"]),
                string(&function["name"]),
                string(&function["arguments"]),
            )
        }));

        let count = |path| tokens(answer, path);
        let usage = Usage {
            input: count("/prompt_tokens"),
            cached: count("/prompt_tokens_details/cached_tokens"),
            output: count("/completion_tokens"),
            reasoning: count("/completion_tokens_details/reasoning_tokens"),
        };
        assert_eq!(
            count("/total_tokens"),
            usage.input + usage.output,
            "{answer}"
        );
        let stop = STOPS
            .iter()
            .find(|(_, word)| choice["finish_reason"] == *word);
        Turn {
            parts,
            stop: stop.unwrap_or_else(|| panic!("{answer}")).0,
            usage,
        }
    }

    fn echo(&self, request: &mut Value, answer: &Value) {
        let message = &answer["choices"][0]["message"];
        push(&mut request["messages"], message.clone());
        for call in list(&message["tool_calls"]) {
            let result = json!({"role": "tool", "tool_call_id": call["id"], "content": "Sunny"});
            push(&mut request["messages"], result);
        }
        if list(&message["tool_calls"]).is_empty() {
            push(
                &mut request["messages"],
                json!({"role": "user", "content": "Go on"}),
            );
        }
    }

    fn tool(&self, name: &str, schema: Value) -> Value {
        json!({"type": "function", "function": {"name": name, "parameters": schema}})
    }
}

/// Merges a delta as the official SDK does: strings are joined, and list entries go by `index`.
fn absorb(sum: &mut Value, delta: &Value) {
    for (key, value) in delta.as_object().unwrap() {
        match value {
            Value::Null => {}
            _ if ["role", "type", "index"].contains(&key.as_str()) => sum[key] = value.clone(),
            Value::String(_) => append(&mut sum[key], value),
            Value::Array(entries) => {
                for entry in entries {
                    let index = entry["index"].as_u64().expect("an entry has no index") as usize;
                    let known = list(&sum[key]).len();
                    assert!(index <= known, "index {index} leaves a gap: {delta}");
                    if key == "tool_calls" {
                        let opens =
                            entry["id"].is_string() && entry["function"]["name"].is_string();
                        assert_eq!(
                            opens,
                            index == known,
                            "id and name come first, once: {delta}"
                        );
                    }
                    if index == known {
                        push(&mut sum[key], json!({}));
                    }
                    absorb(&mut sum[key][index], entry);
                }
            }
            Value::Object(_) => absorb(&mut sum[key], value),
            _ => sum[key] = value.clone(),
        }
    }
}
