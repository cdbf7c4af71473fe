//! Finds the end of a JSON string, 64 bytes at a time. Nearly all of a prompt is strings, and source code
//! has an escape in every line, so a search that stops at each backslash would be slow.

use wide::u8x16;

const LANES: usize = 16;
const BLOCK: usize = 64;

/// One bit for each byte of a block, lowest first.
#[derive(Default)]
struct Marks {
    quotes: u64,
    backslashes: u64,
    controls: u64,
    /// `n` and `t`, which with those two make up most escapes.
    usual_letters: u64,
}

/// From `at`, just past the opening quote, to just past the closing one. `None` if it is not valid.
pub fn end(json: &[u8], mut at: usize) -> Option<usize> {
    // Most strings are keys and other short words.
    if let Some(start) = json.get(at..)?.first_chunk() {
        let start = u8x16::from_array(*start);
        let stops = is(start, b'"') | is(start, b'\\') | is_control(start);
        let first = stops.to_bitmask().trailing_zeros() as usize;
        if first < LANES && json[at + first] == b'"' {
            return Some(at + first + 1);
        }
    }
    let mut first_is_escaped = 0;
    loop {
        let marks = Marks::of(json.get(at..)?);
        let escapes = escapes(marks.backslashes & !first_is_escaped);
        let escaped = escapes << 1 | first_is_escaped;
        let closing = marks.quotes & !escaped;
        let inside = !closing & closing.wrapping_sub(1);
        if marks.controls & inside != 0 {
            return None;
        }
        let mut unusual =
            escaped & inside & !(marks.quotes | marks.backslashes | marks.usual_letters);
        while unusual != 0 {
            check_escape(json.get(at + unusual.trailing_zeros() as usize..)?)?;
            unusual &= unusual - 1;
        }
        if closing != 0 {
            return Some(at + closing.trailing_zeros() as usize + 1);
        }
        first_is_escaped = escapes >> (BLOCK - 1);
        at += BLOCK;
    }
}

/// The backslashes that begin an escape: in a run of them, every other one.
const fn escapes(mut backslashes: u64) -> u64 {
    if backslashes & backslashes << 1 == 0 {
        return backslashes;
    }
    let mut escapes = 0;
    while backslashes != 0 {
        let first = backslashes & backslashes.wrapping_neg();
        escapes |= first;
        backslashes &= !(first | first << 1);
    }
    escapes
}

fn check_escape(after_backslash: &[u8]) -> Option<()> {
    let is_valid = match after_backslash.split_first()? {
        (b'u', digits) => digits.get(..4)?.iter().all(u8::is_ascii_hexdigit),
        (letter, _) => matches!(letter, b'/' | b'b' | b'f' | b'r'),
    };
    is_valid.then_some(())
}

impl Marks {
    /// Past the end of `rest` it reads zeros, which no string may hold.
    #[inline]
    fn of(rest: &[u8]) -> Self {
        let mut padded;
        let block = match rest.first_chunk::<BLOCK>() {
            Some(block) => block,
            None => {
                padded = [0; BLOCK];
                padded[..rest.len()].copy_from_slice(rest);
                &padded
            }
        };
        let mut marks = Self::default();
        for (nth, bytes) in block.as_chunks().0.iter().enumerate() {
            let bytes = u8x16::from_array(*bytes);
            let bits = |found: u8x16| u64::from(found.to_bitmask()) << (nth * LANES);
            marks.quotes |= bits(is(bytes, b'"'));
            marks.backslashes |= bits(is(bytes, b'\\'));
            marks.controls |= bits(is_control(bytes));
            marks.usual_letters |= bits(is(bytes, b'n') | is(bytes, b't'));
        }
        marks
    }
}

#[inline]
fn is(bytes: u8x16, wanted: u8) -> u8x16 {
    bytes.simd_eq(u8x16::splat(wanted))
}

#[inline]
fn is_control(bytes: u8x16) -> u8x16 {
    bytes.min(u8x16::splat(0x1f)).simd_eq(bytes)
}
