//! Schedules maintenance passes. One runs at a time, and all wakes that arrive meanwhile coalesce
//! into one more. Pure.

use super::Wake;
use crate::TraceLink;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct WakeReason {
    pub by: Wake,
    /// The refused request that woke maintenance.
    pub link: Option<TraceLink>,
}

#[derive(Default)]
pub(crate) struct Passes {
    running: bool,
    pending: Option<WakeReason>,
}

impl Passes {
    /// The pass to start now, if any.
    pub fn wake(&mut self, reason: WakeReason) -> Option<WakeReason> {
        if self.running {
            let pending = self.pending.get_or_insert(reason);
            pending.by = pending.by.max(reason.by);
            pending.link = pending.link.or(reason.link);
            return None;
        }
        self.running = true;
        Some(reason)
    }

    pub fn finished(&mut self) -> Option<WakeReason> {
        self.running = self.pending.is_some();
        self.pending.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wakes_during_a_pass_become_one_more_pass() {
        let by = |by| WakeReason { by, link: None };
        let mut passes = Passes::default();
        assert_eq!(passes.wake(by(Wake::Timer)), Some(by(Wake::Timer)));
        for wake in [Wake::Refusal, Wake::Operator, Wake::Refusal] {
            assert_eq!(passes.wake(by(wake)), None);
        }
        assert_eq!(passes.finished(), Some(by(Wake::Operator)));
        assert_eq!(passes.finished(), None);
        assert_eq!(passes.wake(by(Wake::Refusal)), Some(by(Wake::Refusal)));
    }
}
