//! The fields that come with a beta, which a cloud refuses once that beta is left out.

use bytes::Bytes;

use super::betas::Betas;
use crate::neutral::{
    read::{Dropped, Node, TranslateError},
    write::{Json, object},
};

/// Any other is taken to have come with a beta that has been left out.
const KNOWN_FIELDS: [&str; 19] = [
    "anthropic_beta",
    "compaction",
    "context_management",
    "inference_geo",
    "max_tokens",
    "messages",
    "metadata",
    "model",
    "output_config",
    "output_format",
    "stop_sequences",
    "stream",
    "system",
    "temperature",
    "thinking",
    "tool_choice",
    "tools",
    "top_k",
    "top_p",
];

pub fn without(body: &[u8], kept: &Betas, dropped: &mut Dropped) -> Result<Bytes, TranslateError> {
    let mut fields = Node::root(body)?.fields()?;
    let mut unknown = fields.clone();
    unknown.ignore(&KNOWN_FIELDS);
    unknown.finish(dropped);
    fields.keep_only(&KNOWN_FIELDS);

    let mut thinking = fields.object("thinking")?;
    let is_usual = matches!(
        thinking.peek("display"),
        None | Some(r#""summarized""# | r#""omitted""#)
    );
    if !is_usual && !kept.has("thinking-display-updates") {
        dropped.add_if_set("thinking.display", thinking.take("display"));
    }
    let mut messages = Vec::new();
    for mut message in fields.objects("messages")? {
        let count = message.names().count();
        if !kept.has("per-turn-control") && !kept.has("mid-conversation-output-config") {
            dropped.add_if_set("messages.output_config", message.take("output_config"));
        }
        if !kept.has("mid-conversation-system-clear-at") {
            dropped.add_if_set("messages.clear_at", message.take("clear_at"));
        }
        let said_only_that = message.names().count() < count
            && matches!(message.peek("content"), None | Some("[]" | r#""""#));
        messages.push(if said_only_that {
            Json::Absent
        } else {
            message.into_json()
        });
    }
    let edited = object! { "thinking": thinking.into_json().if_any(), "messages": messages };
    Ok(fields.into_json().and(edited).to_bytes())
}
