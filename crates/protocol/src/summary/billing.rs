//! What an answer says of its cost, besides its count of tokens.

use serde::Deserialize;
use serde_json::Value;

use super::{RawField, Usage, label, parse};
use crate::Usd;

const XAI_TICKS_PER_DOLLAR: f64 = 1e10;

#[derive(Clone, Debug, Default)]
pub struct Billing {
    pub stated_cost: Option<Usd>,
    /// `None` for the standard one.
    pub tier: Option<String>,
    /// The region and the speed that it ran in, which may each raise the price.
    pub modes: [Option<String>; 2],
    pub web_searches: u32,
    pub tools: ToolUses,
    /// Each run of a model, if the answer lists them. Its own usage then leaves some out.
    pub iterations: Vec<Iteration>,
    pub units: Units,
}

/// What a Responses answer has used of the provider's other tools.
#[derive(Clone, Copy, Debug, Default)]
pub struct ToolUses {
    pub file_searches: u32,
    pub images: u32,
    pub runs_code: bool,
}

impl ToolUses {
    /// At OpenAI's list prices. An answer does not say how long its container lasts, and seldom what its
    /// images took, so each counts as one session, or as a square of high quality.
    pub fn list_price(self) -> Usd {
        const FILE_SEARCH: u64 = 2_500_000;
        const IMAGE: u64 = 166_400_000;
        const CONTAINER: u64 = 30_000_000;
        Usd::from_nanos(
            u64::from(self.file_searches) * FILE_SEARCH
                + u64::from(self.images) * IMAGE
                + u64::from(self.runs_code) * CONTAINER,
        )
    }

    pub const fn is_estimated(self) -> bool {
        self.images > 0 || self.runs_code
    }
}

/// What some models are billed by, in place of tokens.
#[derive(Clone, Copy, Debug, Default)]
pub struct Units {
    pub images: Option<u32>,
    /// Of text that is spoken.
    pub characters: Option<u32>,
    /// Of sound.
    pub seconds: Option<f64>,
}

/// What a request is likely to use. It counts where the provider states nothing.
#[derive(Clone, Copy, Default)]
pub struct Expected {
    /// In tokens.
    pub input: u64,
    pub output: u64,
    pub units: Units,
}

impl Units {
    pub fn or(self, other: Self) -> Self {
        Self {
            images: self.images.or(other.images),
            characters: self.characters.or(other.characters),
            seconds: self.seconds.or(other.seconds),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Iteration {
    /// `None` for the model that was asked.
    pub model: Option<String>,
    pub usage: Usage,
}

/// The fields of a usage object in which providers state dollars.
#[derive(Deserialize)]
struct StatedCost<'a> {
    #[serde(borrow)]
    cost: RawField<'a>,
    is_byok: Option<bool>,
    cost_details: RawField<'a>,
    cost_in_usd_ticks: Option<f64>,
}

impl Billing {
    pub(crate) fn note_tier(&mut self, tier: RawField<'_>) {
        match tier.map(|tier| tier.get()) {
            None | Some("null") => {}
            Some("\"default\"" | "\"standard\"" | "\"auto\"") => self.tier = None,
            // OpenAI has two names for this tier.
            Some("\"fast\"") => self.tier = Some("priority".into()),
            Some(_) => self.tier = label(tier),
        }
    }

    pub(crate) fn note_stated_cost(&mut self, usage: RawField<'_>) {
        let usage = usage.map(|usage| usage.get());
        let stated = usage
            .filter(|usage| usage.contains("\"cost"))
            .and_then(|usage| serde_json::from_str::<StatedCost<'_>>(usage).ok());
        self.stated_cost = stated
            .and_then(|stated| Usd::from_dollars(stated.dollars()?).ok())
            .or(self.stated_cost);
    }
}

impl StatedCost<'_> {
    fn dollars(&self) -> Option<f64> {
        if let Some(ticks) = self.cost_in_usd_ticks {
            return Some(ticks / XAI_TICKS_PER_DOLLAR);
        }
        let value = parse::<Value>;
        let cost = value(self.cost)?;
        let own = cost.get("total_cost").unwrap_or(&cost).as_f64()?;
        // With the operator's own key behind it, OpenRouter's `cost` is only its fee.
        let upstream = match self.is_byok {
            Some(true) => value(self.cost_details)?["upstream_inference_cost"].as_f64()?,
            _ => 0.0,
        };
        Some(own + upstream)
    }
}
