//! All that Brama keeps on disk: the ledger, on SQLite or PostgreSQL, and the state folder.
//!
//! No other crate talks to a database. [`Store`] is the way in.

mod database;
mod ledger;
pub mod state_dir;

pub use self::{
    database::{DbError, DbResult, Location, StoreError, copy, keep_revocations},
    ledger::{
        AccountDefinition, Amount, Bucket, CallUsage, Decider, Decision, Figures, FormerKey,
        GrantRow, Grouping, HOUR_MS, Job, LogEntry, LogFilter, Lost, Measured, Period,
        PeriodLabels, Pin, Retention, Store, StoredCredential, StoredId, StoredKey, Tally, Texts,
        Topic, UsageFilter, Writer, ensure_reserve_is_empty,
    },
};
