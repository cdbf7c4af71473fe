//! Recognises a conversation by how it opens.

use std::fmt;

use memchr::memmem;
use serde::{
    Deserialize, Deserializer,
    de::{SeqAccess, Visitor},
};
use serde_json::value::RawValue;

/// However long the request, only this much of it is looked at.
const LOOKED_AT: usize = 16 * 1024;

#[derive(Deserialize)]
struct Turn<'a> {
    role: Option<&'a str>,
    #[serde(borrow)]
    content: Option<&'a RawValue>,
}

#[derive(Deserialize)]
struct Part<'a> {
    #[serde(borrow)]
    text: Option<&'a RawValue>,
}

/// Hashes the text up to the first user turn's end. Only text, because clients move their cache
/// markers from turn to turn.
struct Opening {
    mark: u64,
    whole: bool,
}

pub fn mark(turns: &[u8]) -> Option<u64> {
    let start = turns.get(..LOOKED_AT).unwrap_or(turns);
    let mut opening = Opening {
        mark: 0,
        whole: false,
    };
    // It stops early, which the parser takes for an error.
    let _ = serde_json::Deserializer::from_slice(start).deserialize_seq(&mut opening);
    match opening.whole {
        true => Some(opening.mark),
        false if turns.starts_with(b"\"") => Some(opening.with(start)),
        false => turns
            .get(..LOOKED_AT / 2)
            .map(|start| super::mark(&[start])),
    }
}

/// A model has spoken in these turns. Inside a string these quotes would be escaped.
pub fn has_answer(turns: &[u8]) -> bool {
    let spoken: [&[u8]; 3] = [b"\"assistant\"", b"\"call_id\"", b"\"encrypted_content\""];
    spoken
        .iter()
        .any(|sign| memmem::find(turns, sign).is_some())
}

impl Opening {
    fn with(&self, text: &[u8]) -> u64 {
        super::mark(&[&self.mark.to_le_bytes(), text])
    }
}

impl<'de> Visitor<'de> for &mut Opening {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("turns")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut turns: A) -> Result<(), A::Error> {
        while !self.whole
            && let Some(Turn { role, content }) = turns.next_element()?
        {
            match content.map(RawValue::get) {
                Some(parts) if parts.starts_with('[') => {
                    let parts: Vec<Part<'_>> = serde_json::from_str(parts).unwrap_or_default();
                    for text in parts.iter().filter_map(|part| part.text) {
                        self.mark = self.with(text.get().as_bytes());
                    }
                }
                Some(text) => self.mark = self.with(text.as_bytes()),
                None => {}
            }
            self.whole = role == Some("user");
        }
        Ok(())
    }
}
