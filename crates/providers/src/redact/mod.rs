//! Redacts a provider's error text once, where it enters Brama. The request's own caller gets the
//! text without credentials or long quotes of the request, cut to 2,000 characters. The version
//! that is logged, stored or shown to others also lacks every word of the request.

use std::{ops::Range, sync::Arc, sync::LazyLock};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use bytes::Bytes;
use regex::bytes::{Regex, RegexBuilder};
use secrecy::{ExposeSecret, SecretString};

mod echo;

const MAX_CHARS: usize = 2000;
/// Scanned beyond `MAX_CHARS`, so that a secret which straddles the limit is still recognised.
const LOOKAHEAD_CHARS: usize = 256;
const MIN_REPEAT: usize = 32;
/// This many consecutive characters of a secret count as a leak.
const MIN_SECRET_RUN: usize = 12;
const PLACEHOLDER: &str = "[redacted]";
const WITHHELD: &str = "the provider's message is withheld: it may quote the request";

/// Keys known by their shape, and keys that the provider masked with stars.
static KEY_SHAPED: LazyLock<Regex> = LazyLock::new(|| {
    pattern(r"\b(?:sk-|xai-|gsk_|AIza)[\w-]{16,}|\beyJ[\w-]{8,}\.[\w.-]+|[\w-]*\*{3,}[\w*-]*")
});
/// A word with the other masks that providers use, such as `sk-ab...yz`.
static MASKED: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"([\w-]*?)(?:(?:\.{2,}|\*+|(?u:[…•])+|[xX]{4,})([\w-]*))"));
static WORD: LazyLock<Regex> = LazyLock::new(|| pattern(r"[\w-]+"));

#[expect(
    clippy::expect_used,
    reason = "constant patterns, each run by the tests"
)]
fn pattern(source: &str) -> Regex {
    let built = RegexBuilder::new(source).unicode(false).build();
    built.expect("a valid pattern")
}

#[derive(Clone, Default)]
pub struct Redactor {
    pub secrets: Vec<Arc<SecretString>>,
    /// The request's JSON, without its model name.
    pub request: Vec<Bytes>,
    /// The request is no longer in memory to compare with, so any long text is withheld.
    pub request_freed: bool,
}

impl Redactor {
    /// For an answer to a request that held no prompt.
    pub fn of(secrets: Vec<Arc<SecretString>>) -> Self {
        Self {
            secrets,
            ..Self::default()
        }
    }

    pub fn clean(&self, text: &str) -> String {
        let text: String = text.chars().take(MAX_CHARS + LOOKAHEAD_CHARS).collect();
        let mut cuts: Vec<_> = KEY_SHAPED
            .find_iter(text.as_bytes())
            .map(|m| m.range())
            .collect();
        for secret in &self.secrets {
            cuts.extend(echoes(&text, secret.expose_secret()));
        }
        match self.repeats(&text) {
            Some(repeats) => cuts.extend(repeats),
            None => return WITHHELD.into(),
        }
        without(&text, cuts)
    }

    /// Also removes the request's words, for logs and storage. `text` must come from
    /// [`Self::clean`].
    pub fn for_record(&self, text: &str) -> String {
        let request = (!self.request_freed).then_some(&*self.request);
        if text == WITHHELD || request.is_some_and(<[_]>::is_empty) {
            return text.into();
        }
        echo::find(text, request).map_or(WITHHELD.into(), |cuts| without(text, cuts))
    }

    /// The stretches of `text` found in the request, as it was sent or as the provider decoded it.
    fn repeats(&self, text: &str) -> Option<Vec<Range<usize>>> {
        let stretches = stretches(text, MIN_REPEAT);
        if stretches.is_empty() || self.request_freed {
            return stretches.is_empty().then(Vec::new);
        }
        if self.request.is_empty() {
            return Some(Vec::new());
        }
        let needles = stretches.iter().map(|at| &text.as_bytes()[at.clone()]);
        let mut needles: Vec<_> = needles.collect();
        needles.sort_unstable();
        needles.dedup();
        let finder = AhoCorasick::builder()
            .kind(Some(AhoCorasickKind::NoncontiguousNFA))
            .prefilter(false)
            .build(&needles)
            .ok()?;
        let mut found = vec![false; needles.len()];
        let mut search = |haystack: &[u8]| {
            for hit in finder.find_overlapping_iter(haystack) {
                found[hit.pattern().as_usize()] = true;
            }
        };
        for part in &self.request {
            search(part);
            search(&echo::decoded(part)?);
        }
        let repeated = |at: &Range<usize>| {
            let needle = needles.binary_search(&&text.as_bytes()[at.clone()]);
            needle.is_ok_and(|needle| found[needle])
        };
        Some(stretches.into_iter().filter(repeated).collect())
    }
}

/// Replaces each run of cuts, and the spaces between them, with one placeholder.
fn without(text: &str, cuts: Vec<Range<usize>>) -> String {
    let mut hidden = vec![false; text.len()];
    for cut in cuts {
        hidden[cut].fill(true);
    }
    let mut clean = String::new();
    for (at, char) in text.char_indices().take(MAX_CHARS) {
        if !hidden[at] {
            clean.push(char);
        } else if clean.trim_end().ends_with(PLACEHOLDER) {
            clean.truncate(clean.trim_end().len());
        } else {
            clean.push_str(PLACEHOLDER);
        }
    }
    clean.chars().take(MAX_CHARS).collect()
}

