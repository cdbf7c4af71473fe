//! `[limits]`, with its defaults.

use std::{num::NonZeroU32, time::Duration};

use bytesize::{GIB, MIB};
use serde::Deserialize;

use super::units::{duration, positive, size};
use crate::quantity;

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Limits {
    /// One request body after decompression; also one translated answer, and one event.
    #[serde(deserialize_with = "size")]
    pub max_body: usize,
    /// All request bodies in memory together.
    #[serde(deserialize_with = "size")]
    pub max_buffered: usize,
    /// One file, or one batch of messages.
    #[serde(deserialize_with = "size")]
    pub max_upload: usize,
    /// All uploads on disk together.
    #[serde(deserialize_with = "size")]
    pub max_spooled: usize,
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
    /// How long a request waits while running ones hold what is left of a budget.
    #[serde(deserialize_with = "duration")]
    pub budget_wait: Duration,
    #[serde(deserialize_with = "duration")]
    pub drain: Duration,
    #[serde(deserialize_with = "positive")]
    pub request_log_age: Duration,
    #[serde(deserialize_with = "quantity::whole_count")]
    pub request_log_rows: u64,
}

impl Default for Limits {
    fn default() -> Self {
        let count = |count| NonZeroU32::new(count).unwrap_or(NonZeroU32::MIN);
        Self {
            max_body: 64 * MIB as usize,
            max_buffered: GIB as usize,
            max_upload: 513 * MIB as usize,
            max_spooled: 2 * GIB as usize,
            max_requests: count(8192),
            max_attempts: count(16),
            max_waiting: 1024,
            buffered_answer: Duration::from_mins(15),
            stream_idle: Duration::from_mins(10),
            stream_hold: Duration::from_secs(10),
            request_read: Duration::from_secs(20),
            slow_reader: Duration::from_mins(10),
            queue_wait: Duration::from_secs(5),
            drain: Duration::from_mins(10),
            budget_wait: Duration::from_secs(15),
            request_log_age: Duration::from_hours(30 * 24),
            request_log_rows: 1_000_000,
        }
    }
}

impl Limits {
    /// The keys that differ from `started` and that only a restart applies.
    pub(crate) fn needing_restart(&self, started: &Self) -> impl Iterator<Item = &'static str> {
        macro_rules! changed {
            ($($key:ident),*) => {
                [$((self.$key != started.$key).then_some(concat!("limits.", stringify!($key)))),*]
            };
        }
        changed!(
            max_requests,
            max_buffered,
            max_spooled,
            max_waiting,
            request_read,
            slow_reader
        )
        .into_iter()
        .flatten()
    }
}
