//! The ledger: read from memory, and written behind by one task, so that no served request waits
//! for the disk. A refusal does wait, through [`Ledger::durable`].

mod accounts;
mod batch;
mod cache;
mod claims;
mod client_keys;
mod facts;
mod grants;
mod history;
mod history_clock;
mod jobs;
mod journal;
mod leftovers;
mod node_loads;
mod period;
mod pins;
mod remote_changes;
mod requests;
mod reserve;
mod settings;
mod spending;
mod stored_ids;
mod teams;
mod totals;
mod usage;
mod usage_sums;
mod writer;

use std::{io, sync::Arc, time::Duration};

use brama_actors::{
    AccountId, Record,
    ports::{self, Ledger},
};
use parking_lot::{Mutex, MutexGuard};
use tokio::{
    sync::{Notify, watch},
    time::timeout,
};

pub use self::{
    accounts::{AccountDefinition, StoredCredential},
    client_keys::{FormerKey, StoredKey},
    grants::GrantRow,
    jobs::Job,
    journal::{Decider, Decision},
    leftovers::Lost,
    period::{Period, PeriodLabels},
    pins::Pin,
    remote_changes::Topic,
    requests::{Figures, LogEntry, LogFilter, Retention, Texts},
    reserve::ensure_reserve_is_empty,
    spending::Amount,
    stored_ids::StoredId,
    totals::Measured,
    usage::{Bucket, CallUsage, HOUR_MS, Tally},
    usage_sums::{Grouping, UsageFilter},
    writer::Writer,
};
use self::{cache::StoreCache, reserve::Reserve};
use crate::{
    Location, StoreError,
    database::{Db, check},
    state_dir::{self, StateDir},
};

/// The setting that ties a reserve to its ledger.
const LEDGER_ID: &str = "ledger id";
/// Refusals wait for the disk, so a hung disk must not make them hang too.
const MAX_WAIT_FOR_DISK: Duration = Duration::from_secs(5);
const MAX_WAIT_FOR_RESERVE: Duration = Duration::from_secs(2);

pub struct Store {
    /// For reading. Writes go through [`Self::writable`].
    db: Db,
    /// For reports and searches, whose time grows with the history.
    readers: Db,
    deferred_check: check::DeferredCheck,
    /// Other nodes write to it too.
    pub is_shared: bool,
    /// Names this run of the gateway in claims.
    run: String,
    cache: Mutex<StoreCache>,
    reserve: Arc<tokio::sync::Mutex<Reserve>>,
    remote_changes_ready: Notify,
    job_opened: Notify,
    urgent: Notify,
    status: watch::Sender<WriterStatus>,
}

#[derive(Default)]
struct WriterStatus {
    saves_written: u64,
    /// Why the last write to the database or to the reserve failed.
    ledger_error: Option<String>,
    /// The database refused the last write, so callers do not wait for the next.
    refused: bool,
    reserve_fails: bool,
    /// The database has the entries too, so nothing waits for the file.
    journal_error: Option<String>,
    contact: claims::Contact,
}

impl WriterStatus {
    fn write_errors(&self) -> Option<String> {
        match (&self.ledger_error, &self.journal_error) {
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
        let (db, deferred_check) = location.open().await?;
        let (reserve, left) = Reserve::open(state)?;
        let id = settings::read(&db, LEDGER_ID).await?;
        reserve.ensure_is_for(id.as_deref())?;
        let run = format!("{:016x}", fastrand::u64(..));
        let has_leftovers = !left.is_empty();
        let cache = StoreCache::read(&db, &run, left).await?;
        for facts in cache.facts.values() {
            facts::record(facts).map_err(|error| location.damaged(error))?;
        }
        let store = Arc::new(Self {
            db,
            readers: location.readers()?,
            deferred_check,
            is_shared: location.is_shared(),
            run,
            cache: Mutex::new(cache),
            reserve: Arc::new(reserve.into()),
            remote_changes_ready: Notify::new(),
            job_opened: Notify::new(),
            urgent: Notify::new(),
            status: watch::Sender::default(),
        });
        store.reserve.lock().await.ledger = match id {
            None => store.assign_id().await,
            known => known,
        };
        let writer = Writer::start(store.clone(), state.file(state_dir::JOURNAL));
        if has_leftovers {
            store.flush().await;
        }
        Ok((store, writer))
    }

    /// Gives the ledger an id; `None` if it cannot be written. Of nodes that start together, the
    /// first one's id wins.
    async fn assign_id(&self) -> Option<String> {
        self.set_if_absent(LEDGER_ID, &self.run).await.ok()?;
        self.setting(LEDGER_ID).await.ok()?
    }

    /// Starts an account's record and its totals afresh.
    pub async fn forget(&self, account: &AccountId) {
        self.save(account, &self.record(account), &Record::default());
        // They are only shown, so a failure must not hold up the change that has been stored.
        let _ = self.reset_totals(account).await;
    }

    /// Every current write error, for operators to read.
    pub fn write_errors(&self) -> Option<String> {
        self.status.borrow().write_errors()
    }

    /// Only the write error that puts account records at risk, and not the journal file's.
    pub fn ledger_error(&self) -> Option<String> {
        self.status.borrow().ledger_error.clone()
    }

    /// Ends when all that is in memory is written, and all that other nodes have written is read.
    pub async fn flush(&self) {
        self.request_write(&mut self.cache());
        self.durable().await;
    }

    /// Like [`Self::flush`], but returns the cause if the database did not take the changes.
    pub async fn try_flush(&self) -> Result<(), String> {
        let saves = self.request_write(&mut self.cache());
        self.durable().await;
        let status = self.status.borrow();
        match status.ledger_error.clone().filter(|_| status.refused) {
            _ if status.saves_written >= saves => Ok(()),
            refusal => Err(refusal.unwrap_or_else(|| "the ledger does not answer".into())),
        }
    }

    /// The database, once the deferred check has found no damage.
    async fn writable(&self) -> sqlx::Result<&Db> {
        match self.deferred_check.clone().await {
            None => Ok(&self.db),
            Some(damage) => Err(io::Error::other(damage).into()),
        }
    }

    /// Wakes the writer. Returns the value that `saves_written` reaches when the write is done.
    fn request_write(&self, cache: &mut StoreCache) -> u64 {
        cache.saves += 1;
        self.urgent.notify_one();
        cache.saves
    }

    fn cache(&self) -> MutexGuard<'_, StoreCache> {
        self.cache.lock()
    }
}

impl Ledger for Store {
    fn record(&self, account: &AccountId) -> Record {
        self.cache()
            .facts
            .get(account)
            .and_then(|facts| facts::record(facts).ok())
            .unwrap_or_default()
    }

    fn save(&self, account: &AccountId, before: &Record, after: &Record) {
        let changes = facts::changes(account, before, after);
        let mut cache = self.cache();
        facts::apply(&mut cache.facts, &changes);
        facts::chain(&mut cache.change_critical().facts, changes);
        self.request_write(&mut cache);
    }

    fn durable(&self) -> ports::Job<'_, ()> {
        let saves = self.cache().saves;
        let mut status = self.status.subscribe();
        Box::pin(async move {
            let settled = status.wait_for(|at| at.saves_written >= saves || at.refused);
            let _ = timeout(MAX_WAIT_FOR_DISK, settled).await;
            let needs_reserve = |at: &WriterStatus| at.saves_written < saves && !at.reserve_fails;
            if needs_reserve(&self.status.borrow()) {
                let _ = timeout(MAX_WAIT_FOR_RESERVE, self.fill_reserve()).await;
            }
        })
    }
}
