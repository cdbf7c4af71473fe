//! An account's record as rows: one for each part, so that two nodes can change different parts.
//!
//! A change applies if it starts from the stored value, or else if its weight is at least the
//! stored one. A block's weight is its end time; any other part's is when it was made.

use std::collections::{BTreeMap, HashMap};

use brama_actors::{AccountId, Record};
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use sqlx::{query, query_as};

use crate::database::{Connection, Db};

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct Fact {
    json: String,
    weight: i64,
}

pub(super) type Facts = BTreeMap<String, Fact>;
pub(super) type Changes = BTreeMap<AccountId, BTreeMap<String, Change>>;

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Change {
    from: Option<String>,
    /// `None` deletes the fact.
    to: Option<Fact>,
}

fn facts(record: &Record) -> Facts {
    fn fact(
        name: impl Into<String>,
        value: &impl Serialize,
        weight: Timestamp,
    ) -> Option<(String, Fact)> {
        Some((
            name.into(),
            Fact {
                json: serde_json::to_string(value).ok()?,
                weight: weight.as_millisecond(),
            },
        ))
    }
    let blocks = record.blocks.iter().map(|block| {
        let key = match &block.endpoint {
            Some(endpoint) => serde_json::json!([block.cause, block.model, endpoint]),
            None => serde_json::json!([block.cause, block.model]),
        };
        fact(format!("block {key}"), block, block.until)
    });
    // Sign-ins are weighted by their own time. Any node that serves a request edits its copy of the
    // last run, and a stale copy must not overwrite the run's result.
    let attempt = record.sign_ins.last_attempt.as_ref();
    let run = record.sign_ins.last_run.as_ref();
    let now = Timestamp::now();
    let parts = [
        fact("credential", &record.credential, now),
        fact("retirement", &record.retirement, now),
        attempt.and_then(|attempt| fact("last_attempt", attempt, attempt.ended)),
        run.and_then(|run| fact("last_run", run, run.at)),
        fact("windows", &record.windows, now),
        fact("unread", &record.unread, now),
    ];
    parts.into_iter().chain(blocks).flatten().collect()
}

pub(super) fn record(facts: &Facts) -> serde_json::Result<Record> {
    let mut record = Record::default();
    for (name, Fact { json, .. }) in facts {
        match name.as_str() {
            "credential" => record.credential = serde_json::from_str(json)?,
            "retirement" => record.retirement = serde_json::from_str(json)?,
            "last_attempt" => record.sign_ins.last_attempt = serde_json::from_str(json)?,
            "last_run" => record.sign_ins.last_run = serde_json::from_str(json)?,
            "windows" => record.windows = serde_json::from_str(json)?,
            "unread" => record.unread = serde_json::from_str(json)?,
            block if block.starts_with("block ") => record.blocks.push(serde_json::from_str(json)?),
            // From a newer node, during an upgrade.
            _ => {}
        }
    }
    Ok(record)
}

pub(super) fn changes(account: &AccountId, before: &Record, after: &Record) -> Changes {
    let mut before = facts(before);
    let mut changes = BTreeMap::new();
    for (name, to) in facts(after) {
        let from = before.remove(&name).map(|fact| fact.json);
        if from.as_ref() != Some(&to.json) {
            changes.insert(name, Change { from, to: Some(to) });
        }
    }
    for (name, gone) in before {
        let from = Some(gone.json);
        changes.insert(name, Change { from, to: None });
    }
    let changed = (!changes.is_empty()).then(|| (account.clone(), changes));
    changed.into_iter().collect()
}

/// Merges consecutive changes into one, from the first's old value to the second's new one.
pub(super) fn chain(earlier: &mut Changes, later: Changes) {
    for (account, later) in later {
        let earlier = earlier.entry(account).or_default();
        for (name, change) in later {
            earlier
                .entry(name)
                .and_modify(|earlier| earlier.to.clone_from(&change.to))
                .or_insert(change);
        }
    }
}

fn each(changes: &Changes) -> Vec<(&AccountId, &String, &Change)> {
    let of_accounts = changes.iter().flat_map(|(account, changes)| {
        changes
            .iter()
            .map(move |(name, change)| (account, name, change))
    });
    of_accounts.collect()
}

/// In memory, exactly what [`write`] does in the database.
pub(super) fn apply(all: &mut HashMap<AccountId, Facts>, changes: &Changes) {
    for (account, name, Change { from, to }) in each(changes) {
        let facts = all.entry(account.clone()).or_default();
        let wins = facts.get(name).is_none_or(|stored| {
            Some(&stored.json) == from.as_ref()
                || to.as_ref().is_some_and(|to| to.weight >= stored.weight)
        });
        match to {
            Some(to) if wins => drop(facts.insert(name.clone(), to.clone())),
            None if wins => drop(facts.remove(name)),
            _ => {}
        }
    }
}

pub(super) async fn read(db: &Db) -> sqlx::Result<HashMap<AccountId, Facts>> {
    let rows = query_as("SELECT account, name, value, weight FROM facts").fetch_all(db);
    let rows: Vec<(String, String, String, i64)> = rows.await?;
    let mut all = HashMap::<_, Facts>::new();
    for (account, name, json, weight) in rows {
        all.entry(account.as_str().into())
            .or_default()
            .insert(name, Fact { json, weight });
    }
    Ok(all)
}

pub(super) async fn write(db: &mut Connection, changes: &Changes) -> sqlx::Result<()> {
    for (account, name, Change { from, to }) in each(changes) {
        let change = query(match to {
            Some(_) => {
                "INSERT INTO facts AS held (account, name, value, weight) VALUES ($1, $2, $4, $5)
                 ON CONFLICT (account, name) DO UPDATE SET value = $4, weight = $5
                 WHERE held.value = $3 OR held.weight <= $5"
            }
            None => "DELETE FROM facts WHERE account = $1 AND name = $2 AND value = $3",
        });
        let change = change
            .bind(&**account)
            .bind(name)
            .bind(from.as_deref().unwrap_or_default());
        match to {
            Some(to) => change.bind(&to.json).bind(to.weight),
            None => change,
        }
        .execute(&mut *db)
        .await?;
    }
    Ok(())
}
