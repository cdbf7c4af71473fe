//! The ledger: read from memory, and written behind by one task, so that no served request waits
//! for the disk. A refusal does wait, through [`Ledger::durable`].

mod accounts;
mod client_keys;
mod facts;
mod grants;
mod history;
mod journal;
mod news;
mod open;
mod pins;
mod settings;
mod totals;
mod transfer;
mod usage;
mod writer;

use std::{
    collections::HashMap,
    path::PathBuf,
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
    news::Topic,
    open::{Location, StoreError},
    pins::Pin,
    totals::Measured,
    transfer::copy,
    usage::{Bucket, Grouping, HOUR_MS, UsageRow},
    writer::Writer,
};

type Db = sqlx::AnyPool;
type Connection = sqlx::AnyConnection;
type Row = sqlx::any::AnyRow;

/// A disk that hangs must not turn every refusal into silence.
const LONGEST_WAIT_FOR_DISK: Duration = Duration::from_secs(5);
/// Journal lines kept while the disk refuses them.
const MOST_UNWRITTEN_LINES: usize = 10_000;

pub struct Store {
    db: Db,
    /// Other nodes write to it too.
    pub is_shared: bool,
    has_news: Notify,

    books: Mutex<Books>,
    urgent: Notify,
    progress: watch::Sender<Progress>,
}

#[derive(Default)]
struct Books {
    facts: HashMap<AccountId, facts::Facts>,
    news: news::News,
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
    /// For the journal's file, and the same again for its table.
    journal: Vec<String>,
    entries: Vec<(i64, String)>,
}

#[derive(Default)]
struct Progress {
    saves_written: u64,
    /// Why the last write failed.
    trouble: Option<String>,
    contact: grants::Contact,
}

impl Store {
    pub async fn open(
        location: &Location,
        journal: PathBuf,
    ) -> Result<(Arc<Self>, Writer), StoreError> {
        let db = location.open().await?;
        let books = Books {
            facts: facts::read(&db).await?,
            totals: totals::read(&db).await?,
            spending: usage::read_spending(&db).await?,
            ..Books::default()
        };
        books
            .facts
            .values()
            .try_for_each(|facts| facts::record(facts).map(drop))
            .map_err(|error| location.damaged(error))?;
        let store = Arc::new(Self {
            db,
            is_shared: location.is_shared(),
            books: Mutex::new(books),
            urgent: Notify::new(),
            has_news: Notify::new(),
            progress: watch::Sender::default(),
        });
        if !store.is_shared {
            store.release_all().await?;
        }
        Ok((store.clone(), Writer::start(store, journal)))
    }

    /// Starts an account's record afresh.
    pub fn forget(&self, account: &AccountId) {
        self.save(account, &self.record(account), &Record::default());
    }

    pub fn measured(&self, account: &AccountId) -> Measured {
        self.books()
            .totals
            .get(account)
            .copied()
            .unwrap_or_default()
    }

    pub fn journal(&self, decision: Decision<'_>) {
        let now = jiff::Timestamp::now();
        let line = decision.line(now);
        let mut books = self.books();
        if books
            .unwritten
            .journal
            .len()
            .max(books.unwritten.entries.len())
            < MOST_UNWRITTEN_LINES
        {
            books
                .unwritten
                .entries
                .push((now.as_microsecond(), line.clone()));
            books.unwritten.journal.push(line);
            self.hurry(&mut books);
        }
    }

    /// Why changes are being kept in memory only, if they are.
    pub fn trouble(&self) -> Option<String> {
        self.progress.borrow().trouble.clone()
    }

    /// Ends when all that is in memory is written, and all that other nodes have written is read.
    pub async fn flush(&self) {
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
            .facts
            .get(account)
            .and_then(|facts| facts::record(facts).ok())
            .unwrap_or_default()
    }

    fn save(&self, account: &AccountId, before: &Record, after: &Record) {
        let (changes, mut books) = (facts::changes(account, before, after), self.books());
        facts::apply(&mut books.facts, &changes);
        facts::chain(&mut books.unwritten.facts, changes);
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
