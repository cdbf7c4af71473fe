//! Stored walks that met a failure, journal entries, and the expiry of old history.

use std::collections::HashMap;

use brama_actors::RequestId;
use jiff::Timestamp;
use sqlx::{query, query_scalar};

use super::{Store, history_clock, requests, usage::HOUR_MS};
use crate::database::Connection;

const MAX_WALKS: i64 = 10_000;
const WALK_LIFE_MS: i64 = 7 * 24 * HOUR_MS;
const USAGE_LIFE_MS: i64 = 400 * 24 * HOUR_MS;
/// In a burst of refusals each write keeps only this many walks, which is enough to diagnose it.
const MAX_UNWRITTEN_WALKS: usize = 1000;

/// By request id: when each ended, and its JSON.
pub(super) type Walks = HashMap<String, (i64, String)>;
/// When each was made, in microseconds, and its JSON.
pub(super) type Entries = Vec<(i64, String)>;

impl Store {
    pub fn keep_walk(&self, request: RequestId, ended_at_ms: i64, walk: impl FnOnce() -> String) {
        if self.cache().unwritten.walks.len() < MAX_UNWRITTEN_WALKS {
            let walk = walk();
            self.cache()
                .unwritten
                .walks
                .insert(request.to_string(), (ended_at_ms, walk));
        }
    }

    pub async fn walk(&self, request: &str) -> sqlx::Result<Option<String>> {
        self.flush().await;
        query_scalar("SELECT walk FROM walks WHERE request_id = $1")
            .bind(request)
            .fetch_optional(&self.db)
            .await
    }

    pub async fn recent_entries(&self, limit: u16) -> sqlx::Result<Vec<String>> {
        self.newest(
            "SELECT entry FROM journal ORDER BY written_at DESC LIMIT $1",
            limit,
        )
        .await
    }

    pub async fn recent_walks(&self, limit: u16) -> sqlx::Result<Vec<String>> {
        self.newest(
            "SELECT walk FROM walks ORDER BY ended_at DESC LIMIT $1",
            limit,
        )
        .await
    }

    /// Every node's, newest first.
    async fn newest(&self, sql: &'static str, limit: u16) -> sqlx::Result<Vec<String>> {
        self.flush().await;
        query_scalar(sql)
            .bind(i64::from(limit))
            .fetch_all(&self.db)
            .await
    }
}

pub(super) async fn write(
    db: &mut Connection,
    walks: &Walks,
    entries: &[(i64, String)],
) -> sqlx::Result<()> {
    for (at, entry) in entries {
        query("INSERT INTO journal (written_at, entry) VALUES ($1, $2)")
            .bind(at)
            .bind(entry)
            .execute(&mut *db)
            .await?;
    }
    for (request, (ended_at, walk)) in walks {
        let row = query(
            "INSERT INTO walks (request_id, ended_at, walk) VALUES ($1, $2, $3)
             ON CONFLICT (request_id) DO UPDATE SET ended_at = $2, walk = $3",
        );
        row.bind(request)
            .bind(ended_at)
            .bind(walk)
            .execute(&mut *db)
            .await?;
    }
    if !walks.is_empty() {
        let surplus = query(
            "DELETE FROM walks WHERE ended_at <= (SELECT ended_at FROM walks ORDER BY ended_at DESC LIMIT 1 OFFSET $1)",
        );
        surplus.bind(MAX_WALKS).execute(db).await?;
    }
    Ok(())
}

pub(super) async fn expire(store: &Store) -> sqlx::Result<()> {
    let db = store.writable().await?;
    let now = history_clock::advance(store).await?;
    let oldest = now.saturating_sub(USAGE_LIFE_MS).max(0);
    for (removal, before) in [
        (
            "DELETE FROM walks WHERE ended_at < $1",
            now.saturating_sub(WALK_LIFE_MS),
        ),
        ("DELETE FROM journal WHERE written_at < $1", oldest * 1000),
        ("DELETE FROM usage_hours WHERE hour < $1", oldest),
        ("DELETE FROM call_hours WHERE hour < $1", oldest),
        ("DELETE FROM former_keys WHERE ends_at < $1", oldest),
        (
            "DELETE FROM node_loads WHERE written_at < $1",
            now - 24 * HOUR_MS,
        ),
        ("DELETE FROM stored_ids WHERE expires_at < $1", now),
        ("DELETE FROM receipts WHERE written_at < $1", oldest),
    ] {
        query(removal).bind(before).execute(&db.for_scans()).await?;
    }
    // A year's days, weeks and months sort before the next year, and `total` after every year.
    let year = Timestamp::from_millisecond(oldest)
        .unwrap_or_default()
        .strftime("%Y")
        .to_string();
    query("DELETE FROM spending WHERE period < $1")
        .bind(year)
        .execute(&db.for_scans())
        .await?;
    requests::expire(store, now).await?;
    super::pins::trim(db).await
}
