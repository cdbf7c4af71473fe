//! What a model said, apart from any dialect.

use crate::support::*;

/// What stands in the place of a seal when the provider gave none.
const UNSEALED: &str = "brama.unsealed.";

/// Cuts a text into the pieces that a stream sends.
pub type Fragments<'a> = &'a mut dyn FnMut(&str) -> Vec<String>;

pub fn whole(text: &str) -> Vec<String> {
    vec![text.to_owned()]
}

#[derive(Clone, Debug, PartialEq)]
pub enum Part {
    Thought {
        text: String,
        seal: Option<String>,
    },
    Text(String),
    Call {
        id: String,
        name: String,
        arguments: String,
    },
}

impl Part {
    pub fn thought(text: &str, seal: Option<&str>) -> Self {
        Self::Thought {
            text: text.into(),
            seal: seal.filter(|seal| *seal != UNSEALED).map(Into::into),
        }
    }

    pub fn text(text: &str) -> Self {
        Self::Text(text.into())
    }

    pub fn call(id: &str, name: &str, arguments: &str) -> Self {
        Self::Call {
            id: id.into(),
            name: name.into(),
            arguments: arguments.into(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Stop {
    Done,
    Tools,
    Limit,
    Filtered,
}

/// `input` includes `cached`, and `output` includes `reasoning`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Usage {
    pub input: u64,
    pub cached: u64,
    pub output: u64,
    pub reasoning: u64,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Turn {
    pub parts: Vec<Part>,
    pub stop: Stop,
    pub usage: Usage,
}

impl Turn {
    pub fn of(parts: impl Into<Vec<Part>>) -> Self {
        let parts = parts.into();
        let calls = parts.iter().any(|part| matches!(part, Part::Call { .. }));
        Self {
            parts,
            stop: if calls { Stop::Tools } else { Stop::Done },
            usage: Usage {
                input: 1000,
                cached: 900,
                output: 40,
                reasoning: 0,
            },
        }
    }

    pub fn hello() -> Self {
        Self::of([Part::text("Hello")])
    }

    pub fn stopped(self, stop: Stop) -> Self {
        Self { stop, ..self }
    }

    pub fn text(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Text(text) => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn thinking(&self) -> String {
        let texts = self.parts.iter().filter_map(|part| match part {
            Part::Thought { text, .. } => Some(text.as_str()),
            _ => None,
        });
        texts.collect()
    }

    pub fn seals(&self) -> Vec<&str> {
        let seals = self.parts.iter().filter_map(|part| match part {
            Part::Thought { seal, .. } => seal.as_deref(),
            _ => None,
        });
        seals.collect()
    }

    /// Each call as `[id, name, arguments]`. The arguments must parse.
    pub fn calls(&self) -> Vec<Value> {
        let calls = self.parts.iter().filter_map(|part| match part {
            Part::Call {
                id,
                name,
                arguments,
            } => {
                let arguments: Value = serde_json::from_str(arguments).expect(arguments);
                Some(json!([id, name, arguments]))
            }
            _ => None,
        });
        calls.collect()
    }
}
