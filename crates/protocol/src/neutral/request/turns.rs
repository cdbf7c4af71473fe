//! A conversation's turns, with their roles and content.

use crate::neutral::{
    read::{Dropped, Fields, Node, Path, TranslateError, UNSUPPORTED},
    seal::ReasoningSeal,
    write::Text,
};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Role {
    System,
    Developer,
    /// Also the role of tool results.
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
        seal: Option<ReasoningSeal>,
    },
    /// `arguments` is a JSON object encoded as a string.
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

impl<'a> Part<'a> {
    pub const fn new(content: Content<'a>, path: Path) -> Self {
        Self {
            content,
            cache: None,
            path,
        }
    }

    /// Takes the part's cache marker from `fields`, and records the remaining fields as dropped.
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
        read: impl Fn(&mut Fields<'a>, &mut Dropped) -> Result<Content<'a>, TranslateError>,
    ) -> Result<Vec<Self>, TranslateError> {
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

    /// Joins the parts into one text, for a field that accepts only text.
    pub fn only_text(parts: Vec<Self>) -> Result<Text<'a>, TranslateError> {
        let texts = parts.into_iter().map(|part| match part.content {
            Content::Text(text) => Ok(text),
            _ => Err(part
                .path
                .error("must be text here for this provider's dialect")),
        });
        Ok(Text::join(texts.collect::<Result<Vec<_>, _>>()?, r"\n\n").unwrap_or_default())
    }
}

impl Role {
    pub fn read(message: &mut Fields<'_>) -> Result<Self, TranslateError> {
        let role = message.required("role")?;
        match role.raw.trim_matches('"') {
            "system" => Ok(Self::System),
            "developer" => Ok(Self::Developer),
            "user" | "tool" => Ok(Self::User),
            "assistant" => Ok(Self::Assistant),
            _ => Err(role.path.error(UNSUPPORTED)),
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
