//! Each account's total requests and tokens.

use brama_actors::AccountId;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sqlx::{Row as _, query};
use utoipa::ToSchema;

use super::{Store, Topic};
use crate::database::{Connection, Db, Row};

pub(super) type Totals = HashMap<AccountId, Measured>;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize, ToSchema)]
pub struct Measured {
    pub requests: u64,
    pub failures: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Calls whose token counts the provider did not give in full.
    pub unmeasured_calls: u64,
}

impl Measured {
    pub(super) fn columns(self) -> [i64; 5] {
        [
            self.requests,
            self.failures,
            self.input_tokens,
            self.output_tokens,
            self.unmeasured_calls,
        ]
        .map(u64::cast_signed)
    }

    /// The same columns, from `first` on.
    pub(super) fn read(row: &Row, first: usize) -> sqlx::Result<Self> {
        let count = |nth| row.try_get(first + nth).map(i64::unsigned_abs);
        Ok(Self {
            requests: count(0)?,
            failures: count(1)?,
            input_tokens: count(2)?,
            output_tokens: count(3)?,
            unmeasured_calls: count(4)?,
        })
    }

    /// A correction may be negative, so sums wrap, and come out right once it is added.
    pub fn add(&mut self, more: Self) {
        self.combine(more, u64::wrapping_add);
    }

    pub(super) fn minus(mut self, less: Self) -> Self {
        self.combine(less, u64::wrapping_sub);
        self
    }

    fn combine(&mut self, other: Self, by: fn(u64, u64) -> u64) {
        self.requests = by(self.requests, other.requests);
        self.failures = by(self.failures, other.failures);
        self.input_tokens = by(self.input_tokens, other.input_tokens);
        self.output_tokens = by(self.output_tokens, other.output_tokens);
        self.unmeasured_calls = by(self.unmeasured_calls, other.unmeasured_calls);
    }
}

impl Store {
    pub fn measured(&self, account: &AccountId) -> Measured {
        let totals = &self.cache().totals;
        totals.get(account).copied().unwrap_or_default()
    }

    pub(super) async fn reset_totals(&self, account: &AccountId) -> sqlx::Result<()> {
        self.flush().await;
        let db = self.writable().await?;
        query("DELETE FROM usage_totals WHERE account = $1")
            .bind(&**account)
            .execute(db)
            .await?;
        self.cache().totals.remove(account);
        Topic::Usage.announce(db).await
    }
}

pub(super) async fn read(db: &Db) -> sqlx::Result<Totals> {
    let rows = query(
        "SELECT account, requests, failures, input_tokens, output_tokens, unmeasured_calls FROM usage_totals",
    );
    let rows = rows.fetch_all(db).await?;
    rows.iter()
        .map(|row| {
            Ok((
                row.try_get::<String, _>(0)?.as_str().into(),
                Measured::read(row, 1)?,
            ))
        })
        .collect()
}

pub(super) async fn add(db: &mut Connection, added: &Totals) -> sqlx::Result<()> {
    for (account, added) in added {
        let row = query(
            "INSERT INTO usage_totals AS total
                 (account, requests, failures, input_tokens, output_tokens, unmeasured_calls)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (account) DO UPDATE SET
                 requests = total.requests + $2,
                 failures = total.failures + $3,
                 input_tokens = total.input_tokens + $4,
                 output_tokens = total.output_tokens + $5,
                 unmeasured_calls = total.unmeasured_calls + $6",
        );
        added
            .columns()
            .into_iter()
            .fold(row.bind(&**account), |row, count| row.bind(count))
            .execute(&mut *db)
            .await?;
    }
    Ok(())
}

pub(super) fn merge(totals: &mut Totals, more: Totals) {
    for (account, usage) in more {
        totals.entry(account).or_default().add(usage);
    }
}
