//! Finds the ids of stored things in a request, however its JSON is escaped.

use std::sync::LazyLock;

use memchr::{memchr, memmem::Finder};
use serde::Deserialize;
use serde_json::Deserializer;

use crate::{Dialect, Endpoint, ScannedRequest, items, json};

static ID: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"id\""));
static FILE_ID: LazyLock<Finder> = LazyLock::new(|| Finder::new("file_id"));
static CONTAINER: LazyLock<Finder> = LazyLock::new(|| Finder::new("\"container"));
static ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(r"\u00"));

/// No provider gives out a longer id.
const MAX_ID: usize = 256;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Field {
    PreviousResponse,
    Conversation,
    Item,
    /// An input item that is little more than its id, which the provider completes from its store.
    Stub,
    /// Any other input item with an id.
    Input,
    File,
    /// Where a provider runs code, and keeps the files that the code works on.
    Container,
}

#[derive(Debug, PartialEq, Eq)]
pub struct Reference {
    pub field: Field,
    pub id: String,
}

#[derive(Deserialize)]
#[serde(untagged)]
enum Ids {
    One(String),
    Several(Vec<String>),
}

impl Field {
    pub const fn name(self) -> &'static str {
        match self {
            Self::PreviousResponse => "previous_response_id",
            Self::Conversation => "conversation",
            Self::Item => "item_reference",
            Self::Stub | Self::Input => "input",
            Self::File => "file_id",
            Self::Container => "container",
        }
    }

    /// Whether the request must go to the account that stores it.
    pub const fn binds_request(self) -> bool {
        !matches!(self, Self::Stub | Self::Input)
    }

    /// Whether it brings back what an earlier answer left at the provider.
    pub const fn recalls_answer(self) -> bool {
        matches!(
            self,
            Self::PreviousResponse | Self::Item | Self::Stub | Self::Container
        )
    }

    /// The ids in the JSON value that `json` begins with.
    fn ids(self, json: Option<&[u8]>) -> impl Iterator<Item = Reference> {
        let ids = match json.map(|json| Ids::deserialize(&mut Deserializer::from_slice(json))) {
            Some(Ok(Ids::One(id))) => vec![id],
            Some(Ok(Ids::Several(ids))) => ids,
            Some(Err(_)) | None => Vec::new(),
        };
        let ids = ids.into_iter().filter(|id| id.len() <= MAX_ID);
        ids.map(move |id| Reference { field: self, id })
    }
}

/// Those that tie the request most firmly to an account come first.
pub fn references(endpoint: Endpoint, request: &ScannedRequest) -> Vec<Reference> {
    let mut found = Vec::new();
    if endpoint.dialect() == Dialect::Responses {
        found.extend(Field::PreviousResponse.ids(request.previous_response()));
        add_id_or_object(request.conversation(), Field::Conversation, &mut found);
        let input = request.input().unwrap_or_default();
        add_items(input, &mut found);
        add_containers(request.bytes(), input, &mut found);
    }
    if endpoint.dialect() == Dialect::Messages {
        add_id_or_object(request.container(), Field::Container, &mut found);
    }
    if endpoint.is_conversation() && endpoint.dialect() != Dialect::Gemini
        || endpoint == Endpoint::ImageEdits
    {
        add_files(request.bytes(), &mut found);
    }
    found
}

/// For the `items` that a caller adds to a conversation.
pub fn references_in_items(items: &str) -> Vec<Reference> {
    let mut found = Vec::new();
    add_items(items.as_bytes(), &mut found);
    add_containers(items.as_bytes(), items.as_bytes(), &mut found);
    add_files(items.as_bytes(), &mut found);
    found
}

fn add_id_or_object(value: Option<&[u8]>, field: Field, found: &mut Vec<Reference>) {
    found.extend(field.ids(value));
    if let Some(Ok(object)) = value.map(std::str::from_utf8) {
        add_own_ids(object, field, found);
    }
}

/// The newest first.
fn add_items(input: &[u8], found: &mut Vec<Reference>) {
    let input = may_hold(input, &ID).then(|| std::str::from_utf8(input).ok());
    let start = found.len();
    for item in input.flatten().and_then(json::items).into_iter().flatten() {
        let mut kind = None;
        let mut filled = Vec::new();
        let _ = json::members(item, |key, value| match &*key {
            "type" => kind = serde_json::from_str::<String>(value).ok(),
            _ if matches!(value, "null" | "[]") => {}
            _ => filled.push(key),
        });
        let has = |member| filled.iter().any(|it| it == member);
        let field = match kind.as_deref() {
            Some("item_reference") => Field::Item,
            None if !has("role") => Field::Item,
            // These bring their own content.
            None | Some("message") if has("content") => continue,
            Some("function_call" | "custom_tool_call") if has("name") => continue,
            Some("function_call_output" | "custom_tool_call_output") if has("output") => continue,
            Some("reasoning" | "compaction") if has("encrypted_content") || has("content") => {
                continue;
            }
            Some("reasoning" | "compaction" | "image_generation_call") if !has("result") => {
                Field::Stub
            }
            _ => Field::Input,
        };
        add_own_ids(item, field, found);
    }
    found[start..].reverse();
}

