//! Bounds the warnings that the log takes, since one looping client can cause thousands a second.

use std::{
    collections::BTreeMap,
    time::{Duration, Instant},
};

use parking_lot::Mutex;

const PERIOD: Duration = Duration::from_secs(1);
/// For each event, so that a storm of one hides no other. It is a few hundred lines.
const BYTES_A_PERIOD: usize = 256 * 1024;

#[derive(Default)]
pub(super) struct Throttle(Mutex<BTreeMap<String, Allowance>>);

struct Allowance {
    began: Instant,
    bytes: usize,
    left_out: u64,
}

impl Throttle {
    pub fn admits(&self, event: &str, bytes: usize, now: Instant) -> bool {
        let mut events = self.0.lock();
        let fresh = Allowance {
            began: now,
            bytes: 0,
            left_out: 0,
        };
        let own = events.entry(event.into()).or_insert(fresh);
        if now.duration_since(own.began) >= PERIOD {
            (own.began, own.bytes) = (now, 0);
        }
        let fits = own.bytes < BYTES_A_PERIOD;
        own.bytes = own.bytes.saturating_add(bytes);
        own.left_out += u64::from(!fits);
        fits
    }

    /// How many lines of each event were left out since this was last asked.
    pub fn take_left_out(&self) -> Vec<(String, u64)> {
        let mut events = self.0.lock();
        let cut = events.iter_mut().filter(|(_, own)| own.left_out > 0);
        cut.map(|(event, own)| (event.clone(), std::mem::take(&mut own.left_out)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_storm_of_one_event_is_cut_and_counted_until_its_period_ends() {
        let (throttle, now) = (Throttle::default(), Instant::now());
        let admitted = (0..1000).filter(|_| throttle.admits("storm", 1024, now));
        assert_eq!(admitted.count(), 256);
        assert!(throttle.admits("other", 1024, now));
        assert!(throttle.admits("storm", 1024, now + PERIOD));
        assert_eq!(throttle.take_left_out(), [("storm".into(), 744)]);
        assert_eq!(throttle.take_left_out(), []);
    }
}
