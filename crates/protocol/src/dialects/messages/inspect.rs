//! What Brama reads of every Messages answer, translated or not: its end, its errors and its usage.

use std::borrow::Cow;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::tokens::Tokens;
use crate::{
    codec::{EventKind, StreamInspector},
    frames, json,
    summary::{RawField, Summary, is_blank, label, parse},
};

const MAX_FILE_IDS: usize = 4096;

#[derive(Deserialize)]
struct Message<'a> {
    #[serde(borrow)]
    id: RawField<'a>,
    model: RawField<'a>,
    error: RawField<'a>,
    content: Option<Vec<&'a RawValue>>,
    container: RawField<'a>,
    stop_reason: RawField<'a>,
    usage: RawField<'a>,
}

#[derive(Deserialize)]
struct WireEvent<'a> {
    #[serde(rename = "type", borrow, default)]
    kind: Cow<'a, str>,
    message: Option<Message<'a>>,
    content_block: Option<WireBlock<'a>>,
    delta: Option<Delta<'a>>,
    usage: RawField<'a>,
}

#[derive(Deserialize)]
struct WireBlock<'a> {
    #[serde(rename = "type", borrow, default)]
    kind: Cow<'a, str>,
    text: RawField<'a>,
    thinking: RawField<'a>,
    content: RawField<'a>,
}

/// The result of running code, which lists the files that the code made.
#[derive(Deserialize)]
struct Execution {
    content: Vec<MadeFile>,
}

#[derive(Deserialize)]
struct MadeFile {
    file_id: String,
}

#[derive(Deserialize)]
struct Delta<'a> {
    #[serde(borrow)]
    stop_reason: RawField<'a>,
    container: RawField<'a>,
}

#[derive(Deserialize)]
struct Container {
    id: String,
}

fn container_id(container: RawField<'_>) -> Option<String> {
    parse::<Container>(container).map(|container| container.id)
}

pub fn summarise(json: &str) -> Option<Summary> {
    let message = json::parse_object::<Message>(json).filter(|message| is_blank(message.error))?;
    let mut summary = Summary {
        id: label(message.id),
        model: label(message.model),
        finish_reason: label(message.stop_reason),
        has_output: !is_blank(message.stop_reason)
            || message.content.as_ref().is_some_and(|it| !it.is_empty()),
        ..Summary::default()
    };
    Tokens::default().update(message.usage, &mut summary);
    summary.note_container(container_id(message.container));
    let blocks = message.content.iter().flatten().map(|block| block.get());
    for block in blocks.filter(|block| block.contains("\"file_id\"")) {
        json::parse_object::<WireBlock>(block).inspect(|block| block.note_files(&mut summary));
    }
    Some(summary)
}

#[derive(Default)]
pub struct Inspector {
    tokens: Tokens,
}

impl StreamInspector for Inspector {
    fn inspect(&mut self, event: &frames::StreamEvent<'_>, summary: &mut Summary) -> EventKind {
        let data = match json::parse_object::<WireEvent>(&event.data) {
            _ if event.name == "error" => return EventKind::Error,
            Some(data) => data,
            None => return EventKind::Unrecognized,
        };
        if let Some(block) = &data.content_block {
            block.note_files(summary);
        }
        match &*data.kind {
            "error" => EventKind::Error,
            "message_stop" => EventKind::End,
            "message_start" => {
                if let Some(message) = data.message {
                    summary.identify(message.id, message.model);
                    summary.note_container(container_id(message.container));
                    self.tokens.start(message.usage, summary);
                }
                EventKind::NoOutput
            }
            "message_delta" => {
                let delta = data.delta.as_ref();
                summary.finish_reason = delta.and_then(|delta| label(delta.stop_reason));
                summary.note_container(delta.and_then(|delta| container_id(delta.container)));
                self.tokens.update(data.usage, summary);
                EventKind::Output
            }
            "content_block_start"
                if data.content_block.as_ref().is_some_and(WireBlock::is_empty) =>
            {
                EventKind::NoOutput
            }
            "ping" => EventKind::NoOutput,
            "" => EventKind::Unrecognized,
            _ => EventKind::Output,
        }
    }
}

impl WireBlock<'_> {
    /// Only from the provider's own block, since a model can be made to write any id.
    fn note_files(&self, summary: &mut Summary) {
        if self.kind.ends_with("code_execution_tool_result")
            && summary.file_ids.len() < MAX_FILE_IDS
            && let Some(execution) = parse::<Execution>(self.content)
        {
            summary
                .file_ids
                .extend(execution.content.into_iter().map(|file| file.file_id));
        }
    }

    fn is_empty(&self) -> bool {
        matches!(&*self.kind, "text" | "thinking") && is_blank(self.text) && is_blank(self.thinking)
    }
}
