//! A model's price, and what a call costs at that price.

use std::{collections::BTreeMap, iter, sync::Arc};

use jiff::{Timestamp, tz::Offset};
use serde::{Deserialize, Serialize};

use crate::{Billing, Expected, Units, Usage, Usd};

/// No call costs this much, and the bound keeps a provider's wild figure from overflowing a total.
const MAX_COST: Usd = Usd::from_nanos(10_000 * 1_000_000_000);

pub(crate) const BATCH_TIER: &str = "batch";
/// What a batch's tokens cost, unless the price has a variant for that tier.
const BATCH_FACTOR: f64 = 0.5;

/// In US dollars for a million tokens. A kind of token without a price costs as `input` or `output`.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, utoipa::ToSchema)]
pub struct Price {
    #[serde(default)]
    pub input: f64,
    #[serde(default)]
    pub output: f64,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_read: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write: Option<f64>,
    /// For the longer of a provider's two cache lifetimes; twice `input` unless given.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cache_write_long: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audio_input: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub audio_output: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_input: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub image_output: Option<f64>,
    /// For one image that is made.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_image: Option<f64>,
    /// For a minute of sound.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub per_minute: Option<f64>,
    /// For a million characters that are spoken.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub characters: Option<f64>,
    /// For a thousand searches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub web_search: Option<f64>,
    /// An answer's searches are billed as one, however many there are.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub searches_count_once: bool,
    /// By a region or speed that the answer names: what the tokens' cost is multiplied by.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub multipliers: BTreeMap<String, f64>,
    /// Other prices, each with its conditions. The last one that fits a call prices its tokens.
    #[serde(default, skip_serializing_if = "<[Price]>::is_empty")]
    #[schema(no_recursion, value_type = Vec<Price>)]
    pub variants: Box<[Price]>,
    /// A variant's condition: more input tokens than this.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub above: Option<u32>,
    /// A variant's condition: the answer's `service_tier`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tier: Option<String>,
    /// A variant's condition: spans of hours in the week, counted from Monday 00:00 UTC.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub hours: Option<Vec<[u8; 2]>>,
}

#[derive(Default)]
pub struct Cost {
    pub known: Usd,
    /// False if some of the call, or all, has no price.
    pub is_whole: bool,
}

/// One call to be priced.
pub struct PricedCall<'a> {
    pub usage: &'a Usage,
    pub billing: &'a Billing,
    pub began: Timestamp,
}

impl PricedCall<'_> {
    /// The provider's own figure if it states one, and otherwise by `price`. `price_of` gives the
    /// price of another model that worked on the answer.
    pub fn cost(
        &self,
        price: Option<&Price>,
        price_of: impl Fn(&str) -> Option<Arc<Price>>,
    ) -> Cost {
        let billing = self.billing;
        if let Some(stated) = billing.stated_cost {
            return Cost {
                known: stated.min(MAX_COST),
                is_whole: true,
            };
        }
        let Some(price) = price else {
            return Cost::default();
        };
        let mut is_whole = true;
        let most_searches = if price.searches_count_once {
            1
        } else {
            u32::MAX
        };
        let mut picos = u128::from(billing.web_searches.min(most_searches))
            .saturating_mul(picos_per_token(price.web_search.unwrap_or(0.0) * 1e3));
        picos = picos.saturating_add(u128::from(billing.tools.list_price().nanos()) * 1000);
        if price.is_by_unit(self.usage) {
            let cost = price.units_cost(billing.units);
            is_whole = cost.is_some();
            picos = picos.saturating_add(cost.unwrap_or(0));
        } else if billing.iterations.is_empty() {
            picos = picos.saturating_add(self.tokens_cost(price, self.usage));
        }
        for iteration in &billing.iterations {
            let cost = match iteration.model.as_deref().map(&price_of) {
                None => self.tokens_cost(price, &iteration.usage),
                Some(Some(own)) => self.tokens_cost(&own, &iteration.usage),
                Some(None) => {
                    is_whole = false;
                    0
                }
            };
            picos = picos.saturating_add(cost);
        }
        let nanos = u64::try_from(picos.div_ceil(1000)).unwrap_or(u64::MAX);
        Cost {
            known: Usd::from_nanos(nanos).min(MAX_COST),
            is_whole,
        }
    }

    /// In trillionths of a dollar.
    fn tokens_cost(&self, price: &Price, usage: &Usage) -> u128 {
        let fitting = price.variants.iter().rfind(|it| self.fits(it, usage));
        let rates = fitting.unwrap_or(price);
        let long_writes = usage.cache_write_long.min(usage.cache_write);
        let short_writes = (usage.cache_write).map(|all| all - long_writes.unwrap_or(0));
        let long_rate = rates.cache_write_long.unwrap_or(2.0 * rates.input);
        let input = split(
            usage.input,
            rates.input,
            &[
                (usage.cache_read, rates.cache_read),
                (short_writes, rates.cache_write),
                (long_writes, Some(long_rate)),
                (usage.audio_input, rates.audio_input),
                (usage.image_input, rates.image_input),
            ],
        );
        let output = split(
            usage.output,
            rates.output,
            &[
                (usage.audio_output, rates.audio_output),
                (
                    usage.image_output,
                    rates.image_output.or(price.image_output),
                ),
            ],
        );
        let modes = self.billing.modes.iter().flatten();
        let is_batch = |tier: &Option<String>| tier.as_deref() == Some(BATCH_TIER);
        let discount =
            (is_batch(&self.billing.tier) && !is_batch(&rates.tier)).then_some(&BATCH_FACTOR);
        let factors = modes
            .filter_map(|mode| price.multipliers.get(mode))
            .chain(discount);
        factors.fold(input.saturating_add(output), |cost, factor| {
            cost.saturating_mul((factor * 1e3).round() as u128) / 1000
        })
    }

    fn fits(&self, variant: &Price, usage: &Usage) -> bool {
        let is_now = |&[from, to]: &[u8; 2]| {
            let time = Offset::UTC.to_datetime(self.began);
            let day = time.weekday().to_monday_zero_offset().unsigned_abs();
            (from..to).contains(&(day * 24 + time.hour().unsigned_abs()))
        };
        variant.above.is_none_or(|above| usage.input > Some(above))
            && (variant.tier.is_none() || variant.tier == self.billing.tier)
            && (variant.hours.as_ref()).is_none_or(|hours| hours.iter().any(is_now))
    }
}

