//! A caller's own labels for a request, from `x-brama-tags`.

use std::sync::Arc;

use axum::http::{HeaderMap, HeaderName};
use brama_actors::Refusal;

const HEADER: &str = "x-brama-tags";
const MAX_TAGS: usize = 16;
const MAX_BYTES: usize = 512;

/// Sorted, each once, and with commas between.
pub fn tags(headers: &HeaderMap) -> Result<Arc<str>, Refusal> {
    let refuse = || {
        let message = format!(
            "{HEADER} takes up to {MAX_TAGS} tags with commas between, in {MAX_BYTES} bytes of plain text"
        );
        Refusal::bad_field(HEADER, message)
    };
    let mut tags = Vec::new();
    for value in headers.get_all(const { HeaderName::from_static(HEADER) }) {
        let text = std::str::from_utf8(value.as_bytes()).map_err(|_| refuse())?;
        tags.extend(text.split(',').map(str::trim).filter(|tag| !tag.is_empty()));
    }
    if tags.is_empty() {
        return Ok(Arc::default());
    }
    tags.sort_unstable();
    tags.dedup();
    let joined = tags.join(",");
    if tags.len() > MAX_TAGS || joined.len() > MAX_BYTES || joined.contains(char::is_control) {
        return Err(refuse());
    }
    Ok(joined.into())
}
