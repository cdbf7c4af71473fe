//! `[limits]`, with its defaults.

use std::{num::NonZeroU32, time::Duration};

use bytesize::{ByteSize, GIB, MIB};
use serde::{Deserialize, Deserializer, de::Error};

const LONGEST_DURATION: Duration = Duration::from_secs(365 * 24 * 60 * 60);

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// One request body after decompression; also one buffered answer, and one event.
    #[serde(deserialize_with = "size")]
    pub max_body: usize,
    /// All request bodies in memory together.
    #[serde(deserialize_with = "size")]
    pub max_buffered: usize,
    pub max_requests: NonZeroU32,
    pub max_attempts: NonZeroU32,
    /// Requests held by `Prefer: wait` or `max_wait`.
    pub max_waiting: u32,
    #[serde(deserialize_with = "positive")]
    pub buffered_answer: Duration,
    #[serde(deserialize_with = "positive")]
    pub stream_idle: Duration,
    #[serde(deserialize_with = "duration")]
    pub stream_hold: Duration,
    #[serde(deserialize_with = "positive")]
    pub request_read: Duration,
    #[serde(deserialize_with = "positive")]
    pub slow_reader: Duration,
    #[serde(deserialize_with = "duration")]
    pub queue_wait: Duration,
    #[serde(deserialize_with = "duration")]
    pub drain: Duration,
}

impl Default for Limits {
    fn default() -> Self {
        let count = |count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN);
        Self {
            max_body: 64 * MIB as usize,
            max_buffered: GIB as usize,
            max_requests: count(8192),
            max_attempts: count(16),
            max_waiting: 1024,
            buffered_answer: Duration::from_mins(15),
            stream_idle: Duration::from_mins(5),
            stream_hold: Duration::from_secs(10),
            request_read: Duration::from_secs(20),
            slow_reader: Duration::from_secs(60),
            queue_wait: Duration::from_secs(5),
            drain: Duration::from_mins(5),
        }
    }
}

impl Limits {
    /// The keys that differ from `started` and that only a restart applies.
    pub fn fixed_at_start(&self, started: &Self) -> Vec<&'static str> {
        let changes = [
            (
                "limits.max_requests",
                self.max_requests != started.max_requests,
            ),
            (
                "limits.max_buffered",
                self.max_buffered != started.max_buffered,
            ),
            (
                "limits.max_waiting",
                self.max_waiting != started.max_waiting,
            ),
            (
                "limits.request_read",
                self.request_read != started.request_read,
            ),
            (
                "limits.slow_reader",
                self.slow_reader != started.slow_reader,
            ),
        ];
        changes
            .into_iter()
            .filter_map(|(key, changed)| changed.then_some(key))
            .collect()
    }
}

fn size<'de, D: Deserializer<'de>>(input: D) -> Result<usize, D::Error> {
    let bytes = ByteSize::deserialize(input).ok().map(|size| size.as_u64());
    let bytes = bytes.filter(|bytes| (1..=1024 * GIB).contains(bytes));
    let bytes = bytes.and_then(|bytes| usize::try_from(bytes).ok());
    bytes.ok_or_else(|| Error::custom(r#"write a size up to 1 TiB, such as "64MiB""#))
}

pub(super) fn duration<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let text = String::deserialize(input).ok();
    let duration = text.and_then(|text| humantime::parse_duration(&text).ok());
    let duration = duration.filter(|duration| *duration <= LONGEST_DURATION);
    duration.ok_or_else(|| Error::custom(r#"write a duration up to a year, such as "30s" or "5m""#))
}

pub(super) fn positive<'de, D: Deserializer<'de>>(input: D) -> Result<Duration, D::Error> {
    let duration = Some(duration(input)?).filter(|duration| !duration.is_zero());
    duration.ok_or_else(|| Error::custom("this duration must be longer than zero"))
}
