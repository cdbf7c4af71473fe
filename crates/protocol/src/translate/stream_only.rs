//! For Responses providers that only stream: adapts a request to their rules, and assembles a
//! buffered answer from their stream.

use bytes::Bytes;

use super::{Render, stream::EventReader};
use crate::{
    neutral::{
        read::{Dropped, Fields, Node, Path, TranslateError},
        write::{Json, Text, object},
    },
    quirks::Quirks,
    summary::Summary,
};

/// Adapts the request to the provider's rules. `None` if it needs no change.
pub fn conform(
    body: &[u8],
    quirks: &Quirks,
    dropped: &mut Dropped,
) -> Result<Option<Bytes>, TranslateError> {
    let Some(removed) = quirks.streams_only else {
        return Ok(None);
    };
    let mut fields = Node::root(body)?.fields()?;
    let mut changed = false;
    for name in removed {
        changed |= fields.take(name).inspect(|_| dropped.add(name)).is_some();
    }
    let stream = fields.parse("stream")?;
    let store = fields.parse("store")?;
    dropped.add_if_set("store", store.filter(|store: &bool| *store));
    changed |= (stream, store) != (Some(true), Some(false));
    if quirks.is_stateless {
        fields.refuse(&["previous_response_id"])?;
    }
    let input = match fields.take("input") {
        Some(text) if text.is_text() => {
            changed = true;
            vec![object! { "role": "user", "content": text }].into()
        }
        Some(items) if quirks.is_stateless => {
            let is_system = |item: Node<'_>| {
                item.fields()
                    .is_ok_and(|mut item| item.keyword("role") == "system")
            };
            let items = items.items()?.into_iter().map(|node| {
                if !is_system(node) {
                    Ok(node.into())
                } else {
                    changed = true;
                    let mut message = node.fields()?;
                    message.ignore(&["role"]);
                    Ok(object! { "role": "developer" }.and(rest(message)))
                }
            });
            items.collect::<Result<Vec<_>, _>>()?.into()
        }
        items => Json::from(items),
    };
    let conformed = rest(fields).and(object! { "input": input, "stream": true, "store": false });
    Ok(changed.then(|| conformed.to_bytes(body.len())))
}

fn rest(fields: Fields<'_>) -> Json<'_> {
    let field = |(key, raw): (&str, _)| {
        (
            Text::plain(key).to_string().into(),
            Json::Raw(std::borrow::Cow::Borrowed(raw)),
        )
    };
    Json::Object(fields.remaining().map(field).collect())
}

/// Gathers the stream for a Responses caller that did not ask for one.
pub struct StreamCollector {
    reader: EventReader,
    items: Vec<String>,
    bytes_left: usize,
    whole: Bytes,
}

impl StreamCollector {
    pub fn new(max_bytes: usize) -> Self {
        Self {
            reader: EventReader::default(),
            items: Vec::new(),
            bytes_left: max_bytes,
            whole: Bytes::new(),
        }
    }
}

impl Render for StreamCollector {
    fn event(&mut self, data: &str, _: &Summary) -> Result<(), TranslateError> {
        let Some(mut event) = self.reader.read(data)? else {
            return Ok(());
        };
        match event.keyword("type") {
            "response.output_item.done" => {
                let left = self.bytes_left.checked_sub(data.len());
                self.bytes_left =
                    left.ok_or_else(|| Path::default().error("is larger than limits.max_body"))?;
                self.items.push(event.required("item")?.raw.to_owned());
            }
            "response.completed" | "response.incomplete" => {
                let mut response = event.object("response")?;
                // The last event may lack the output that the earlier ones carried.
                let stated = response
                    .take("output")
                    .filter(|output| output.items().is_ok_and(|items| !items.is_empty()));
                let gathered = || {
                    self.items
                        .iter()
                        .map(|item| Json::Raw(item.into()))
                        .collect::<Vec<_>>()
                        .into()
                };
                self.whole = rest(response)
                    .and(object! { "output": stated.map_or_else(gathered, Json::from) })
                    .to_bytes(data.len());
            }
            _ => {}
        }
        Ok(())
    }

    fn finish(&mut self, _: &Summary) -> Result<(), TranslateError> {
        Ok(())
    }

    fn take(&mut self) -> Bytes {
        std::mem::take(&mut self.whole)
    }

    fn count(&self) -> u64 {
        0
    }
}
