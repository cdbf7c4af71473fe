//! What a call has used and what that costs, by the price that was in force when it was made.

use std::sync::Arc;

use brama_actors::Route;
use brama_protocol::{
    Billing, Cost, Endpoint, Expected, Medium, Price, PricedCall, Summary, Usage, Usd,
};
use brama_providers::Provider;
use brama_store::{Measured, Tally};
use jiff::Timestamp;

use crate::resources::Resources;

/// The tokens of output that a background response, or a batch's request, counts for until it ends.
pub const JOB_OUTPUT: u64 = 1024;
/// Taken as the output limit of a request that states none.
pub const UNSTATED_MAX_OUTPUT: u32 = 32 * 1024;

/// How a call is paid for.
pub struct Tariff {
    pub price: Option<Arc<Price>>,
    pub payment: Payment,
    pub began: Timestamp,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Payment {
    ByToken,
    ByPlan,
    /// No provider charges for it.
    Free,
}

/// Counts calls on one route.
pub struct Counter<'a> {
    pub tariff: &'a Tariff,
    pub resources: &'a Resources,
    pub provider: &'a Provider,
    pub route: &'a Route,
    pub endpoint: Endpoint,
}

impl Counter<'_> {
    /// What the provider stated, and the same with estimates for the rest, so that a caller cannot
    /// avoid its budget by disconnecting early. `expected` is `None` for a call that was refused.
    pub fn count(&self, answer: &Summary, expected: Option<Expected>) -> (Measured, Tally) {
        let stated = answer.billed_usage();
        let mut billing = answer.billing.clone();
        let by_unit = self
            .tariff
            .price
            .as_ref()
            .filter(|price| self.endpoint.medium().is_some() && price.is_by_unit(&stated));
        let is_measured = expected.is_none()
            || match by_unit {
                Some(price) => price.per_minute.is_none() || billing.units.seconds.is_some(),
                None => self.endpoint.is_measured_by(&stated),
            };
        if !self.provider.profile.has_openai_tools {
            billing.tools = Default::default();
        }
        let mut usage = stated;
        if let Some(expected) = expected.map(|it| it.after(self.endpoint, answer)) {
            billing.units = billing.units.or(expected.units);
            if !is_measured && by_unit.is_none() {
                usage = self.with_estimates(stated, expected);
            }
        }
        let tokens = |count: Option<u32>| count.map_or(0, u64::from);
        let measured = Measured {
            requests: 1,
            failures: 0,
            input_tokens: tokens(stated.input),
            output_tokens: tokens(stated.output),
            unmeasured_calls: (!is_measured || billing.tools.is_estimated()).into(),
        };
        let mut tally = Tally {
            input_tokens: tokens(usage.input),
            cached_tokens: tokens(usage.cache_read),
            cache_write_tokens: tokens(usage.cache_write),
            output_tokens: tokens(usage.output),
            ..measured.into()
        };
        let is_charged = billing.stated_cost > Some(Usd::ZERO);
        let cost = || self.cost(&usage, billing, answer.model.as_deref());
        match self.tariff.payment {
            _ if expected.is_none() && usage.input.is_none() => {}
            Payment::Free => {}
            Payment::ByPlan if !is_charged => tally.plan_value = cost().known.nanos(),
            Payment::ByPlan | Payment::ByToken => {
                let cost = cost();
                tally.cost = cost.known.nanos();
                tally.unpriced_calls = (!cost.is_whole).into();
            }
        }
        (measured, tally)
    }

    fn with_estimates(&self, stated: Usage, expected: Expected) -> Usage {
        let count = |tokens| Some(u32::try_from(tokens).unwrap_or(u32::MAX));
        let input = stated.input.or(count(expected.input));
        let output = stated.output.or(count(expected.output));
        let mut usage = Usage {
            input,
            output,
            ..stated
        };
        match self.endpoint.medium() {
            Some(Medium::Image) => usage.image_output = output,
            Some(Medium::Speech) => usage.audio_output = output,
            Some(Medium::Transcript) => usage.audio_input = input,
            None => {}
        }
        usage
    }

    fn cost(&self, usage: &Usage, mut billing: Billing, answering_model: Option<&str>) -> Cost {
        let profile = self.provider.profile;
        let price_of = |model: &str| {
            if model == &*self.route.model && self.tariff.price.is_some() {
                return self.tariff.price.clone();
            }
            let known = self
                .resources
                .facts(profile, &self.provider.route(model), None)
                .price;
            let is_plan = self.tariff.payment == Payment::ByPlan;
            known.or_else(|| {
                self.resources
                    .list_price(profile, model)
                    .filter(|_| is_plan)
            })
        };
        // A deployment or a moving name has no price of its own, but its answer names the model.
        let price = price_of(&self.route.model).or_else(|| price_of(answering_model?));
        // Vertex charges more outside its global endpoint, and its answers do not say so.
        if self.provider.is_regional_vertex() {
            billing.modes = [Some("regional".into()), None];
        }
        let call = PricedCall {
            usage,
            billing: &billing,
            began: self.tariff.began,
        };
        call.cost(price.as_deref(), price_of)
    }
}
