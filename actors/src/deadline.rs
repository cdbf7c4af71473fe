//! A time limit that does not run while the process is stopped.
//!
//! After a SIGSTOP or a suspended machine, a plain timer fires before the answer that arrived
//! meanwhile has been read. Where that answer is a grant, it is the only copy.

use std::{pin::pin, time::Duration};

use tokio::time::{Instant, timeout};

const STEP: Duration = Duration::from_secs(1);
/// A timer that fires later than this was held up by a pause.
const MAX_TIMER_DELAY: Duration = Duration::from_millis(500);

pub struct Deadline {
    left: Duration,
}

impl Deadline {
    pub const fn after(left: Duration) -> Self {
        Self { left }
    }

    /// `None` once the time is used up, by this work or by earlier work.
    pub async fn bound<T>(&mut self, work: impl Future<Output = T>) -> Option<T> {
        let mut work = pin!(work);
        while !self.left.is_zero() {
            let step = self.left.min(STEP);
            let began = Instant::now();
            let done = timeout(step, &mut work).await;
            let taken = began.elapsed();
            if taken < step + MAX_TIMER_DELAY {
                self.left = self.left.saturating_sub(taken);
            }
            if let Ok(done) = done {
                return Some(done);
            }
        }
        None
    }
}

#[cfg(test)]
mod tests {
    use std::future::pending;

    use tokio::time::{advance, sleep};

    use super::*;

    const LIMIT: Duration = Duration::from_secs(30);

    #[tokio::test(start_paused = true)]
    async fn all_work_shares_the_time() {
        let mut deadline = Deadline::after(LIMIT);
        let began = Instant::now();
        assert_eq!(deadline.bound(sleep(LIMIT / 4)).await, Some(()));
        assert_eq!(deadline.bound(pending::<()>()).await, None);
        assert_eq!(began.elapsed(), LIMIT);
    }

    #[tokio::test(start_paused = true)]
    async fn a_pause_in_the_last_second_is_not_counted() {
        let mut deadline = Deadline::after(LIMIT);
        let began = Instant::now();
        let pause = async {
            sleep(LIMIT - STEP / 2).await;
            advance(LIMIT).await;
        };
        tokio::join!(deadline.bound(pending::<()>()), pause);
        assert_eq!(began.elapsed(), 2 * LIMIT + STEP / 2);
    }
}
