//! When a pass runs: one at a time, and however many wakes arrive meanwhile, one more. Pure.

use super::Wake;
use crate::TraceLink;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Summons {
    pub by: Wake,
    /// The refused request that did the waking.
    pub link: Option<TraceLink>,
}

#[derive(Default)]
pub(crate) struct Passes {
    running: bool,
    pending: Option<Summons>,
}

impl Passes {
    /// The pass to start now, if any.
    pub fn wake(&mut self, summons: Summons) -> Option<Summons> {
        if self.running {
            let pending = self.pending.get_or_insert(summons);
            pending.by = pending.by.max(summons.by);
            pending.link = pending.link.or(summons.link);
            return None;
        }
        self.running = true;
        Some(summons)
    }

    pub fn finished(&mut self) -> Option<Summons> {
        self.running = self.pending.is_some();
        self.pending.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wakes_during_a_pass_become_one_more_pass() {
        let by = |by| Summons { by, link: None };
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
