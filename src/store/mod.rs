//! The ledger: read from memory, and written behind by one task, so that no served request waits
//! for the disk. A refusal does wait, through [`Ledger::durable`].

mod accounts;
mod batch;
mod books;
mod check;
mod claims;
mod client_keys;
mod facts;
mod format;
mod grants;
mod history;
mod journal;
mod news;
mod open;
mod pins;
mod reserve;
mod settings;
mod totals;
mod transfer;
mod usage;
mod writer;

use std::{
    io,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use brama_actors::{
    AccountId, Record,
    ports::{Job, Ledger},
};
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};

pub use self::{
    accounts::{Definition, Holds},
    client_keys::StoredKey,
    grants::GrantRow,
    journal::{Decider, Decision},
    news::Topic,
    open::{Location, StoreError},
    pins::Pin,
    reserve::ensure_reserve_is_empty,
    totals::Measured,
    transfer::copy,
    usage::{Bucket, CallUsage, Grouping, HOUR_MS, Spent, UsageRow},
    writer::Writer,
};
use self::{books::Books, reserve::Reserve};
use crate::state_dir::{self, StateDir};

type Db = sqlx::AnyPool;
type Connection = sqlx::AnyConnection;
type Row = sqlx::any::AnyRow;

/// The setting that ties a reserve to its ledger.
const LEDGER_ID: &str = "ledger id";
/// A disk that hangs must not turn every refusal into silence.
const LONGEST_WAIT_FOR_DISK: Duration = Duration::from_secs(5);
const LONGEST_WAIT_FOR_RESERVE: Duration = Duration::from_secs(2);

pub struct Store {
    /// For reading. Writes go through [`Self::writable`].
    db: Db,
    damage: check::Remainder,
    /// Other nodes write to it too.
    pub is_shared: bool,
    /// Names this run of the gateway in claims and receipts.
    run: String,
    books: Mutex<Books>,
    reserve: Arc<tokio::sync::Mutex<Reserve>>,
    has_news: Notify,
    urgent: Notify,
    progress: watch::Sender<Progress>,
}

#[derive(Default)]
struct Progress {
    saves_written: u64,
    /// Why the last write failed.
    trouble: Option<String>,
    /// The database or the journal refused it, so waiting for the next is in vain.
    refused: bool,
    reserve_fails: bool,
    contact: claims::Contact,
}

impl Store {
    pub async fn open(
        location: &Location,
        state: &StateDir,
    ) -> Result<(Arc<Self>, Writer), StoreError> {
        let (db, damage) = location.open().await?;
        let (reserve, left) = Reserve::open(state)?;
        let id = settings::read(&db, LEDGER_ID).await?;
        reserve.ensure_is_for(id.as_deref())?;
        let (has_leftovers, books) = (!left.is_empty(), Books::read(&db, left).await?);
        for facts in books.facts.values() {
            facts::record(facts).map_err(|error| location.damaged(error))?;
        }
        let store = Arc::new(Self {
            db,
            damage,
            is_shared: location.is_shared(),
            run: format!("{:016x}", fastrand::u64(..)),
            books: Mutex::new(books),
            reserve: Arc::new(reserve.into()),
            has_news: Notify::new(),
            urgent: Notify::new(),
            progress: watch::Sender::default(),
        });
        store.reserve.lock().await.ledger = match id {
            None => store.take_id().await,
            known => known,
        };
        let writer = Writer::start(store.clone(), state.file(state_dir::JOURNAL));
        if has_leftovers {
            store.flush().await;
        }
        Ok((store, writer))
    }

    /// `None` while nothing can be written. Of nodes that start together, the first one names it.
    async fn take_id(&self) -> Option<String> {
        self.set_if_absent(LEDGER_ID, &self.run).await.ok()?;
        self.setting(LEDGER_ID).await.ok()?
    }

    /// Starts an account's record afresh.
    pub fn forget(&self, account: &AccountId) {
        self.save(account, &self.record(account), &Record::default());
    }

    /// Why changes are not reaching the database or the journal, if they are not.
    pub fn trouble(&self) -> Option<String> {
        self.progress.borrow().trouble.clone()
    }

    /// Ends when all that is in memory is written, and all that other nodes have written is read.
    pub async fn flush(&self) {
        self.hurry(&mut self.books());
        self.durable().await;
    }

    /// The database, once all of it is known to be sound.
    async fn writable(&self) -> sqlx::Result<&Db> {
        match self.damage.clone().await {
            None => Ok(&self.db),
            Some(damage) => Err(io::Error::other(damage).into()),
        }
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
        facts::chain(&mut books.change_vital().facts, changes);
        self.hurry(&mut books);
    }

    fn durable(&self) -> Job<'_, ()> {
        let (saves, mut progress) = (self.books().saves, self.progress.subscribe());
        Box::pin(async move {
            let settled = progress.wait_for(|at| at.saves_written >= saves || at.refused);
            let _ = timeout(LONGEST_WAIT_FOR_DISK, settled).await;
            let needs_reserve = |at: &Progress| at.saves_written < saves && !at.reserve_fails;
            if needs_reserve(&self.progress.borrow()) {
                let _ = timeout(LONGEST_WAIT_FOR_RESERVE, self.fill_reserve()).await;
            }
        })
    }
}

fn undecodable(error: serde_json::Error) -> sqlx::Error {
    sqlx::Error::Decode(error.into())
}
