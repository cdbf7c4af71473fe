//! The callers: who they are, what they may use, and how much.

mod admins;
mod keys;
mod tags;

use std::{
    collections::{BTreeMap, BTreeSet},
    num::NonZeroU64,
    sync::Arc,
    time::Duration,
};

use brama_actors::{AccountId, Kind, ProviderId, Refusal, Route, time};
use brama_protocol::Usd;
use brama_store::Period;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    admins::Admin,
    keys::{ConfiguredKeys, Hash, Key, Keys, Origin, Rejected, has_key, hash},
    tags::tags,
};
use crate::{
    budgets::{Allowance, Budget, Owner, OwnerKind},
    quantity,
};

pub type Pattern = wildmatch::WildMatchPattern<'*', '\0'>;
/// The `[teams.*]` tables.
pub type Teams = BTreeMap<String, Budget>;

#[derive(Debug, PartialEq, Eq)]
pub struct Client {
    pub name: Arc<str>,
    pub limits: ClientLimits,
    pub allowance: Allowance,
    pub team: Option<Allowance>,
}

/// The same in the config, in the admin API and in the ledger.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
#[schema(as = Terms)]
pub struct ClientLimits {
    /// Its usage counts for this team, and against the team's budget.
    pub team: Option<String>,
    /// Routes and names, in which `*` stands for anything; without it, the client may use every model.
    pub models: Option<Vec<String>>,
    #[schema(value_type = Option<Vec<String>>)]
    pub accounts: Option<Arc<BTreeSet<AccountId>>>,
    #[serde(deserialize_with = "quantity::optional_rate")]
    #[schema(value_type = Option<u64>, minimum = 1)]
    pub requests_per_minute: Option<NonZeroU64>,
    /// Input and output tokens together.
    #[serde(deserialize_with = "quantity::optional_rate")]
    #[schema(value_type = Option<u64>, minimum = 1)]
    pub tokens_per_minute: Option<NonZeroU64>,
    pub budget_usd: Option<Usd>,
    /// Input and output tokens together.
    #[serde(deserialize_with = "quantity::optional_count")]
    pub token_budget: Option<u64>,
    pub budget_period: Period,
    /// How long its requests wait for a cure, unless they say less.
    #[serde(with = "humantime_serde")]
    #[schema(value_type = Option<String>, example = "90s")]
    pub max_wait: Option<Duration>,
    #[serde(deserialize_with = "quantity::optional_instant")]
    #[schema(value_type = Option<String>, example = "2027-06-30T00:00:00Z")]
    pub expires_at: Option<Timestamp>,
}

impl Client {
    /// `spender` is what the ledger counts its spending under.
    pub fn new(name: &str, spender: &str, limits: ClientLimits, teams: &Teams) -> Self {
        let name = Arc::<str>::from(name);
        let team = |team: &String| {
            Allowance::shared(
                OwnerKind::Team,
                team,
                teams.get(team).copied().unwrap_or_default(),
            )
        };
        Self {
            allowance: Allowance {
                owner: Owner {
                    kind: OwnerKind::Client,
                    name: name.clone(),
                    spender: spender.into(),
                },
                budget: Budget {
                    budget_usd: limits.budget_usd,
                    token_budget: limits.token_budget,
                    budget_period: limits.budget_period,
                },
                requests_per_minute: limits.requests_per_minute,
                tokens_per_minute: limits.tokens_per_minute,
            },
            team: limits.team.as_ref().map(team),
            name,
            limits,
        }
    }

    /// The unrestricted client for requests made with the admin token.
    pub fn operator() -> Self {
        Self::new(
            "operator",
            "the operator",
            ClientLimits::default(),
            &Teams::new(),
        )
    }

    /// What the ledger knows it by.
    pub const fn spender(&self) -> &Arc<str> {
        &self.allowance.owner.spender
    }

    pub fn may_use_account(&self, account: &AccountId) -> bool {
        self.limits
            .accounts
            .as_ref()
            .is_none_or(|allowed| allowed.contains(account))
    }

    /// Its own, and its team's.
    pub fn allowances(&self) -> impl Iterator<Item = &Allowance> + Clone {
        [&self.allowance].into_iter().chain(&self.team)
    }

    /// When it expired, if it has.
    pub fn expired(&self) -> Option<Timestamp> {
        self.limits.expires_at.filter(|at| *at <= Timestamp::now())
    }

    pub fn ensure_unexpired(&self) -> Result<(), Refusal> {
        let Some(at) = self.expired() else {
            return Ok(());
        };
        Err(key_ended(
            &self.name,
            &format!("expired at {}", time::utc(at)),
        ))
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

    /// Whether `name` may resolve to `route`. A name on the allowlist gives all that it stands for.
    pub fn may_select(&self, route: &Route, name: &str) -> bool {
        self.may_use_route(route) || self.may_use(name)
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
            || self.may_use(name)
    }
}

fn key_ended(client: &str, fate: &str) -> Refusal {
    Refusal::new(
        Kind::Unauthenticated,
        format!("the key of client '{client}' {fate}"),
    )
}
