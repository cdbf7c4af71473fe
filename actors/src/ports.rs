//! What the actors need from the outside world.
//!
//! A handler may call only the plain methods, which return at once. The ones that return a
//! [`Job`] run in a task of their own and come back as a message.

use std::{pin::Pin, sync::Arc, time::Duration};

use jiff::Timestamp;

use crate::{AccountId, AccountSpec, Block, Child, Credential, Record, RequestId, Wake};

pub type Job<T> = Pin<Box<dyn Future<Output = T> + Send>>;

#[derive(Clone)]
pub struct Ports {
    pub clock: Arc<dyn Clock>,
    pub ledger: Arc<dyn Ledger>,
    pub credentials: Arc<dyn Credentials>,
    pub observer: Arc<dyn Observer>,
}

pub trait Clock: Send + Sync {
    fn now(&self) -> Timestamp;
}

/// The wall clock, which unlike a monotonic one keeps counting while a laptop sleeps.
pub struct WallClock;

impl Clock for WallClock {
    fn now(&self) -> Timestamp {
        Timestamp::now()
    }
}

/// The stored truth that an account starts from, also after a crash.
pub trait Ledger: Send + Sync {
    /// The record last saved, whether or not it has reached the disk.
    fn record(&self, account: &AccountId) -> Record;

    fn save(&self, account: &AccountId, record: &Record);

    /// Ends once everything saved so far is durable, or the store has failed to make it so.
    fn durable(&self) -> Job<()>;
}

pub trait Credentials: Send + Sync {
    /// The credential as last read.
    fn current(&self, account: &AccountId) -> Credential;

    /// Reads the credential's source again; true when it now holds another value.
    fn reread(&self, account: &AccountId) -> Job<bool>;
}

pub trait Observer: Send + Sync {
    fn observe(&self, event: Event<'_>);
}

/// What an operator wants to hear about.
#[derive(Debug)]
pub enum Event<'a> {
    Blocked {
        account: &'a AccountSpec,
        block: &'a Block,
        request: RequestId,
    },
    CredentialRefused {
        account: &'a AccountSpec,
        cause: &'a str,
    },
    CredentialRestored {
        account: &'a AccountSpec,
    },
    MaintenancePass {
        woken_by: Wake,
    },
    Crashed {
        child: &'a Child,
        restart_in: Duration,
        quarantined: bool,
    },
}
