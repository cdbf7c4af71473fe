//! Looks for damage in a SQLite ledger before anything is written to it.

use std::path::Path;

use futures_util::{
    FutureExt,
    future::{BoxFuture, Shared},
};
use sqlx::{
    AssertSqlSafe, ConnectOptions, Connection, SqliteConnection, query_scalar,
    sqlite::SqliteConnectOptions,
};

use super::{Location, StoreError, format};

/// The check reads every page, so for a larger file most of it is put off until the first write.
const MAX_CHECKED_AT_ONCE: u64 = 1 << 20;
const TABLES_OF_STATE: &str = "SELECT name FROM sqlite_schema WHERE type = 'table'
    AND name NOT IN ('usage_hours', 'spending', 'pins', 'walks', 'journal', 'receipts',
        'call_hours', 'request_blocks', 'stored_ids')";

/// The deferred part of the check. It runs once, when first awaited, and returns any damage found.
pub(crate) type DeferredCheck = Shared<BoxFuture<'static, Option<String>>>;

#[derive(Clone, Copy, PartialEq)]
enum Extent {
    Whole,
    WithoutHistory,
}

impl Location {
    pub(crate) async fn check(&self) -> Result<(), StoreError> {
        self.check_to(Extent::Whole).await.map(drop)
    }

    /// Defers checking a large file's history, so that startup time does not grow with it.
    pub(crate) async fn check_for_start(&self) -> Result<DeferredCheck, StoreError> {
        let is_large = matches!(self, Self::Sqlite(path)
            if path.metadata().is_ok_and(|file| file.len() > MAX_CHECKED_AT_ONCE));
        let wanted = if is_large {
            Extent::WithoutHistory
        } else {
            Extent::Whole
        };
        let checked = self.check_to(wanted).await?;
        let location = self.clone();
        let deferred = async move {
            if checked == Extent::Whole {
                return None;
            }
            match location.check().await {
                Err(damage @ StoreError::Damaged(..)) => Some(damage.to_string()),
                // A check that could not run must not forbid writing for good.
                Ok(()) | Err(_) => None,
            }
        };
        Ok(deferred.boxed().shared())
    }

    async fn check_to(&self, wanted: Extent) -> Result<Extent, StoreError> {
        let Self::Sqlite(path) = self else {
            return Ok(Extent::Whole);
        };
        match inspect(path, wanted).await {
            Ok((checked, None)) => Ok(checked),
            Ok((_, Some(damage))) => Err(self.damaged(damage.replace('\n', " "))),
            Err(error) if is_corruption(&error) => Err(self.damaged(error)),
            Err(error) => Err(self.unusable(error)),
        }
    }
}

/// Read-only, because even closing a writable connection may rewrite the file.
async fn inspect(path: &Path, wanted: Extent) -> sqlx::Result<(Extent, Option<String>)> {
    let options = SqliteConnectOptions::new().filename(path).read_only(true);
    let mut db = options.connect().await?;
    let found = async {
        // An older format is about to be migrated, which is a write, so it is checked in full.
        if wanted == Extent::Whole || !is_current(&mut db).await {
            return Ok((Extent::Whole, damage(&mut db, "1").await?));
        }
        let tables: Vec<String> = query_scalar(TABLES_OF_STATE).fetch_all(&mut db).await?;
        for table in tables {
            let quoted = format!("'{}'", table.replace('\'', "''"));
            if let Some(damage) = damage(&mut db, &quoted).await? {
                return Ok((wanted, Some(damage)));
            }
        }
        Ok((wanted, None))
    };
    let found = found.await;
    db.close().await.and(found)
}

async fn is_current(db: &mut SqliteConnection) -> bool {
    let format = query_scalar(format::QUERY).fetch_one(db).await;
    format.ok() == Some(format::CURRENT)
}

/// `scope` is a table's name, or how many faults to look for in the whole file.
async fn damage(db: &mut SqliteConnection, scope: &str) -> sqlx::Result<Option<String>> {
    let check = query_scalar(AssertSqlSafe(format!("PRAGMA quick_check({scope})")));
    let verdict: String = check.fetch_one(db).await?;
    Ok((verdict != "ok").then_some(verdict))
}

fn is_corruption(error: &sqlx::Error) -> bool {
    const SQLITE_CORRUPT: u32 = 11;
    const SQLITE_NOTADB: u32 = 26;
    let code = error
        .as_database_error()
        .and_then(|error| error.code()?.parse::<u32>().ok());
    code.is_some_and(|code| matches!(code & 0xff, SQLITE_CORRUPT | SQLITE_NOTADB))
}
