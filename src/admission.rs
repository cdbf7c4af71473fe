//! Limits on concurrent requests and buffered bytes. Past a limit Brama refuses, and never queues.

use std::sync::{
    Arc,
    atomic::{AtomicBool, Ordering},
};

use brama_actors::Refusal;
use bytesize::ByteSize;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio_util::sync::CancellationToken;

use crate::{compute::Compute, config::Limits};

const KIB: usize = 1024;

pub struct Admission {
    pub compute: Compute,
    requests: Arc<Semaphore>,
    buffered_kib: Arc<Semaphore>,
    history_kib: Arc<Semaphore>,
    spooled_kib: Arc<Semaphore>,
    limits: Limits,
    draining: AtomicBool,
    cut: CancellationToken,
}

/// One request's share of the bytes that may be buffered.
pub struct BufferPermit {
    all: Arc<Semaphore>,
    held: Option<OwnedSemaphorePermit>,
    limit: usize,
    /// The key that sets the limit.
    key: &'static str,
}

impl Admission {
    pub fn new(limits: Limits) -> Self {
        Self {
            compute: Compute::default(),
            requests: Arc::new(Semaphore::new(limits.max_requests.get() as usize)),
            buffered_kib: Arc::new(Semaphore::new(limits.max_buffered.div_ceil(KIB))),
            history_kib: Arc::new(Semaphore::new(limits.max_buffered.div_ceil(4 * KIB))),
            spooled_kib: Arc::new(Semaphore::new(limits.max_spooled.div_ceil(KIB))),
            limits,
            draining: AtomicBool::new(false),
            cut: CancellationToken::new(),
        }
    }

    /// The permit is held until the answer's last byte is written.
    pub fn admit(&self) -> Result<OwnedSemaphorePermit, Refusal> {
        if self.is_draining() {
            return Err(Refusal::overloaded("the gateway is shutting down"));
        }
        self.requests.clone().try_acquire_owned().map_err(|_| {
            let max = self.limits.max_requests;
            Refusal::overloaded(format!(
                "{max} requests are in flight (limits.max_requests)"
            ))
        })
    }

    pub fn buffer_permit(&self) -> BufferPermit {
        BufferPermit {
            all: self.buffered_kib.clone(),
            held: None,
            limit: self.limits.max_buffered,
            key: "max_buffered",
        }
    }

    /// For what translating or fitting makes of a body of `original` bytes. A request that is alone
    /// always gets it.
    pub fn copy_permit(
        &self,
        original: usize,
        copy: usize,
    ) -> Result<Option<BufferPermit>, Refusal> {
        if copy < KIB {
            return Ok(None);
        }
        let room = self.limits.max_buffered.saturating_sub(original + KIB);
        let mut permit = self.buffer_permit();
        permit.grow_to(copy.min(room))?;
        Ok(Some(permit))
    }

    /// For what WebSockets keep between requests. That has a quarter as much room again, so that idle
    /// callers never crowd out a request.
    pub fn history_permit(&self) -> BufferPermit {
        BufferPermit {
            all: self.history_kib.clone(),
            held: None,
            limit: self.limits.max_buffered / 4,
            key: "max_buffered",
        }
    }

    /// For an upload, which waits on disk.
    pub fn spool_permit(&self) -> BufferPermit {
        BufferPermit {
            all: self.spooled_kib.clone(),
            held: None,
            limit: self.limits.max_spooled,
            key: "max_spooled",
        }
    }

    pub fn in_flight(&self) -> usize {
        self.limits.max_requests.get() as usize - self.requests.available_permits()
    }

    pub fn is_draining(&self) -> bool {
        self.draining.load(Ordering::Relaxed)
    }

    /// Ends the drain: running requests stop and report the shutdown to their callers.
    pub fn cut(&self) {
        self.draining.store(true, Ordering::Relaxed);
        self.cut.cancel();
    }

    /// Runs `work`, or returns `None` once [`Self::cut`] is called.
    pub fn unless_cut<F: Future>(&self, work: F) -> impl Future<Output = Option<F::Output>> {
        self.cut.run_until_cancelled(work)
    }

    /// Stops admitting requests, and waits for the admitted ones to end.
    pub async fn drain(&self) {
        self.draining.store(true, Ordering::Relaxed);
        let _all = self
            .requests
            .acquire_many(self.limits.max_requests.get())
            .await;
    }
}

impl BufferPermit {
    /// Call as bytes arrive. A declared `Content-Length` reserves nothing.
    pub fn grow_to(&mut self, bytes: usize) -> Result<(), Refusal> {
        let held = self
            .held
            .as_ref()
            .map_or(0, OwnedSemaphorePermit::num_permits);
        let needed = bytes.div_ceil(KIB).saturating_sub(held);
        let more = u32::try_from(needed).ok();
        let Some(more) = more.and_then(|kib| self.all.clone().try_acquire_many_owned(kib).ok())
        else {
            let limit = ByteSize(self.limit as u64);
            let message = format!("request bodies already fill {limit} (limits.{})", self.key);
            return Err(Refusal::overloaded(message));
        };
        match &mut self.held {
            Some(held) => held.merge(more),
            None => self.held = Some(more),
        }
        Ok(())
    }
}
