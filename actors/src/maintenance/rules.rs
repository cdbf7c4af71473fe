//! When a pass runs: one at a time, and however many wakes arrive meanwhile, one more. Pure.

use super::Wake;

#[derive(Default)]
pub(super) struct Passes {
    running: bool,
    pending: Option<Wake>,
}

impl Passes {
    /// The pass to start now, if any.
    pub fn wake(&mut self, wake: Wake) -> Option<Wake> {
        if self.running {
            self.pending.get_or_insert(wake);
            return None;
        }
        self.running = true;
        Some(wake)
    }

    pub fn finished(&mut self) -> Option<Wake> {
        self.running = self.pending.is_some();
        self.pending.take()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn wakes_during_a_pass_become_one_more_pass() {
        let mut passes = Passes::default();
        assert_eq!(passes.wake(Wake::Timer), Some(Wake::Timer));
        for _ in 0..100 {
            assert_eq!(passes.wake(Wake::Refusal), None);
        }
        assert_eq!(passes.finished(), Some(Wake::Refusal));
        assert_eq!(passes.finished(), None);
        assert_eq!(passes.wake(Wake::Operator), Some(Wake::Operator));
    }
}
