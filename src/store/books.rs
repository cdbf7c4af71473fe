//! The ledger's side in memory: what is read from it, and what is still to be written.

use std::{collections::HashMap, sync::Arc};

use brama_actors::AccountId;

use super::{
    Db,
    batch::{Batch, Vital},
    facts, news, totals, usage,
};

#[derive(Default)]
pub(super) struct Books {
    pub facts: HashMap<AccountId, facts::Facts>,
    pub totals: totals::Totals,
    pub spending: usage::Spending,
    /// The part of it that this node's running streams are estimated at.
    pub running: usage::Spending,
    pub news: news::News,
    /// For the journal's file.
    pub unwritten_lines: Vec<String>,
    pub unwritten: Batch,
    /// Closed to further changes, and offered to the database until it is known to have it.
    closed: Vec<Arc<Batch>>,
    batches: i64,
    /// Counts the changes that someone may wait for.
    pub saves: u64,
    /// Counts the changes to [`Self::uncommitted`].
    pub vital_changes: u64,
}

impl Books {
    /// `left` is what the last run could not commit.
    pub async fn read(db: &Db, left: Vec<Vital>) -> sqlx::Result<Self> {
        let mut books = Self {
            facts: facts::read(db).await?,
            totals: totals::read(db).await?,
            spending: usage::read_spending(db).await?,
            ..Self::default()
        };
        for vital in left {
            facts::apply(&mut books.facts, &vital.facts);
            *books.change_vital() = vital;
            books.close_batch();
        }
        Ok(books)
    }

    pub fn change_vital(&mut self) -> &mut Vital {
        self.vital_changes += 1;
        &mut self.unwritten.vital
    }

    /// Oldest first.
    pub fn uncommitted(&self) -> impl Iterator<Item = &Vital> {
        let batches = self.closed.iter().map(Arc::as_ref).chain([&self.unwritten]);
        let vitals = batches.map(|batch| &batch.vital);
        vitals.filter(|vital| !vital.is_empty())
    }

    pub fn close_batch(&mut self) {
        if !self.unwritten.is_empty() {
            self.batches += 1;
            self.closed.push(Arc::new(Batch {
                number: self.batches,
                ..std::mem::take(&mut self.unwritten)
            }));
        }
    }

    pub fn oldest_closed(&self) -> Option<Arc<Batch>> {
        self.closed.first().cloned()
    }

    pub fn note_committed(&mut self, batch: &Batch) {
        self.closed.retain(|closed| closed.number != batch.number);
        self.vital_changes += 1;
    }
}
