//! Requests, answers and stream events in each wire format.
//!
//! Every answer reports 1,000 input tokens, 900 of them cached, and 40 output tokens.

use serde_json::{Value, json};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Dialect {
    Chat,
    Messages,
    Responses,
}

use Dialect::{Chat, Messages, Responses};

impl Dialect {
    pub const ALL: [Self; 3] = [Chat, Messages, Responses];

    pub fn path(self) -> &'static str {
        match self {
            Chat => "/v1/chat/completions",
            Messages => "/v1/messages",
            Responses => "/v1/responses",
        }
    }

    /// A profile that speaks this dialect.
    pub fn profile(self) -> &'static str {
        match self {
            Chat | Responses => "openai",
            Messages => "anthropic",
        }
    }

    /// The request's field that holds the conversation.
    pub fn history(self) -> &'static str {
        match self {
            Chat | Messages => "messages",
            Responses => "input",
        }
    }

    pub fn request(self, model: &str, prompt: &str) -> Value {
        let messages = json!([{"role": "user", "content": prompt}]);
        match self {
            Chat => json!({"model": model, "messages": messages}),
            Messages => json!({"model": model, "max_tokens": 64, "messages": messages}),
            Responses => json!({"model": model, "input": prompt}),
        }
    }

    pub fn stream_request(self, model: &str, prompt: &str) -> Value {
        let mut request = self.request(model, prompt);
        request["stream"] = json!(true);
        if self == Chat {
            request["stream_options"] = json!({"include_usage": true});
        }
        request
    }

    pub fn answer(self, id: &str, text: &str) -> Value {
        match self {
            Chat => json!({
                "id": id, "object": "chat.completion", "model": "m", "usage": self.usage(40),
                "choices": [{"index": 0, "finish_reason": "stop",
                             "message": {"role": "assistant", "content": text}}],
            }),
            Messages => json!({
                "id": id, "type": "message", "role": "assistant", "model": "m",
                "content": [{"type": "text", "text": text}],
                "stop_reason": "end_turn", "usage": self.usage(40),
            }),
            Responses => json!({
                "id": id, "object": "response", "model": "m", "status": "completed",
                "output": [{"type": "message", "role": "assistant",
                            "content": [{"type": "output_text", "text": text}]}],
                "usage": self.usage(40),
            }),
        }
    }

    /// A whole healthy stream.
    pub fn stream(self, id: &str, text: &str) -> String {
        self.opening(id) + &self.text(text) + &self.closing()
    }

    /// The events before any real output.
    pub fn opening(self, id: &str) -> String {
        match self {
            Chat => unnamed(&json!({
                "id": id, "object": "chat.completion.chunk", "model": "m",
                "choices": [{"index": 0, "delta": {"role": "assistant", "content": ""}}],
            })),
            Messages => named(&[
                json!({"type": "message_start", "message": {
                    "id": id, "role": "assistant", "model": "m", "content": [], "usage": self.usage(1),
                }}),
                json!({"type": "ping"}),
            ]),
            Responses => named(&["response.created", "response.in_progress"].map(|kind| {
                json!({"type": kind, "response": {"id": id, "status": "in_progress", "output": []}})
            })),
        }
    }

    pub fn text(self, text: &str) -> String {
        match self {
            Chat => chunk(&json!({"content": text}), None),
            Messages => named(&[
                json!({"type": "content_block_start", "index": 0,
                       "content_block": {"type": "text", "text": ""}}),
                json!({"type": "content_block_delta", "index": 0,
                       "delta": {"type": "text_delta", "text": text}}),
            ]),
            Responses => named(&[
                json!({"type": "response.output_text.delta", "output_index": 0, "delta": text}),
            ]),
        }
    }

    /// The start of a tool call, up to the middle of its arguments.
    pub fn half_a_tool_call(self) -> String {
        let half = r#"{"city":"Par"#;
        match self {
            Chat => chunk(
                &json!({"tool_calls": [{"index": 0, "id": "call_1", "type": "function",
                                        "function": {"name": "weather", "arguments": half}}]}),
                None,
            ),
            Messages => named(&[
                json!({"type": "content_block_start", "index": 0, "content_block":
                       {"type": "tool_use", "id": "call_1", "name": "weather", "input": {}}}),
                json!({"type": "content_block_delta", "index": 0,
                       "delta": {"type": "input_json_delta", "partial_json": half}}),
            ]),
            Responses => named(&[
                json!({"type": "response.output_item.added", "output_index": 0, "item":
                       {"type": "function_call", "call_id": "call_1", "name": "weather"}}),
                json!({"type": "response.function_call_arguments.delta", "delta": half}),
            ]),
        }
    }

    pub fn closing(self) -> String {
        self.closing_with(["stop", "end_turn", "completed"])
    }

    pub fn closing_at_the_output_limit(self) -> String {
        self.closing_with(["length", "max_tokens", "incomplete"])
    }

    fn closing_with(self, [chat, messages, responses]: [&str; 3]) -> String {
        let usage = self.usage(40);
        match self {
            Chat => {
                chunk(&json!({}), Some(chat))
                    + &unnamed(&json!({"choices": [], "usage": usage}))
                    + "data: [DONE]\n\n"
            }
            Messages => named(&[
                json!({"type": "content_block_stop", "index": 0}),
                json!({"type": "message_delta", "delta": {"stop_reason": messages}, "usage": usage}),
                json!({"type": "message_stop"}),
            ]),
            Responses => named(&[json!({
                "type": format!("response.{responses}"),
                "response": {"status": responses, "usage": usage},
            })]),
        }
    }

    /// What only a successful stream contains.
    pub fn terminator(self) -> &'static str {
        match self {
            Chat => "[DONE]",
            Messages => "message_stop",
            Responses => "response.completed",
        }
    }

    /// A refusal inside a stream.
    pub fn error_event(self, code: &str, message: &str) -> String {
        let error = json!({"code": code, "message": message});
        match self {
            Chat => unnamed(&json!({"error": error})),
            Messages => {
                named(&[json!({"type": "error", "error": {"type": code, "message": message}})])
            }
            Responses => named(&[
                json!({"type": "response.failed", "response": {"status": "failed", "error": error}}),
            ]),
        }
    }

    pub fn overload_event(self) -> String {
        let code = if self == Messages {
            "overloaded_error"
        } else {
            "server_is_overloaded"
        };
        self.error_event(code, "Busy right now.")
    }

    fn usage(self, output: u32) -> Value {
        match self {
            Chat => json!({"prompt_tokens": 1000, "completion_tokens": output,
                           "prompt_tokens_details": {"cached_tokens": 900}}),
            Messages => json!({"input_tokens": 100, "cache_read_input_tokens": 900,
                               "output_tokens": output}),
            Responses => json!({"input_tokens": 1000, "output_tokens": output,
                                "input_tokens_details": {"cached_tokens": 900}}),
        }
    }
}

fn chunk(delta: &Value, finish_reason: Option<&str>) -> String {
    unnamed(&json!({"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}))
}

fn unnamed(data: &Value) -> String {
    format!("data: {data}\n\n")
}

fn named(events: &[Value]) -> String {
    events
        .iter()
        .map(|data| {
            format!(
                "event: {}\n{}",
                data["type"].as_str().unwrap(),
                unnamed(data)
            )
        })
        .collect()
}
