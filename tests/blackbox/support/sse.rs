//! Reading server-sent events.

use serde_json::Value;

#[derive(Clone, Debug, PartialEq)]
pub struct Event {
    pub name: Option<String>,
    pub data: String,
}

impl Event {
    /// Null for data that is not JSON, such as `[DONE]`.
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.data).unwrap_or_default()
    }
}

/// The complete events of a stream, without comments and pings.
pub fn events(stream: &str) -> Vec<Event> {
    let mut events = Vec::new();
    let (mut name, mut data) = (None, Vec::new());
    for line in stream.lines() {
        let (field, value) = line.split_once(':').unwrap_or((line, ""));
        let value = value.strip_prefix(' ').unwrap_or(value);
        match field {
            "event" => name = Some(value.to_owned()),
            "data" => data.push(value),
            _ if line.is_empty() => {
                let event = Event {
                    name: name.take(),
                    data: data.join("\n"),
                };
                if !data.is_empty() && event.name.as_deref() != Some("ping") {
                    events.push(event);
                }
                data.clear();
            }
            _ => {}
        }
    }
    events
}
