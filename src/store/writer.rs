//! The one task that writes behind: records at once, usage twice a second, and again until it works.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::{sync::oneshot, task::JoinHandle};

use super::{Batch, Store, Topic, facts, history, journal, news::Revisions, pins, totals, usage};

const EXPIRE_EVERY: Duration = Duration::from_hours(1);
const WRITE_EVERY: Duration = Duration::from_millis(500);
const SHARE_EVERY: Duration = Duration::from_millis(250);
/// A network that drops everything never says so.
const LONGEST_ROUND: Duration = Duration::from_secs(20);

pub struct Writer {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Writer {
    pub(super) fn start(store: Arc<Store>, journal: PathBuf) -> Self {
        let (stop, mut stopped) = oneshot::channel();
        let task = tokio::spawn(async move {
            let (mut known, pause) = (
                Revisions::new(),
                if store.is_shared {
                    SHARE_EVERY
                } else {
                    WRITE_EVERY
                },
            );
            let mut expiries = tokio::time::interval(EXPIRE_EVERY);
            loop {
                tokio::select! {
                    _ = &mut stopped => break,
                    _ = expiries.tick() => drop(in_time(history::expire(&store)).await),
                    () = store.urgent.notified() => {}
                    () = tokio::time::sleep(pause) => {}
                }
                write(&store, &journal, &mut known).await;
            }
            write(&store, &journal, &mut known).await;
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

async fn write(store: &Store, journal: &Path, known: &mut Revisions) {
    let (mut batch, saves) = {
        let mut books = store.books();
        (std::mem::take(&mut books.unwritten), books.saves)
    };
    let lines = write_journal(journal, &mut batch)
        .await
        .map_err(|error| format!("journal: {error}"));
    let mut rows = in_time(write_rows(store, &mut batch)).await;
    put_back(store, batch);
    if store.is_shared && rows.is_ok() {
        rows = in_time(store.read_news(known)).await;
    }

    let reached = rows.is_ok();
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
        if reached {
            progress.contact.renew();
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
    let has_usage = batch.totals.len() + batch.spending.len() + batch.pins.len() > 0;
    if !has_usage && batch.facts.len() + batch.walks.len() + batch.entries.len() == 0 {
        return Ok(());
    }
    let mut transaction = store.db.begin().await?;
    for (topic, changed) in [
        (Topic::Facts, !batch.facts.is_empty()),
        (Topic::Usage, has_usage),
    ] {
        if changed {
            topic.announce(&mut *transaction).await?;
        }
    }
    facts::write(&mut transaction, &batch.facts).await?;
    totals::add(&mut transaction, &batch.totals).await?;
    usage::add(&mut transaction, &batch.hours, &batch.spending).await?;
    pins::write(&mut transaction, &batch.pins).await?;
    history::write(&mut transaction, &batch.walks, &batch.entries).await?;
    transaction.commit().await?;
    *batch = Batch {
        journal: std::mem::take(&mut batch.journal),
        ..Batch::default()
    };
    Ok(())
}

async fn in_time(work: impl Future<Output = sqlx::Result<()>>) -> Result<(), String> {
    let done = tokio::time::timeout(LONGEST_ROUND, work)
        .await
        .unwrap_or(Err(sqlx::Error::PoolTimedOut));
    done.map_err(|error| error.to_string())
}

/// What could not be written goes before what has changed meanwhile.
fn put_back(store: &Store, batch: Batch) {
    let unwritten = &mut store.books().unwritten;
    let newer = std::mem::replace(unwritten, batch);
    facts::chain(&mut unwritten.facts, newer.facts);
    totals::merge(&mut unwritten.totals, newer.totals);
    usage::merge(&mut unwritten.hours, newer.hours);
    usage::merge_spending(&mut unwritten.spending, newer.spending);
    unwritten.pins.extend(newer.pins);
    unwritten.walks.extend(newer.walks);
    unwritten.journal.extend(newer.journal);
    unwritten.entries.extend(newer.entries);
}
