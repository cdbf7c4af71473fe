//! Plan windows, and what a reading of them does to an account's blocks. Pure.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use super::{
    Block, BlockCause, Record,
    rules::{Account, Effect, MAX_STATED_BLOCK},
};
use crate::{Kind, time};

const MAX_WINDOWS: usize = 32;
/// Every response reports its windows, so an unchanged window is stored only this often.
const STORE_UNCHANGED_AFTER: Duration = Duration::from_secs(60);
/// Usage reports lag behind the calls, so a window this full does not prove that quota is left.
const NEARLY_FULL: f64 = 0.99;
const NEARLY_EMPTY: f64 = 0.05;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Window {
    pub id: Arc<str>,
    /// From 0 to 1. Unknown is `None`, never zero.
    pub used: Option<f64>,
    pub resets_at: Option<Timestamp>,
    pub recorded_at: Timestamp,
    /// All of the account's models draw on it.
    pub shared: bool,
}

/// A provider's usage report.
#[derive(Clone, Debug)]
pub struct UsageReading {
    /// When the report was requested. Only one requested after a block's last refusal can end that
    /// block.
    pub asked_at: Timestamp,
    pub windows: Vec<Window>,
    /// Whether there is money to spend, if the report says.
    pub funds: Option<bool>,
}

/// Why the last usage report could not be read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct UsageReadError {
    pub asked_at: Timestamp,
    pub kind: Kind,
    pub status: Option<u16>,
    pub detail: Arc<str>,
}

impl Window {
    fn counts(&self, now: Timestamp) -> bool {
        self.shared && self.resets_at.is_some_and(|reset| reset > now)
    }

    fn is_full(&self) -> bool {
        self.used >= Some(1.0)
    }
}

impl Record {
    /// When the last of the shared windows that are known to be full resets.
    pub(crate) fn full_until(&self, now: Timestamp) -> Option<Timestamp> {
        let full = self
            .windows
            .iter()
            .filter(|window| window.counts(now) && window.is_full());
        full.filter_map(|window| window.resets_at).max()
    }

    /// The next reset of a shared window, at which unused quota is lost. `None` while one is full.
    pub(crate) fn next_reset(&self, now: Timestamp) -> Option<Timestamp> {
        let open = self.windows.iter().filter(|window| window.counts(now));
        open.filter_map(|window| window.resets_at)
            .min()
            .filter(|_| self.full_until(now).is_none())
    }
}

impl Account {
    /// Keeps the newest reading of each window.
    pub fn note_windows(&mut self, windows: Vec<Window>) -> Option<Effect> {
        let known = &mut self.view.record.windows;
        let mut changed = false;
        for window in windows {
            let room = known.len() < MAX_WINDOWS;
            match known.iter_mut().find(|known| known.id == window.id) {
                Some(known)
                    if known.recorded_at > window.recorded_at || is_unchanged(known, &window) =>
                {
                    continue;
                }
                Some(known) => *known = window,
                None if room => known.push(window),
                None => continue,
            }
            changed = true;
        }
        changed.then_some(Effect::RecordChanged)
    }

    pub(super) fn note_reading(&mut self, reading: UsageReading, now: Timestamp) {
        let record = &mut self.view.record;
        record.unread = None;
        let shared = || reading.windows.iter().filter(|window| window.shared);
        let all_below =
            |limit| shared().any(|w| w.used.is_some()) && shared().all(|w| w.used < Some(limit));
        let fell = reading.windows.iter().any(|new| {
            record
                .windows
                .iter()
                .any(|old| old.id == new.id && new.used.is_some() && new.used < old.used)
        });
        let any_full = reading.windows.iter().any(Window::is_full);
        for block in record
            .blocks
            .iter_mut()
            .filter(|block| block.last_refused_at() < reading.asked_at)
        {
            let has_recovered = match (block.cause, &block.model) {
                (BlockCause::RateLimit, None) => all_below(NEARLY_FULL),
                // One model's limit need not show in the report, so only a new window ends it.
                (BlockCause::RateLimit, Some(_)) => !any_full && (fell || all_below(NEARLY_EMPTY)),
                (BlockCause::SpentBalance, _) => reading.funds == Some(true),
                (BlockCause::Suspect, _) => false,
            };
            if has_recovered {
                block.until = block.until.min(now);
            }
        }

        let full = shared().filter(|window| window.counts(now) && window.is_full());
        // With credits the provider serves past a full window, so the account is then not blocked,
        // only tried later.
        if let Some(window) = full.max_by_key(|window| window.resets_at)
            && let Some(reset) = window.resets_at.filter(|_| reading.funds != Some(true))
            && record.block_on(None, now).is_none()
        {
            record.add_block(Block {
                model: None,
                endpoint: None,
                cause: BlockCause::RateLimit,
                reason: format!("its usage report shows the {} window as full", window.id).into(),
                since: now,
                until: reset.min(time::after(now, MAX_STATED_BLOCK)),
                confirmed_at: None,
                stated_until: None,
            });
        }
        // A report lists every window, so older windows that it lacks no longer exist.
        record
            .windows
            .retain(|known| known.recorded_at > reading.asked_at);
        self.note_windows(reading.windows);
    }
}

fn is_unchanged(known: &Window, new: &Window) -> bool {
    let percent = |window: &Window| window.used.map(|used| (used * 100.0) as i64);
    let minute = |window: &Window| window.resets_at.map(|at| at.as_second() / 60);
    (percent(known), minute(known)) == (percent(new), minute(new))
        && time::until(new.recorded_at, known.recorded_at) < STORE_UNCHANGED_AFTER
}
