//! Writes log lines in batches from a separate thread. Waking the thread for each line would cost
//! more than the rest of a request's logging, and a blocked stderr must not block requests.

use std::{
    io::{self, Write},
    sync::Arc,
    thread,
    time::Duration,
};

use parking_lot::{Condvar, Mutex};

const GATHER_FOR: Duration = Duration::from_millis(10);
/// Lines past this are dropped.
const MAX_WAITING_BYTES: usize = 8 * 1024 * 1024;
const LAST_WRITE_WAIT: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Stderr {
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    lines: Vec<u8>,
    /// There are lines that have not been written yet, here or with the thread.
    busy: bool,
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
        }
        if !std::mem::replace(&mut queue.busy, true) {
            self.changed.notify_all();
        }
    }

    pub fn flush(&self) {
        self.changed
            .wait_while_for(&mut self.queue.lock(), |queue| queue.busy, LAST_WRITE_WAIT);
    }

    fn write_for_ever(&self) {
        loop {
            self.changed
                .wait_while(&mut self.queue.lock(), |queue| !queue.busy);
            let lines = std::mem::take(&mut self.queue.lock().lines);
            let _ = io::stderr().write_all(&lines);
            thread::sleep(GATHER_FOR);
            let mut queue = self.queue.lock();
            queue.busy = !queue.lines.is_empty();
            self.changed.notify_all();
        }
    }
}
