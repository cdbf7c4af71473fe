//! The usage and history that a stop could not commit. They wait in the reserve under their batch's
//! run and number, so that its receipt still keeps them from counting twice.

use std::fmt;

use serde::{Deserialize, Serialize};
use tokio::time::timeout;

use super::{
    Amount, Bucket, Job, MAX_WAIT_FOR_DISK, Measured, Pin, Store, StoredId, Tally,
    batch::{Batch, BatchId, CriticalWrites},
    history,
    requests::Block,
    spending::Spending,
    totals,
};

/// The rest of the reserve stays free for the next run's blocks and grants.
const MAX_BYTES: usize = 768 * 1024;

/// A batch without its [`CriticalWrites`]. This is a stored format.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Leftover {
    pub id: BatchId,
    totals: totals::Totals,
    #[serde(default)]
    charges: Spending,
    #[serde(default)]
    call_hours: Vec<(Bucket, Tally)>,
    #[serde(default)]
    requests: Vec<Block>,
    #[serde(default)]
    jobs: Vec<Job>,
    #[serde(default)]
    stored_ids: Vec<StoredId>,
    /// Format 2's `charges`: tokens by client and period.
    spending: Vec<((String, String), u64)>,
    /// Format 2's `call_hours`, each with its cached tokens.
    hours: Vec<(Bucket, (Measured, u64))>,
    entries: history::Entries,
    pins: Vec<(u64, Pin)>,
    walks: history::Walks,
}

/// How much of a batch is kept. Each adds to the one before.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Extent {
    Totals,
    Hours,
    Journal,
    Whole,
}

/// What a stop could put neither in the database nor in the reserve.
#[derive(Debug, Default, PartialEq, thiserror::Error)]
pub struct Lost {
    records: u64,
    grants: u64,
    calls: u64,
    tokens: u64,
    charges: u64,
    hours: u64,
    entries: u64,
    pins: u64,
    stored_ids: u64,
    jobs: u64,
    walks: u64,
    log_blocks: u64,
}

impl Store {
    /// Makes the reserve hold all that the database lacks, or as much as fits.
    pub(super) async fn reserve_everything(&self) -> Result<(), Lost> {
        let is_filled = || async {
            matches!(
                timeout(MAX_WAIT_FOR_DISK, self.fill_reserve()).await,
                Ok(Ok(()))
            )
        };
        let batches = self.cache().close_all();
        let fitting = [
            Extent::Whole,
            Extent::Journal,
            Extent::Hours,
            Extent::Totals,
        ]
        .into_iter()
        .map(|extent| Vec::from_iter(batches.iter().map(|batch| Leftover::of(batch, extent))))
        .find(|all| serde_json::to_vec(all).is_ok_and(|json| json.len() <= MAX_BYTES));
        if let Some(leftovers) = fitting.filter(|all| !all.is_empty()) {
            let earlier = self.cache().replace_leftovers(leftovers);
            if !is_filled().await {
                self.cache().replace_leftovers(earlier);
            }
        }
        let holds_critical = is_filled().await;

        let mut lost = Lost::default();
        let cache = self.cache();
        for batch in &batches {
            let kept = cache.leftovers().iter().find(|kept| kept.id == batch.id);
            lost.add(batch, kept);
            if !holds_critical {
                lost.add_critical(&batch.critical);
            }
        }
        if lost == Lost::default() {
            Ok(())
        } else {
            Err(lost)
        }
    }
}

impl Leftover {
    fn of(batch: &Batch, extent: Extent) -> Self {
        fn part<T: Clone + Default>(part: &T, is_kept: bool) -> T {
            if is_kept { part.clone() } else { T::default() }
        }
        Self {
            id: batch.id.clone(),
            totals: batch.totals.clone(),
            charges: batch.spending.clone(),
            call_hours: Vec::from_iter(part(&batch.hours, extent >= Extent::Hours)),
            requests: part(&batch.requests, extent == Extent::Whole),
            jobs: batch.jobs.clone(),
            stored_ids: part(&batch.stored_ids, extent >= Extent::Journal)
                .into_values()
                .collect(),
            spending: Vec::new(),
            hours: Vec::new(),
            entries: part(&batch.entries, extent >= Extent::Journal),
            pins: Vec::from_iter(part(&batch.pins, extent == Extent::Whole)),
            walks: part(&batch.walks, extent == Extent::Whole),
        }
    }
}

impl From<Leftover> for Batch {
    fn from(leftover: Leftover) -> Self {
        let mut spending = leftover.charges;
        for ((client, period), tokens) in leftover.spending {
            spending.add(&client.into(), &[period.into()], Amount { tokens, cost: 0 });
        }
        let unpriced = leftover
            .hours
            .into_iter()
            .map(|(bucket, (measured, cached_tokens))| {
                (
                    bucket,
                    Tally {
                        cached_tokens,
                        unpriced_calls: measured.requests,
                        ..measured.into()
                    },
                )
            });
        Self {
            id: leftover.id,
            critical: CriticalWrites::default(),
            totals: leftover.totals,
            hours: unpriced.chain(leftover.call_hours).collect(),
            spending,
            requests: leftover.requests,
            jobs: leftover.jobs,
            stored_ids: leftover
                .stored_ids
                .into_iter()
                .map(|id| (id.key(), id))
                .collect(),
            pins: leftover.pins.into_iter().collect(),
            walks: leftover.walks,
            entries: leftover.entries,
        }
    }
}

impl Lost {
    fn add(&mut self, batch: &Batch, kept: Option<&Leftover>) {
        let lacking =
            |all: usize, kept: Option<usize>| all.saturating_sub(kept.unwrap_or(0)) as u64;
        self.hours += lacking(
            batch.hours.len(),
            kept.map(|kept| kept.call_hours.len() + kept.hours.len()),
        );
        self.log_blocks += lacking(batch.requests.len(), kept.map(|kept| kept.requests.len()));
        self.entries += lacking(batch.entries.len(), kept.map(|kept| kept.entries.len()));
        self.pins += lacking(batch.pins.len(), kept.map(|kept| kept.pins.len()));
        self.stored_ids += lacking(
            batch.stored_ids.len(),
            kept.map(|kept| kept.stored_ids.len()),
        );
        self.jobs += lacking(batch.jobs.len(), kept.map(|kept| kept.jobs.len()));
        self.walks += lacking(batch.walks.len(), kept.map(|kept| kept.walks.len()));
        if kept.is_none() {
            self.charges += batch.spending.spenders() as u64;
            for total in batch.totals.values() {
                let tokens = total.input_tokens.saturating_add(total.output_tokens);
                self.calls += total.requests;
                self.tokens = self.tokens.saturating_add(tokens);
            }
        }
    }

    fn add_critical(&mut self, critical: &CriticalWrites) {
        self.records += critical.facts.len() as u64;
        self.grants += critical.grants.len() as u64;
    }
}

impl fmt::Display for Lost {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let counts = [
            ("grants", self.grants),
            ("changes to accounts", self.records),
            ("calls", self.calls),
            ("tokens", self.tokens),
            ("charges to budgets", self.charges),
            ("hourly rows", self.hours),
            ("journal entries", self.entries),
            ("pins", self.pins),
            ("owners of stored ids", self.stored_ids),
            ("unsettled jobs", self.jobs),
            ("walks", self.walks),
            ("blocks of the request log", self.log_blocks),
        ];
        let lost = counts.iter().filter(|(_, count)| *count > 0);
        let lost: Vec<_> = lost
            .map(|(what, count)| format!("{what}: {count}"))
            .collect();
        f.write_str(&lost.join(", "))
    }
}
