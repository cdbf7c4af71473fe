//! The last changes to a request's JSON, for rules about fields that the neutral form does not hold.

use bytes::Bytes;

use crate::{
    codec::Destination,
    neutral::{
        read::{Dropped, Fields, Node, STORED, TranslateError},
        write::{Json, object},
    },
    quirks::SystemRole,
};

/// `None` if the request needs no change.
pub fn conform(
    body: &[u8],
    to: &Destination<'_>,
    dropped: &mut Dropped,
) -> Result<Option<Bytes>, TranslateError> {
    let mut fields = Node::root(body)?.fields()?;
    if to.quirks.is_stateless {
        fields.refuse(&["previous_response_id", "conversation", "prompt"], STORED)?;
    }
    let mut changed = false;
    for name in to.quirks.refused_fields {
        changed |= fields.peek(name).is_some();
        dropped.add_if_set(name, fields.take(name));
    }
    let mut added = object! {};
    if to.quirks.requires_stream(to.endpoint) {
        let stream = fields.parse("stream")?;
        let store = fields.parse("store")?;
        dropped.add_if_set("store", store.filter(|store: &bool| *store));
        changed |= (stream, store) != (Some(true), Some(false));
        let input = input(&mut fields, to.quirks.system_role, &mut changed)?;
        added = object! { "input": input, "stream": true, "store": false };
    }
    Ok(changed.then(|| fields.into_json().and(added).to_bytes()))
}

/// Responses' `input` as a list, and with no role that the provider lacks.
fn input<'a>(
    body: &mut Fields<'a>,
    role: SystemRole,
    changed: &mut bool,
) -> Result<Json<'a>, TranslateError> {
    Ok(match body.take("input") {
        Some(text) if text.is_text() => {
            *changed = true;
            vec![object! { "role": "user", "content": text }].into()
        }
        Some(items) if role == SystemRole::Developer => {
            let item = |item: Node<'a>| {
                let Ok(mut message) = item.fields() else {
                    return item.into();
                };
                if message.keyword("role") != "system" {
                    return item.into();
                }
                *changed = true;
                object! { "role": "developer" }.and(message.into_json())
            };
            Json::Array(items.items()?.into_iter().map(item).collect())
        }
        items => items.into(),
    })
}
