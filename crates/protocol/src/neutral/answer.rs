//! An answer in the neutral form: blocks one after another, each opened, filled and closed.

use super::{seal::ReasoningSeal, write::Text};
use crate::summary::{Summary, Usage};

#[derive(Clone, Debug)]
pub enum AnswerEvent {
    Start {
        created: u64,
    },
    Open(BlockKind),
    /// More of the open block's text, or of its tool call's arguments.
    Delta(Text<'static>),
    Close(Option<ReasoningSeal>),
    End(Stop),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum BlockKind {
    Text,
    Refusal,
    Reasoning,
    ToolCall {
        id: Text<'static>,
        name: Text<'static>,
    },
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stop {
    #[default]
    Finished,
    ToolUse,
    Length,
    Filtered,
}

#[derive(Clone, Debug)]
pub struct ContentBlock {
    pub kind: BlockKind,
    pub text: Text<'static>,
    pub seal: Option<ReasoningSeal>,
}

/// The answer accumulated from the events so far.
#[derive(Default)]
pub struct Answer {
    pub id: String,
    pub model: String,
    /// Seconds since the epoch; zero where the provider's dialect has none.
    pub created: u64,
    pub blocks: Vec<ContentBlock>,
    pub stop: Stop,
    pub usage: Usage,
}

/// What the caller's request says about the form of its answer.
#[derive(Clone, Debug, Default)]
pub struct ResponseOptions {
    pub usage_chunk: bool,
    /// Used if the provider's answer has no id. It is unique, because Claude Code merges turns that
    /// share an id.
    pub fallback_id: String,
    pub wrapped_tools: Vec<WrappedTool>,
    pub echo: Echo,
}

/// What a Responses answer must repeat of its request, as JSON.
#[derive(Clone, Debug, Default)]
pub struct Echo {
    pub tools: Option<String>,
    pub tool_choice: Option<String>,
    pub parallel_tools: Option<bool>,
}

/// A Responses tool that the provider was given as a plain function.
#[derive(Clone, Debug)]
pub struct WrappedTool {
    pub function: Text<'static>,
    pub name: Text<'static>,
    pub namespace: Option<Text<'static>>,
    /// The tool takes free text, which the function carries in its `input` argument.
    pub freeform: bool,
}

impl Answer {
    pub fn apply(
        &mut self,
        event: &AnswerEvent,
        summary: &Summary,
        response_options: &ResponseOptions,
    ) {
        self.usage = summary.usage;
        match (event, self.blocks.last_mut()) {
            (AnswerEvent::Start { created }, _) => {
                self.id = summary
                    .id
                    .as_ref()
                    .unwrap_or(&response_options.fallback_id)
                    .clone();
                self.model = summary.model.clone().unwrap_or_default();
                self.created = *created;
            }
            (AnswerEvent::Open(kind), _) => self.blocks.push(ContentBlock {
                kind: kind.clone(),
                text: Text::default(),
                seal: None,
            }),
            (AnswerEvent::Delta(text), Some(block)) => block.text.push(text),
            (AnswerEvent::Close(seal), Some(block)) => block.seal.clone_from(seal),
            (AnswerEvent::End(stop), _) => self.stop = *stop,
            (AnswerEvent::Delta(_) | AnswerEvent::Close(_), None) => {}
        }
    }

    pub fn tool_calls(
        &self,
    ) -> impl Iterator<Item = (&Text<'static>, &Text<'static>, &ContentBlock)> {
        self.blocks.iter().filter_map(|block| match &block.kind {
            BlockKind::ToolCall { id, name } => Some((id, name, block)),
            _ => None,
        })
    }
}
