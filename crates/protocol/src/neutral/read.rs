//! Reads JSON without copying it. Tracks each value's path, and which fields are still unread.

use std::{borrow::Cow, num::NonZeroU32};

use serde::Deserialize;

use super::write::{Json, Text};
use crate::{
    ScannedRequest,
    json::{self, LongString, Scanner},
};

/// Bounds memory: a parsed entry takes far more than its few bytes of JSON.
const MAX_ENTRIES: usize = 100_000;
const TOO_MANY: &str = "has more than 100,000 entries";
const MAX_PATH_DEPTH: usize = 6;
const MAX_DROPPED: usize = 32;

#[derive(Clone, Debug, PartialEq, thiserror::Error)]
pub enum TranslateError {
    /// Content that cannot be read, or that the provider cannot be given.
    #[error("`{path}` {why}")]
    Content { path: String, why: &'static str },
    /// The provider ended its answer with no stop reason, or with one that is not known to be good.
    #[error("the provider did not finish its answer: {0}")]
    Unfinished(String),
}

/// The names of the optional fields (hints) that the provider is not sent.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Dropped(pub Vec<String>);

#[derive(Clone, Copy, Default, PartialEq)]
pub struct Path {
    keys: [&'static str; MAX_PATH_DEPTH],
    /// Counted from 1, which keeps a path small: every part of a request has one.
    places: [Option<NonZeroU32>; MAX_PATH_DEPTH],
    depth: usize,
}

/// A value that is not null.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub raw: &'a str,
    pub path: Path,
    pub long_strings: &'a [LongString],
}

impl PartialEq for Node<'_> {
    fn eq(&self, other: &Self) -> bool {
        self.raw == other.raw && self.path == other.path
    }
}

/// An object's fields that have not been taken yet.
#[derive(Clone)]
pub struct Fields<'a> {
    entries: Vec<(Cow<'a, str>, &'a str)>,
    /// The whole object, as it came.
    pub raw: &'a str,
    pub path: Path,
    long_strings: &'a [LongString],
}

impl TranslateError {
    /// The reason is the provider's text, so it is quoted only if it looks like a code.
    pub(crate) fn unfinished(reason: &str) -> Self {
        let is_code = |byte: u8| byte.is_ascii_alphanumeric() || b"_-: ".contains(&byte);
        Self::Unfinished(match reason.len() {
            0 => "it gave no stop reason".into(),
            1..=64 if reason.bytes().all(is_code) && reason.matches(' ').count() <= 1 => {
                format!("its stop reason is `{reason}`")
            }
            _ => "its stop reason is unknown".into(),
        })
    }

    /// The field at fault.
    pub fn path(&self) -> &str {
        match self {
            Self::Content { path, .. } => path,
            Self::Unfinished(_) => "body",
        }
    }
}

impl Dropped {
    /// Names come from callers and go into a header, so their number, length and characters are
    /// limited.
    pub fn add(&mut self, name: &str) {
        let plain = |char: char| {
            if char.is_ascii_alphanumeric() || "_-.".contains(char) {
                char
            } else {
                '_'
            }
        };
        let name = name.chars().take(64).map(plain).collect();
        if self.0.len() < MAX_DROPPED && !self.0.contains(&name) {
            self.0.push(name);
        }
    }

    pub fn add_if_set<T>(&mut self, name: &str, hint: Option<T>) {
        if hint.is_some() {
            self.add(name);
        }
    }

    /// Removes `hint`, and records it if it was set.
    pub fn take<T>(&mut self, name: &str, hint: &mut Option<T>) {
        self.add_if_set(name, hint.take());
    }

    pub fn extend(&mut self, more: &Self) {
        more.0.iter().for_each(|name| self.add(name));
    }
}

impl Path {
    /// A top-level field.
    pub fn of(key: &'static str) -> Self {
        Self::default().key(key)
    }

    pub fn error(&self, why: &'static str) -> TranslateError {
        let steps = self.keys.iter().zip(self.places).take(self.depth);
        let steps = steps.map(|(key, place)| {
            place.map_or(key.to_string(), |place| {
                format!("{key}[{}]", place.get() - 1)
            })
        });
        let path = steps.reduce(|path, step| format!("{path}.{step}"));
        TranslateError::Content {
            path: path.unwrap_or_else(|| "body".into()),
            why,
        }
    }

