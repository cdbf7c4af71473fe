//! The database beneath the ledger: opening, checking, migrating and copying it.

pub mod check;
mod db;
mod format;
mod open;
mod revocations;
pub mod sums;
mod transfer;

pub(crate) use self::db::Db;
pub use self::{
    open::{Location, StoreError},
    revocations::keep_revocations,
    transfer::copy,
};

/// A query that failed, or got no answer in time.
pub type DbError = sqlx::Error;
pub type DbResult<T> = Result<T, DbError>;

pub(crate) type Connection = sqlx::AnyConnection;
pub(crate) type Row = sqlx::any::AnyRow;

pub(crate) fn undecodable(error: serde_json::Error) -> sqlx::Error {
    sqlx::Error::Decode(error.into())
}
