//! Tools and `tool_choice`. Chat and Responses use the same fields, only nested differently.

use crate::neutral::{
    read::{Fields, Node, TranslateError, UNSUPPORTED},
    write::{Json, Text, object},
};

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

impl<'a> Tool<'a> {
    pub fn read_function(function: &mut Fields<'a>) -> Result<Self, TranslateError> {
        Ok(Self {
            name: function.required("name")?.text()?,
            description: function.text("description")?,
            schema: function.take("parameters").map(|schema| schema.raw),
            strict: function.parse("strict")?,
            cache: function.take("cache_control"),
        })
    }

    pub fn function(self) -> Json<'a> {
        let parameters = self.schema.map(|schema| Json::Raw(schema.into()));
        object! {
            "name": self.name,
            "description": self.description,
            "parameters": parameters,
            "strict": self.strict,
        }
    }
}

impl<'a> ToolChoice<'a> {
    /// Reads a keyword such as `auto`, or an object from which `named` gets the tool's name.
    pub fn read(
        choice: Node<'a>,
        named: impl Fn(Fields<'a>) -> Result<Text<'a>, TranslateError>,
    ) -> Result<Self, TranslateError> {
        match choice.raw {
            "\"auto\"" => Ok(Self::Auto),
            "\"none\"" => Ok(Self::None),
            "\"required\"" => Ok(Self::Required),
            _ => choice
                .fields()
                .and_then(named)
                .map(Self::Named)
                .map_err(|_| choice.path.error(UNSUPPORTED)),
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

/// Blank arguments become an empty object.
pub fn arguments(text: Text<'_>) -> Text<'_> {
    if text.trim().is_empty() {
        Text::escaped("{}")
    } else {
        text
    }
}