/// Where `text` shows the secret: whole, in part, or by its two ends.
fn echoes(text: &str, secret: &str) -> Vec<Range<usize>> {
    let bytes = text.as_bytes();
    let key = secret.as_bytes();
    let mut cuts = Vec::new();
    // A short key such as `x` would be found inside every other word.
    if secret.len() >= 8 {
        let runs = stretches(text, secret.len().min(MIN_SECRET_RUN)).into_iter();
        cuts.extend(runs.filter(|at| text.get(at.clone()).is_some_and(|run| secret.contains(run))));
    }
    cuts.extend(MASKED.captures_iter(bytes).filter_map(|masked| {
        let (_, [head, tail]) = masked.extract();
        let fits = key.starts_with(head) && key.ends_with(tail) && head.len() + tail.len() >= 3;
        fits.then(|| masked.get_match().range())
    }));
    cuts.extend(WORD.find_iter(bytes).filter_map(|word| {
        let letters = word.as_bytes();
        let ending = letters.len() >= 4 && letters.iter().any(u8::is_ascii_digit);
        (letters == key || ending && key.ends_with(letters)).then(|| word.range())
    }));
    cuts
}

/// The byte range of every run of `chars` characters.
fn stretches(text: &str, chars: usize) -> Vec<Range<usize>> {
    let starts = text.char_indices().map(|(at, _)| at);
    let ends = starts.clone().chain([text.len()]).skip(chars);
    starts.zip(ends).map(|(start, end)| start..end).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    const KEY: &str = "live-Zq81nd0Kw7pLm4Tt9e2f";

    fn clean(request: &str, text: &str) -> String {
        let redactor = Redactor {
            secrets: vec![Arc::new(KEY.into())],
            request: vec![request.to_owned().into()],
            request_freed: false,
        };
        redactor.clean(text)
    }

    #[test]
    fn a_key_is_cut_however_the_provider_shows_it() {
        for echo in [
            KEY,
            "live-Zq81nd0Kw7",
            "live-Zq****9e2f",
            "****9e2f",
            "live-Z...9e2f",
            "live-Z…e2f",
            "live-xxxxxxxx9e2f",
            "9e2f",
            "AIzaSyD0000000000000000000",
        ] {
            let text = format!("Key {echo} is not known.");
            assert_eq!(clean("{}", &text), "Key [redacted] is not known.", "{echo}");
        }
    }

    #[test]
    fn ordinary_text_is_verbatim() {
        let text = "Wait... the **model** is busy; retry in 20s (limit 3000, żółć).";
        assert_eq!(clean(r#"{"input":"the model is busy"}"#, text), text);
    }

    #[test]
    fn a_repeat_of_the_request_is_cut_whichever_way_it_was_escaped() {
        let request =
            r#"{"input":"za\u017c\u00f3\u0142\u0107 \"the plan\"\nfor the merger \/ sale \ud83d"}"#;
        let text = "Bad:«zażółć \"the plan\"\nfor the merger / sale», sorry";
        assert_eq!(clean(request, text), "Bad:«[redacted]», sorry");
    }

    fn recorded(prompt: &str, text: &str) -> String {
        let request = serde_json::json!({"messages": [{"role": "user", "content": prompt}]});
        let redactor = Redactor {
            request: vec![request.to_string().into()],
            ..Redactor::default()
        };
        redactor.for_record(&redactor.clean(text))
    }

    #[test]
    fn nothing_of_a_request_is_recorded_however_it_is_quoted_or_shortened() {
        let prompt = "export PASS='tulip-88!'\nżółw says 你好 to \"Orchid\"";
        for echo in [
            r"export PASS=\'tulip-88!\'\nżółw says",
            r"'export PASS=\x27tulip-88\x21\x27\n\xc5\xbc\xc3\xb3\xc5\x82w'",
            r#""\u017c\u00f3\u0142w says \u4f60\u597d to \\\"Orchid\\\"""#,
            "export%20PASS%3D%27tulip-88%21%27",
            "PASS=&#39;tulip-88!&#39; &quot;Orchid&quot;",
            "'expo...chid'",
            "TULIP",
            "88",
            "你好",
            "ZXhwb3J0IFBBU1M9J3R1bGlwLTg4IScKxbzDs8WCdyBzYXlz",
        ] {
            let kept = recorded(prompt, &format!("Invalid input {echo} in this request"));
            assert_eq!(kept, "Invalid input [redacted] in this request", "{echo}");
        }
    }

    #[test]
    fn a_prompt_that_uses_the_same_common_words_leaves_the_reason_readable() {
        let reason = "Your credit balance is too low to access the API.";
        let prompt = "Is the API low on credit? Balance your access to it too.";
        assert_eq!(recorded(prompt, reason), reason);
        let phrase = recorded("so the key is wrong", "Bad: the key is wrong");
        assert_eq!(phrase, "Bad: [redacted]");
    }

    #[test]
    fn one_or_two_common_words_are_cut_when_quoted_or_the_whole_prompt() {
        for (prompt, echo) in [
            ("low balance", "low balance"),
            ("key", "key"),
            ("Is the low balance wrong?", "'low balance'"),
            ("Is the key wrong?", "`key`"),
        ] {
            let kept = recorded(prompt, &format!("Invalid input {echo} in this request"));
            assert_eq!(kept, "Invalid input [redacted] in this request", "{echo}");
        }
        let reason = "You can't use this model.";
        assert_eq!(recorded("Can it be done now?", reason), reason);
    }

    #[test]
    fn a_key_lying_across_the_length_limit_leaves_no_stub() {
        let cleaned = clean("{}", &format!("{}{KEY}", "é".repeat(1992)));
        assert_eq!(cleaned, format!("{}[redacte", "é".repeat(1992)));
    }
}
