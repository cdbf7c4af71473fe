//! When a crashed actor starts again. Pure.

use std::{collections::VecDeque, fmt, time::Duration};

use jiff::Timestamp;

use crate::{
    AccountId,
    time::{self, Doubling},
};

/// An actor that the supervisor starts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Child {
    Account(AccountId),
    Pool,
    Maintenance,
}

impl fmt::Display for Child {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Account(id) => write!(f, "account {id}"),
            Self::Pool => f.write_str("pool"),
            Self::Maintenance => f.write_str("maintenance"),
        }
    }
}

const BACKOFF: Doubling = Doubling {
    first: Duration::from_millis(10),
    max: Duration::from_secs(1),
};
const RESTART_BUDGET: usize = 5;
const BUDGET_WINDOW: Duration = Duration::from_secs(60);
const QUARANTINE: Duration = Duration::from_secs(5 * 60);

#[derive(Default)]
pub(crate) struct Crashes(VecDeque<Timestamp>);

#[derive(Debug, PartialEq, Eq)]
pub(crate) struct Restart {
    pub after: Duration,
    pub quarantined: bool,
}

impl Crashes {
    /// `jitter` is in `0..1`.
    pub fn record(&mut self, may_quarantine: bool, jitter: f64, now: Timestamp) -> Restart {
        self.0.retain(|at| time::until(now, *at) < BUDGET_WINDOW);
        let backoff = BACKOFF.at(self.0.len() as u32).mul_f64(0.5 + jitter / 2.0);
        self.0.push_back(now);
        let quarantined = may_quarantine && self.0.len() > RESTART_BUDGET;
        let after = if quarantined { QUARANTINE } else { backoff };
        Restart { after, quarantined }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn crash_every(gap: i64, may_quarantine: bool) -> Vec<Restart> {
        let mut crashes = Crashes::default();
        let at = |nth| Timestamp::from_second(nth * gap).unwrap();
        (0..10)
            .map(|nth| crashes.record(may_quarantine, 0.5, at(nth)))
            .collect()
    }

    #[test]
    fn the_sixth_crash_in_a_minute_quarantines_an_account() {
        let first = crash_every(1, true).iter().position(|r| r.quarantined);
        assert_eq!(first, Some(5));
    }

    #[test]
    fn rare_crashes_never_use_up_the_budget() {
        assert!(crash_every(20, true).iter().all(|r| !r.quarantined));
    }

    #[test]
    fn the_pool_always_comes_back_within_a_second() {
        let restarts = crash_every(1, false);
        assert!(restarts.iter().all(|r| r.after <= Duration::from_secs(1)));
    }
}
