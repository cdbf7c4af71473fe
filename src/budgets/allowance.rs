//! Who may spend, and how much.

use std::{fmt, num::NonZeroU64, sync::Arc};

use brama_actors::{Kind, OverBudget, Refusal, Route, time};
use brama_protocol::Usd;
use brama_store::{Amount, Period};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::quantity;

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowance {
    pub owner: Owner,
    pub budget: Budget,
    pub requests_per_minute: Option<NonZeroU64>,
    pub tokens_per_minute: Option<NonZeroU64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Owner {
    pub kind: OwnerKind,
    pub name: Arc<str>,
    /// What the ledger counts its spending under.
    pub spender: Arc<str>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum OwnerKind {
    Client,
    Team,
    Account,
}

/// Also a `[teams.*]` table, and a team's budget in the ledger.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budget {
    pub budget_usd: Option<Usd>,
    #[serde(deserialize_with = "quantity::optional_count")]
    pub token_budget: Option<u64>,
    pub budget_period: Period,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Unit {
    Tokens,
    Dollars,
}

impl Allowance {
    /// A team's or an account's. No client's name has a space, so its spender is no client's.
    pub fn shared(kind: OwnerKind, name: &str, budget: Budget) -> Self {
        Self {
            owner: Owner {
                kind,
                name: name.into(),
                spender: format!("{} {name}", kind.name()).into(),
            },
            budget,
            requests_per_minute: None,
            tokens_per_minute: None,
        }
    }

    /// Whether a call has to hold part of it. A call that is not `paid` for holds no dollars.
    pub const fn limits_calls(&self, is_paid: bool) -> bool {
        self.budget.token_budget.is_some()
            || self.tokens_per_minute.is_some()
            || is_paid && self.budget.budget_usd.is_some()
    }

    pub fn ensure_left(&self, unit: Unit, settled: Amount) -> Result<(), Refusal> {
        let Some(over) = self.over(unit, settled) else {
            return Ok(());
        };
        Err(Refusal {
            retry_after: over.until.map(|turn| time::until(turn, Timestamp::now())),
            ..Refusal::new(Kind::BudgetExhausted, &*over.cause)
        })
    }

    /// `None` while some of the budget is left.
    pub fn over(&self, unit: Unit, settled: Amount) -> Option<OverBudget> {
        (unit.of(settled) >= self.budget.limit(unit)?).then(|| OverBudget {
            cause: self.describe(unit, settled).into(),
            until: self.budget.budget_period.turns_after(Timestamp::now()),
            is_held: false,
        })
    }

    /// How much of the budget is spent, and when it starts again.
    pub fn describe(&self, unit: Unit, spent: Amount) -> String {
        let limit = unit.show(self.budget.limit(unit).unwrap_or_default());
        let spent = match unit {
            Unit::Tokens => spent.tokens.to_string(),
            Unit::Dollars => unit.show(spent.cost),
        };
        let period = self.budget.budget_period;
        let when = match period.turns_after(Timestamp::now()) {
            Some(turn) => format!(
                "for the {}; the next begins at {}",
                period.name(),
                time::utc(turn)
            ),
            None => "in total; this budget does not start again".into(),
        };
        format!("{} has spent {spent} of its {limit} {when}", self.owner)
    }

    /// Why a dollar budget cannot pay for `route`, and what to set.
    pub fn unpriced(&self, route: &Route) -> String {
        format!(
            "{route} has no known price, and {} has a budget in dollars; set price = {{ input = N, \
             output = N }}, in dollars for a million tokens (or per_image, per_minute or \
             characters), under [models.\"{route}\"]",
            self.owner
        )
    }
}

impl Budget {
    pub fn limit(&self, unit: Unit) -> Option<u64> {
        match unit {
            Unit::Tokens => self.token_budget,
            Unit::Dollars => self.budget_usd.map(Usd::nanos),
        }
    }

    /// Each limit that is set.
    pub fn limits(&self) -> impl Iterator<Item = (Unit, u64)> {
        [Unit::Dollars, Unit::Tokens]
            .into_iter()
            .filter_map(|unit| Some((unit, self.limit(unit)?)))
    }
}

impl Unit {
    pub const fn of(self, amount: Amount) -> u64 {
        match self {
            Self::Tokens => amount.tokens,
            Self::Dollars => amount.cost,
        }
    }

    pub const fn name(self) -> &'static str {
        match self {
            Self::Tokens => "tokens",
            Self::Dollars => "usd",
        }
    }

    pub fn show(self, figure: u64) -> String {
        match self {
            Self::Tokens => format!("{figure} tokens"),
            Self::Dollars => Usd::from_nanos(figure).to_string(),
        }
    }
}

impl OwnerKind {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Team => "team",
            Self::Account => "account",
        }
    }
}

impl fmt::Display for Owner {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} '{}'", self.kind.name(), self.name)
    }
}
