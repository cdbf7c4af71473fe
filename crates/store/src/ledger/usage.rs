//! Usage by the hour, client, model and account, and what each client has spent of its budget.

use std::{collections::HashMap, sync::Arc};

use brama_actors::AccountId;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{Row, query, query_as};
use utoipa::ToSchema;

use super::{Measured, Store};
use crate::database::{Connection, Db};

pub const HOUR_MS: i64 = 60 * 60 * 1000;
/// While the ledger cannot be written, further rows are lost; the totals are not.
const MAX_UNWRITTEN_ROWS: usize = 100_000;
const MAX_ROWS: i64 = 100_000;

pub(super) type Hours = HashMap<Bucket, (Measured, u64)>;
/// By client and period.
pub(super) type Spending = HashMap<(Arc<str>, String), u64>;

#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Bucket {
    pub hour: i64,
    pub client: Arc<str>,
    pub model: Arc<str>,
    pub account: AccountId,
}

/// What one provider call has used.
pub struct CallUsage {
    pub bucket: Bucket,
    /// `None` for a client without a budget.
    pub budget_period: Option<String>,
    /// What the provider stated. An account's totals hold only this.
    pub measured: Measured,
    pub cached_tokens: u64,
    /// Estimates for what the provider did not state. Usage rows and budgets both count them.
    pub estimated_input: u64,
    pub estimated_output: u64,
    pub is_running: bool,
}

/// Tokens charged to a budget in one period.
#[derive(Clone, Copy)]
pub struct Spent {
    pub settled: u64,
    /// Estimates for this node's streams that have not ended.
    pub running: u64,
}

#[derive(Clone, Copy, Default)]
pub struct Grouping {
    pub client: bool,
    pub model: bool,
    pub account: bool,
    /// The length of a row in time, if rows are by time.
    pub span_ms: Option<i64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UsageRow {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
    /// Its tokens include the estimates for its unmeasured calls.
    #[serde(flatten)]
    pub measured: Measured,
    /// Also counted in `input_tokens`.
    pub cached_tokens: u64,
}

impl CallUsage {
    const fn with_estimates(&self) -> Measured {
        Measured {
            input_tokens: self.measured.input_tokens + self.estimated_input,
            output_tokens: self.measured.output_tokens + self.estimated_output,
            ..self.measured
        }
    }

    const fn tokens(&self) -> u64 {
        let all = self.with_estimates();
        all.input_tokens + all.output_tokens
    }

    const fn running_tokens(&self) -> u64 {
        if self.is_running { self.tokens() } else { 0 }
    }
}

impl Spent {
    pub const fn total(self) -> u64 {
        self.settled + self.running
    }
}

impl Store {
    /// Counts a call, in place of what was counted for it `earlier` in the same bucket.
    pub fn count(&self, call: &CallUsage, earlier: Option<&CallUsage>) {
        let more =
            |of: fn(&CallUsage) -> Measured| of(call).minus(earlier.map(of).unwrap_or_default());
        let more_tokens = |of: fn(&CallUsage) -> u64| of(call).wrapping_sub(earlier.map_or(0, of));
        let bucket = &call.bucket;
        let cache = &mut *self.cache();
        for totals in [&mut cache.totals, &mut cache.unwritten.totals] {
            let total = totals.entry(bucket.account.clone()).or_default();
            total.add(more(|call| call.measured));
        }
        if cache.unwritten.hours.len() < MAX_UNWRITTEN_ROWS {
            let (row, cached) = cache.unwritten.hours.entry(bucket.clone()).or_default();
            row.add(more(CallUsage::with_estimates));
            *cached = cached.wrapping_add(more_tokens(|call| call.cached_tokens));
        }
        let Some(period) = &call.budget_period else {
            return;
        };
        for (spending, tokens) in [
            (&mut cache.spending, more_tokens(CallUsage::tokens)),
            (
                &mut cache.unwritten.spending,
                more_tokens(CallUsage::tokens),
            ),
            (&mut cache.running, more_tokens(CallUsage::running_tokens)),
        ] {
            merge_spending(
                spending,
                [((bucket.client.clone(), period.clone()), tokens)],
            );
        }
    }

