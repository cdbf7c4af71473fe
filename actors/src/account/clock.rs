//! Corrects an account's timestamps when the wall clock is set back, so that its blocks and
//! backoffs do not grow longer. Pure.

use std::time::Duration;

use jiff::Timestamp;

use super::rules::{Account, Effect};
use crate::time;

/// The clocks of a fleet's nodes may differ by this much.
const MAX_SKEW: Duration = Duration::from_secs(5);

impl Account {
    /// Moves every instant that was read from the clock as far back as the clock went.
    pub fn set_back(&mut self, step: Duration) -> Effect {
        let view = &mut self.view;
        let retry_at = view.refresh_error.as_mut().map(|error| &mut error.retry_at);
        let in_memory = (view.health.instants())
            .chain(self.checks.instants())
            .chain(&mut self.renewing.forced_at)
            .chain(&mut self.served_at)
            .chain(&mut view.slow_until)
            .chain(retry_at);
        let back = |at: &mut Timestamp| *at = at.checked_sub(step).unwrap_or(*at);
        in_memory.chain(view.record.event_times()).for_each(back);
        for block in &mut view.record.blocks {
            back(&mut block.until);
            block.stated_until.iter_mut().for_each(back);
        }
        Effect::RecordChanged
    }

    /// Resumes the stored blocks and backoffs at startup. A stored event that lies in the future
    /// means that the clock has been set back since.
    pub fn resume(&mut self, now: Timestamp) -> Option<Effect> {
        let ahead = time::until(*self.view.record.event_times().max()?, now);
        let corrected = (ahead > MAX_SKEW).then(|| self.set_back(ahead));
        if self.view.is_rechecked() {
            self.checks.restart(now);
        }
        corrected
    }
}
