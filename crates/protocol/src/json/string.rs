//! Finds the end of a JSON string, 16 bytes at a time. Nearly all of a prompt is strings, and source code
//! has an escape in every line, so a search that stopped at each backslash would be slow.

use wide::u8x16;

const LANES: usize = 16;

/// From `at`, just past the opening quote, to just past the closing one. `None` if it is not valid.
#[inline]
pub fn end(json: &[u8], mut at: usize) -> Option<usize> {
    loop {
        at = match *json.get(at)? {
            b'"' => return Some(at + 1),
            b'\\' => at + escape_length(&json[at..])?,
            ..b' ' => return None,
            _ => skip_usual(json, at),
        };
    }
}

fn escape_length(escape: &[u8]) -> Option<usize> {
    match escape.get(1)? {
        b'"' | b'\\' | b'/' | b'b' | b'f' | b'n' | b'r' | b't' => Some(2),
        b'u' => escape
            .get(2..6)?
            .iter()
            .all(u8::is_ascii_hexdigit)
            .then_some(6),
        _ => None,
    }
}

/// From a plain byte at `at`, past all that is plain or one of the escapes `\"`, `\n` and `\t`.
#[inline]
fn skip_usual(json: &[u8], mut at: usize) -> usize {
    let is = |bytes: u8x16, wanted: u8| bytes.simd_eq(u8x16::splat(wanted));
    let load = |from: usize| Some(u8x16::from_array(*json.get(from..)?.first_chunk()?));
    // Each byte is judged by the one before it. That would misread `\\`, which is thus a stop too.
    while let Some((bytes, before)) = load(at + 1).zip(load(at)) {
        let is_escaped = is(before, b'\\');
        let is_letter = is(bytes, b'n') | is(bytes, b't');
        let is_control = bytes.min(u8x16::splat(0x1f)).simd_eq(bytes);
        let stops = (((is_escaped & !is_letter) ^ is(bytes, b'"')) | is_control).to_bitmask();
        if stops != 0 {
            at += stops.trailing_zeros() as usize;
            break;
        }
        at += LANES;
    }
    at + usize::from(json[at] != b'\\')
}
