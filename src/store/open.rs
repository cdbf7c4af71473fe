//! Opens the database, and touches nothing in one that is damaged or from a newer Brama.

use std::{
    fmt::{self, Display},
    path::{Path, PathBuf},
    time::Duration,
};

use secrecy::{ExposeSecret, SecretString};
use sqlx::{
    ConnectOptions, Connection, Executor, SqlSafeStr,
    any::AnyPoolOptions,
    migrate::{MigrateError, Migration, MigrationType, Migrator},
    sqlite::SqliteConnectOptions,
};

use super::Db;
use crate::state_dir::private_file;

/// Released migrations never change; a new format is a new entry. Each runs on both engines.
const MIGRATIONS: &[(&str, &str)] = &[("ledger", include_str!("migrations/0001_ledger.sql"))];
const SQLITE_SESSION: &str = "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL";
/// A node that stalls inside a transaction must not hold the others up for long.
const POSTGRES_SESSION: &str = "SET idle_in_transaction_session_timeout = '5s'";

#[derive(Clone, Debug)]
pub enum Location {
    Sqlite(PathBuf),
    /// The URL may hold a password, so it is never shown.
    Postgres(SecretString),
}

#[derive(Debug, thiserror::Error)]
pub enum StoreError {
    #[error(
        "{0} is damaged ({1}) and was left as it is; restore it from a backup, or move it aside to start with an empty ledger"
    )]
    Damaged(String, String),
    #[error("{0} was written by a newer Brama; run that version")]
    Newer(String),
    #[error("{0} cannot be opened: {1}")]
    Unusable(String, String),
    #[error("{0} already holds a ledger; give it an empty one")]
    NotEmpty(String),
    #[error("the ledger is unavailable: {0}")]
    Query(#[from] sqlx::Error),
}

impl Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sqlite(path) => write!(f, "the database {}", path.display()),
            Self::Postgres(_) => f.write_str("the PostgreSQL database"),
        }
    }
}

impl Location {
    pub const fn is_shared(&self) -> bool {
        matches!(self, Self::Postgres(_))
    }

    pub(super) fn damaged(&self, cause: impl Display) -> StoreError {
        StoreError::Damaged(self.to_string(), cause.to_string())
    }

    pub(super) fn unusable(&self, cause: impl Display) -> StoreError {
        StoreError::Unusable(self.to_string(), cause.to_string())
    }

    /// Creates it if need be, and brings it to the current format. PostgreSQL's migrations run
    /// under a lock, so nodes may start together.
    pub(super) async fn open(&self) -> Result<Db, StoreError> {
        if let Self::Sqlite(path) = self {
            // SQLite gives its side files the mode of this one.
            private_file()
                .create(true)
                .append(true)
                .open(path)
                .map_err(|error| self.unusable(error))?;
        }
        let db = self.connect().await?;
        match migrator().run(&db).await {
            Ok(()) => Ok(db),
            Err(MigrateError::VersionMissing(_)) => Err(StoreError::Newer(self.to_string())),
            Err(error) => Err(self.unusable(error)),
        }
    }

    pub(super) async fn connect(&self) -> Result<Db, StoreError> {
        sqlx::any::install_default_drivers();
        let (url, session, pool) = match self {
            Self::Sqlite(path) => {
                self.check(path).await?;
                // One connection: writers would only wait for each other.
                let pool = AnyPoolOptions::new()
                    .max_connections(1)
                    .test_before_acquire(false);
                let pool = pool
                    .idle_timeout(None)
                    .max_lifetime(None)
                    .acquire_timeout(Duration::from_secs(10));
                let path = std::path::absolute(path)
                    .ok()
                    .and_then(|path| url::Url::from_file_path(path).ok());
                (
                    format!("sqlite://{}", path.as_ref().map_or("", url::Url::path)),
                    SQLITE_SESSION,
                    pool,
                )
            }
            Self::Postgres(url) => {
                let pool = AnyPoolOptions::new()
                    .max_connections(4)
                    .acquire_timeout(Duration::from_secs(3));
                (url.expose_secret().to_owned(), POSTGRES_SESSION, pool)
            }
        };
        if self.is_shared() {
            // A pool would only say that it timed out; one connection says why.
            let first =
                tokio::time::timeout(Duration::from_secs(10), sqlx::AnyConnection::connect(&url))
                    .await;
            let first = first
                .map_err(|error| self.unusable(error))?
                .map_err(|error| self.unusable(error))?;
            first.close().await?;
        }
        let pool = pool.after_connect(move |connection, _| {
            Box::pin(async move { connection.execute(session).await.map(drop) })
        });
        pool.connect(&url)
            .await
            .map_err(|error| self.unusable(error))
    }

    /// Read-only, because even closing a writable connection may rewrite the file.
    async fn check(&self, path: &Path) -> Result<(), StoreError> {
        let verdict: sqlx::Result<String> = async {
            let mut connection = SqliteConnectOptions::new()
                .filename(path)
                .read_only(true)
                .connect()
                .await?;
            let verdict = sqlx::query_scalar("PRAGMA quick_check(1)")
                .fetch_one(&mut connection)
                .await;
            connection.close().await.and(verdict)
        }
        .await;
        match verdict {
            Ok(verdict) if verdict == "ok" => Ok(()),
            Ok(verdict) => Err(self.damaged(verdict.replace('\n', " "))),
            Err(error) if is_corruption(&error) => Err(self.damaged(error)),
            Err(error) => Err(self.unusable(error)),
        }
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
        Migration::new(
            version,
            (*name).into(),
            MigrationType::Simple,
            sql.into_sql_str(),
            false,
        )
    });
    Migrator::with_migrations(migrations.collect())
}
