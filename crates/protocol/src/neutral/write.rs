//! Builds JSON from pieces that are already JSON. An absent value is omitted, not written as null.

use std::{borrow::Cow, fmt};

use bytes::Bytes;
use xxhash_rust::xxh3::xxh3_64;

use super::read::Node;
use crate::facts::Effort;

/// The inside of a JSON string, escapes and all.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Text<'a>(Cow<'a, str>);

#[derive(Clone, PartialEq)]
pub enum Json<'a> {
    Absent,
    Raw(Cow<'a, str>),
    Text(Text<'a>),
    Array(Vec<Json<'a>>),
    Object(Vec<(Cow<'a, str>, Json<'a>)>),
}

/// `object! { "key": value, … }`, in the order written; a `None` leaves its key out.
macro_rules! object {
    ($($key:tt: $value:expr),* $(,)?) => {
        $crate::neutral::write::Json::Object(vec![$(($key.into(), $value.into())),*])
    };
}
pub(crate) use object;

/// The longest name or id that every dialect takes.
pub const MAX_NAME: usize = 64;

pub const NULL: Json<'static> = Json::Raw(Cow::Borrowed("null"));

impl<'a> Text<'a> {
    pub fn escaped(escaped: impl Into<Cow<'a, str>>) -> Self {
        Self(escaped.into())
    }

    pub fn plain(text: &str) -> Text<'static> {
        let mut quoted = serde_json::to_string(text).unwrap_or_default();
        quoted.pop();
        quoted.drain(..quoted.len().min(1));
        Text(quoted.into())
    }

    pub fn decoded(&self) -> Option<String> {
        serde_json::from_str(&format!("\"{}\"", self.0)).ok()
    }

    pub fn is_blank(&self) -> bool {
        let rest = self.trim_start();
        rest.is_empty()
            || rest.starts_with('\\') && self.decoded().is_some_and(|text| text.trim().is_empty())
    }

    /// Makes a valid tool name or call id of at most `max_len` characters. A changed one ends in a
    /// hash of the original, so that different names stay different.
    pub fn into_identifier(self, max_len: usize) -> Self {
        let refused = |char: char| !char.is_ascii_alphanumeric() && char != '_' && char != '-';
        if (1..=max_len).contains(&self.len()) && !self.contains(refused) {
            return self;
        }
        let hash = format!("_{:08x}", xxh3_64(self.as_bytes()) as u32);
        let mut name = self.replace(refused, "_");
        name.truncate(max_len.saturating_sub(hash.len()));
        Self::escaped(name + &hash)
    }

    /// The media type, without its parameters, and the data of a `data:` URL in base64.
    pub fn as_base64_url(&self) -> Option<(String, &str)> {
        let (head, data) = self.strip_prefix("data:")?.split_once(";base64,")?;
        let media_type = head.split(';').next()?.replace(r"\/", "/");
        Some((media_type, data))
    }

    /// This text between two others, which are escaped already.
    pub fn between(&self, before: &str, after: &str) -> Text<'static> {
        Text::escaped([before, self, after].concat())
    }

    /// The JSON object that this string encodes. A blank string counts as an empty object.
    pub fn as_object(&self) -> Option<Json<'static>> {
        let json = self.decoded()?;
        if json.trim().is_empty() {
            return Some(Json::Object(Vec::new()));
        }
        let is_object = json.trim_start().starts_with('{')
            && serde_json::from_str::<serde::de::IgnoredAny>(&json).is_ok();
        is_object.then(|| Json::Raw(json.into()))
    }

    pub fn join(texts: impl IntoIterator<Item = Self>, escaped_separator: &str) -> Option<Self> {
        texts.into_iter().reduce(|mut all, next| {
            all.0.to_mut().extend([escaped_separator, &next]);
            all
        })
    }

    /// Removes and returns the first `chars` characters, each of which may be an escape.
    pub fn split_off_start(&mut self, chars: usize) -> Text<'static> {
        let mut at = 0;
        for _ in 0..chars {
            at += match self.as_bytes().get(at..).unwrap_or_default() {
                [] => break,
                // A high surrogate, and the low one that completes it.
                [
                    b'\\',
                    b'u',
                    b'd' | b'D',
                    b'8' | b'9' | b'a' | b'b' | b'A' | b'B',
                    _,
                    _,
                    b'\\',
                    b'u',
                    ..,
                ] => 12,
                [b'\\', b'u', ..] => 6,
                [b'\\', ..] => 2,
                [first, ..] => (first.leading_ones() as usize).max(1),
            };
        }
        let (start, rest) = match &self.0 {
            Cow::Borrowed(text) => {
                let (start, rest) = text.split_at_checked(at).unwrap_or((text, ""));
                (start.to_owned(), Cow::Borrowed(rest))
            }
            Cow::Owned(text) => {
                let (start, rest) = text.split_at_checked(at).unwrap_or((text, ""));
                (start.to_owned(), Cow::Owned(rest.to_owned()))
            }
        };
        self.0 = rest;
        Text::escaped(start)
    }

    pub fn push(&mut self, more: &Text<'_>) {
        self.0.to_mut().push_str(more);
    }

    pub fn owned(&self) -> Text<'static> {
        Text(self.0.to_string().into())
    }
}

