//! The one task that writes behind: records at once, usage twice a second, and again until it works.

use std::{
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use tokio::{
    sync::oneshot,
    task::JoinHandle,
    time::{Instant, interval_at, sleep, timeout},
};

use super::{Progress, Store, history, history_clock, news::Revisions};
use crate::state_dir::JOURNAL;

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
        let pause = match store.is_shared {
            true => SHARE_EVERY,
            false => WRITE_EVERY,
        };
        let task = tokio::spawn(async move {
            let mut known = Revisions::new();
            // Not at once, so that the first answers do not share the database with it.
            let mut expiries = interval_at(Instant::now() + pause, EXPIRE_EVERY);
            let mut has_clock = false;
            loop {
                tokio::select! {
                    _ = &mut stopped => break,
                    _ = expiries.tick() => drop(in_time(history::expire(&store)).await),
                    () = store.urgent.notified() => {}
                    () = sleep(pause) => {}
                }
                has_clock = has_clock || history_clock::start(&store).await.is_ok();
                round(&store, &journal, &mut known).await;
            }
            round(&store, &journal, &mut known).await;
            let lines = store.books().unwritten_lines.len();
            if lines > 0 {
                tracing::error!(lines, "journal_file_incomplete");
            }
            match store.writable().await {
                Ok(db) => db.close().await,
                // Closing a damaged file would rewrite it.
                Err(_) => std::mem::forget(store.db.clone()),
            }
        });
        Self { stop, task }
    }

    /// Writes what is left, and closes the database.
    pub async fn finish(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}

async fn round(store: &Store, journal: &Path, known: &mut Revisions) {
    let saves = store.books().saves;
    let lines = store.write_lines(journal).await;
    let mut rows = in_time(commit_all(store)).await;
    let reserve = match rows {
        Ok(()) => store.clear_reserve().await,
        Err(_) => store.fill_reserve().await,
    };
    if store.is_shared && rows.is_ok() {
        rows = in_time(store.read_news(known)).await;
    }

    let failing = |at: &Progress| (at.refused, at.reserve_fails, at.journal_trouble.is_some());
    let earlier = failing(&store.progress.borrow());
    store.progress.send_modify(|progress| {
        (progress.refused, progress.reserve_fails) = (rows.is_err(), reserve.is_err());
        if rows.is_ok() {
            progress.saves_written = saves;
            progress.contact.renew();
        }
        progress.trouble = describe(rows, reserve);
        progress.journal_trouble = lines.err().map(|error| {
            format!("{JOURNAL} cannot be written, so its lines wait in memory: {error}")
        });
    });
    if failing(&store.progress.borrow()) != earlier {
        match store.trouble() {
            None => tracing::info!("ledger_recovered"),
            Some(detail) => tracing::error!(detail, "ledger_failing"),
        }
    }
}

/// No batch is closed behind one that fails, so that what waits stays within its limits.
async fn commit_all(store: &Store) -> sqlx::Result<()> {
    commit_closed(store).await?;
    store.books().close_batch();
    commit_closed(store).await
}

async fn commit_closed(store: &Store) -> sqlx::Result<()> {
    let (db, oldest) = (store.writable().await?, || store.books().oldest_closed());
    while let Some(batch) = oldest() {
        batch.commit(db, &store.run).await?;
        store.books().note_committed(&batch);
    }
    Ok(())
}

fn describe(written: Result<(), String>, reserve: std::io::Result<()>) -> Option<String> {
    Some(match (written, reserve) {
        (Ok(()), Ok(())) => return None,
        (Ok(()), Err(error)) => format!("the ledger's reserve cannot be written: {error}"),
        (Err(why), Ok(())) => {
            format!(
                "the ledger cannot be written, so records and grants wait in its reserve: {why}"
            )
        }
        (Err(why), Err(error)) => format!(
            "the ledger cannot be written, so changes are kept in memory only: {why}; reserve: {error}"
        ),
    })
}

async fn in_time(work: impl Future<Output = sqlx::Result<()>>) -> Result<(), String> {
    let done = timeout(LONGEST_ROUND, work).await;
    let done = done.unwrap_or(Err(sqlx::Error::PoolTimedOut));
    done.map_err(|error| error.to_string())
}
