//! A gateway with a provider for each dialect, and a strict peer on either side of it: whatever
//! Brama sends must pass the target API's request rules, and whatever it streams must obey the
//! caller's event grammar.

mod bench;
mod chat;
mod messages;
mod response_items;
mod responses;
mod rules;
mod turn;

pub use bench::{Bench, Direction, streamed, with};
pub use chat::delta as chat_delta;
pub use responses::events_of as response_events;
pub use turn::{Fragments, Part, Stop, Turn, Usage, whole};

pub use crate::support::*;

/// One dialect's answers, as a provider writes them and as a client reads them.
pub trait Wire: Sync {
    fn answer(&self, turn: &Turn) -> Value;
    /// The data of each event, with each text cut up by `fragments`.
    fn events(&self, turn: &Turn, fragments: Fragments<'_>) -> Vec<Value>;
    /// Checks a stream against the event grammar, and builds the answer that it stands for.
    fn fold(&self, stream: &str) -> Value;
    fn read(&self, answer: &Value) -> Turn;
    /// Adds an answer to a request's history, with a result for each of its tool calls.
    fn echo(&self, request: &mut Value, answer: &Value);
    /// A function tool's declaration.
    fn tool(&self, name: &str, schema: Value) -> Value;
}

impl Dialect {
    pub fn wire(self) -> &'static dyn Wire {
        match self {
            Chat => &chat::ChatWire,
            Messages => &messages::MessagesWire,
            Responses => &responses::ResponsesWire,
        }
    }

    /// A whole stream of these events.
    pub fn framed(self, events: &[Value]) -> String {
        let end = if self == Chat { "data: [DONE]\n\n" } else { "" };
        self.unfinished(events) + end
    }

    pub fn unfinished(self, events: &[Value]) -> String {
        let frame = |data: &Value| match data["type"].as_str() {
            Some(name) => format!("event: {name}\ndata: {data}\n\n"),
            None => format!("data: {data}\n\n"),
        };
        events.iter().map(frame).collect()
    }
}

#[track_caller]
pub fn string(value: &Value) -> &str {
    (value.as_str()).unwrap_or_else(|| panic!("{value} is not a string"))
}

/// The elements of an array; none for anything else.
pub fn list(value: &Value) -> &[Value] {
    value.as_array().map_or(&[], Vec::as_slice)
}

/// Every value that is stored under `key`, at any depth.
pub fn found<'a>(value: &'a Value, key: &str) -> Vec<&'a Value> {
    let Some(fields) = value.as_object() else {
        return list(value)
            .iter()
            .flat_map(|item| found(item, key))
            .collect();
    };
    let deeper = fields.values().flat_map(|field| found(field, key));
    fields.get(key).into_iter().chain(deeper).collect()
}

/// A figure of an answer's usage; zero if it is absent.
fn tokens(answer: &Value, path: &str) -> u64 {
    let count = answer["usage"].pointer(path);
    count.and_then(Value::as_u64).unwrap_or(0)
}

#[track_caller]
fn append(text: &mut Value, more: &Value) {
    *text = json!(text.as_str().unwrap_or_default().to_owned() + string(more));
}

pub fn push(array: &mut Value, item: Value) {
    match array {
        Value::Array(items) => items.push(item),
        _ => *array = json!([item]),
    }
}

/// The data of a stream whose events are named after their type.
fn named_events(stream: &str) -> Vec<Value> {
    assert!(stream.ends_with("\n\n"), "{stream}");
    let data = events(stream).into_iter().map(|event| {
        let data = event.json();
        assert_eq!(event.name.as_deref(), Some(string(&data["type"])));
        data
    });
    data.collect()
}
