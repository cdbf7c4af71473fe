//! A request in the neutral form.

use super::{
    answer::Wishes,
    read::{Dropped, Fields, Misfit, Node, Path},
    seal::Seal,
    write::{Json, Text},
};
use crate::object;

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
    pub wishes: Wishes,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    System,
    Developer,
    /// Tool results are the user's too.
    User,
    Assistant,
}

pub struct Turn<'a> {
    pub role: Role,
    pub parts: Vec<Part<'a>>,
}

pub struct Part<'a> {
    pub content: Content<'a>,
    pub cache: Option<Node<'a>>,
    pub path: Path,
}

pub enum Content<'a> {
    Text(Text<'a>),
    /// A web or `data:` URL.
    Image {
        url: Text<'a>,
        detail: Option<Text<'a>>,
    },
    Document {
        url: Text<'a>,
        name: Option<Text<'a>>,
    },
    Reasoning {
        text: Text<'a>,
        seal: Option<Seal>,
    },
    /// `arguments` spells a JSON object.
    ToolCall {
        id: Text<'a>,
        name: Text<'a>,
        arguments: Text<'a>,
    },
    ToolResult {
        id: Text<'a>,
        parts: Vec<Part<'a>>,
        failed: bool,
    },
}

pub struct Tool<'a> {
    pub name: Text<'a>,
    pub description: Option<Text<'a>>,
    pub schema: Option<&'a str>,
    pub strict: Option<bool>,
    pub cache: Option<Node<'a>>,
}

pub enum ToolChoice<'a> {
    Auto,
    None,
    Required,
    Named(Text<'a>),
}

pub enum Format<'a> {
    Json,
    Schema {
        name: Option<Text<'a>>,
        description: Option<Text<'a>>,
        schema: Json<'a>,
        strict: Option<bool>,
    },
}

/// How providers of one dialect differ in what they take.
#[derive(Debug)]
pub struct Manners {
    /// It is OpenAI's own API: the `developer` role, `max_completion_tokens`, `user`, `prompt_cache_key`.
    pub is_openai: bool,
    /// It wants its `reasoning_content` back in the history; others refuse the field.
    pub takes_reasoning: bool,
    pub takes_stream_options: bool,
    /// It only streams, and these fields are removed for it.
    pub streams_only: Option<&'static [&'static str]>,
    /// It stores no response and has no `system` role.
    pub is_stateless: bool,
}

impl Manners {
    pub const PLAIN: Self = Self {
        is_openai: false,
        takes_reasoning: true,
        takes_stream_options: true,
        streams_only: None,
        is_stateless: false,
    };
    pub const OPENAI: Self = Self {
        is_openai: true,
        takes_reasoning: false,
        ..Self::PLAIN
    };

    pub const fn output_limit(&self) -> &'static str {
        if self.is_openai {
            "max_completion_tokens"
        } else {
            "max_tokens"
        }
    }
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
    pub fn choose_tool(&mut self, choice: ToolChoice<'a>, at: Path) -> Result<(), Misfit> {
        let possible = match &choice {
            ToolChoice::Auto | ToolChoice::None => true,
            ToolChoice::Required => !self.tools.is_empty(),
            ToolChoice::Named(name) => self.tools.iter().any(|tool| tool.name == *name),
        };
        self.tool_choice = Some(choice).filter(|_| !self.tools.is_empty());
        possible
            .then_some(())
            .ok_or_else(|| at.misfit("asks for a tool that this provider cannot be given"))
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

impl<'a> Part<'a> {
    pub const fn new(content: Content<'a>, path: Path) -> Self {
        Self {
            content,
            cache: None,
            path,
        }
    }

    /// `content` with the cache marker among `fields`; the rest of them are dropped.
    pub fn of(content: Content<'a>, mut fields: Fields<'a>, dropped: &mut Dropped) -> Self {
        let breakpoint = fields.take("prompt_cache_breakpoint").map(|given| Node {
            raw: r#"{"type":"ephemeral"}"#,
            ..given
        });
        let part = Self {
            content,
            cache: fields.take("cache_control").or(breakpoint),
            path: fields.path,
        };
        fields.finish(dropped);
        part
    }

    /// Every dialect takes a string, or a list of parts that `read` knows.
    pub fn list(
        content: Option<Node<'a>>,
        dropped: &mut Dropped,
        read: impl Fn(&mut Fields<'a>, &mut Dropped) -> Result<Content<'a>, Misfit>,
    ) -> Result<Vec<Self>, Misfit> {
        match content {
            None => Ok(Vec::new()),
            Some(text) if text.is_text() => {
                Ok(vec![Self::new(Content::Text(text.text()?), text.path)])
            }
            Some(parts) => {
                let part = |part: Node<'a>| {
                    let mut fields = part.fields()?;
                    Ok(Self::of(read(&mut fields, dropped)?, fields, dropped))
                };
                parts.items()?.into_iter().map(part).collect()
            }
        }
    }

    pub const fn is_tool_result(&self) -> bool {
        matches!(self.content, Content::ToolResult { .. })
    }

    /// The parts as one text, for a place that takes nothing else.
    pub fn only_text(parts: Vec<Self>) -> Result<Text<'a>, Misfit> {
        let texts = parts.into_iter().map(|part| match part.content {
            Content::Text(text) => Ok(text),
            _ => Err(part
                .path
                .misfit("must be text here for this provider's dialect")),
        });
        Ok(Text::join(texts.collect::<Result<Vec<_>, _>>()?, r"\n\n").unwrap_or_default())
    }
}

