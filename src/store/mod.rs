//! The ledger: read from memory, and written behind by one task, so that no served request waits
//! for the disk. A refusal does wait, through [`Store::durable`].

mod open;
mod rows;
mod writer;

use std::{
    collections::HashMap,
    path::Path,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::Duration,
};

use brama_actors::{
    AccountId, Record,
    ports::{Job, Ledger},
};
use serde::{Deserialize, Serialize};
use tokio::sync::{Notify, watch};

pub use self::{open::StoreError, writer::Writer};

/// A disk that hangs must not turn every refusal into silence.
const LONGEST_WAIT_FOR_DISK: Duration = Duration::from_secs(5);

pub struct Store {
    books: Mutex<Books>,
    urgent: Notify,
    progress: watch::Sender<Progress>,
}

#[derive(Default)]
struct Books {
    all: Entries,
    /// The latest record and the usage added, for each account, since the last write.
    unwritten: Entries,
    saves: u64,
}

#[derive(Default)]
struct Entries {
    records: HashMap<AccountId, Record>,
    usage: HashMap<AccountId, Measured>,
}

#[derive(Default)]
struct Progress {
    saves_written: u64,
    /// Why the last write failed.
    trouble: Option<String>,
}

#[derive(Clone, Copy, Debug, Default, Serialize, Deserialize)]
pub struct Measured {
    pub requests: u64,
    pub failures: u64,
    pub input_tokens: u64,
    pub output_tokens: u64,
    /// Calls whose token counts the provider did not give in full.
    pub unmeasured_calls: u64,
}

impl Measured {
    fn add(&mut self, more: Self) {
        self.requests += more.requests;
        self.failures += more.failures;
        self.input_tokens += more.input_tokens;
        self.output_tokens += more.output_tokens;
        self.unmeasured_calls += more.unmeasured_calls;
    }
}

impl Store {
    pub async fn open(path: &Path) -> Result<(Arc<Self>, Writer), StoreError> {
        let mut connection = open::open(path).await?;
        let all = rows::read(&mut connection).await;
        let all = all.map_err(|source| StoreError::damaged(path, source))?;
        let store = Arc::new(Self {
            books: Mutex::new(Books {
                all,
                ..Books::default()
            }),
            urgent: Notify::new(),
            progress: watch::Sender::default(),
        });
        Ok((store.clone(), Writer::start(store, connection)))
    }

    pub fn count(&self, account: &AccountId, call: Measured) {
        let books = &mut *self.books();
        for entries in [&mut books.all, &mut books.unwritten] {
            entries.usage.entry(account.clone()).or_default().add(call);
        }
    }

    pub fn measured(&self, account: &AccountId) -> Measured {
        self.books()
            .all
            .usage
            .get(account)
            .copied()
            .unwrap_or_default()
    }

    /// Why changes are being kept in memory only, if they are.
    pub fn trouble(&self) -> Option<String> {
        self.progress.borrow().trouble.clone()
    }

    pub fn durable(&self) -> impl Future<Output = ()> + use<> {
        let (saves, mut progress) = (self.books().saves, self.progress.subscribe());
        async move {
            let settled = progress.wait_for(|at| at.saves_written >= saves || at.trouble.is_some());
            let _ = tokio::time::timeout(LONGEST_WAIT_FOR_DISK, settled).await;
        }
    }

    fn books(&self) -> MutexGuard<'_, Books> {
        self.books.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Ledger for Store {
    fn record(&self, account: &AccountId) -> Record {
        self.books()
            .all
            .records
            .get(account)
            .cloned()
            .unwrap_or_default()
    }

    fn save(&self, account: &AccountId, record: &Record) {
        let books = &mut *self.books();
        for entries in [&mut books.all, &mut books.unwritten] {
            entries.records.insert(account.clone(), record.clone());
        }
        books.saves += 1;
        self.urgent.notify_one();
    }

    fn durable(&self) -> Job<()> {
        Box::pin(self.durable())
    }
}
