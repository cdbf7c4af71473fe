//! An answer in the neutral form: blocks one after another, each opened, filled and closed.

use super::{read::Node, seal::ReasoningSeal, write::Text};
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
    /// The provider has put the work aside, to be continued.
    Paused,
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
    /// Seconds since the epoch.
    pub created: u64,
    pub blocks: Vec<ContentBlock>,
    pub stop: Stop,
    /// The caller's stop sequence at which it ended, if that is known.
    pub stop_sequence: Option<String>,
    pub usage: Usage,
}

/// What the caller's request says about the form of its answer.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct ResponseOptions {
    pub usage_chunk: bool,
    /// It is unique, unlike some providers' ids. It names the answer if the provider does not, and
    /// always its items.
    pub request_id: String,
    /// The model that was asked, for an answer that names none.
    pub model: String,
    /// When it was asked, for an answer that has no time.
    pub created: u64,
    /// The caller asked not to be shown the reasoning.
    pub hides_reasoning: bool,
    pub stops: Vec<String>,
    /// The answer is in the caller's dialect already, and is read only to end it at one of `stops`.
    pub is_only_for_stops: bool,
    pub wrapped_tools: Vec<WrappedTool>,
    /// Each function name that the provider was given in place of another, and that other.
    pub renamed_tools: Vec<(Text<'static>, Text<'static>)>,
    pub echo: Echo,
}

/// What a Responses answer must repeat of its request, as JSON.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Echo {
    pub tools: Option<String>,
    pub tool_choice: Option<String>,
    pub parallel_tools: Option<bool>,
}

/// A tool that the provider was given as a plain function.
#[derive(Clone, Debug, PartialEq)]
pub struct WrappedTool {
    pub function: Text<'static>,
    pub name: Text<'static>,
    pub namespace: Option<Text<'static>>,
    pub kind: ToolKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ToolKind {
    Function,
    /// It takes free text, which the function carries in its `input` argument.
    Freeform,
    /// Its dialect defines it, and the caller runs it.
    BuiltIn,
}

impl ResponseOptions {
    pub fn wrapped(&self, block: &ContentBlock) -> Option<&WrappedTool> {
        let BlockKind::ToolCall { name, .. } = &block.kind else {
            return None;
        };
        self.wrapped_tools
            .iter()
            .find(|tool| tool.function == *name)
    }

    pub fn is_freeform(&self, block: &ContentBlock) -> bool {
        self.wrapped(block)
            .is_some_and(|tool| tool.kind == ToolKind::Freeform)
    }

    /// Gives a call the name that the caller knows its tool by.
    pub fn restore_name(&self, event: &mut AnswerEvent) {
        if let AnswerEvent::Open(BlockKind::ToolCall { name, .. }) = event
            && let Some((_, original)) = self.renamed_tools.iter().find(|(sent, _)| sent == name)
        {
            name.clone_from(original);
        }
    }
}

impl ContentBlock {
    /// The free text in a call's arguments; all of them if the model left out the wrapper.
    pub fn freeform_input(&self) -> Text<'static> {
        let input = || {
            let arguments = self.text.decoded()?;
            let input = Node::of(&arguments).fields().ok()?.text("input").ok()??;
            Some(input.owned())
        };
        input().unwrap_or_else(|| self.text.clone())
    }
}

impl Stop {
    /// The model did not get to the end of its answer.
    pub const fn is_early(self) -> bool {
        !matches!(self, Self::Finished | Self::ToolUse)
    }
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
                    .unwrap_or(&response_options.request_id)
                    .clone();
                self.model = summary
                    .model
                    .as_ref()
                    .unwrap_or(&response_options.model)
                    .clone();
                self.created = match *created {
                    0 => response_options.created,
                    stated => stated,
                };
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

    /// Why it ends, now that it has met a stop sequence. What the model did after that does not count.
    pub fn end_at(&mut self, stop_sequence: &str) -> Stop {
        let has_calls = self.tool_calls().next().is_some();
        self.stop_sequence = (!has_calls).then(|| stop_sequence.into());
        if has_calls {
            Stop::ToolUse
        } else {
            Stop::Finished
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
