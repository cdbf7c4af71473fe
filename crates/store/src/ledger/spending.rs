//! What each key, team and account has spent in each period. Budgets are held against this.

use std::{ops, sync::Arc};

use foldhash::HashMap;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::query_as;

use super::{HOUR_MS, Period, PeriodLabels, Store};
use crate::database::{
    Connection, Db,
    sums::{Key, Sums},
};

const TABLE: Sums<2, 2> = Sums {
    table: "spending",
    keys: ["client", "period"],
    counts: ["tokens", "cost"],
};

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Amount {
    /// Input and output together.
    pub tokens: u64,
    /// In billionths of a US dollar.
    pub cost: u64,
}

/// By spender, and then by the period's label.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Spending(HashMap<Arc<str>, Vec<(Arc<str>, Amount)>>);

/// The current periods, which are worked out once a day.
#[derive(Default)]
pub(super) struct Today {
    number: i64,
    labels: PeriodLabels,
}

impl ops::Add for Amount {
    type Output = Self;

    fn add(self, more: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_add(more.tokens),
            cost: self.cost.saturating_add(more.cost),
        }
    }
}

/// It stops at zero.
impl ops::Sub for Amount {
    type Output = Self;

    fn sub(self, less: Self) -> Self {
        Self {
            tokens: self.tokens.saturating_sub(less.tokens),
            cost: self.cost.saturating_sub(less.cost),
        }
    }
}

impl Spending {
    /// A correction may be negative, so sums wrap, and come out right once it is added.
    pub fn add(&mut self, spender: &Arc<str>, periods: &[Arc<str>], more: Amount) {
        let known = self.0.entry(spender.clone()).or_default();
        for period in periods {
            match known.iter_mut().find(|(label, _)| label == period) {
                Some((_, spent)) => {
                    spent.tokens = spent.tokens.wrapping_add(more.tokens);
                    spent.cost = spent.cost.wrapping_add(more.cost);
                }
                None => known.push((period.clone(), more)),
            }
        }
    }

    pub fn charge<'a>(
        &mut self,
        spenders: impl IntoIterator<Item = &'a Arc<str>>,
        periods: &[Arc<str>],
        more: Amount,
    ) {
        for spender in spenders.into_iter().filter(|_| more != Amount::default()) {
            self.add(spender, periods, more);
        }
    }

    pub fn merge(&mut self, more: &Self) {
        for (spender, period, amount) in more.rows() {
            self.add(spender, std::slice::from_ref(period), amount);
        }
    }

    pub fn spenders(&self) -> usize {
        self.0.len()
    }

    fn rows(&self) -> impl Iterator<Item = (&Arc<str>, &Arc<str>, Amount)> {
        self.0.iter().flat_map(|(spender, periods)| {
            periods
                .iter()
                .map(move |(period, amount)| (spender, period, *amount))
        })
    }
}

impl Today {
    /// When the day turns, `spending` loses the periods that ended before the day just past.
    fn labels(&mut self, now: Timestamp, spending: &mut Spending) -> &PeriodLabels {
        let number = now.as_millisecond() / (24 * HOUR_MS);
        if number != self.number {
            let labels = Period::labels(now);
            for periods in spending.0.values_mut() {
                periods.retain(|(label, _)| labels.contains(label) || self.labels.contains(label));
            }
            *self = Self { number, labels };
        }
        &self.labels
    }
}

impl Store {
    /// The periods that a call made `now` is charged to.
    pub fn periods(&self, now: Timestamp) -> PeriodLabels {
        let cache = &mut *self.cache();
        cache.today.labels(now, &mut cache.spending).clone()
    }

    /// In the current period, by every node, and with the estimates for running streams.
    pub fn spent(&self, spender: &str, period: Period) -> Amount {
        let cache = &mut *self.cache();
        let current = &cache.today.labels(Timestamp::now(), &mut cache.spending)[period as usize];
        let mut periods = cache.spending.0.get(spender).into_iter().flatten();
        periods
            .find(|(label, _)| label == current)
            .map(|(_, spent)| *spent)
            .unwrap_or_default()
    }
}

/// Only the current periods.
pub(super) async fn read(db: &Db) -> sqlx::Result<Spending> {
    let labels = Period::labels(Timestamp::now());
    let rows = query_as(
        "SELECT client, period, tokens, cost FROM spending WHERE period IN ($1, $2, $3, $4)",
    );
    let rows = labels.iter().fold(rows, |rows, label| rows.bind(&**label));
    let rows: Vec<(String, String, i64, i64)> = rows.fetch_all(db).await?;
    let mut spending = Spending::default();
    for (spender, period, tokens, cost) in rows {
        let amount = Amount {
            tokens: tokens.unsigned_abs(),
            cost: cost.unsigned_abs(),
        };
        spending.add(&spender.into(), &[period.into()], amount);
    }
    Ok(spending)
}

pub(super) async fn add(db: &mut Connection, spending: &Spending) -> sqlx::Result<()> {
    let rows = spending.rows().map(|(spender, period, amount)| {
        (
            [Key::Text(spender), Key::Text(period)],
            [amount.tokens, amount.cost],
        )
    });
    TABLE.add(db, rows.collect()).await
}
