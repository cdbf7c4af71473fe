//! The ledger: read from memory, and written behind by one task, so that no served request waits
//! for the disk. A refusal does wait, through [`Ledger::durable`].

mod accounts;
mod client_keys;
mod facts;
mod grants;
mod history;
mod journal;
mod open;
mod pins;
mod settings;
mod totals;
mod usage;
mod writer;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use brama_actors::{
    AccountId, Record,
    ports::{Job, Ledger},
};
use tokio::sync::{Notify, watch};

pub use self::{
    accounts::{Definition, Holds},
    client_keys::StoredKey,
    grants::GrantRow,
    journal::{Decider, Decision},
    open::StoreError,
    pins::Pin,
    totals::Measured,
    usage::{Bucket, Grouping, HOUR_MS, UsageRow},
    writer::Writer,
};
use crate::state_dir::{self, StateDir};

type Db = sqlx::SqlitePool;
type Connection = sqlx::SqliteConnection;
type Row = sqlx::sqlite::SqliteRow;

/// A disk that hangs must not turn every refusal into silence.
const LONGEST_WAIT_FOR_DISK: Duration = Duration::from_secs(5);
/// Journal lines kept while the disk refuses them.
const MOST_UNWRITTEN_LINES: usize = 10_000;

pub struct Store {
    db: Db,

    books: Mutex<Books>,
    urgent: Notify,
    progress: watch::Sender<Progress>,
}

#[derive(Default)]
struct Books {
    records: HashMap<AccountId, Record>,
    totals: totals::Totals,
    spending: usage::Spending,
    unwritten: Batch,
    /// Counts the changes that someone may wait for.
    saves: u64,
}

#[derive(Default)]
struct Batch {
    facts: facts::Changes,
    totals: totals::Totals,
    hours: usage::Hours,
    spending: usage::Spending,
    walks: history::Walks,
    pins: pins::Changes,
    journal: Vec<String>,
}

#[derive(Default)]
struct Progress {
    saves_written: u64,
    /// Why the last write failed.
    trouble: Option<String>,
}

impl Store {
    pub async fn open(state: &StateDir) -> Result<(Arc<Self>, Writer), StoreError> {
        let path = state.file(state_dir::LEDGER);
        let db = open::open(&path).await?;
        let damaged = |error| StoreError::damaged(&path, error);
        let books = Books {
            records: facts::read(&db).await.map_err(damaged)?,
            totals: totals::read(&db).await.map_err(damaged)?,
            spending: usage::read_spending(&db).await.map_err(damaged)?,
            ..Books::default()
        };
        let store = Arc::new(Self {
            db,

            books: Mutex::new(books),
            urgent: Notify::new(),
            progress: watch::Sender::default(),
        });
        store.release_all().await?;
        Ok((
            store.clone(),
            Writer::start(store, state.file(state_dir::JOURNAL)),
        ))
    }

    pub fn measured(&self, account: &AccountId) -> Measured {
        self.books()
            .totals
            .get(account)
            .copied()
            .unwrap_or_default()
    }

    pub fn journal(&self, decision: Decision<'_>) {
        let line = decision.line(jiff::Timestamp::now());
        let mut books = self.books();
        if books.unwritten.journal.len() < MOST_UNWRITTEN_LINES {
            books.unwritten.journal.push(line);
            self.hurry(&mut books);
        }
    }

    /// Why changes are being kept in memory only, if they are.
    pub fn trouble(&self) -> Option<String> {
        self.progress.borrow().trouble.clone()
    }

    /// For a report that reads the database and must not lag the memory.
    async fn flush(&self) {
        self.hurry(&mut self.books());
        self.durable().await;
    }

    fn hurry(&self, books: &mut Books) {
        books.saves += 1;
        self.urgent.notify_one();
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ledger for Store {
    fn record(&self, account: &AccountId) -> Record {
        self.books()
            .records
            .get(account)
            .cloned()
            .unwrap_or_default()
    }

    fn save(&self, account: &AccountId, record: &Record) {
        let mut books = self.books();
        let old = books
            .records
            .insert(account.clone(), record.clone())
            .unwrap_or_default();
        books
            .unwritten
            .facts
            .extend(facts::changes(account, &old, record));
        self.hurry(&mut books);
    }

    fn durable(&self) -> Job<'_, ()> {
        let (saves, mut progress) = (self.books().saves, self.progress.subscribe());
        Box::pin(async move {
            let settled = progress.wait_for(|at| at.saves_written >= saves || at.trouble.is_some());
            let _ = tokio::time::timeout(LONGEST_WAIT_FOR_DISK, settled).await;
        })
    }
}

fn undecodable(error: serde_json::Error) -> sqlx::Error {
    sqlx::Error::Decode(error.into())
}