impl std::ops::Deref for Text<'_> {
    type Target = str;

    fn deref(&self) -> &str {
        &self.0
    }
}

impl<'a> Json<'a> {
    /// An array, or `Absent` if there are no items.
    pub fn list(items: Vec<Self>) -> Self {
        if items.is_empty() {
            Self::Absent
        } else {
            Self::Array(items)
        }
    }

    /// This object, or `Absent` if all its fields are absent.
    pub fn if_any(self) -> Self {
        match &self {
            Self::Object(fields)
                if fields
                    .iter()
                    .all(|(_, value)| matches!(value, Self::Absent)) =>
            {
                Self::Absent
            }
            _ => self,
        }
    }

    /// An event's data must be one line. JSON has raw line breaks only between tokens.
    pub fn on_one_line(self) -> Json<'static> {
        Json::Raw(self.to_string().replace(['\n', '\r'], " ").into())
    }

    pub fn or_null(self) -> Self {
        if matches!(self, Self::Absent) {
            NULL
        } else {
            self
        }
    }

    /// This object with another's fields after its own.
    pub fn and(mut self, more: Self) -> Self {
        if let (Self::Object(fields), Self::Object(more)) = (&mut self, more) {
            fields.extend(more);
        }
        self
    }

    /// Sets a field of this object, in its place if it has one. `Absent` removes it.
    pub fn set(&mut self, key: impl Into<Cow<'a, str>>, value: Self) {
        let key = key.into();
        let Self::Object(fields) = self else { return };
        let mut same = fields.iter_mut().filter(|(name, _)| *name == key);
        match same.next() {
            Some((_, first)) => {
                *first = value;
                same.for_each(|(_, repeated)| *repeated = Self::Absent);
            }
            None => fields.push((key, value)),
        }
    }

    /// It is measured first, so that it takes no more memory than its length.
    pub fn to_bytes(&self) -> Bytes {
        let mut length = 0;
        self.pieces(&mut |piece| length += piece.len());
        let mut json = String::with_capacity(length);
        self.pieces(&mut |piece| json.push_str(piece));
        json.into()
    }

    fn pieces(&self, write: &mut impl FnMut(&str)) {
        let is_present = |value: &Self| !matches!(value, Self::Absent);
        match self {
            Self::Absent => write("null"),
            Self::Raw(json) => write(json),
            Self::Text(text) => {
                write("\"");
                write(text);
                write("\"");
            }
            Self::Array(items) => {
                write("[");
                for (nth, item) in items.iter().filter(|item| is_present(item)).enumerate() {
                    if nth > 0 {
                        write(",");
                    }
                    item.pieces(write);
                }
                write("]");
            }
            Self::Object(fields) => {
                write("{");
                for (nth, (key, value)) in fields
                    .iter()
                    .filter(|(_, value)| is_present(value))
                    .enumerate()
                {
                    write(if nth > 0 { ",\"" } else { "\"" });
                    write(key);
                    write("\":");
                    value.pieces(write);
                }
                write("}");
            }
        }
    }
}

impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut written = Ok(());
        self.pieces(&mut |piece| written = written.and_then(|()| f.write_str(piece)));
        written
    }
}

macro_rules! conversions {
    ($($from:ty => |$value:ident| $json:expr;)*) => {$(
        impl<'a> From<$from> for Json<'a> {
            fn from($value: $from) -> Self {
                $json
            }
        }
    )*};
}

conversions! {
    Text<'a> => |text| Self::Text(text);
    &'a Text<'_> => |text| Self::Text(Text::escaped(&**text));
    &str => |text| Self::Text(Text::plain(text));
    String => |text| Self::Text(Text::plain(&text));
    Node<'a> => |node| Self::Raw(node.raw.into());
    Effort => |effort| Self::Text(Text::escaped(effort.name()));
    Vec<Json<'a>> => |items| Self::Array(items);
    bool => |flag| Self::Raw(flag.to_string().into());
    u32 => |number| Self::Raw(number.to_string().into());
    u64 => |number| Self::Raw(number.to_string().into());
    usize => |number| Self::Raw(number.to_string().into());
}

impl<'a, T: Into<Json<'a>>> From<Option<T>> for Json<'a> {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self::Absent, Into::into)
    }
}
