//! A whole request to a provider. A dialect makes it, and an authenticator completes it.

use bytes::Bytes;
use http::{HeaderMap, Method};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use url::Url;

use crate::endpoint::Dialect;

/// `@` stands before a version in Vertex's names.
const ESCAPED_IN_SEGMENT: &AsciiSet = &NON_ALPHANUMERIC
    .remove(b'-')
    .remove(b'_')
    .remove(b'.')
    .remove(b'~')
    .remove(b'@');

#[derive(Clone)]
pub struct UpstreamRequest {
    pub dialect: Dialect,
    pub method: Method,
    pub url: Url,
    pub headers: HeaderMap,
    pub body: Body,
}

/// A body in pieces, so that a caller's bytes are sent on without a copy.
#[derive(Clone, Default)]
pub struct Body(Vec<Bytes>);

impl Body {
    pub fn of(pieces: impl Into<Vec<Bytes>>) -> Self {
        Self(pieces.into())
    }

    pub fn pieces(&self) -> &[Bytes] {
        &self.0
    }

    pub fn into_pieces(self) -> Vec<Bytes> {
        self.0
    }

    pub fn size(&self) -> usize {
        self.0.iter().map(Bytes::len).sum()
    }

    /// The body in one piece, which takes a copy if it has several.
    pub fn joined(&self) -> Bytes {
        match &*self.0 {
            [only] => only.clone(),
            pieces => pieces.concat().into(),
        }
    }
}

/// Appends `path`. `Url::join` would drop a query such as Azure's `api-version`.
pub fn url_below(base: &Url, path: &str) -> Url {
    let mut url = base.clone();
    url.set_path(&[base.path().trim_end_matches('/'), path].concat());
    url
}

/// A model's name or an id as one segment of a path, so that a caller's text leads to no other URL.
pub fn segment(name: &str) -> String {
    match name {
        // URLs resolve these, even if their dots are escaped once.
        "." | ".." => name.replace('.', "%252E"),
        _ => utf8_percent_encode(name, ESCAPED_IN_SEGMENT).to_string(),
    }
}
