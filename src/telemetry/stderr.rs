//! Writes log lines in batches from a separate thread. Waking the thread for each line would cost
//! more than the rest of a request's logging, and a blocked stderr must not block requests.

use std::{
    io::{self, Write},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use parking_lot::{Condvar, Mutex};

use super::throttle::Throttle;

const GATHER_FOR: Duration = Duration::from_millis(10);
/// Lines past this are dropped.
const MAX_WAITING_BYTES: usize = 8 * 1024 * 1024;
const LAST_WRITE_WAIT: Duration = Duration::from_secs(1);
const COUNT_EVERY: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Stderr {
    queue: Mutex<Queue>,
    changed: Condvar,
    warnings: Throttle,
}

#[derive(Default)]
struct Queue {
    lines: Vec<u8>,
    /// There are lines that have not been written yet, here or with the thread.
    busy: bool,
    /// Lines that found no room.
    dropped: u64,
}

impl Stderr {
    pub fn start() -> io::Result<Arc<Self>> {
        let stderr = Arc::<Self>::default();
        let writer = stderr.clone();
        thread::Builder::new()
            .name("log".into())
            .spawn(move || writer.write_for_ever())?;
        Ok(stderr)
    }

    pub fn push(&self, line: &[u8]) {
        let mut queue = self.queue.lock();
        if queue.lines.len() < MAX_WAITING_BYTES {
            queue.lines.extend_from_slice(line);
        } else {
            queue.dropped += 1;
        }
        if !std::mem::replace(&mut queue.busy, true) {
            self.changed.notify_all();
        }
    }

    pub fn push_warning(&self, event: &str, line: &[u8]) {
        if self.warnings.admits(event, line.len(), Instant::now()) {
            self.push(line);
        }
    }

    pub fn flush(&self) {
        self.count_left_out();
        self.changed
            .wait_while_for(&mut self.queue.lock(), |queue| queue.busy, LAST_WRITE_WAIT);
    }

    fn count_left_out(&self) {
        for (of, lines) in self.warnings.take_left_out() {
            tracing::warn!(of, lines, "log_lines_left_out");
        }
        let lines = std::mem::take(&mut self.queue.lock().dropped);
        if lines > 0 {
            tracing::warn!(lines, "log_lines_left_out");
        }
    }

    fn write_for_ever(&self) {
        let mut counted_at = Instant::now();
        loop {
            self.changed
                .wait_while_for(&mut self.queue.lock(), |queue| !queue.busy, COUNT_EVERY);
            let lines = std::mem::take(&mut self.queue.lock().lines);
            // Now, while the queue has room for the counts.
            if counted_at.elapsed() >= COUNT_EVERY {
                self.count_left_out();
                counted_at = Instant::now();
            }
            let _ = io::stderr().write_all(&lines);
            thread::sleep(GATHER_FOR);
            let mut queue = self.queue.lock();
            queue.busy = !queue.lines.is_empty();
            self.changed.notify_all();
        }
    }
}
