//! The one task that writes behind: records at once, usage twice a second, and again until it works.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::{sync::oneshot, task::JoinHandle};

use super::{Batch, Store, facts, history, journal, pins, totals, usage};

const EXPIRE_EVERY: Duration = Duration::from_hours(1);
const WRITE_EVERY: Duration = Duration::from_millis(500);

pub struct Writer {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Writer {
    pub(super) fn start(store: Arc<Store>, journal: PathBuf) -> Self {
        let (stop, mut stopped) = oneshot::channel();
        let task = tokio::spawn(async move {
            let mut expiries = tokio::time::interval(EXPIRE_EVERY);
            loop {
                tokio::select! {
                    _ = &mut stopped => break,
                    _ = expiries.tick() => drop(history::expire(&store).await),
                    () = store.urgent.notified() => {}
                    () = tokio::time::sleep(WRITE_EVERY) => {}
                }
                write(&store, &journal).await;
            }
            write(&store, &journal).await;
            store.db.close().await;
        });
        Self { stop, task }
    }

    /// Writes what is left, and closes the database.
    pub async fn finish(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}

async fn write(store: &Store, journal: &Path) {
    let (mut batch, saves) = {
        let mut books = store.books();
        (std::mem::take(&mut books.unwritten), books.saves)
    };
    let lines = write_journal(journal, &mut batch)
        .await
        .map_err(|error| format!("journal: {error}"));
    let rows = write_rows(store, &mut batch)
        .await
        .map_err(|error| error.to_string());
    put_back(store, batch);

    let trouble = rows.and(lines).err();
    let trouble = trouble
        .map(|why| format!("the ledger cannot be written, so changes are kept in memory: {why}"));
    match (store.trouble(), &trouble) {
        (None, Some(detail)) => tracing::error!(detail, "ledger_failing"),
        (Some(_), None) => tracing::info!("ledger_recovered"),
        _ => {}
    }
    store.progress.send_modify(|progress| {
        if trouble.is_none() {
            progress.saves_written = saves;
        }
        progress.trouble = trouble;
    });
}

async fn write_journal(path: &Path, batch: &mut Batch) -> std::io::Result<()> {
    if !batch.journal.is_empty() {
        let (path, lines) = (path.to_owned(), batch.journal.clone());
        tokio::task::spawn_blocking(move || journal::append(&path, &lines)).await??;
        batch.journal.clear();
    }
    Ok(())
}

/// All or nothing, so that a failed write can be repeated without counting usage twice.
async fn write_rows(store: &Store, batch: &mut Batch) -> sqlx::Result<()> {
    let Batch {
        facts,
        totals,
        hours,
        spending,
        pins,
        walks,
        journal,
    } = batch;
    if facts.len() + totals.len() + spending.len() + pins.len() + walks.len() == 0 {
        return Ok(());
    }
    let mut transaction = store.db.begin().await?;
    facts::write(&mut transaction, facts).await?;
    totals::add(&mut transaction, totals).await?;
    usage::add(&mut transaction, hours, spending).await?;
    pins::write(&mut transaction, pins).await?;
    history::write(&mut transaction, walks).await?;
    transaction.commit().await?;
    *batch = Batch {
        journal: std::mem::take(journal),
        ..Batch::default()
    };
    Ok(())
}

/// What could not be written goes before what has changed meanwhile.
fn put_back(store: &Store, batch: Batch) {
    let unwritten = &mut store.books().unwritten;
    let Batch {
        facts,
        totals,
        hours,
        spending,
        pins,
        walks,
        journal,
    } = std::mem::replace(unwritten, batch);
    unwritten.facts.extend(facts);
    unwritten.pins.extend(pins);
    unwritten.walks.extend(walks);
    unwritten.journal.extend(journal);
    usage::merge(&mut unwritten.hours, hours);
    for (account, usage) in totals {
        unwritten.totals.entry(account).or_default().add(usage);
    }
    for (period, tokens) in spending {
        *unwritten.spending.entry(period).or_default() += tokens;
    }
}
