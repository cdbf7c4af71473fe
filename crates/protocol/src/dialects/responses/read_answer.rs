//! From a Responses answer or event to neutral blocks.

use crate::neutral::{
    Sequence,
    answer::{BlockKind, Stop},
    read::{Fields, TranslateError},
    seal::ReasoningSeal,
    write::Text,
};

pub fn whole(mut response: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    for item in response.required("output")?.items()? {
        read_finished_item(0, item.fields()?, blocks)?;
    }
    read_status(response, blocks)
}

pub fn event(mut event: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    let key = event.parse("output_index")?.unwrap_or_default();
    match event.keyword("type").trim_start_matches("response.") {
        "created" | "completed" | "incomplete" => read_status(event.object("response")?, blocks)?,
        "output_item.added" => {
            let mut item = event.object("item")?;
            if item.keyword("type") == "function_call" {
                blocks.open(key, call(&mut item)?);
            }
        }
        "output_text.delta" => blocks.append_as(key, BlockKind::Text, event.text("delta")?),
        "refusal.delta" => blocks.append_as(key, BlockKind::Refusal, event.text("delta")?),
        "reasoning_summary_text.delta" | "reasoning_text.delta" => {
            blocks.append_as(key, BlockKind::Reasoning, event.text("delta")?)
        }
        "reasoning_summary_part.added" if !blocks.is_empty(key) => {
            blocks.append(key, Some(Text::escaped(r"\n\n")))
        }
        "function_call_arguments.delta" => blocks.append(key, event.text("delta")?),
        "output_item.done" => read_finished_item(key, event.object("item")?, blocks)?,
        _ => {}
    }
    Ok(())
}

/// Reads a finished item. Its content is used only if no delta has already delivered it.
fn read_finished_item(
    key: u64,
    mut item: Fields<'_>,
    blocks: &mut Sequence,
) -> Result<(), TranslateError> {
    let unseen = blocks.is_empty(key);
    match item.keyword("type") {
        "message" if unseen => {
            for mut part in item.objects("content")? {
                blocks.append_as(key, BlockKind::Text, part.text("text")?);
                blocks.append_as(key, BlockKind::Refusal, part.text("refusal")?);
            }
        }
        "reasoning" => {
            if unseen {
                let pieces = item
                    .objects("summary")?
                    .into_iter()
                    .chain(item.objects("content")?);
                let texts = pieces.filter_map(|mut piece| piece.text("text").ok()?);
                blocks.open(key, BlockKind::Reasoning);
                blocks.append(key, Text::join(texts, r"\n\n"));
            }
            if let Some((sealed, seal)) = item.text("encrypted_content")?.zip(blocks.seal(key)) {
                *seal = Some(ReasoningSeal::Encrypted(sealed.owned()));
            }
        }
        "function_call" if unseen => {
            if blocks.kind(key).is_none() {
                blocks.open(key, call(&mut item)?);
            }
            blocks.append(key, item.text("arguments")?);
        }
        _ => {}
    }
    blocks.close(key);
    Ok(())
}

fn call(item: &mut Fields<'_>) -> Result<BlockKind, TranslateError> {
    Ok(BlockKind::ToolCall {
        id: item.required("call_id")?.text()?.owned(),
        name: item.required("name")?.text()?.owned(),
    })
}

fn read_status(mut response: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    blocks.created = response
        .parse::<f64>("created_at")
        .ok()
        .flatten()
        .map_or(blocks.created, |at| at as u64);
    match (
        response.keyword("status"),
        response.object("incomplete_details")?.keyword("reason"),
    ) {
        (_, "content_filter") => blocks.stop = Stop::Filtered,
        ("incomplete", _) | (_, "max_output_tokens") => blocks.stop = Stop::Length,
        _ => {}
    }
    Ok(())
}
