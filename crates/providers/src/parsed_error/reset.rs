//! Reads when a provider's limit resets, and whether the limit covers the whole account.

use std::time::Duration;

use brama_actors::time;
use http::HeaderMap;
use jiff::{Timestamp, fmt::rfc2822};

use super::ParsedError;

/// How each counter's headers are named, around `limit`, `remaining` and `reset`.
const COUNTERS: [(&str, &str); 6] = [
    ("x-ratelimit-", "-requests"),
    ("x-ratelimit-", "-tokens"),
    ("anthropic-ratelimit-requests-", ""),
    ("anthropic-ratelimit-tokens-", ""),
    ("anthropic-ratelimit-input-tokens-", ""),
    ("anthropic-ratelimit-output-tokens-", ""),
];

struct Counter<'a> {
    counts_tokens: bool,
    counts_output: bool,
    limit: Option<u64>,
    remaining: Option<u64>,
    reset: Option<&'a str>,
}

/// A past or unreadable reset counts as none.
pub(crate) fn stated(parsed: &ParsedError<'_>) -> Option<Timestamp> {
    let now = parsed.now;
    let ahead = |at: &Timestamp| *at > now;
    let in_body = || {
        let error = parsed.error;
        let at = error["resets_at"].as_f64().and_then(epoch).filter(ahead);
        at.or_else(|| after_seconds(error["resets_in_seconds"].as_f64()?, now))
    };
    let window = full_windows(parsed).flatten().max().filter(ahead);
    // A counter's reset is when it has fully refilled, so it is only the last resort.
    let in_header = retry_after(parsed.headers, now).filter(ahead);
    let refill = || refill(parsed).filter(ahead);
    in_body().or(window).max(in_header).or_else(refill)
}

pub(crate) fn names_account_window(parsed: &ParsedError<'_>) -> bool {
    full_windows(parsed).next().is_some()
        || parsed.has_code("usage_limit_reached")
        || parsed.has_code("subscription_sharing_usage_limit_exceeded")
}

/// Whether the request alone exceeds a token limit. Waiting would not help it, and smaller requests
/// need not wait.
pub(crate) fn exceeds_whole_allowance(parsed: &ParsedError<'_>) -> bool {
    let counters = counters(parsed);
    let tokens = || {
        let stated = counters.iter().filter(|it| it.counts_tokens);
        stated.filter_map(|it| Some((it, it.limit.filter(|limit| *limit > 0)?)))
    };
    let is_larger = tokens().any(|(it, limit)| !it.counts_output && parsed.request_tokens > limit);
    let are_unused =
        tokens().count() > 0 && tokens().all(|(it, limit)| it.remaining >= Some(limit));
    (is_larger || are_unused) && counters.iter().all(|it| it.remaining != Some(0))
}

pub fn retry_after(headers: &HeaderMap, now: Timestamp) -> Option<Timestamp> {
    let header = |name| headers.get(name)?.to_str().ok();
    let precise = header("retry-after-ms");
    let precise = precise.and_then(|ms| after_seconds(ms.parse::<f64>().ok()? / 1000.0, now));
    precise.or_else(|| {
        let text = header("retry-after")?;
        after(text, now).or_else(|| rfc2822::DateTimeParser::new().parse_timestamp(text).ok())
    })
}

/// The resets of the full plan windows that all models share. A window of one model family, or
/// the overage window, is not among them.
fn full_windows<'a>(parsed: &'a ParsedError<'_>) -> impl Iterator<Item = Option<Timestamp>> + 'a {
    let number = move |name: String| parsed.header(&name)?.parse::<f64>().ok();
    let unified = ["5h", "7d"].into_iter().filter_map(move |window| {
        let name = |part| format!("anthropic-ratelimit-unified-{window}-{part}");
        let full = parsed.header(&name("status")) == Some("rejected");
        full.then(|| number(name("reset")).and_then(epoch))
    });
    let codex = ["primary", "secondary"]
        .into_iter()
        .filter_map(move |window| {
            let part = |part| number(format!("x-codex-{window}-{part}"));
            let relative = || after_seconds(part("reset-after-seconds")?, parsed.now);
            (part("used-percent")? >= 100.0)
                .then(|| part("reset-at").and_then(epoch).or_else(relative))
        });
    unified.chain(codex)
}

fn counters<'a>(parsed: &'a ParsedError<'_>) -> [Counter<'a>; COUNTERS.len()] {
    COUNTERS.map(|(before, after)| {
        let header = |part| parsed.header(&[before, part, after].concat());
        Counter {
            counts_tokens: before.contains("tokens") || after.contains("tokens"),
            counts_output: before.contains("output"),
            limit: header("limit").and_then(|count| count.parse().ok()),
            remaining: header("remaining").and_then(|count| count.parse().ok()),
            reset: header("reset"),
        }
    })
}

fn refill(parsed: &ParsedError<'_>) -> Option<Timestamp> {
    let counters = counters(parsed).into_iter();
    counters
        .filter_map(|it| it.reset.filter(|_| it.remaining == Some(0)))
        .filter_map(|text| after(text, parsed.now).or_else(|| text.parse().ok()))
        .max()
}

/// Bare seconds, or a duration such as `2m59.56s`.
pub(crate) fn after(text: &str, now: Timestamp) -> Option<Timestamp> {
    let spelled = || Some(humantime::parse_duration(text).ok()?.as_secs_f64());
    after_seconds(text.parse().ok().or_else(spelled)?, now)
}

pub(crate) fn after_seconds(seconds: f64, now: Timestamp) -> Option<Timestamp> {
    let wait = Duration::try_from_secs_f64(seconds).unwrap_or(Duration::MAX);
    (seconds.is_finite() && seconds > 0.0).then(|| time::after(now, wait))
}

fn epoch(seconds: f64) -> Option<Timestamp> {
    after_seconds(seconds, Timestamp::UNIX_EPOCH)
}
