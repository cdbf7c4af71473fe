//! A request in the neutral form.

mod format;
mod tools;
mod turns;

pub use self::{
    format::Format,
    tools::{Tool, ToolChoice, arguments},
    turns::{Content, Part, Role, Turn},
};
use super::{
    answer::ResponseOptions,
    read::{Dropped, Fields, Node, Path, TranslateError},
    write::Text,
};

#[derive(Default)]
pub struct Request<'a> {
    pub turns: Vec<Turn<'a>>,
    pub tools: Vec<Tool<'a>>,
    pub tool_choice: Option<ToolChoice<'a>>,
    pub parallel_tools: Option<bool>,
    pub format: Option<Format<'a>>,
    pub stop: Vec<Text<'a>>,
    pub temperature: Option<Node<'a>>,
    pub top_p: Option<Node<'a>>,
    pub max_output: Option<u32>,
    /// By OpenAI's names, from `none` to `xhigh`.
    pub effort: Option<&'a str>,
    /// The caller would like to read the reasoning.
    pub shows_reasoning: bool,
    /// A cache marker for the whole request.
    pub cache: Option<Node<'a>>,
    pub cache_key: Option<Text<'a>>,
    pub user: Option<Text<'a>>,
    pub response_options: ResponseOptions,
}

impl<'a> Request<'a> {
    /// Merges consecutive assistant messages, and a tool result with the user content after it,
    /// into one turn. Messages requires that, and Chat expects it of tool calls.
    pub fn push_turn(&mut self, role: Role, parts: Vec<Part<'a>>) {
        match self.turns.last_mut() {
            Some(last) if last.role == role && matches!(role, Role::Assistant) => {
                last.parts.extend(parts)
            }
            Some(last) if last.role == role && last.parts.iter().all(Part::is_tool_result) => {
                last.parts.extend(parts)
            }
            _ => self.turns.push(Turn { role, parts }),
        }
    }

    /// Starts a request from the fields that have the same name in all three dialects.
    pub fn with_common_fields(body: &mut Fields<'a>) -> Self {
        Self {
            temperature: body.take("temperature"),
            top_p: body.take("top_p"),
            cache: body.take("cache_control"),
            ..Self::default()
        }
    }

    /// Fails if the choice needs a tool that was dropped in translation.
    pub fn choose_tool(&mut self, choice: ToolChoice<'a>, at: Path) -> Result<(), TranslateError> {
        let possible = match &choice {
            ToolChoice::Auto | ToolChoice::None => true,
            ToolChoice::Required => !self.tools.is_empty(),
            ToolChoice::Named(name) => self.tools.iter().any(|tool| tool.name == *name),
        };
        self.tool_choice = Some(choice).filter(|_| !self.tools.is_empty());
        possible
            .then_some(())
            .ok_or_else(|| at.error("asks for a tool that this provider cannot be given"))
    }

    /// Keeps the last `max` cache markers, which cover the longest prefixes.
    pub fn limit_cache_markers(&mut self, max: usize, dropped: &mut Dropped) {
        let mut markers: Vec<_> = self.tools.iter_mut().map(|tool| &mut tool.cache).collect();
        for part in self.turns.iter_mut().flat_map(|turn| &mut turn.parts) {
            if let Content::ToolResult { parts, .. } = &mut part.content {
                markers.extend(parts.iter_mut().map(|part| &mut part.cache));
            }
            markers.push(&mut part.cache);
        }
        markers.push(&mut self.cache);
        for marker in markers
            .into_iter()
            .rev()
            .filter(|marker| marker.is_some())
            .skip(max)
        {
            dropped.add_if_set("cache_control", marker.take());
        }
    }
}
