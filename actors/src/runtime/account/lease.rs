//! The right to make one provider call with one account.

use std::{sync::Arc, time::Duration};

use super::{AccountHandle, Message, Slot, Update};
use crate::{
    AccountId, Credential, Fault, Route, Walk, Window,
    account::{Call, Probe},
    runtime::{pool, system::System},
};

/// Long enough for a restart or a check; actors that have stopped must not hold the request.
const MAX_WAIT_FOR_ACCOUNT: Duration = Duration::from_secs(2);

/// Dropping a lease frees its slot and records no failure.
pub struct Lease {
    pub(super) system: Arc<System>,
    pub(super) handle: Arc<AccountHandle>,
    pub(super) credential: Credential,
    pub(super) call: Call,
    pub(super) route: Route,
    pub(super) slot: Option<Slot>,
    pub(super) served: bool,
}

impl Lease {
    pub fn account(&self) -> &AccountId {
        &self.handle.id
    }

    pub fn credential(&self) -> &Credential {
        &self.credential
    }

    pub fn route(&self) -> &Route {
        &self.route
    }

    pub fn note_windows(&self, windows: Vec<Window>) {
        if !windows.is_empty() {
            self.handle.address.tell(Message::Windows(windows));
        }
    }

    pub fn has_served(&self) -> bool {
        self.served
    }

    /// The provider is answering. A stream keeps its lease until it ends, and may still fail.
    pub fn served(&mut self, walk: &Walk) {
        self.served = true;
        self.handle.address.tell(Message::Served(self.call.clone()));
        if self.take_probe().is_some() {
            let provider = self.route.provider.clone();
            let served = pool::Message::ProbeServed(provider, self.call.clone());
            self.system.pool.tell(served);
        }
        for (account, call) in walk.plain_400s() {
            if let Some(handle) = self.system.handle(account) {
                handle.address.tell(Message::FaultConfirmed(call.clone()));
            }
        }
    }

    /// The caller left while the call was running.
    pub fn abandoned(mut self) {
        if !self.served {
            // The message carries the probe, so that no new probe starts before the account has
            // recorded this one.
            let abandoned = Message::Abandoned(self.call.clone(), self.take_probe());
            self.handle.address.tell(abandoned);
        }
    }

    /// Reports a failed call. Once this returns, any resulting block applies to the next request.
    pub async fn failed(mut self, fault: Fault, walk: &mut Walk) {
        self.served = false;
        let system = self.system.clone();
        let handle = self.handle.clone();
        let call = self.call.clone();
        walk.record_failure(
            handle.id.clone(),
            self.route.clone(),
            call.clone(),
            fault.clone(),
        );
        // Spawned, so that the block is still recorded if the caller disconnects now.
        let noted = tokio::spawn(tracing::Instrument::in_current_span(async move {
            Update::Failed(call, fault)
                .deliver(&handle.id, &system)
                .await;
        }));
        let _ = tokio::time::timeout(MAX_WAIT_FOR_ACCOUNT, noted).await;
    }

    fn take_probe(&mut self) -> Option<Probe> {
        self.slot.as_mut()?.probe.take()
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        if let Some(slot) = self.slot.take() {
            // The slot goes back through the pool, so that its queue is served before newcomers.
            self.system.pool.tell(pool::Message::Returned {
                handle: self.handle.clone(),
                slot,
                served: self.served.then(|| self.call.clone()),
            });
        }
    }
}
