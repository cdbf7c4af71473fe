//! What OpenAI's and Anthropic's SDKs say of themselves, and what they do after a refusal.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderName};
use brama_actors::Refusal;

/// OpenAI's SDK sleeps through a `retry-after` up to this, and so would if it called the provider itself.
const MAX_SLEEP: Duration = Duration::from_secs(120);
const RETRY_COUNT: &str = "x-stainless-retry-count";

pub struct Sdk {
    pub retries_made: usize,
    pub timeout: Option<Duration>,
}

impl Sdk {
    pub fn is_calling(headers: &HeaderMap) -> bool {
        headers.contains_key(const { HeaderName::from_static(RETRY_COUNT) })
    }

    pub fn of(headers: &HeaderMap) -> Option<Self> {
        let text = |name| headers.get(name)?.to_str().ok();
        let timeout = text("x-stainless-read-timeout").or(text("x-stainless-timeout"));
        Some(Self {
            retries_made: text(RETRY_COUNT)?.parse().ok()?,
            timeout: timeout
                .and_then(|seconds| Duration::try_from_secs_f64(seconds.parse().ok()?).ok()),
        })
    }

    /// Whether the refusal is for a limit whose reset an SDK would wait for.
    pub fn would_wait(refusal: &Refusal) -> bool {
        refusal.kind.status() == 429
            && !refusal.maybe_billed
            && refusal.retry_after.is_some_and(|wait| wait <= MAX_SLEEP)
    }
}
