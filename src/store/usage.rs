//! What each account has been asked, and what that cost in tokens.

use std::collections::HashMap;

use brama_actors::AccountId;
use serde::{Deserialize, Serialize};
use sqlx::{Row, query};

use super::{Connection, Db};

pub(super) type Totals = HashMap<AccountId, Measured>;

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Measured {
    pub requests: u64,
    pub failures: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Calls whose token counts the provider did not give in full.
    pub unmeasured_calls: u64,
}

impl Measured {
    pub(super) fn add(&mut self, more: Self) {
        self.requests += more.requests;
        self.failures += more.failures;
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
        self.unmeasured_calls += more.unmeasured_calls;
    }
}

pub(super) async fn read(db: &Db) -> sqlx::Result<Totals> {
    let mut totals = Totals::new();
    for row in query("SELECT * FROM usage_totals").fetch_all(db).await? {
        let count = |column| row.try_get(column).map(i64::unsigned_abs);
        let measured = Measured {
            requests: count("requests")?,
            failures: count("failures")?,
            input_tokens: count("input_tokens")?,
            output_tokens: count("output_tokens")?,
            unmeasured_calls: count("unmeasured_calls")?,
        };
        totals.insert(row.try_get::<&str, _>("account")?.into(), measured);
    }
    Ok(totals)
}

pub(super) async fn add(db: &mut Connection, added: &Totals) -> sqlx::Result<()> {
    for (account, added) in added {
        query(
            "INSERT INTO usage_totals AS total
                 (account, requests, failures, input_tokens, output_tokens, unmeasured_calls)
             VALUES ($1, $2, $3, $4, $5, $6)
             ON CONFLICT (account) DO UPDATE SET
                 requests = total.requests + $2,
                 failures = total.failures + $3,
                 input_tokens = total.input_tokens + $4,
                 output_tokens = total.output_tokens + $5,
                 unmeasured_calls = total.unmeasured_calls + $6",
        )
        .bind(&**account)
        .bind(added.requests.cast_signed())
        .bind(added.failures.cast_signed())
        .bind(added.input_tokens.cast_signed())
        .bind(added.output_tokens.cast_signed())
        .bind(added.unmeasured_calls.cast_signed())
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}