/// Chat and Responses spell tools, roles and formats alike, only nested differently.
impl<'a> Tool<'a> {
    pub fn read_function(function: &mut Fields<'a>) -> Result<Self, Misfit> {
        Ok(Self {
            name: function.need("name")?.text()?,
            description: function.text("description")?,
            schema: function.take("parameters").map(|schema| schema.raw),
            strict: function.parse("strict")?,
            cache: function.take("cache_control"),
        })
    }

    pub fn function(self) -> Json<'a> {
        let parameters = self.schema.map(|schema| Json::Raw(schema.into()));
        object! { "name": self.name, "description": self.description, "parameters": parameters, "strict": self.strict }
    }
}

impl Role {
    pub fn read(message: &mut Fields<'_>) -> Result<Self, Misfit> {
        let role = message.need("role")?;
        match role.raw.trim_matches('"') {
            "system" => Ok(Self::System),
            "developer" => Ok(Self::Developer),
            "user" | "tool" => Ok(Self::User),
            "assistant" => Ok(Self::Assistant),
            _ => Err(role.path.misfit(super::read::UNCARRIED)),
        }
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::System => "system",
            Self::Developer => "developer",
            Self::User => "user",
            Self::Assistant => "assistant",
        }
    }
}

impl<'a> ToolChoice<'a> {
    /// A bare word, or an object in which `named` finds the tool.
    pub fn read(
        choice: Node<'a>,
        named: impl Fn(Fields<'a>) -> Result<Text<'a>, Misfit>,
    ) -> Result<Self, Misfit> {
        match choice.raw {
            "\"auto\"" => Ok(Self::Auto),
            "\"none\"" => Ok(Self::None),
            "\"required\"" => Ok(Self::Required),
            _ => choice
                .fields()
                .and_then(named)
                .map(Self::Named)
                .map_err(|_| choice.path.misfit(super::read::UNCARRIED)),
        }
    }

    pub fn write(self, named: impl Fn(Text<'a>) -> Json<'a>) -> Json<'a> {
        match self {
            Self::Auto => "auto".into(),
            Self::None => "none".into(),
            Self::Required => "required".into(),
            Self::Named(name) => named(name),
        }
    }
}

impl<'a> Format<'a> {
    pub fn read(kind: &str, fields: &mut Fields<'a>) -> Result<Option<Self>, Misfit> {
        Ok(match kind {
            "" | "text" => None,
            "json_object" => Some(Self::Json),
            "json_schema" => Some(Self::Schema {
                name: fields.text("name")?,
                description: fields.text("description")?,
                schema: fields.need("schema")?.into(),
                strict: fields.parse("strict")?,
            }),
            _ => return Err(fields.uncarried()),
        })
    }

    pub fn write(self, nest: impl Fn(Json<'a>) -> Json<'a>) -> Json<'a> {
        match self {
            Self::Json => object! { "type": "json_object" },
            Self::Schema {
                name,
                description,
                schema,
                strict,
            } => {
                let name = name.unwrap_or(Text::escaped("response"));
                let fields = object! { "name": name, "description": description, "schema": schema, "strict": strict };
                object! { "type": "json_schema" }.and(nest(fields))
            }
        }
    }
}

/// Arguments that were never written stand for none.
pub fn arguments(text: Text<'_>) -> Text<'_> {
    if text.trim().is_empty() {
        Text::escaped("{}")
    } else {
        text
    }
}
