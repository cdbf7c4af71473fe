//! Multipart forms. Brama writes a caller's parts out again under a boundary of its own, so that no
//! provider can find a part, such as a second model, that Brama did not see.

use std::sync::Arc;

use bytes::Bytes;
use http::HeaderValue;
use serde_json::Value;

use crate::Body;

pub const MEDIA_TYPE: &str = "multipart/form-data";
/// It follows each part's content.
pub const END_OF_PART: Bytes = Bytes::from_static(b"\r\n");

/// It must be one that the caller cannot guess.
#[derive(Clone)]
pub struct Boundary(pub Arc<str>);

#[derive(Clone)]
pub struct PartHead {
    name: String,
    file_name: Option<String>,
    content_type: Option<HeaderValue>,
}

/// A form that is held in memory.
pub struct Form {
    pub boundary: Boundary,
    pub parts: Vec<(PartHead, Bytes)>,
}

impl PartHead {
    /// `None` for a name that parsers might read in different ways.
    pub fn new(
        name: &str,
        file_name: Option<&str>,
        content_type: Option<HeaderValue>,
    ) -> Option<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-.[]".contains(&byte);
        (!name.is_empty() && name.bytes().all(is_plain)).then(|| Self {
            name: name.into(),
            file_name: file_name.map(|name| name.replace('"', "%22")),
            content_type,
        })
    }

    pub fn name(&self) -> &str {
        &self.name
    }

    pub fn file_name(&self) -> Option<&str> {
        self.file_name.as_deref()
    }

    fn is_model(&self) -> bool {
        self.name.eq_ignore_ascii_case("model")
    }
}

impl Boundary {
    pub fn content_type(&self) -> HeaderValue {
        let value = HeaderValue::try_from(format!("{MEDIA_TYPE}; boundary={}", self.0));
        value.unwrap_or(HeaderValue::from_static(MEDIA_TYPE))
    }

    /// All that comes before a part's content.
    pub fn open(&self, part: &PartHead) -> Bytes {
        let mut head = format!(
            "--{}\r\nContent-Disposition: form-data; name=\"{}\"",
            self.0, part.name
        );
        if let Some(name) = &part.file_name {
            head.extend(["; filename=\"", name, "\""]);
        }
        if let Some(Ok(kind)) = part.content_type.as_ref().map(HeaderValue::to_str) {
            head.extend(["\r\nContent-Type: ", kind]);
        }
        (head + "\r\n\r\n").into()
    }

    pub fn close(&self) -> Bytes {
        format!("--{}--\r\n", self.0).into()
    }
}

impl Form {
    /// Its texts and its files' names as a JSON object, which is read like any other request.
    pub fn to_json(&self) -> Bytes {
        let member = |(head, content): &(PartHead, Bytes)| {
            let text = match head.file_name() {
                Some(name) => name.into(),
                None => String::from_utf8_lossy(content),
            };
            let value = match head.name() {
                "stream" | "n" => text.to_ascii_lowercase().parse::<Value>().ok(),
                _ => None,
            };
            format!("\"{}\":{}", head.name, value.unwrap_or(text.into()))
        };
        let members = Vec::from_iter(self.parts.iter().map(member));
        format!("{{{}}}", members.join(",")).into()
    }

    pub(crate) fn files(&self) -> impl Iterator<Item = &Bytes> {
        let files = self
            .parts
            .iter()
            .filter(|(head, _)| head.file_name.is_some());
        files.map(|(_, content)| content)
    }

    /// No file is copied.
    pub(crate) fn with_model(&self, model: &str) -> Body {
        let head = PartHead {
            name: "model".into(),
            file_name: None,
            content_type: None,
        };
        let model = (head, Bytes::from(model.to_owned()));
        let mut parts = Vec::from_iter(&self.parts);
        let place = parts.iter().position(|(head, _)| head.is_model());
        parts.splice(place.map_or(0..0, |at| at..at + 1), [&model]);
        let pieces = parts
            .into_iter()
            .flat_map(|(head, content)| [self.boundary.open(head), content.clone(), END_OF_PART]);
        Body::of(Vec::from_iter(pieces.chain([self.boundary.close()])))
    }
}