    /// The path without array indexes, which is how a dropped field is named.
    pub fn name(&self) -> String {
        self.keys[..self.depth].join(".")
    }

    fn key(mut self, key: &'static str) -> Self {
        if let Some(step) = self.keys.get_mut(self.depth) {
            *step = key;
            self.depth += 1;
        }
        self
    }

    fn index(mut self, index: u32) -> Self {
        if let Some(last) = self.places.get_mut(self.depth.wrapping_sub(1)) {
            *last = NonZeroU32::new(index + 1);
        }
        self
    }
}

impl<'a> Node<'a> {
    pub fn root(json: &'a [u8]) -> Result<Self, TranslateError> {
        let raw = simdutf8::basic::from_utf8(json);
        raw.map(Self::of)
            .map_err(|_| Path::default().error("is not UTF-8"))
    }

    pub fn request(request: &'a ScannedRequest) -> Result<Self, TranslateError> {
        Ok(Self {
            long_strings: &request.outline.long_strings,
            ..Self::root(request.bytes())?
        })
    }

    /// For JSON that has been read once already.
    pub fn of(raw: &'a str) -> Self {
        Self {
            raw,
            path: Path::default(),
            long_strings: &[],
        }
    }

    fn scanner(self) -> Scanner<'a> {
        Scanner::again(self.raw.as_bytes(), self.long_strings)
    }

    pub fn is_text(&self) -> bool {
        self.raw.starts_with('"')
    }

    pub fn text(self) -> Result<Text<'a>, TranslateError> {
        let escaped = self
            .raw
            .strip_prefix('"')
            .and_then(|raw| raw.strip_suffix('"'));
        escaped
            .map(Text::escaped)
            .ok_or_else(|| self.path.error("must be a string"))
    }

    pub fn parse<T: Deserialize<'a>>(self) -> Result<T, TranslateError> {
        serde_json::from_str(self.raw).map_err(|_| self.path.error("has the wrong type"))
    }

    pub fn fields(self) -> Result<Fields<'a>, TranslateError> {
        let mut entries = Vec::with_capacity(4);
        let path = self.path;
        let read = json::members_with(&mut self.scanner(), self.raw, |key, value| {
            if entries.len() <= MAX_ENTRIES {
                entries.push((key, value));
            }
        });
        match read {
            Err(_) => Err(path.error("must be an object")),
            Ok(()) if entries.len() > MAX_ENTRIES => Err(path.error(TOO_MANY)),
            Ok(()) => Ok(Fields {
                entries,
                raw: self.raw,
                path,
                long_strings: self.long_strings,
            }),
        }
    }

    pub fn items(self) -> Result<Vec<Self>, TranslateError> {
        let items = self
            .scanner()
            .items()
            .ok_or_else(|| self.path.error("must be an array"))?;
        let items = items.map_while(|item| self.raw.get(item));
        let node = |(index, raw)| Self {
            raw,
            path: self.path.index(index),
            ..self
        };
        let nodes: Vec<_> = (0..).zip(items).take(MAX_ENTRIES + 1).map(node).collect();
        if nodes.len() > MAX_ENTRIES {
            Err(self.path.error(TOO_MANY))
        } else {
            Ok(nodes)
        }
    }
}

