//! The items of Responses answers, which a later request may name by `item_reference`.

use bytes::Bytes;
use memchr::memmem;

use crate::{
    frames::sse,
    json,
    neutral::{read::Node, write::Json},
};

const OWN_ID_MARK: &str = "_req_";

pub struct OutputItem {
    pub id: String,
    pub json: String,
}

impl OutputItem {
    fn read(item: Node<'_>) -> Option<Self> {
        Some(Self {
            id: item.fields().ok()?.parse("id").ok()??,
            json: item.raw.into(),
        })
    }
}

/// An item for an account that has not stored it. Reasoning that is only an id is of no use there.
pub(crate) fn without_id(item: &str) -> Option<Json<'_>> {
    let mut fields = Node::of(item).fields().ok()?;
    fields.ignore(&["id"]);
    let has = |field| {
        fields
            .peek(field)
            .is_some_and(|value| !matches!(value, "null" | "[]"))
    };
    let is_reasoning = fields.peek("type") == Some("\"reasoning\"");
    (!is_reasoning || has("encrypted_content") || has("content")).then(|| fields.into_json())
}

/// Whether Brama made this id up. The ids of a translated answer's items hold its request's id.
pub fn is_own_id(id: &str) -> bool {
    id.contains(OWN_ID_MARK)
}

pub fn in_answer(answer: &[u8]) -> Vec<OutputItem> {
    let output = Node::root(answer)
        .and_then(Node::fields)
        .and_then(|mut answer| answer.required("output")?.items());
    output
        .into_iter()
        .flatten()
        .filter_map(OutputItem::read)
        .collect()
}

/// `events` holds only whole events.
pub fn in_events(events: &[u8]) -> Vec<OutputItem> {
    let mut items = Vec::new();
    if memmem::find(events, b"response.output_item.done").is_none() {
        return items;
    }
    sse::Decoder::default().read_data(events, |data| {
        if let Ok(mut event) = Node::of(data).fields()
            && event.keyword("type") == "response.output_item.done"
        {
            items.extend(event.take("item").and_then(OutputItem::read));
        }
    });
    items
}

/// The ids that a request's `input` refers to.
pub fn references(input: &[u8]) -> impl Iterator<Item = &str> {
    // Inside a string these quotes would be escaped. A reference may also be only an id.
    let marks: [&[u8]; 2] = [b"\"item_reference\"", OWN_ID_MARK.as_bytes()];
    let may_refer = marks.iter().any(|mark| memmem::find(input, mark).is_some());
    may_refer
        .then(|| std::str::from_utf8(input).ok())
        .flatten()
        .and_then(json::items)
        .into_iter()
        .flatten()
        .filter_map(reference)
}

fn reference(item: &str) -> Option<&str> {
    let mut item = Node::of(item).fields().ok()?;
    let kind = item.keyword("type");
    let is_bare = kind.is_empty() && item.peek("role").is_none() && item.peek("id").is_some();
    (kind == "item_reference" || is_bare).then(|| item.keyword("id"))
}

/// The request with each reference that `find` knows replaced by its item. `find` also says whether
/// the request goes to the account that made the item.
pub fn expand<'i>(
    request: &[u8],
    find: impl Fn(&str) -> Option<(&'i OutputItem, bool)>,
) -> Option<Bytes> {
    let fields = Node::root(request).ok()?.fields().ok()?;
    let input =
        json::items(fields.peek("input")?)?.map(|item| match reference(item).and_then(&find) {
            Some((found, true)) => Json::Raw(found.json.as_str().into()),
            Some((found, false)) => without_id(&found.json).into(),
            None => Json::Raw(item.into()),
        });
    let input = Json::Array(input.collect());
    let mut json = fields.into_json();
    json.set("input", input);
    Some(json.to_bytes())
}
