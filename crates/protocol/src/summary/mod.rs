//! What Brama keeps of an answer: never its content.

mod billing;

use serde::Deserialize;
use serde_json::value::RawValue;

pub use self::billing::{Billing, Expected, Iteration, ToolUses, Units};
use crate::reasoning;

/// These strings come from the provider and go into spans.
const MAX_LABEL: usize = 256;
const MAX_REASONING_HASHES: usize = 256;
const MAX_CONTAINERS: usize = 256;

#[derive(Clone, Debug, Default)]
pub struct Summary {
    pub id: Option<String>,
    pub model: Option<String>,
    pub finish_reason: Option<String>,
    pub usage: Usage,
    pub billing: Billing,
    /// A buffered answer has output, or a stop reason that explains why it has none.
    pub has_output: bool,
    /// The ids by which a later request may refer to its items.
    pub item_ids: Vec<String>,
    /// The files that the provider's own tools made.
    pub file_ids: Vec<String>,
    /// The containers in which the provider ran code. It keeps them even if it does not store the answer.
    pub container_ids: Vec<String>,
    /// The hashes of the answer's sealed reasoning.
    pub reasoning: Vec<u64>,
    /// Output tokens estimated from the answer's length, in case the provider never reports them.
    pub estimated_output: u64,
}

/// Unknown is `None`, never zero. 32 bits, so that no provider's figure can overflow a total.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Usage {
    /// All of the prompt, cached tokens included.
    pub input: Option<u32>,
    pub cache_read: Option<u32>,
    pub cache_write: Option<u32>,
    /// The part of `cache_write` with the longer of the provider's two lifetimes.
    pub cache_write_long: Option<u32>,
    pub audio_input: Option<u32>,
    pub image_input: Option<u32>,
    /// All of the answer, reasoning included.
    pub output: Option<u32>,
    pub reasoning: Option<u32>,
    pub audio_output: Option<u32>,
    pub image_output: Option<u32>,
}

impl Usage {
    /// xAI and Gemini bill reasoning as output, but count it only in the total.
    pub(crate) fn with_total(mut self, total: Option<u32>) -> Self {
        let counted = self
            .input
            .map(|input| input.saturating_add(self.output.unwrap_or(0)));
        let uncounted = total
            .zip(counted)
            .and_then(|(total, counted)| total.checked_sub(counted));
        if let Some(uncounted) = uncounted.filter(|uncounted| *uncounted > 0) {
            self.output = Some(self.output.unwrap_or(0) + uncounted);
            self.reasoning = self.reasoning.max(Some(uncounted));
        } else if total.is_none() && self.reasoning > self.output {
            self.output = self
                .output
                .zip(self.reasoning)
                .map(|(said, thought)| said.saturating_add(thought));
        }
        self
    }
}

/// A field left unparsed, so that an unexpected type in it does not fail the whole event.
pub(crate) type RawField<'a> = Option<&'a RawValue>;

pub(crate) fn parse<'a, T: Deserialize<'a>>(field: RawField<'a>) -> Option<T> {
    serde_json::from_str(field?.get()).ok()
}

pub(crate) fn label(field: RawField<'_>) -> Option<String> {
    parse(field).filter(|text: &String| (1..=MAX_LABEL).contains(&text.len()))
}

pub(crate) fn is_blank(field: RawField<'_>) -> bool {
    field.is_none_or(|value| matches!(value.get(), "null" | "\"\"" | "[]" | "{}"))
}

impl Summary {
    /// All the tokens that are billed, those of a compaction or an advisor included.
    pub fn billed_usage(&self) -> Usage {
        let iterations = &self.billing.iterations;
        let sum = |of: fn(&Usage) -> Option<u32>| {
            let counts = iterations.iter().filter_map(|it| of(&it.usage));
            counts.reduce(u32::saturating_add).max(of(&self.usage))
        };
        Usage {
            input: sum(|usage| usage.input),
            cache_read: sum(|usage| usage.cache_read),
            cache_write: sum(|usage| usage.cache_write),
            output: sum(|usage| usage.output),
            ..self.usage
        }
    }

    pub(crate) fn note_reasoning(&mut self, json: &[u8]) {
        let remaining = MAX_REASONING_HASHES - self.reasoning.len();
        self.reasoning
            .extend(reasoning::hashes(json).take(remaining));
    }

    /// vLLM calls every container `auto`.
    pub(crate) fn note_container(&mut self, id: Option<String>) {
        let id = id.filter(|id| !matches!(&**id, "" | "auto"));
        let known = &mut self.container_ids;
        known.extend(id.filter(|id| known.len() < MAX_CONTAINERS && !known.contains(id)));
    }

    pub(crate) fn identify(&mut self, id: RawField<'_>, model: RawField<'_>) {
        if self.id.is_none() {
            self.id = label(id);
            self.model = label(model);
        }
    }
}
