//! Reads JSON without copying it. Tracks each value's path, and which fields are still unread.

use std::borrow::Cow;

use serde::Deserialize;

use super::write::Text;
use crate::json;

/// Bounds memory: a parsed entry takes far more than its few bytes of JSON.
const MAX_ENTRIES: usize = 100_000;
const TOO_MANY: &str = "has more than 100,000 entries";
const MAX_PATH_DEPTH: usize = 6;
const MAX_DROPPED: usize = 32;

/// Content that cannot be read, or that the other dialect cannot carry.
#[derive(Debug, thiserror::Error)]
#[error("`{path}` {why}")]
pub struct TranslateError {
    pub path: String,
    why: &'static str,
}

/// The names of the optional fields (hints) that the provider is not sent.
#[derive(Debug, Default)]
pub struct Dropped(pub Vec<String>);

#[derive(Clone, Copy, Default)]
pub struct Path {
    steps: [(&'static str, Option<u32>); MAX_PATH_DEPTH],
    depth: usize,
}

/// A value that is not null.
#[derive(Clone, Copy)]
pub struct Node<'a> {
    pub raw: &'a str,
    pub path: Path,
}

/// An object's fields that have not been taken yet.
pub struct Fields<'a> {
    entries: Vec<(Cow<'a, str>, &'a str)>,
    pub path: Path,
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

    /// Returns `hint` if the target dialect can express it, and otherwise records it as dropped.
    pub fn keep_if<T>(&mut self, expressible: bool, name: &str, hint: Option<T>) -> Option<T> {
        if hint.is_some() && !expressible {
            self.add(name);
        }
        hint.filter(|_| expressible)
    }
}

impl Path {
    pub fn error(&self, why: &'static str) -> TranslateError {
        let steps = self.steps.iter().take(self.depth);
        let steps = steps
            .map(|(key, index)| index.map_or(key.to_string(), |index| format!("{key}[{index}]")));
        let path = steps.reduce(|path, step| format!("{path}.{step}"));
        TranslateError {
            path: path.unwrap_or_else(|| "body".into()),
            why,
        }
    }

    /// The path without array indexes, which is how a dropped field is named.
    pub fn name(&self) -> String {
        self.steps
            .iter()
            .take(self.depth)
            .map(|(key, _)| *key)
            .collect::<Vec<_>>()
            .join(".")
    }

    fn key(mut self, key: &'static str) -> Self {
        if let Some(step) = self.steps.get_mut(self.depth) {
            *step = (key, None);
            self.depth += 1;
        }
        self
    }

    fn index(mut self, index: u32) -> Self {
        if let Some((_, last)) = self.steps.get_mut(self.depth.wrapping_sub(1)) {
            *last = Some(index);
        }
        self
    }
}

impl<'a> Node<'a> {
    pub fn root(json: &'a [u8]) -> Result<Self, TranslateError> {
        let path = Path::default();
        Ok(Self {
            raw: std::str::from_utf8(json).map_err(|_| path.error("is not UTF-8"))?,
            path,
        })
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
        let mut entries = Vec::new();
        let path = self.path;
        let read = json::members(self.raw, |key, value| {
            if entries.len() <= MAX_ENTRIES {
                entries.push((key, value));
            }
        });
        match read {
            Err(_) => Err(path.error("must be an object")),
            Ok(()) if entries.len() > MAX_ENTRIES => Err(path.error(TOO_MANY)),
            Ok(()) => Ok(Fields { entries, path }),
        }
    }

    pub fn items(self) -> Result<Vec<Self>, TranslateError> {
        let items = json::items(self.raw).ok_or_else(|| self.path.error("must be an array"))?;
        let node = |(index, raw)| Self {
            raw,
            path: self.path.index(index),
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
                path: self.path.key(key),
            }),
            Node::fields,
        )
    }

    /// An absent list reads as an empty one.
    pub fn objects(&mut self, key: &'static str) -> Result<Vec<Self>, TranslateError> {
        let items = self.take(key).map(Node::items).transpose()?;
        items.into_iter().flatten().map(Node::fields).collect()
    }

    /// Fails if any of `keys` is set. For fields that would change the answer's meaning if dropped.
    pub fn refuse(&mut self, keys: &[&'static str]) -> Result<(), TranslateError> {
        let given = keys
            .iter()
            .filter_map(|key| self.take(key))
            .find(|node| !matches!(node.raw, "false" | "[]"));
        given.map_or(Ok(()), |node| Err(node.path.error(UNSUPPORTED)))
    }

    /// Removes fields that mean nothing to another provider, without reporting them as dropped.
    pub fn ignore(&mut self, keys: &[&str]) {
        self.entries.retain(|(name, _)| !keys.contains(&&**name));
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

    pub fn remaining(&self) -> impl Iterator<Item = (&str, &'a str)> {
        self.entries.iter().map(|(name, value)| (&**name, *value))
    }

    pub fn unsupported(&self) -> TranslateError {
        self.path.error(UNSUPPORTED)
    }
}

pub const UNSUPPORTED: &str = "cannot be carried to this provider's dialect";
