//! From a Chat answer or chunk to neutral blocks.

use crate::neutral::{
    Sequence,
    answer::{BlockKind, Stop},
    read::{Fields, Node, TranslateError},
    seal::ReasoningSeal,
    write::Text,
};

/// Reasoning, text and refusals share one key, so that each closes the one before it.
const PROSE: u64 = u64::MAX;

pub fn whole(answer: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    read(answer, "message", blocks)
}

pub fn event(chunk: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    read(chunk, "delta", blocks)
}

fn read(
    mut completion: Fields<'_>,
    message_field: &'static str,
    blocks: &mut Sequence,
) -> Result<(), TranslateError> {
    blocks.created = completion
        .parse("created")
        .ok()
        .flatten()
        .unwrap_or(blocks.created);
    let id = completion.text("id").ok().flatten().unwrap_or_default();
    let Some(mut choice) = completion.objects("choices")?.into_iter().next() else {
        return if message_field == "delta" {
            Ok(())
        } else {
            Err(completion.path.error("holds no choice"))
        };
    };
    let mut message = choice.object(message_field)?;
    let thought = [message.take("reasoning_content"), message.take("reasoning")]
        .into_iter()
        .flatten()
        .find(Node::is_text);
    blocks.append_as(
        PROSE,
        BlockKind::Reasoning,
        thought.map(Node::text).transpose()?,
    );
    match message.take("content") {
        Some(parts) if !parts.is_text() => content_parts(parts, BlockKind::Text, blocks)?,
        text => blocks.append_as(PROSE, BlockKind::Text, text.map(Node::text).transpose()?),
    }
    blocks.append_as(PROSE, BlockKind::Refusal, message.text("refusal")?);
    for call in message.objects("tool_calls")? {
        tool_call(call, &id, message_field == "message", blocks)?;
    }
    match choice.keyword("finish_reason") {
        "length" | "model_length" => blocks.stop = Stop::Length,
        "content_filter" => blocks.stop = Stop::Filtered,
        _ => {}
    }
    Ok(())
}

/// Mistral answers in parts, with its reasoning nested among them.
fn content_parts(
    parts: Node<'_>,
    kind: BlockKind,
    blocks: &mut Sequence,
) -> Result<(), TranslateError> {
    for part in parts.items()? {
        let mut part = part.fields()?;
        if let Some(thinking) = part.take("thinking").filter(|_| kind == BlockKind::Text) {
            content_parts(thinking, BlockKind::Reasoning, blocks)?;
        }
        blocks.append_as(PROSE, kind.clone(), part.text("text")?);
    }
    Ok(())
}

fn tool_call(
    mut call: Fields<'_>,
    answer: &str,
    is_whole: bool,
    blocks: &mut Sequence,
) -> Result<(), TranslateError> {
    let mut function = call.object("function")?;
    let id = call.text("id")?.unwrap_or_default();
    let name = function.text("name")?.unwrap_or_default();
    // Some providers give no index, or the same one to every call; a new id tells them apart.
    let index = call.parse::<u32>("index")?;
    let key = index.map_or(0, u64::from);
    let is_new = match blocks.kind(key) {
        Some(BlockKind::ToolCall { id: open, .. }) if !id.is_empty() => *open != id,
        Some(_) => !name.is_empty() && (is_whole || index.is_none()),
        None => true,
    };
    if is_new {
        blocks.close(PROSE);
        if let Some(signature) = call
            .object("extra_content")?
            .object("google")?
            .text("thought_signature")?
        {
            blocks.open(PROSE, BlockKind::Reasoning);
            blocks
                .seal(PROSE)
                .map(|seal| seal.insert(ReasoningSeal::Thought(signature.owned())));
            blocks.close(PROSE);
        }
        // The other dialects match a result to its call by id, so a call must have one.
        let id = if id.is_empty() {
            Text::escaped(format!("call_{answer}_{}", blocks.tool_calls))
        } else {
            id.owned()
        };
        blocks.open(
            key,
            BlockKind::ToolCall {
                id,
                name: name.owned(),
            },
        );
    }
    let arguments = function
        .take("arguments")
        .map(|given| given.text().unwrap_or_else(|_| Text::plain(given.raw)));
    blocks.append(key, arguments);
    Ok(())
}