impl<'a> Fields<'a> {
    /// For a duplicate key the last value wins, as in the providers' own parsers.
    pub fn take(&mut self, key: &'static str) -> Option<Node<'a>> {
        let (_, value) = self
            .entries
            .extract_if(.., |(name, _)| name == key)
            .last()?;
        (value != "null").then(|| Node {
            raw: value,
            path: self.path.key(key),
            long_strings: self.long_strings,
        })
    }

    pub fn required(&mut self, key: &'static str) -> Result<Node<'a>, TranslateError> {
        self.take(key)
            .ok_or_else(|| self.path.key(key).error("is required"))
    }

    pub fn text(&mut self, key: &'static str) -> Result<Option<Text<'a>>, TranslateError> {
        self.take(key).map(Node::text).transpose()
    }

    /// An enum-like string such as a `type` or a `role`; empty if it is absent or not a string.
    pub fn keyword(&mut self, key: &'static str) -> &'a str {
        self.take(key)
            .filter(Node::is_text)
            .map_or("", |node| node.raw.trim_matches('"'))
    }

    pub fn parse<T: Deserialize<'a>>(
        &mut self,
        key: &'static str,
    ) -> Result<Option<T>, TranslateError> {
        self.take(key).map(Node::parse).transpose()
    }

    /// An absent object reads as an empty one.
    pub fn object(&mut self, key: &'static str) -> Result<Self, TranslateError> {
        self.take(key).map_or(
            Ok(Self {
                entries: Vec::new(),
                raw: "{}",
                path: self.path.key(key),
                long_strings: &[],
            }),
            Node::fields,
        )
    }

    /// An absent list reads as an empty one.
    pub fn objects(&mut self, key: &'static str) -> Result<Vec<Self>, TranslateError> {
        let items = self.take(key).map(Node::items).transpose()?;
        items.into_iter().flatten().map(Node::fields).collect()
    }

    /// Google's APIs take each field in snake case too.
    pub fn in_camel_case(mut self) -> Self {
        for (name, _) in self
            .entries
            .iter_mut()
            .filter(|(name, _)| name.contains('_'))
        {
            *name = json::camel_case(name).into();
        }
        self
    }

    /// The spelling in which this object has the field, if that is in snake case.
    pub fn snake_case_of(&self, key: &str) -> Option<Cow<'a, str>> {
        let mut names = self.entries.iter().map(|(name, _)| name);
        names
            .find(|name| *name != key && json::camel_case(name) == key)
            .cloned()
    }

    /// Fails if any of `keys` is set. For fields that would change the answer's meaning if dropped.
    pub fn refuse(
        &mut self,
        keys: &[&'static str],
        why: &'static str,
    ) -> Result<(), TranslateError> {
        let given = keys
            .iter()
            .filter_map(|key| self.take(key))
            .find(|node| !matches!(node.raw, "false" | "[]"));
        given.map_or(Ok(()), |node| Err(node.path.error(why)))
    }

    /// Removes fields that mean nothing to another provider, without reporting them as dropped.
    pub fn ignore(&mut self, keys: &[&str]) {
        self.entries.retain(|(name, _)| !keys.contains(&&**name));
    }

    pub fn keep_only(&mut self, keys: &[&str]) {
        self.entries.retain(|(name, _)| keys.contains(&&**name));
    }

    /// Records every field that was not read as dropped.
    pub fn finish(self, dropped: &mut Dropped) {
        for (name, _) in self
            .entries
            .iter()
            .filter(|(_, value)| !matches!(*value, "null" | "[]" | "{}"))
        {
            dropped.add(format!("{}.{name}", self.path.name()).trim_start_matches('.'));
        }
    }

    /// The fields that have not been taken, as an object to write.
    pub fn into_json(self) -> Json<'a> {
        let field = |(key, raw): (Cow<'a, str>, &'a str)| {
            (Text::plain(&key).to_string().into(), Json::Raw(raw.into()))
        };
        Json::Object(self.entries.into_iter().map(field).collect())
    }

    /// The fields that have not been taken, and are not null.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        let given = self.entries.iter().filter(|(_, value)| *value != "null");
        given.map(|(name, _)| &**name)
    }

    /// The value of a field that has not been taken, even if it is null.
    pub fn peek(&self, key: &str) -> Option<&'a str> {
        let entry = self.entries.iter().rfind(|(name, _)| name == key);
        entry.map(|(_, value)| *value)
    }

    pub fn unsupported(&self) -> TranslateError {
        self.path.error(UNSUPPORTED)
    }
}

pub const UNSUPPORTED: &str =
    "cannot be carried to this provider; leave it out, or choose a provider that speaks this API";
pub const UPLOADED: &str =
    "names a file that is stored with another provider; send the file's contents in the request";
pub const STORED: &str = "names something that this provider has not stored; send the whole history, with `store: false`";
