//! The right to try a degraded account or route ahead of the others.

use std::sync::{Arc, Weak};

/// Held by the one request that finds out whether an account or a route works again. It ends when
/// it is dropped, so an offer that never becomes a call cannot leave it running.
#[derive(Default)]
pub(crate) struct Probe(Arc<()>);

#[derive(Default)]
pub(crate) struct ProbeWatch(Weak<()>);

impl Probe {
    pub fn watch(&self) -> ProbeWatch {
        ProbeWatch(Arc::downgrade(&self.0))
    }
}

impl ProbeWatch {
    pub fn is_running(&self) -> bool {
        self.0.strong_count() > 0
    }
}
