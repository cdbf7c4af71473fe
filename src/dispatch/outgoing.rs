//! The request as one account is sent it.

use axum::http::HeaderMap;
use brama_actors::{AccountId, Class, Fault, Lease};

use super::{Errand, Payload};
use crate::{
    conversation::reasoning::{self, Foreign},
    dialects::{Dialect, Scanned},
};

pub(super) const FOREIGN_REASONING: &str = "foreign_reasoning";

pub(super) struct Outgoing {
    pub body: Scanned,
    pub headers: HeaderMap,
    pub dropped: Vec<String>,
}

impl Outgoing {
    /// Reasoning that the account did not issue is left out only once it has refused it.
    pub fn new(errand: &Errand, payload: &Payload, lease: &Lease, repairing: bool) -> Self {
        let dialect = errand.endpoint.dialect();
        let mut outgoing = Self {
            body: payload.body.clone(),
            headers: dialect.forwarded(&payload.headers),
            dropped: Vec::new(),
        };
        let strict = || {
            dialect != Dialect::Chat
                && errand
                    .app
                    .conversations
                    .is_strict(errand.thread, lease.account())
        };
        if (repairing || strict())
            && let Foreign::Removable(json) = outgoing.foreign(errand, lease.account())
            && let Ok(body) = Scanned::new(json.into())
        {
            outgoing.body = body;
            outgoing.dropped.push(FOREIGN_REASONING.into());
        }
        outgoing
    }

    /// Whether a 400 may be cured by leaving out another account's reasoning. Where that cannot be
    /// left out, the fault says so.
    pub fn diagnose(&self, errand: &Errand, account: &AccountId, fault: &mut Fault) -> bool {
        if !matches!(fault.class, Class::BadRequest | Class::Doubtful) {
            return false;
        }
        match self.foreign(errand, account) {
            Foreign::Nothing => false,
            Foreign::Removable(_) => true,
            Foreign::Compaction => {
                fault.message = format!(
                    "the request holds compacted history that account '{account}' did not issue and may be \
                     unable to read; resend the full history. The provider said: {}",
                    fault.message
                )
                .into();
                false
            }
        }
    }

    fn foreign(&self, errand: &Errand, account: &AccountId) -> Foreign {
        let is_own = |mark| errand.app.conversations.issued_by(mark, account);
        match reasoning::marks(self.body.bytes()).all(is_own) {
            true => Foreign::Nothing,
            false => reasoning::foreign(self.body.bytes(), is_own),
        }
    }
}
