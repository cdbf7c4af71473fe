//! A whole request to a provider. A dialect makes it, and an authenticator completes it.

use bytes::Bytes;
use http::{HeaderMap, Method};
use url::Url;

#[derive(Clone)]
pub struct UpstreamRequest {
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