impl Price {
    /// What so many tokens cost, if none is cached and the tier is the standard one.
    pub fn estimate(&self, input: u64, output: u64) -> Usd {
        self.of_expected(&Expected {
            input,
            output,
            units: Units::default(),
        })
    }

    /// What a call is likely to cost. It may be for an image or sound.
    pub fn of_expected(&self, expected: &Expected) -> Usd {
        let count = |tokens| Some(u32::try_from(tokens).unwrap_or(u32::MAX));
        let usage = Usage {
            input: count(expected.input),
            output: count(expected.output),
            image_output: expected.units.images.and(count(expected.output)),
            ..Usage::default()
        };
        let call = PricedCall {
            usage: &usage,
            billing: &Billing {
                units: expected.units,
                ..Billing::default()
            },
            began: Timestamp::now(),
        };
        call.cost(Some(self), |_| None).known
    }

    /// Whether a call is priced by its images or its sound. With both kinds of rate, stated tokens count.
    pub fn is_by_unit(&self, stated: &Usage) -> bool {
        let has_token_rates = self.input > 0.0 || self.output > 0.0;
        let unit_rate = self.per_image.or(self.per_minute).or(self.characters);
        unit_rate.is_some() && !(has_token_rates && stated.input.is_some())
    }

    /// In trillionths of a dollar. `None` if it has no rate for any of these units.
    fn units_cost(&self, units: Units) -> Option<u128> {
        let parts = [
            (units.images.map(f64::from), self.per_image),
            (units.seconds.map(|seconds| seconds / 60.0), self.per_minute),
            (
                units.characters.map(|count| f64::from(count) / 1e6),
                self.characters,
            ),
        ];
        let costs = parts
            .into_iter()
            .filter_map(|(count, rate)| Some(count? * rate?));
        Some((costs.reduce(|sum, cost| sum + cost)? * 1e12).round() as u128)
    }

    pub fn is_free(&self) -> bool {
        self.figures().all(|figure| figure == 0.0)
    }

    /// Every number in it and in its variants.
    pub fn figures(&self) -> impl Iterator<Item = f64> {
        iter::once(self).chain(&self.variants).flat_map(|price| {
            let optional = [
                price.cache_read,
                price.cache_write,
                price.cache_write_long,
                price.audio_input,
                price.audio_output,
                price.image_input,
                price.image_output,
                price.per_image,
                price.per_minute,
                price.characters,
                price.web_search,
            ];
            [price.input, price.output]
                .into_iter()
                .chain(optional.into_iter().flatten())
                .chain(price.multipliers.values().copied())
        })
    }
}

/// The cost of `all` tokens, of which some `parts` have a rate of their own.
fn split(all: Option<u32>, rate: f64, parts: &[(Option<u32>, Option<f64>)]) -> u128 {
    let cost = |tokens: u32, rate| u128::from(tokens) * picos_per_token(rate);
    let mut rest = all.unwrap_or(0);
    let mut sum = 0;
    for (tokens, own_rate) in parts {
        let tokens = tokens.unwrap_or(0).min(rest);
        rest -= tokens;
        sum += cost(tokens, own_rate.unwrap_or(rate));
    }
    sum + cost(rest, rate)
}

fn picos_per_token(dollars_per_million: f64) -> u128 {
    ((dollars_per_million * 1e6).round() as u64).into()
}
