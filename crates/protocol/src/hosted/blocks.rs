//! The few fields of blocks and tools that Anthropic takes and the clouds refuse.

use bytes::Bytes;
use memchr::memmem;

use crate::{
    neutral::{
        read::{Dropped, Fields, Node, TranslateError},
        write::{Json, object},
    },
    quirks::Wrapping,
};

const MARKER: &str = "cache_control";
const EAGER: &str = "eager_input_streaming";

/// `None` if the request needs no change.
pub fn adapt(
    mut fields: Fields<'_>,
    wrapping: Wrapping,
    dropped: &mut Dropped,
) -> Result<Option<Bytes>, TranslateError> {
    let body = fields.raw.as_bytes();
    let automatic = fields.take(MARKER);
    let has = |key: &str| memmem::find(body, format!("\"{key}\"").as_bytes()).is_some();
    let is_eager = wrapping == Wrapping::Bedrock && has(EAGER);
    if automatic.is_none() && !is_eager && !has("scope") {
        return Ok(None);
    }
    let mut editor = Editor {
        wrapping,
        is_in_result: false,
        dropped,
    };
    let system = fields
        .take("system")
        .map(|system| editor.blocks(system, None));
    let tools = fields.take("tools").map(|tools| editor.blocks(tools, None));
    let messages = fields.required("messages")?.items()?;
    let last = messages.len().saturating_sub(1);
    let message =
        |(at, message): (usize, _)| editor.message(message, automatic.filter(|_| at == last));
    let messages: Vec<_> = messages.into_iter().enumerate().map(message).collect();
    let edited = object! { "system": system, "tools": tools, "messages": messages };
    Ok(Some(fields.into_json().and(edited).to_bytes()))
}

/// What it cannot read, it leaves for the provider to refuse.
struct Editor<'d> {
    wrapping: Wrapping,
    is_in_result: bool,
    dropped: &'d mut Dropped,
}

impl Editor<'_> {
    /// A marker on the whole request means one on its last block, and only Anthropic puts it there.
    fn message<'a>(&mut self, message: Node<'a>, marker: Option<Node<'a>>) -> Json<'a> {
        let Ok(mut fields) = message.fields() else {
            return message.into();
        };
        let content = fields.take("content").map(|content| match marker {
            Some(marker) if content.is_text() => {
                let marker = self.marker(marker);
                vec![object! { "type": "text", "text": content, (MARKER): marker }].into()
            }
            _ => self.blocks(content, marker),
        });
        fields.into_json().and(object! { "content": content })
    }

    fn blocks<'a>(&mut self, list: Node<'a>, last_marker: Option<Node<'a>>) -> Json<'a> {
        let Ok(blocks) = list.items() else {
            return list.into();
        };
        let takes_marker = |block: &Node<'_>| {
            block
                .fields()
                .is_ok_and(|mut block| !block.keyword("type").ends_with("thinking"))
        };
        let marked = last_marker.and_then(|_| blocks.iter().rposition(takes_marker));
        let block = |(at, block)| self.block(block, last_marker.filter(|_| Some(at) == marked));
        Json::Array(blocks.into_iter().enumerate().map(block).collect())
    }

    fn block<'a>(&mut self, block: Node<'a>, added: Option<Node<'a>>) -> Json<'a> {
        let Ok(mut fields) = block.fields() else {
            return block.into();
        };
        if self.wrapping == Wrapping::Bedrock {
            self.dropped.add_if_set(EAGER, fields.take(EAGER));
        }
        let marker = fields
            .take(MARKER)
            .or(added)
            .map(|marker| self.marker(marker));
        let is_result = fields.peek("type") == Some(r#""tool_result""#) && !self.is_in_result;
        let inner = is_result
            .then(|| fields.take("content"))
            .flatten()
            .map(|content| {
                Editor {
                    is_in_result: true,
                    wrapping: self.wrapping,
                    dropped: self.dropped,
                }
                .blocks(content, None)
            });
        fields
            .into_json()
            .and(object! { "content": inner, (MARKER): marker })
    }

    fn marker<'a>(&mut self, marker: Node<'a>) -> Json<'a> {
        let Ok(mut fields) = marker.fields() else {
            return marker.into();
        };
        self.dropped
            .add_if_set("cache_control.scope", fields.take("scope"));
        fields.into_json()
    }
}
