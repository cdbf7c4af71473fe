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
    /// Runs of one speaker become one turn, as Messages requires and Chat expects of tool calls.
    pub fn say(&mut self, role: Role, parts: Vec<Part<'a>>) {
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

    /// The sampling fields that all three dialects spell alike.
    pub fn sampled(body: &mut Fields<'a>) -> Self {
        Self {
            temperature: body.take("temperature"),
            top_p: body.take("top_p"),
            cache: body.take("cache_control"),
            ..Self::default()
        }
    }

    /// A choice among tools that were all dropped cannot be honoured.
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

    /// Keeps the last `most` cache markers, which cover the longest prefixes.
    pub fn limit_cache_markers(&mut self, most: usize, dropped: &mut Dropped) {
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
            .skip(most)
        {
            dropped.unless(false, "cache_control", marker.take());
        }
    }
}
