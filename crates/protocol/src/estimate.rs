//! Estimates tokens where the provider gives no count. Estimates err high, because a client that
//! trusts a low one compacts its history too late.

use std::sync::LazyLock;

use memchr::{
    memchr,
    memmem::{self, Finder},
};

/// English prose runs near four bytes a token, and code and JSON nearer three.
const BYTES_PER_TWO_TOKENS: usize = 7;
pub(crate) const BYTES_PER_TOKEN: f64 = BYTES_PER_TWO_TOKENS as f64 / 2.0;
/// About what a full-size image costs, whatever its file's size.
pub(crate) const TOKENS_PER_ATTACHMENT: usize = 1600;
/// A PDF costs by the page, and its size is the only sign of how many it has.
const PDF_BYTES_PER_TOKEN: usize = 200;
const PDF_IN_BASE64: &[u8] = b"JVBER";
const MIN_ATTACHMENT: usize = 4096;

static ESCAPE: LazyLock<Finder> = LazyLock::new(|| Finder::new(br"\u"));
static DATA: LazyLock<Finder> = LazyLock::new(|| Finder::new("data"));

pub fn tokens(request: &[u8]) -> u64 {
    // Python writes each letter outside ASCII as six bytes, where UTF-8 takes at most three.
    let escapes = ESCAPE.find_iter(request).count();
    let mut text_bytes = request.len().saturating_sub(3 * escapes);
    let mut attached = 0;
    let mut seen = 0;
    for at in DATA.find_iter(request) {
        if at >= seen
            && let Some(file) = attachment(request, at)
        {
            seen = at + file.len();
            text_bytes = text_bytes.saturating_sub(file.len());
            attached += if file.starts_with(PDF_IN_BASE64) {
                TOKENS_PER_ATTACHMENT.max(file.len() / PDF_BYTES_PER_TOKEN)
            } else {
                TOKENS_PER_ATTACHMENT
            };
        }
    }
    (text_tokens(text_bytes) + attached) as u64
}

/// No model counts fewer tokens than this.
pub fn words(request: &[u8]) -> u64 {
    let starts_word = |pair: &&[u8]| matches!(pair, [b' ', first] if first.is_ascii_alphanumeric());
    request.windows(2).filter(starts_word).count() as u64
}

/// For an answer of which only the length is known.
pub const fn text_tokens(bytes: usize) -> usize {
    (bytes * 2).div_ceil(BYTES_PER_TWO_TOKENS)
}

/// An event carries at least one token, and usually just one plus its JSON envelope.
pub fn event_tokens(data: &str) -> u64 {
    const ENVELOPE_BYTES: usize = 320;
    (1 + data.len().saturating_sub(ENVELOPE_BYTES) * 2 / BYTES_PER_TWO_TOKENS) as u64
}

/// The base64 that follows the word `data` at `at`. Every dialect puts a file in a `data:` URL, or
/// in a field whose name ends in `data`.
fn attachment(request: &[u8], at: usize) -> Option<&[u8]> {
    const MAX_MEDIA_TYPE: usize = 256;
    let before = request.get(..at)?;
    let after = request.get(at + b"data".len()..)?;
    let rest = match after.strip_prefix(b"\"") {
        Some(field) => {
            let value = field.trim_ascii_start().strip_prefix(b":")?;
            value.trim_ascii_start().strip_prefix(b"\"")?
        }
        None if before.ends_with(b"\"") && after.starts_with(b":") => {
            let head = after.get(..MAX_MEDIA_TYPE)?;
            after.get(memmem::find(head, b";base64,")? + b";base64,".len()..)?
        }
        None => return None,
    };
    let is_base64 = |byte: &u8| byte.is_ascii_alphanumeric() || b"+/=-_\\".contains(byte);
    let is_file = rest.get(..MIN_ATTACHMENT)?.iter().all(is_base64);
    is_file.then(|| rest.get(..memchr(b'"', rest)?))?
}
