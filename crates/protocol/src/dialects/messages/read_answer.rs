//! From a Messages answer or event to neutral blocks.

use crate::neutral::{
    Sequence,
    answer::{BlockKind, Stop},
    read::{Fields, Node, TranslateError},
    seal::ReasoningSeal,
    write::Text,
};

pub fn whole(mut message: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    for block in message.required("content")?.items()? {
        open(0, block.fields()?, blocks)?;
        blocks.close(0);
    }
    stop(message, blocks)
}

pub fn event(mut event: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    blocks.states_reasons = true;
    let key = event.parse("index")?.unwrap_or_default();
    match event.keyword("type") {
        "content_block_start" => open(key, event.object("content_block")?, blocks)?,
        "content_block_delta" => {
            let mut delta = event.object("delta")?;
            blocks.append(
                key,
                delta
                    .text("text")?
                    .or(delta.text("thinking")?)
                    .or(delta.text("partial_json")?),
            );
            blocks.sign(key, delta.text("signature")?);
        }
        // A call stays open, since the stop reason may yet say that it must not be run.
        "content_block_stop" => blocks.close_prose(key),
        "message_delta" => stop(event.object("delta")?, blocks)?,
        _ => {}
    }
    Ok(())
}

/// Hosted tools' blocks are skipped, since a translated request never asks for a hosted tool.
fn open(key: u64, mut block: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    let (kind, text) = match block.keyword("type") {
        "text" => (BlockKind::Text, block.text("text")?),
        "thinking" | "redacted_thinking" => (BlockKind::Reasoning, block.text("thinking")?),
        "tool_use" => {
            let id = block.text("id")?.unwrap_or_default();
            blocks.open_call(key, &id, &block.required("name")?.text()?);
            let given = |input: &Node<'_>| input.raw.split_whitespace().ne(["{}"]);
            let input = block.take("input").filter(given);
            blocks.append(key, input.map(|input| Text::plain(input.raw)));
            return Ok(());
        }
        _ => return Ok(()),
    };
    blocks.open(key, kind);
    blocks.append(key, text);
    blocks.sign(key, block.text("signature")?);
    if let Some((data, seal)) = block.text("data")?.zip(blocks.seal(key)) {
        *seal = Some(ReasoningSeal::Redacted(data.owned()));
    }
    Ok(())
}

fn stop(mut holder: Fields<'_>, blocks: &mut Sequence) -> Result<(), TranslateError> {
    blocks.states_reasons = true;
    let met = holder.text("stop_sequence").ok().flatten();
    blocks.stop_sequence = met.and_then(|stop| stop.decoded());
    blocks.stop = Some(match holder.keyword("stop_reason") {
        "" => return Ok(()),
        "end_turn" | "stop_sequence" | "tool_use" => Stop::Finished,
        "max_tokens" | "model_context_window_exceeded" => Stop::Length,
        "refusal" => Stop::Filtered,
        "pause_turn" => Stop::Paused,
        reason => return Err(TranslateError::unfinished(reason)),
    });
    Ok(())
}
