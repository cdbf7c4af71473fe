//! The one task that writes: records at once, usage twice a second, and again until it succeeds.

use std::{sync::Arc, time::Duration};

use sqlx::{Connection, SqliteConnection};
use tokio::{sync::oneshot, task::JoinHandle};

use super::{Progress, Store, rows};

const WRITE_EVERY: Duration = Duration::from_millis(500);

pub struct Writer {
    stop: oneshot::Sender<()>,
    task: JoinHandle<()>,
}

impl Writer {
    pub(super) fn start(store: Arc<Store>, mut db: SqliteConnection) -> Self {
        let (stop, mut stopped) = oneshot::channel();
        let task = tokio::spawn(async move {
            loop {
                tokio::select! {
                    _ = &mut stopped => break,
                    () = store.urgent.notified() => {}
                    () = tokio::time::sleep(WRITE_EVERY) => {}
                }
                write(&store, &mut db).await;
            }
            write(&store, &mut db).await;
            let _ = db.close().await;
        });
        Self { stop, task }
    }

    /// Writes what is left, and closes the database.
    pub async fn finish(self) {
        drop(self.stop);
        let _ = self.task.await;
    }
}

async fn write(store: &Store, db: &mut SqliteConnection) {
    let (batch, saves_written) = {
        let mut books = store.books();
        (std::mem::take(&mut books.unwritten), books.saves)
    };
    if batch.records.is_empty() && batch.usage.is_empty() {
        return;
    }
    let was_failing = store.trouble().is_some();
    let Err(error) = rows::write(db, &batch).await else {
        store.progress.send_replace(Progress {
            saves_written,
            trouble: None,
        });
        if was_failing {
            tracing::info!("ledger_recovered");
        }
        return;
    };

    let trouble = format!("the ledger cannot be written, so changes are kept in memory: {error}");
    if !was_failing {
        tracing::error!(detail = trouble, "ledger_failing");
    }
    store
        .progress
        .send_modify(|progress| progress.trouble = Some(trouble));
    let unwritten = &mut store.books().unwritten;
    for (account, record) in batch.records {
        unwritten.records.entry(account).or_insert(record);
    }
    for (account, usage) in batch.usage {
        unwritten.usage.entry(account).or_default().add(usage);
    }
}
