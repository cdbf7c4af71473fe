//! Which account a conversation or a piece of reasoning belongs to.

use std::sync::Arc;

use brama_actors::AccountId;
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use sqlx::{query, query_as};

use super::Store;
use crate::database::{Connection, Db};

/// Pins are only a cache, so while the ledger cannot be written, those past this are dropped.
const MAX_UNWRITTEN: usize = 65_536;
const MAX_STORED: i64 = 1_000_000;

pub(super) type Changes = HashMap<u64, Pin>;

#[derive(Clone, Serialize, Deserialize)]
pub struct Pin {
    pub account: AccountId,
    pub model: Arc<str>,
    pub at_ms: i64,
}

impl Store {
    /// The newest `limit` pins, oldest first.
    pub async fn pins(&self, limit: usize, since_ms: i64) -> sqlx::Result<Vec<(u64, Pin)>> {
        // One row for each account and model, because the driver's cost is by the row.
        let groups = query_as(
            "SELECT account, model, string_agg(mark || ' ' || used_at, ',')
             FROM (SELECT * FROM pins WHERE used_at >= $2 ORDER BY used_at DESC LIMIT $1) AS newest
             GROUP BY account, model",
        );
        let groups = groups.bind(limit as i64).bind(since_ms).fetch_all(&self.db);
        let groups: Vec<(String, String, String)> = groups.await?;
        let mut pins = Vec::new();
        for (account, model, pairs) in groups {
            let account = AccountId::from(&*account);
            let model = Arc::<str>::from(model);
            pins.extend(pairs.split(',').filter_map(|pair| {
                let (hash, at_ms) = pair.split_once(' ')?;
                let pin = Pin {
                    account: account.clone(),
                    model: model.clone(),
                    at_ms: at_ms.parse().ok()?,
                };
                Some((hash.parse::<i64>().ok()?.cast_unsigned(), pin))
            }));
        }
        pins.sort_by_key(|(_, pin)| pin.at_ms);
        Ok(pins)
    }

    pub async fn pin(&self, hash: u64) -> sqlx::Result<Option<Pin>> {
        let row = query_as("SELECT account, model, used_at FROM pins WHERE mark = $1");
        let row = row.bind(hash.cast_signed()).fetch_optional(&self.db);
        let row: Option<(String, String, i64)> = row.await?;
        Ok(row.map(|(account, model, at_ms)| Pin {
            account: account.as_str().into(),
            model: model.into(),
            at_ms,
        }))
    }

    pub fn put_pin(&self, hash: u64, pin: Pin) {
        let unwritten = &mut self.cache().unwritten.pins;
        if unwritten.len() < MAX_UNWRITTEN {
            unwritten.insert(hash, pin);
        }
    }
}

pub(super) async fn write(db: &mut Connection, changes: &Changes) -> sqlx::Result<()> {
    for (hash, pin) in changes {
        let put = query(
            "INSERT INTO pins (mark, account, model, used_at) VALUES ($1, $2, $3, $4)
             ON CONFLICT (mark) DO UPDATE SET account = $2, model = $3, used_at = $4",
        );
        let put = put.bind(hash.cast_signed()).bind(&*pin.account);
        put.bind(&*pin.model)
            .bind(pin.at_ms)
            .execute(&mut *db)
            .await?;
    }
    Ok(())
}

pub(super) async fn trim(db: &Db) -> sqlx::Result<()> {
    let surplus = query(
        "DELETE FROM pins WHERE used_at <= (SELECT used_at FROM pins ORDER BY used_at DESC LIMIT 1 OFFSET $1)",
    );
    surplus.bind(MAX_STORED).execute(db).await.map(drop)
}
