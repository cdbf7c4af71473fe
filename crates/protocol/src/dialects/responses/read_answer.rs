//! From a Responses answer or event to neutral blocks.

use crate::neutral::{
    Sequence,
    answer::{BlockKind, Stop},
    read::{Fields, TranslateError},
    seal::ReasoningSeal,
    write::Text,
};

pub fn whole(mut response: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    for item in response.need("output")?.items()? {
        done(0, item.fields()?, blocks)?;
    }
    note(response, blocks)
}

pub fn event(mut event: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    let key = event.parse("output_index")?.unwrap_or_default();
    match event.word("type").trim_start_matches("response.") {
        "created" | "completed" | "incomplete" => note(event.within("response")?, blocks)?,
        "output_item.added" => {
            let mut item = event.within("item")?;
            if item.word("type") == "function_call" {
                blocks.open(key, call(&mut item)?);
            }
        }
        "output_text.delta" => blocks.say(key, BlockKind::Text, event.text("delta")?),
        "refusal.delta" => blocks.say(key, BlockKind::Refusal, event.text("delta")?),
        "reasoning_summary_text.delta" | "reasoning_text.delta" => {
            blocks.say(key, BlockKind::Reasoning, event.text("delta")?)
        }
        "reasoning_summary_part.added" if !blocks.is_empty(key) => {
            blocks.more(key, Some(Text::escaped(r"\n\n")))
        }
        "function_call_arguments.delta" => blocks.more(key, event.text("delta")?),
        "output_item.done" => done(key, event.within("item")?, blocks)?,
        _ => {}
    }
    Ok(())
}

/// A finished item. Its content counts only if no delta has brought it.
fn done(key: u64, mut item: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    let unseen = blocks.is_empty(key);
    match item.word("type") {
        "message" if unseen => {
            for mut part in item.objects("content")? {
                blocks.say(key, BlockKind::Text, part.text("text")?);
                blocks.say(key, BlockKind::Refusal, part.text("refusal")?);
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
                blocks.more(key, Text::join(texts, r"\n\n"));
            }
            if let Some((sealed, seal)) = item.text("encrypted_content")?.zip(blocks.seal(key)) {
                *seal = Some(ReasoningSeal::Encrypted(sealed.owned()));
            }
        }
        "function_call" if unseen => {
            if blocks.kind(key).is_none() {
                blocks.open(key, call(&mut item)?);
            }
            blocks.more(key, item.text("arguments")?);
        }
        _ => {}
    }
    blocks.close(key);
    Ok(())
}

fn call(item: &mut Fields<'_>) -> Result<BlockKind, TranslateError> {
    Ok(BlockKind::ToolCall {
        id: item.need("call_id")?.text()?.owned(),
        name: item.need("name")?.text()?.owned(),
    })
}

fn note(mut response: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    blocks.created = response
        .parse::<f64>("created_at")
        .ok()
        .flatten()
        .map_or(blocks.created, |at| at as u64);
    match (
        response.word("status"),
        response.within("incomplete_details")?.word("reason"),
    ) {
        (_, "content_filter") => blocks.stop = Stop::Filtered,
        ("incomplete", _) | (_, "max_output_tokens") => blocks.stop = Stop::Length,
        _ => {}
    }
    Ok(())
}
