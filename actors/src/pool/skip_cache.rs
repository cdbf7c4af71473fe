//! Unavailable accounts collect at the head of the queue, because they are never picked. Caching
//! where they end keeps the cost of routing a request constant, however many there are. Pure.

use std::{sync::Arc, time::Duration};

use foldhash::HashMap;
use jiff::Timestamp;

use super::{Candidate, account_queue::Rank, walk::MAX_NOTED_SKIPS};
use crate::{AccountId, Unavailable, View, time};

/// Bounded, because callers choose model names.
const MAX_ENTRIES: usize = 64;
/// Entries expire, because some causes of unavailability state no end.
const ENTRY_LIFE: Duration = Duration::from_secs(1);

pub(super) type Skips = Vec<(AccountId, Unavailable)>;

#[derive(Default)]
pub(super) struct SkipCache(HashMap<(&'static str, Arc<str>), Entry>);

struct Entry {
    skips: Skips,
    ends_before: Rank,
    made_at: Timestamp,
    holds_until: Timestamp,
}

impl SkipCache {
    /// The rank of the first account available for `candidate`, and some of the accounts skipped.
    pub fn skip<'a, Rest: Iterator<Item = (Rank, &'a View)>>(
        &mut self,
        candidate: &Candidate,
        accounts_from: impl FnOnce(Rank) -> Rest,
        now: Timestamp,
    ) -> (Rank, Skips) {
        let key = (candidate.endpoint, candidate.route.model.clone());
        let known = self.0.remove(&key);
        let known = known.filter(|entry| (entry.made_at..entry.holds_until).contains(&now));
        let mut entry = known.unwrap_or(Entry {
            skips: Vec::new(),
            ends_before: Rank::FIRST,
            made_at: now,
            holds_until: time::after(now, ENTRY_LIFE),
        });
        for (rank, view) in accounts_from(std::mem::replace(&mut entry.ends_before, Rank::LAST)) {
            let Some(unavailable) = view.unavailable(Some(candidate.target()), now) else {
                entry.ends_before = rank;
                break;
            };
            let ends_at = unavailable.ends_at().unwrap_or(Timestamp::MAX);
            entry.holds_until = entry.holds_until.min(ends_at);
            if entry.skips.len() < MAX_NOTED_SKIPS {
                entry.skips.push((view.spec.id.clone(), unavailable));
            }
        }
        let found = (entry.ends_before, entry.skips.clone());
        if !entry.skips.is_empty() {
            if self.0.len() >= MAX_ENTRIES {
                self.0.clear();
            }
            self.0.insert(key, entry);
        }
        found
    }

    /// The account at `rank` was changed, added or removed.
    pub fn invalidate(&mut self, rank: Rank) {
        self.0.retain(|_, entry| entry.ends_before <= rank);
    }
}
