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
    /// Each run of a model, if the answer lists them. Its own usage then leaves some out.
    pub iterations: Vec<Iteration>,
    pub units: Units,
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
