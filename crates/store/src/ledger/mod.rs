//! The ledger: read from memory, and written behind by one task, so that no served request waits
//! for the disk. A refusal does wait, through [`Ledger::durable`].

mod accounts;
mod batch;
mod books;
mod claims;
mod client_keys;
mod facts;
mod grants;
mod history;
mod history_clock;
mod journal;
mod leftovers;
mod news;
mod pins;
mod reserve;
mod settings;
mod totals;
mod usage;
mod writer;

use std::{io, sync::Arc, time::Duration};

use brama_actors::{
    AccountId, Record,
    ports::{Job, Ledger},
};
use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};

pub use self::{
    accounts::{Definition, Holds},
    client_keys::StoredKey,
    grants::GrantRow,
    journal::{Decider, Decision},
    leftovers::Lost,
    news::Topic,
    pins::Pin,
    reserve::ensure_reserve_is_empty,
    totals::Measured,
    usage::{Bucket, CallUsage, Grouping, HOUR_MS, Spent, UsageRow},
    writer::Writer,
};
use self::{books::Books, reserve::Reserve};
use crate::{
    Location, StoreError,
    database::{Db, check},
    state_dir::{self, StateDir},
};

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
    /// Names this run of the gateway in claims.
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
    /// Why the last write to the database or to the reserve failed.
    trouble: Option<String>,
    /// The database refused it, so waiting for the next is in vain.
    refused: bool,
    reserve_fails: bool,
    /// The database has the entries too, so nothing waits for the file.
    journal_trouble: Option<String>,
    contact: claims::Contact,
}

impl Progress {
    fn troubles(&self) -> Option<String> {
        match (&self.trouble, &self.journal_trouble) {
            (Some(ledger), Some(journal)) => Some(format!("{ledger}; {journal}")),
            (ledger, journal) => ledger.clone().or(journal.clone()),
        }
    }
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
        let run = format!("{:016x}", fastrand::u64(..));
        let (has_leftovers, books) = (!left.is_empty(), Books::read(&db, &run, left).await?);
        for facts in books.facts.values() {
            facts::record(facts).map_err(|error| location.damaged(error))?;
        }
        let store = Arc::new(Self {
            db,
            damage,
            is_shared: location.is_shared(),
            run,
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

    /// All that cannot be written, for operators to read.
    pub fn trouble(&self) -> Option<String> {
        self.progress.borrow().troubles()
    }

    /// The part of it that puts an account's record at risk.
    pub fn record_trouble(&self) -> Option<String> {
        self.progress.borrow().trouble.clone()
    }

    /// Ends when all that is in memory is written, and all that other nodes have written is read.
    pub async fn flush(&self) {
        self.hurry(&mut self.books());
        self.durable().await;
    }

    /// The same, and why not if the database did not get that far.
    pub async fn try_flush(&self) -> Result<(), String> {
        let saves = self.hurry(&mut self.books());
        self.durable().await;
        let progress = self.progress.borrow();
        match progress.trouble.clone().filter(|_| progress.refused) {
            _ if progress.saves_written >= saves => Ok(()),
            refusal => Err(refusal.unwrap_or_else(|| "the ledger does not answer".into())),
        }
    }

    /// The database, once all of it is known to be sound.
    async fn writable(&self) -> sqlx::Result<&Db> {
        match self.damage.clone().await {
            None => Ok(&self.db),
            Some(damage) => Err(io::Error::other(damage).into()),
        }
    }

    /// Returns the count of saves that includes this one.
    fn hurry(&self, books: &mut Books) -> u64 {
        books.saves += 1;
        self.urgent.notify_one();
        books.saves
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock()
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
