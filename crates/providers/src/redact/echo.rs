//! Cuts a request's words out of a provider's text, however that text quotes, escapes or shortens
//! them. What is left may be logged, stored and shown to other callers.
//!
//! Both texts are reduced to bare words first, so no quoting style has to be known. A word that is
//! common in providers' errors (`error_words.txt`) is cut only in a phrase, in quotes, or as a
//! whole value of the request. Otherwise a long prompt would leave nothing of any message.

use std::{collections::HashSet, ops::Range, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use bytes::Bytes;
use regex::bytes::Regex;

use super::pattern;

/// A shorter word must match a whole word; a longer one may be what is left of a shortened one.
const MIN_FRAGMENT: usize = 4;
/// A longer word is taken for encoded data. It cannot be compared, so it is always cut.
const MAX_WORD: usize = 40;
const PHRASE_WORDS: usize = 3;

static ERROR_WORDS: LazyLock<HashSet<&str>> =
    LazyLock::new(|| include_str!("error_words.txt").split_whitespace().collect());
/// Matches an escaped character, an escape that only separates words, or a word. Each non-ASCII
/// character is a word of its own, since some scripts have no spaces.
static TOKEN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(concat!(
        r"\\(?:u\{[[:xdigit:]]+\}|[uU][[:xdigit:]]{4,8}|x[[:xdigit:]]{2}|[0-7]{3})",
        r"|%[[:xdigit:]]{2}|&#?[[:alnum:]]{2,8};",
        r"|\\[nrtbf]|[[:alnum:]]+|[\xC0-\xFF][\x80-\xBF]*",
    ))
});
static JSON_STRING: LazyLock<Regex> = LazyLock::new(|| pattern(r#""(?:[^"\\]|\\.)*""#));

struct Word {
    at: Range<usize>,
    bare: String,
    /// One match of it in the request is enough to cut it.
    is_rare: bool,
}

/// The stretches of `text` to cut. With no `request` to compare, that is every rare word.
pub(super) fn find(text: &str, request: Option<&[Bytes]>) -> Option<Vec<Range<usize>>> {
    let mut words = Vec::new();
    let mut cuts = Vec::new();
    for token in TOKEN.find_iter(text.as_bytes()) {
        let bare = text.get(token.range())?.to_ascii_lowercase();
        let is_rare = !ERROR_WORDS.contains(&*bare) || touches_quote(text, token.range());
        let is_encoded = is_escape(token.as_bytes()) || bare.len() > MAX_WORD;
        if is_encoded || is_rare && request.is_none() {
            cuts.push(token.range());
        } else {
            let at = token.range();
            words.push(Word { at, bare, is_rare });
        }
    }
    let runs = (1..=PHRASE_WORDS).flat_map(|length| words.windows(length));
    let values = short_values(request.unwrap_or_default())?;
    let is_telling = |run: &&[Word]| {
        run.len() == PHRASE_WORDS
            || run.iter().any(|word| word.is_rare)
            || values.contains(needle(run).as_bytes())
    };
    let runs: Vec<_> = runs.filter(is_telling).collect();
    let finder = AhoCorasick::builder()
        .kind(Some(AhoCorasickKind::NoncontiguousNFA))
        .prefilter(false)
        .build(runs.iter().map(|run| needle(run)))
        .ok()?;
    let mut found = vec![false; runs.len()];
    for part in request.into_iter().flatten() {
        for hit in finder.find_overlapping_iter(&bare_words(&decoded(part)?)) {
            found[hit.pattern().as_usize()] = true;
        }
    }
    let echoed = runs.iter().zip(found).filter(|(_, found)| *found);
    cuts.extend(echoed.filter_map(|(run, _)| Some(run.first()?.at.start..run.last()?.at.end)));
    Some(cuts.into_iter().map(|cut| widen(text, cut)).collect())
}

/// The JSON with its strings unescaped, as the provider saw them.
pub(super) fn decoded(json: &[u8]) -> Option<Vec<u8>> {
    let mut plain = Vec::with_capacity(json.len());
    let mut copied = 0;
    let literals = JSON_STRING.find_iter(json);
    for literal in literals.filter(|literal| literal.as_bytes().contains(&b'\\')) {
        plain.extend_from_slice(&json[copied..=literal.start()]);
        // As bytes, since a lone surrogate is no `String`.
        plain.extend_from_slice(&serde_json::from_slice::<Bytes>(literal.as_bytes()).ok()?);
        copied = literal.end() - 1;
    }
    plain.extend_from_slice(&json[copied..]);
    Some(plain)
}

/// The request's string values that are shorter than a phrase, as [`bare_words`].
fn short_values(request: &[Bytes]) -> Option<HashSet<Vec<u8>>> {
    let mut values = HashSet::new();
    for json in request {
        for literal in JSON_STRING.find_iter(json) {
            let is_key = json[literal.end()..].trim_ascii_start().starts_with(b":");
            let mut words = TOKEN
                .find_iter(literal.as_bytes())
                .filter(|token| !is_escape(token.as_bytes()));
            if !is_key && words.nth(PHRASE_WORDS - 1).is_none() {
                values.insert(bare_words(&decoded(literal.as_bytes())?));
            }
        }
    }
    Some(values)
}

/// Whether a quotation opens or closes at the word. An apostrophe inside a word is no quote.
fn touches_quote(text: &str, word: Range<usize>) -> bool {
    let Range { start, end } = widen(text, word.clone());
    let bytes = text.as_bytes();
    let is_quote = |symbols: &[u8], beyond: Option<&u8>| {
        symbols.iter().any(|byte| b"'\"`".contains(byte))
            && !beyond.is_some_and(u8::is_ascii_alphanumeric)
    };
    is_quote(&bytes[start..word.start], bytes[..start].last())
        || is_quote(&bytes[word.end..end], bytes.get(end))
}

fn is_escape(token: &[u8]) -> bool {
    matches!(token.first(), Some(b'\\' | b'%' | b'&'))
}

/// The words of `text` in lower case, with one space around each.
fn bare_words(text: &[u8]) -> Vec<u8> {
    let mut bare = vec![b' '];
    for token in TOKEN.find_iter(text).filter(|it| !is_escape(it.as_bytes())) {
        bare.extend(token.as_bytes().iter().map(u8::to_ascii_lowercase));
        bare.push(b' ');
    }
    bare
}

fn needle(run: &[Word]) -> String {
    let edge = |word: Option<&Word>| match word {
        Some(word) if word.is_rare && word.bare.len() >= MIN_FRAGMENT => "",
        _ => " ",
    };
    let words: Vec<_> = run.iter().map(|word| &*word.bare).collect();
    [edge(run.first()), &words.join(" "), edge(run.last())].concat()
}

/// Extends a cut over adjacent punctuation, which may be part of a password.
fn widen(text: &str, cut: Range<usize>) -> Range<usize> {
    let before = &text.as_bytes()[..cut.start];
    let after = &text.as_bytes()[cut.end..];
    let is_symbol = |byte: &&u8| byte.is_ascii_punctuation();
    cut.start - before.iter().rev().take_while(is_symbol).count()
        ..cut.end + after.iter().take_while(is_symbol).count()
}
