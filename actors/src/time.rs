//! Instants as Brama computes and prints them.

use std::time::Duration;

use jiff::Timestamp;

/// `span` after `instant`, or the end of time.
pub fn after(instant: Timestamp, span: Duration) -> Timestamp {
    instant.checked_add(span).unwrap_or(Timestamp::MAX)
}

/// How long from `now` until `instant`; zero once it has passed.
pub fn until(instant: Timestamp, now: Timestamp) -> Duration {
    instant.max(now).duration_since(now).unsigned_abs()
}

/// UTC, RFC 3339, whole seconds.
pub fn utc(instant: Timestamp) -> String {
    format!("{instant:.0}")
}

/// A backoff that doubles from `first` up to `max`.
#[derive(Clone, Copy)]
pub(crate) struct Doubling {
    pub first: Duration,
    pub max: Duration,
}

impl Doubling {
    pub fn at(self, level: u32) -> Duration {
        let factor = 2u32.saturating_pow(level);
        self.first.saturating_mul(factor).min(self.max)
    }

    /// The next wait, when the earlier ones have `lasted` this long together.
    pub fn after(self, lasted: Duration) -> Duration {
        self.first.saturating_add(lasted).min(self.max)
    }
}

/// The date in UTC.
pub fn today() -> jiff::civil::Date {
    jiff::tz::Offset::UTC.to_datetime(Timestamp::now()).date()
}