    pub fn spent(&self, client: &Arc<str>, period: String) -> Spent {
        let key = (client.clone(), period);
        let cache = self.cache();
        let tokens = |spending: &Spending| spending.get(&key).copied().unwrap_or_default();
        let running = tokens(&cache.running);
        Spent {
            settled: tokens(&cache.spending).saturating_sub(running),
            running,
        }
    }

    pub async fn usage(&self, by: Grouping, since_ms: i64) -> sqlx::Result<Vec<UsageRow>> {
        self.flush().await;
        let rows = query(
            "SELECT hour - hour % $1,
                 CASE WHEN $2 = 1 THEN client END, CASE WHEN $3 = 1 THEN model END, CASE WHEN $4 = 1 THEN account END,
                 CAST(SUM(requests) AS BIGINT), CAST(SUM(failures) AS BIGINT), CAST(SUM(input_tokens) AS BIGINT),
                 CAST(SUM(output_tokens) AS BIGINT), CAST(SUM(unmeasured_calls) AS BIGINT), CAST(SUM(cached_tokens) AS BIGINT)
             FROM usage_hours WHERE hour > $5 GROUP BY 1, 2, 3, 4 ORDER BY 1, 2, 3, 4 LIMIT $6",
        );
        let rows = [by.client, by.model, by.account]
            .into_iter()
            .fold(rows.bind(by.span_ms.unwrap_or(i64::MAX)), |rows, flag| {
                rows.bind(i64::from(flag))
            });
        let rows = rows
            .bind(since_ms - HOUR_MS)
            .bind(MAX_ROWS)
            .fetch_all(&self.db.for_scans())
            .await?;
        let rows = rows.iter().map(|row| {
            Ok(UsageRow {
                at_ms: by.span_ms.and(Some(row.try_get(0)?)),
                client: row.try_get(1)?,
                model: row.try_get(2)?,
                account: row.try_get(3)?,
                measured: Measured::read(row, 4)?,
                cached_tokens: row.try_get::<i64, _>(9)?.unsigned_abs(),
            })
        });
        rows.collect()
    }
}

pub(super) fn merge_spending(
    spending: &mut Spending,
    more: impl IntoIterator<Item = ((Arc<str>, String), u64)>,
) {
    for (period, tokens) in more {
        let spent = spending.entry(period).or_default();
        *spent = spent.wrapping_add(tokens);
    }
}

/// Only the periods that a budget can be in. This month's days, and `total`, sort after the month.
pub(super) async fn read_spending(db: &Db) -> sqlx::Result<Spending> {
    let month = Timestamp::now().strftime("%Y-%m").to_string();
    let rows = query_as("SELECT client, period, tokens FROM spending WHERE period >= $1");
    let rows: Vec<(String, String, i64)> = rows.bind(month).fetch_all(db).await?;
    Ok(rows
        .into_iter()
        .map(|(client, period, tokens)| ((client.into(), period), tokens.unsigned_abs()))
        .collect())
}

pub(super) async fn add(
    db: &mut Connection,
    hours: &Hours,
    spending: &Spending,
) -> sqlx::Result<()> {
    for (bucket, (added, cached)) in hours {
        let row = query(
            "INSERT INTO usage_hours AS total (hour, client, model, account, cached_tokens,
                 requests, failures, input_tokens, output_tokens, unmeasured_calls)
             VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
             ON CONFLICT (hour, client, model, account) DO UPDATE SET
                 cached_tokens = total.cached_tokens + $5,
                 requests = total.requests + $6,
                 failures = total.failures + $7,
                 input_tokens = total.input_tokens + $8,
                 output_tokens = total.output_tokens + $9,
                 unmeasured_calls = total.unmeasured_calls + $10",
        );
        let row = row
            .bind(bucket.hour)
            .bind(&*bucket.client)
            .bind(&*bucket.model)
            .bind(&*bucket.account)
            .bind(cached.cast_signed());
        added
            .columns()
            .into_iter()
            .fold(row, |row, count| row.bind(count))
            .execute(&mut *db)
            .await?;
    }
    for ((client, period), tokens) in spending {
        let row = query(
            "INSERT INTO spending AS total (client, period, tokens) VALUES ($1, $2, $3)
             ON CONFLICT (client, period) DO UPDATE SET tokens = total.tokens + $3",
        );
        row.bind(&**client)
            .bind(period)
            .bind(tokens.cast_signed())
            .execute(&mut *db)
            .await?;
    }
    Ok(())
}
