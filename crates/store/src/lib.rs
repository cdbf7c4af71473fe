//! All that Brama keeps on disk: the ledger, on SQLite or PostgreSQL, and the state folder.
//!
//! No other crate talks to a database. [`Store`] is the way in.

mod database;
mod ledger;
pub mod state_dir;

pub use self::{
    database::{DbError, DbResult, Location, StoreError, copy},
    ledger::{
        AccountDefinition, Bucket, CallUsage, Decider, Decision, GrantRow, Grouping, HOUR_MS, Lost,
        Measured, Pin, Spent, Store, StoredCredential, StoredKey, Topic, UsageRow, Writer,
        ensure_reserve_is_empty,
    },
};
