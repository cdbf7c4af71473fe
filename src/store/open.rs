//! Opens the database, and touches nothing in one that is damaged or from a newer Brama.

use std::{
    fmt::Display,
    path::{Path, PathBuf},
};

use sqlx::{
    ConnectOptions, Connection, SqlSafeStr,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
    sqlite::{SqliteConnectOptions, SqliteJournalMode, SqlitePoolOptions, SqliteSynchronous},
};

use super::Db;
use crate::state_dir::private_file;

const LONGEST_WAIT_FOR_CONNECTION: std::time::Duration = std::time::Duration::from_secs(10);
/// Released migrations never change; a new format is a new entry.
const MIGRATIONS: &[(&str, &str)] = &[("ledger", include_str!("migrations/0001_ledger.sql"))];

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "the database {path} is damaged ({cause}) and was left as it is; restore it from a backup, \
         or move it aside to start with an empty ledger"
    )]
    Damaged { path: PathBuf, cause: String },
    #[error("the database {path} was written by a newer Brama; run that version")]
    Newer { path: PathBuf },
    #[error("the database {path} cannot be opened: {cause}")]
    Unusable { path: PathBuf, cause: String },
    #[error("the ledger is unavailable: {0}")]
    Query(#[from] sqlx::Error),
}

impl StoreError {
    pub(super) fn damaged(path: &Path, cause: impl Display) -> Self {
        let (path, cause) = (path.into(), cause.to_string());
        Self::Damaged { path, cause }
    }

    fn unusable(path: &Path, cause: impl Display) -> Self {
        let (path, cause) = (path.into(), cause.to_string());
        Self::Unusable { path, cause }
    }
}

pub(super) async fn open(path: &Path) -> Result<Db, StoreError> {
    // SQLite gives its side files the mode of this one.
    let created = private_file().create(true).append(true).open(path);
    created.map_err(|error| StoreError::unusable(path, error))?;
    let options = SqliteConnectOptions::new()
        .filename(path)
        .disable_statement_logging();
    check(path, &options).await?;

    let options = options
        .journal_mode(SqliteJournalMode::Wal)
        .synchronous(SqliteSynchronous::Full);
    // One connection: writers would only wait for each other.
    let pool = SqlitePoolOptions::new()
        .max_connections(1)
        .test_before_acquire(false);
    let pool = pool
        .idle_timeout(None)
        .max_lifetime(None)
        .acquire_timeout(LONGEST_WAIT_FOR_CONNECTION);
    let db = pool
        .connect_with(options)
        .await
        .map_err(|error| StoreError::unusable(path, error))?;
    match migrator().run(&db).await {
        Ok(()) => Ok(db),
        Err(MigrateError::VersionMissing(_)) => Err(StoreError::Newer { path: path.into() }),
        Err(error) => Err(StoreError::unusable(path, error)),
    }
}

/// Read-only, because even closing a writable connection may rewrite the file.
async fn check(path: &Path, options: &SqliteConnectOptions) -> Result<(), StoreError> {
    let verdict: sqlx::Result<String> = async {
        let mut connection = options.clone().read_only(true).connect().await?;
        let check = sqlx::query_scalar("PRAGMA quick_check(1)");
        let verdict = check.fetch_one(&mut connection).await;
        connection.close().await.and(verdict)
    }
    .await;
    match verdict {
        Ok(verdict) if verdict == "ok" => Ok(()),
        Ok(verdict) => Err(StoreError::damaged(path, verdict.replace('\n', " "))),
        Err(error) if is_corruption(&error) => Err(StoreError::damaged(path, error)),
        Err(error) => Err(StoreError::unusable(path, error)),
    }
}

fn is_corruption(error: &sqlx::Error) -> bool {
    const SQLITE_CORRUPT: u32 = 11;
    const SQLITE_NOTADB: u32 = 26;
    let code = error
        .as_database_error()
        .and_then(|error| error.code()?.parse::<u32>().ok());
    code.is_some_and(|code| matches!(code & 0xff, SQLITE_CORRUPT | SQLITE_NOTADB))
}

fn migrator() -> Migrator {
    let migrations = (1..).zip(MIGRATIONS).map(|(version, (name, sql))| {
        let sql = sql.into_sql_str();
        Migration::new(version, (*name).into(), MigrationType::Simple, sql, false)
    });
    Migrator::with_migrations(migrations.collect())
}
