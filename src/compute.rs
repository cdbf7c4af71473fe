//! Keeps the reading and translating of a large body from holding up other requests.

use std::{num::NonZeroUsize, thread::available_parallelism};

use tokio::{
    runtime::{Handle, RuntimeFlavor},
    sync::{Semaphore, SemaphorePermit},
    task::block_in_place,
};

/// A smaller body takes a few milliseconds at most, which is not worth another thread.
pub const LARGE_BODY: usize = 1024 * 1024;

/// One turn for each core. More would end no sooner, and each holds a parsed copy of its body.
pub struct Compute(Semaphore);

pub struct Turn<'a>(Option<SemaphorePermit<'a>>);

impl Default for Compute {
    fn default() -> Self {
        Self(Semaphore::new(
            available_parallelism().map_or(1, NonZeroUsize::get),
        ))
    }
}

impl Compute {
    /// A small body never waits. Admission bounds how many large ones do.
    pub async fn turn(&self, bytes: usize) -> Turn<'_> {
        if bytes < LARGE_BODY {
            return Turn(None);
        }
        Turn(Box::pin(self.0.acquire()).await.ok())
    }
}

impl Turn<'_> {
    pub fn run<T>(self, work: impl FnOnce() -> T) -> T {
        match self.0 {
            Some(_permit) => aside(work),
            None => work(),
        }
    }
}

/// Runs `work` once the runtime has moved this thread's other tasks away.
pub fn aside<T>(work: impl FnOnce() -> T) -> T {
    match Handle::current().runtime_flavor() {
        RuntimeFlavor::MultiThread => block_in_place(work),
        _ => work(),
    }
}
