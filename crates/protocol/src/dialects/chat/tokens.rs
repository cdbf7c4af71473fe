//! The usage of a Chat answer. Providers disagree on where its figures go, and what they include.

use serde::Deserialize;

use crate::summary::Usage;

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Tokens {
    prompt_tokens: Count,
    completion_tokens: Count,
    total_tokens: Count,
    prompt_tokens_details: Option<Details>,
    completion_tokens_details: Option<Details>,
    cached_tokens: Count,
    num_cached_tokens: Count,
    prompt_cache_hit_tokens: Count,
    cache_read_input_tokens: Count,
    cache_creation_input_tokens: Count,
    reasoning_tokens: Count,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Details {
    cached_tokens: Count,
    cache_write_tokens: Count,
    cache_creation_tokens: Count,
    cache_creation_input_tokens: Count,
    reasoning_tokens: Count,
    audio_tokens: Count,
    cache_write_tokens_details: Option<Lifetimes>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct Lifetimes {
    ttl_12h_tokens: Count,
}

/// A negative figure is unknown, and leaves the others as they are.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(from = "Option<i64>")]
struct Count(Option<u32>);

impl From<Option<i64>> for Count {
    fn from(stated: Option<i64>) -> Self {
        Self(stated.and_then(|stated| stated.try_into().ok()))
    }
}

impl Tokens {
    pub fn usage(self) -> Usage {
        let prompt = self.prompt_tokens_details.unwrap_or_default();
        let completion = self.completion_tokens_details.unwrap_or_default();
        let largest = |counts: &[Count]| counts.iter().filter_map(|count| count.0).max();
        let cache_read = largest(&[
            prompt.cached_tokens,
            self.cached_tokens,
            self.num_cached_tokens,
            self.prompt_cache_hit_tokens,
            self.cache_read_input_tokens,
        ]);
        let cache_write = largest(&[
            prompt.cache_write_tokens,
            prompt.cache_creation_tokens,
            prompt.cache_creation_input_tokens,
            self.cache_creation_input_tokens,
        ]);
        let input = self.input();
        // OpenRouter counts a Gemini prompt that it has just cached as both written and read.
        let unread = input
            .unwrap_or(u32::MAX)
            .saturating_sub(cache_read.unwrap_or(0));
        let usage = Usage {
            input,
            cache_read,
            cache_write: cache_write.map(|written| written.min(unread)),
            output: self.completion_tokens.0,
            cache_write_long: prompt
                .cache_write_tokens_details
                .and_then(|by| by.ttl_12h_tokens.0),
            audio_input: prompt.audio_tokens.0,
            audio_output: completion.audio_tokens.0,
            image_input: None,
            image_output: None,
            reasoning: completion.reasoning_tokens.0.or(self.reasoning_tokens.0),
        };
        usage.with_total(self.total_tokens.0)
    }

    /// A proxy of Claude may keep Anthropic's own figures, whose prompt leaves the cache out.
    fn input(&self) -> Option<u32> {
        let sum = |counts: &[Count]| {
            counts
                .iter()
                .filter_map(|count| count.0)
                .fold(0, u32::saturating_add)
        };
        let prompt = self.prompt_tokens.0?;
        let cached = sum(&[
            self.cache_read_input_tokens,
            self.cache_creation_input_tokens,
        ]);
        let apart = cached.saturating_add(prompt);
        let total = apart.saturating_add(sum(&[self.completion_tokens]));
        let is_apart = cached > prompt || self.total_tokens.0 == Some(total);
        Some(if is_apart { apart } else { prompt })
    }
}
