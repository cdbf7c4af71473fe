//! Splits one level of a JSON object or array into its values, as unparsed text.
//!
//! It takes exactly what serde_json takes, several times faster. Checking only the top level would be
//! quicker still, but a lenient provider might then find a second `model` in what Brama skipped.

mod scanner;
pub(crate) mod string;

use std::borrow::Cow;

use serde::{
    Deserializer as _,
    de::{Error as _, IgnoredAny},
};
use serde_json::Deserializer;

pub(crate) use self::scanner::{LongString, Outline, Scanner};

/// Validates all of `object`, and calls `each` with every key and its raw value.
pub fn members<'a>(
    object: &'a str,
    each: impl FnMut(Cow<'a, str>, &'a str),
) -> serde_json::Result<()> {
    members_with(&mut Scanner::new(object.as_bytes()), object, each)
}

/// The same, for a text that may be taken apart later.
pub(crate) fn outline<'a>(
    object: &'a str,
    each: impl FnMut(Cow<'a, str>, &'a str),
) -> serde_json::Result<Outline> {
    let mut scanner = Scanner::new(object.as_bytes());
    scanner.outline = Some(Outline::default());
    members_with(&mut scanner, object, each)?;
    Ok(scanner.outline.unwrap_or_default())
}

/// `scanner` is one for `object`.
pub(crate) fn members_with<'a>(
    scanner: &mut Scanner<'_>,
    object: &'a str,
    mut each: impl FnMut(Cow<'a, str>, &'a str),
) -> serde_json::Result<()> {
    let read = scanner.members(|key, value| {
        let name = match object.get(key.start + 1..key.end - 1)? {
            name if name.bytes().all(|byte| byte != b'\\') => Cow::Borrowed(name),
            _ => Cow::Owned(serde_json::from_str(object.get(key)?).ok()?),
        };
        each(name, object.get(value)?);
        Some(())
    });
    match read {
        Some(()) if scanner.is_at_end() => Ok(()),
        _ => Err(syntax_error(object)),
    }
}

/// serde_json says what is wrong, and where.
fn syntax_error(object: &str) -> serde_json::Error {
    let mut reader = Deserializer::from_str(object);
    let read = reader
        .deserialize_map(IgnoredAny)
        .and_then(|_| reader.end());
    read.err()
        .unwrap_or_else(|| serde_json::Error::custom("a key is not valid Unicode"))
}

/// Parses a JSON object, and nothing else: serde would also fill a struct from an array.
pub(crate) fn parse_object<'a, T: serde::Deserialize<'a>>(json: &'a str) -> Option<T> {
    let is_object = json.trim_start().starts_with('{');
    is_object.then(|| serde_json::from_str(json).ok())?
}

/// The items of an array that [`members`] has checked; `None` for any other value.
pub fn items(array: &str) -> Option<impl Iterator<Item = &str>> {
    let items = Scanner::new(array.as_bytes()).items()?;
    Some(items.map_while(|item| array.get(item)))
}

/// The byte range of `part` in `whole`, of which it must be a slice.
pub fn range_of(whole: &str, part: &str) -> std::ops::Range<usize> {
    let start = part.as_ptr().addr() - whole.as_ptr().addr();
    start..start + part.len()
}

pub(crate) fn camel_case(key: &str) -> String {
    let mut words = key.split('_');
    let first = words.next().unwrap_or_default().to_owned();
    words.fold(first, |joined, word| {
        let (initial, rest) = word.split_at_checked(1).unwrap_or(("", word));
        joined + &initial.to_ascii_uppercase() + rest
    })
}

#[cfg(test)]
mod tests {
    use proptest::{prelude::*, test_runner::RngSeed};

    use super::*;

    fn read(object: &str) -> serde_json::Result<Vec<String>> {
        let mut found = Vec::new();
        members(object, |key, value| found.push(format!("{key}={value}")))?;
        Ok(found)
    }

    #[test]
    fn values_come_as_written_whatever_the_spacing() {
        let object = " {\"a\" :\r\n\": ,\" ,\t\"\\u0062\":{ \"c\":[ ] }, \"\":-1.50e2 }\n";
        assert_eq!(
            read(object).unwrap(),
            ["a=\": ,\"", "b={ \"c\":[ ] }", "=-1.50e2"]
        );
        let listed: Vec<_> = items("[ 1,true , \"],\"\n,[2, 3],null]").unwrap().collect();
        assert_eq!(listed, ["1", "true", "\"],\"", "[2, 3]", "null"]);
    }

    #[test]
    fn anything_but_one_whole_object_is_an_error() {
        for broken in [
            "",
            "[]",
            "{\"a\":1",
            "{\"a\":1}é",
            "{\"a\":1,}",
            "{\"a\":[1 2]}",
        ] {
            assert!(read(broken).is_err(), "{broken}");
        }
    }

    fn joined(pieces: &'static [&'static str], most: usize) -> impl Strategy<Value = String> {
        prop::collection::vec(prop::sample::select(pieces), 0..most)
            .prop_map(|pieces| pieces.concat())
    }

    fn assert_agrees(object: &str) {
        let expected = serde_json::from_str::<IgnoredAny>(object);
        assert_eq!(read(object).is_ok(), expected.is_ok(), "{object}");
    }

    proptest! {
        #![proptest_config(ProptestConfig { cases: 3000, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Default::default() })]

        #[test]
        fn a_string_is_judged_as_serde_json_does_wherever_a_block_ends(
            lead in 0..140usize,
            text in joined(&["\\", "\\", "\\\\", "\\\"", "\"", "n", "r", "u00e9", "u00", "x", "é", "\n", "\u{7f}"], 6),
            trail in 0..70usize,
        ) {
            assert_agrees(&format!(r#"{{"a":"{}{text}{}"}}"#, "a".repeat(lead), "t".repeat(trail)));
        }

        #[test]
        fn a_value_is_judged_as_serde_json_does(
            value in joined(&["[", "]", "{", "}", "\"k\":", "\"\"", ",", " ", "\u{c}", "-", "0", "12", ".", "e", "+", "true", "nul"], 6),
        ) {
            assert_agrees(&format!(r#"{{"a":{value}}}"#));
            assert_agrees(&format!(r#"{{"a":[{value}]}}"#));
        }
    }
}