/// Every `id` of an object, since parsers differ on which of two counts.
fn add_own_ids(object: &str, field: Field, found: &mut Vec<Reference>) {
    let _ = json::members(object, |key, value| {
        if key == "id" {
            found.extend(
                field
                    .ids(Some(value.as_bytes()))
                    .filter(|it| !items::is_own_id(&it.id)),
            );
        }
    });
}

fn add_files(json: &[u8], found: &mut Vec<Reference>) {
    for (key, value) in keys_holding(json, &FILE_ID) {
        if matches!(&*key, "file_id" | "file_ids") || key.ends_with("[file_id]") {
            found.extend(Field::File.ids(Some(value)));
        }
    }
}

/// One that only the `history` names has done its work, so the request may still move.
fn add_containers(json: &[u8], history: &[u8], found: &mut Vec<Reference>) {
    for (key, value) in keys_holding(json, &CONTAINER) {
        if matches!(&*key, "container" | "container_id") {
            // Only a tool's definition has a `container`, and a history may add tools.
            let field =
                match key == "container_id" && history.as_ptr_range().contains(&value.as_ptr()) {
                    true => Field::Input,
                    false => Field::Container,
                };
            found.extend(field.ids(Some(value)));
        }
    }
}

/// Ids stand in many places, which each new API adds to, so if `word` may be anywhere, this gives every
/// key at any depth with the text from its value on. It leaves out objects, which are tools' schemas.
fn keys_holding<'a>(json: &'a [u8], word: &Finder) -> impl Iterator<Item = (String, &'a [u8])> {
    let first = may_hold(json, word).then(|| next_string(json)).flatten();
    let strings = std::iter::successors(first, |(_, rest)| next_string(rest));
    strings.filter_map(|(string, after)| {
        let value = after.trim_ascii_start().strip_prefix(b":")?;
        if value.trim_ascii_start().starts_with(b"{") {
            return None;
        }
        Some((serde_json::from_slice(string).ok()?, value))
    })
}

/// A key's letters may be written as escapes, although no usual encoder does so.
fn may_hold(json: &[u8], word: &Finder) -> bool {
    let is_letter = |at: usize| matches!(json.get(at + 4), Some(b'5'..=b'7'));
    word.find(json).is_some() || ESCAPE.find_iter(json).any(is_letter)
}

/// In valid JSON: the next string with its quotes, and what follows it.
fn next_string(json: &[u8]) -> Option<(&[u8], &[u8])> {
    let start = memchr(b'"', json)?;
    let end = json::string::end(json, start + 1)?;
    Some((&json[start..end], &json[end..]))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn ids(members: &str) -> Vec<String> {
        let request = ScannedRequest::new(format!(r#"{{"model":"m",{members}}}"#).into()).unwrap();
        let found = references(Endpoint::Responses, &request).into_iter();
        found
            .map(|it| format!("{} {}", it.field.name(), it.id))
            .collect()
    }

    #[test]
    fn an_id_is_found_in_each_place_and_spelling() {
        for (members, expected) in [
            (
                r#""previous_response_\u0069d":"r\u005f1""#,
                "previous_response_id r_1",
            ),
            (r#""conversation":"c""#, "conversation c"),
            (r#""conversation":{"id":"c"}"#, "conversation c"),
            (r#""input":[{"id":"m"}]"#, "item_reference m"),
            (
                r#""input":[{"type":null,"\u0069d":"m"}]"#,
                "item_reference m",
            ),
            (
                r#""input":[{"type":"item_r\u0065ference","id":"m"}]"#,
                "item_reference m",
            ),
            (
                r#""input":[{"type":"reasoning","id":"m","content":[]}]"#,
                "input m",
            ),
            (
                r#""input":[{"type":"image_generation_call","id":"m"}]"#,
                "input m",
            ),
            (r#""input":[{"id":"m","role":null}]"#, "item_reference m"),
            (
                r#""input":[{"id":"m","id":"n"}]"#,
                "item_reference n, item_reference m",
            ),
            (
                r#""conversation":{"id":"c","id":"d"}"#,
                "conversation c, conversation d",
            ),
            (
                r#""input":[{"content":[{"a":"\\","file\u005Fid" : "f"}]}]"#,
                "file_id f",
            ),
            (r#""tools":[{"container":{"file_ids":["f"]}}]"#, "file_id f"),
            (r#""tools":[{"container":"c"}]"#, "container c"),
            (
                r#""input":[{"type":"additional_tools","tools":[{"container":"c"}]}]"#,
                "container c",
            ),
            (
                r#""tools":[{"environment":{"\u0063ontainer_id":"c"}}]"#,
                "container c",
            ),
            (
                r#""input":[{"type":"code_interpreter_call","container_id":"c"}]"#,
                "input c",
            ),
        ] {
            assert_eq!(ids(members).join(", "), expected, "{members}");
        }
    }

    #[test]
    fn text_schemas_and_whole_items_name_nothing() {
        for members in [
            r#""input":"{\"file_id\":\"f\"}""#,
            r#""input":[{"profile_id":"f","role":"user","id":"m","content":"file_id"}]"#,
            r#""input":[{"type":"reasoning","id":"m","encrypted_content":"x"}]"#,
            r#""tools":[{"properties":{"file_id":{"type":"string","id":"x"}}}]"#,
            r#""previous_response_id":null,"conversation":null,"file_id":null"#,
        ] {
            assert_eq!(ids(members), [""; 0], "{members}");
        }
    }
}
