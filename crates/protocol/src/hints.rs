//! A request's hints: the optional fields that a model can answer without. Messages, tools and
//! schemas are never among them.

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64;

use crate::{
    facts::Effort,
    json::camel_case,
    neutral::{
        read::{Fields, Node},
        write::Json,
    },
};

/// A lower output limit is there to keep an answer short or cheap, so it is no hint.
const MAX_MEANT_LIMIT: u64 = 4096;
const SMALL_REQUEST_KIB: usize = 16;

/// A field that is a hint in its dialect.
#[derive(Clone, Copy)]
pub struct Hint {
    /// A top-level field, or one inside it after a dot.
    path: &'static str,
    ordinary: Ordinary,
    /// Fields beside which some models refuse it, though they take it alone.
    rivals: &'static [&'static str],
    /// Fields whose values decide whether it is legal.
    bounds: &'static [&'static str],
    kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Plain,
    OutputLimit,
    /// It sets the price, or what the provider keeps.
    Terms,
}

/// The values that every model takes if it takes the field at all. A refusal of one of them holds
/// for all of them. A refusal of any other value holds only for that value.
#[derive(Clone, Copy)]
pub enum Ordinary {
    Nothing,
    /// Above 0 and below 1.
    Fraction,
    Count,
    /// A short string.
    Id,
    /// Up to four short strings that are not blank.
    Stops,
    Exactly(&'static str),
}

/// A hint as one request has it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SentHint {
    pub field: &'static str,
    /// What a refusal of it would be about, such as `temperature=5` or `top_p with temperature`.
    /// It holds none of the caller's text.
    pub label: String,
    /// It is left out only if a provider names it, and never on suspicion.
    pub must_be_named: bool,
    /// It is suspected alone, before anything else is left out.
    pub is_likeliest: bool,
}

impl Hint {
    pub const fn new(path: &'static str, ordinary: Ordinary) -> Self {
        Self {
            path,
            ordinary,
            rivals: &[],
            bounds: &[],
            kind: Kind::Plain,
        }
    }

    pub const fn output_limit(path: &'static str) -> Self {
        Self {
            kind: Kind::OutputLimit,
            ..Self::new(path, Ordinary::Nothing)
        }
    }

    pub const fn terms(path: &'static str) -> Self {
        Self {
            kind: Kind::Terms,
            ..Self::new(path, Ordinary::Nothing)
        }
    }

    pub const fn bounded_by(self, bounds: &'static [&'static str]) -> Self {
        Self { bounds, ..self }
    }

    pub const fn beside(self, rivals: &'static [&'static str]) -> Self {
        Self { rivals, ..self }
    }

    fn sent_in(&self, body: &Fields<'_>) -> Option<SentHint> {
        let value = value_at(body, self.path)?;
        if self.kind == Kind::OutputLimit && value.parse::<u64>().ok()? <= MAX_MEANT_LIMIT {
            return None;
        }
        let mut label = self.path.to_owned();
        if !self.ordinary.includes(value) {
            label += &format!("={}", shown(value));
        }
        for rival in self.rivals {
            if value_at(body, rival).is_some_and(|value| value != "false") {
                label += &format!(" with {rival}");
            }
        }
        for bound in self.bounds {
            if let Some(value) = value_at(body, bound) {
                label += &format!(" with {bound}={}", shown(value));
            }
        }
        // Many providers count the limit against the window, together with the prompt.
        if self.kind == Kind::OutputLimit {
            let kib = body
                .raw
                .len()
                .div_ceil(1024)
                .max(SMALL_REQUEST_KIB)
                .next_power_of_two();
            label += &format!(" in {kib} KiB");
        }
        Some(SentHint {
            field: self.path,
            label,
            must_be_named: self.kind == Kind::Terms,
            is_likeliest: false,
        })
    }
}

impl Ordinary {
    fn includes(self, value: &str) -> bool {
        match self {
            Self::Nothing => false,
            Self::Fraction => value
                .parse::<f64>()
                .is_ok_and(|number| number > 0.0 && number < 1.0),
            Self::Count => value.parse::<i32>().is_ok_and(|number| number > 0),
            Self::Id => {
                let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_-\"".contains(&byte);
                value.starts_with('"')
                    && (3..=66).contains(&value.len())
                    && value.bytes().all(is_plain)
            }
            Self::Stops => serde_json::from_str::<Vec<String>>(value).is_ok_and(|stops| {
                let is_plain = |stop: &String| stop.len() <= 32 && !stop.trim().is_empty();
                stops.len() <= 4 && stops.iter().all(is_plain)
            }),
            Self::Exactly(json) => value.split_whitespace().collect::<String>() == json,
        }
    }
}

impl SentHint {
    /// Whether a provider's `param` names this hint, something inside it, or the object it is in.
    pub fn is_named_by(&self, param: &str) -> bool {
        // Google names a field in snake case, however it was sent.
        self.is_at(param) || self.is_at(&camel_case(param))
    }

    fn is_at(&self, param: &str) -> bool {
        let is_within = |inner: &str, outer: &str| {
            inner
                .strip_prefix(outer)
                .is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']))
        };
        is_within(param, self.field)
            || is_within(self.field, param)
            || self.field.replace('.', "_") == param
    }
}

pub(crate) fn sent(body: &[u8], hints: &[Hint]) -> Vec<SentHint> {
    let Ok(body) = Node::root(body).and_then(Node::fields) else {
        return Vec::new();
    };
    hints
        .iter()
        .filter_map(|hint| hint.sent_in(&body))
        .collect()
}

/// Whether the request has the top-level field that `param` begins with.
pub(crate) fn has_field(body: &[u8], param: &str) -> bool {
    let field = param.split(['.', '[']).next().unwrap_or_default();
    let body = Node::root(body).and_then(Node::fields);
    body.is_ok_and(|body| body.peek(field).or(body.peek(&camel_case(field))).is_some())
}

pub(crate) fn without(mut body: Bytes, paths: &[&'static str]) -> Option<Bytes> {
    for path in paths {
        let fields = Node::root(&body).ok()?.fields().ok()?;
        let (outer, rest) = match path.split_once('.') {
            Some((outer, inner)) => {
                let mut group = Node::of(fields.peek(outer)?).fields().ok()?.into_json();
                group.set(inner, Json::Absent);
                (outer, group.if_any())
            }
            None => (*path, Json::Absent),
        };
        let mut json = fields.into_json();
        json.set(outer, rest);
        body = json.to_bytes();
    }
    Some(body)
}

fn value_at<'a>(body: &Fields<'a>, path: &str) -> Option<&'a str> {
    let value = match path.split_once('.') {
        Some((outer, inner)) => Node::of(body.peek(outer)?).fields().ok()?.peek(inner),
        None => body.peek(path),
    };
    value.filter(|value| !matches!(*value, "null" | "[]"))
}

/// A number, a flag or an effort as it is. Anything else may be a caller's text, and is hashed.
pub(crate) fn shown(value: &str) -> String {
    const KEYWORDS: [&str; 6] = ["true", "false", "auto", "default", "flex", "priority"];
    let word = value.trim_matches('"');
    let is_number = value.len() <= 12 && value.parse::<f64>().is_ok();
    if is_number || KEYWORDS.contains(&word) || Effort::named(word).is_some() {
        return word.into();
    }
    format!("#{:08x}", xxh3_64(value.as_bytes()) as u32)
}
