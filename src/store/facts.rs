//! An account's record as rows: one for each part, so that a change rewrites only that part.

use std::collections::{BTreeMap, HashMap};

use brama_actors::{AccountId, Record};
use serde::Serialize;
use sqlx::{query, query_as};

use super::{Connection, Db};

/// The new value of each changed fact; `None` deletes it.
pub(super) type Changes = BTreeMap<(AccountId, String), Option<String>>;

fn facts(record: &Record) -> BTreeMap<String, String> {
    fn fact(name: impl Into<String>, value: &impl Serialize) -> Option<(String, String)> {
        Some((name.into(), serde_json::to_string(value).ok()?))
    }
    let blocks = record.blocks.iter().map(|block| {
        let key = serde_json::to_string(&(block.cause, &block.model)).ok()?;
        fact(format!("block {key}"), block)
    });
    let parts = [
        fact("credential", &record.credential),
        fact("retirement", &record.retirement),
        fact("sign_ins", &record.sign_ins),
        fact("windows", &record.windows),
        fact("unread", &record.unread),
    ];
    parts.into_iter().chain(blocks).flatten().collect()
}

fn restore(record: &mut Record, name: &str, value: &str) -> serde_json::Result<()> {
    match name {
        "credential" => record.credential = serde_json::from_str(value)?,
        "retirement" => record.retirement = serde_json::from_str(value)?,
        "sign_ins" => record.sign_ins = serde_json::from_str(value)?,
        "windows" => record.windows = serde_json::from_str(value)?,
        "unread" => record.unread = serde_json::from_str(value)?,
        _ => record.blocks.push(serde_json::from_str(value)?),
    }
    Ok(())
}

pub(super) fn changes(account: &AccountId, old: &Record, new: &Record) -> Changes {
    let (mut old, mut changes) = (facts(old), Changes::new());
    for (name, value) in facts(new) {
        if old.remove(&name).as_ref() != Some(&value) {
            changes.insert((account.clone(), name), Some(value));
        }
    }
    changes.extend(old.into_keys().map(|name| ((account.clone(), name), None)));
    changes
}

pub(super) async fn read(db: &Db) -> sqlx::Result<HashMap<AccountId, Record>> {
    let rows = query_as("SELECT account, name, value FROM facts").fetch_all(db);
    let rows: Vec<(String, String, String)> = rows.await?;
    let mut records = HashMap::new();
    for (account, name, value) in rows {
        let record = records.entry(account.as_str().into()).or_default();
        restore(record, &name, &value).map_err(super::undecodable)?;
    }
    Ok(records)
}

pub(super) async fn write(db: &mut Connection, changes: &Changes) -> sqlx::Result<()> {
    for ((account, name), value) in changes {
        let change = match value {
            Some(value) => query(
                "INSERT INTO facts (value, account, name) VALUES ($1, $2, $3)
                 ON CONFLICT (account, name) DO UPDATE SET value = $1",
            )
            .bind(value),
            None => query("DELETE FROM facts WHERE account = $1 AND name = $2"),
        };
        change.bind(&**account).bind(name).execute(&mut *db).await?;
    }
    Ok(())
}
