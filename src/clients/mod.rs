//! The callers: who they are, what they may use, and how much.

mod allowance;
mod keys;

use std::{collections::BTreeSet, num::NonZeroU32, sync::Arc, time::Duration};

use brama_actors::{AccountId, ProviderId, Route};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    allowance::{Allowances, Reservation},
    keys::{ConfiguredKeys, Keys, Origin, hash},
};

type Pattern = wildmatch::WildMatchPattern<'*', '\0'>;

#[derive(Debug, Default)]
pub struct Client {
    pub name: Arc<str>,
    pub limits: ClientLimits,
}

/// The same in the config, in the admin API and in the ledger.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
#[schema(as = Terms)]
pub struct ClientLimits {
    /// Routes and names, in which `*` stands for anything; without it, the client may use every model.
    pub models: Option<Vec<String>>,
    #[schema(value_type = Option<Vec<String>>)]
    pub accounts: Option<Arc<BTreeSet<AccountId>>>,
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub requests_per_minute: Option<NonZeroU32>,
    /// Input and output tokens together.
    pub token_budget: Option<u64>,
    pub budget_period: Period,
    /// How long its requests wait for a cure, unless they say less.
    #[serde(with = "humantime_serde")]
    #[schema(value_type = Option<String>, example = "90s")]
    pub max_wait: Option<Duration>,
}

/// By the calendar, in UTC.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, clap::ValueEnum, ToSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Period {
    Day,
    Month,
    #[default]
    Total,
}

impl Client {
    /// The unrestricted client for requests made with the admin token.
    pub fn operator() -> Self {
        Self {
            name: "operator".into(),
            ..Self::default()
        }
    }

    pub fn may_use(&self, name: &str) -> bool {
        self.limits.models.as_ref().is_none_or(|models| {
            models
                .iter()
                .any(|pattern| Pattern::new(pattern).matches(name))
        })
    }

    pub fn may_use_route(&self, route: &Route) -> bool {
        self.limits.models.is_none() || self.may_use(&route.to_string())
    }

    /// Whether `name` may resolve to `route`.
    pub fn may_select(&self, route: &Route, name: &str) -> bool {
        self.may_use_route(route) || self.has_only_names() && self.may_use(name)
    }

    /// Whether `name` could resolve to any route of `provider`.
    pub fn may_reach(&self, provider: &ProviderId, name: &str) -> bool {
        let reaches = |pattern: &String| match pattern.split_once('/') {
            Some((providers, _)) => Pattern::new(providers).matches(provider),
            None => pattern.contains('*'),
        };
        self.limits
            .models
            .as_ref()
            .is_none_or(|models| models.iter().any(reaches))
            || self.has_only_names() && self.may_use(name)
    }

    /// An allowlist with no `provider/model` entry restricts the requested name, but not the routes
    /// that the name resolves to.
    fn has_only_names(&self) -> bool {
        self.limits
            .models
            .iter()
            .flatten()
            .all(|pattern| !pattern.contains('/'))
    }
}
