//! Waiting on conditions, and comparing the gateway's clock with the test's.

use std::panic::Location;
use std::time::Duration;

/// Only a failing test waits this long, so it can be generous to a loaded machine.
pub const PATIENCE: Duration = Duration::from_secs(20);

/// Fails the test if `future` does not finish.
#[track_caller]
pub fn within<T>(what: &str, future: impl Future<Output = T>) -> impl Future<Output = T> {
    let caller = Location::caller();
    async move {
        tokio::time::timeout(PATIENCE, future)
            .await
            .unwrap_or_else(|_| panic!("{caller}: gave up waiting for {what}"))
    }
}

/// Polls until `probe` finds what it looks for.
#[track_caller]
pub fn eventually<T>(
    what: &str,
    mut probe: impl AsyncFnMut() -> Option<T>,
) -> impl Future<Output = T> {
    within(what, async move {
        loop {
            if let Some(found) = probe().await {
                return found;
            }
            tokio::time::sleep(Duration::from_millis(10)).await;
        }
    })
}

/// Polls until `condition` holds.
#[track_caller]
pub fn until(what: &str, mut condition: impl AsyncFnMut() -> bool) -> impl Future<Output = ()> {
    eventually(what, async move || condition().await.then_some(()))
}

pub fn now_ms() -> i64 {
    jiff::Timestamp::now().as_millisecond()
}

/// A time just before the gateway started some wait. Checks against it hold however slowly the
/// test runs, since they allow for all the time that has passed since.
#[derive(Clone, Copy, Debug)]
pub struct Moment(i64);

impl Moment {
    pub fn now() -> Self {
        Self(now_ms())
    }

    /// The last whole second, for resets that are stated as instants.
    pub fn whole_second() -> Self {
        Self(now_ms() / 1000 * 1000)
    }

    pub fn elapsed_ms(self) -> i64 {
        now_ms() - self.0
    }

    pub fn epoch_seconds(self) -> i64 {
        self.0 / 1000
    }

    /// `until_ms` is `seconds` after some time between this moment and now.
    #[track_caller]
    pub fn assert_deadline(self, until_ms: i64, seconds: i64) {
        let rounding = 1000;
        let allowed = self.0 + seconds * 1000..now_ms() + seconds * 1000 + rounding;
        let found = until_ms - self.0;
        assert!(
            allowed.contains(&until_ms),
            "expected a wait of {seconds} s, found {found} ms"
        );
    }

    /// `left` is what remains of a wait of `seconds` begun since this moment.
    #[track_caller]
    pub fn assert_remaining(self, left: Option<i64>, seconds: i64) {
        let passed = (now_ms() - self.0) / 1000 + 1;
        let allowed = (seconds - passed).max(1)..=seconds;
        assert!(
            left.is_some_and(|left| allowed.contains(&left)),
            "{left:?} not in {allowed:?}"
        );
    }
}
