//! What the provider keeps of an answer, and the work that it goes on with after the call.

use brama_protocol::{Endpoint, stored::Progress};
use brama_store::{CallUsage, Job, StoredId};

use super::{Attempt, Ending};
use crate::ownership::{Origin, mark};

impl Attempt {
    /// The id of a background response that has yet to end.
    pub fn job_id(&self) -> Option<&str> {
        let is_over = self
            .summary
            .finish_reason
            .as_deref()
            .is_some_and(Progress::is_final);
        let runs_on =
            self.storage.is_background && !is_over && !matches!(self.ending, Ending::Refused(_));
        self.summary.id.as_deref().filter(|_| runs_on)
    }

    /// For the ids of a response or of its items.
    pub(super) fn note_stored(&self, ids: &[String]) {
        for id in ids.iter().filter(|_| self.storage.is_stored) {
            let stored = self.origin(Endpoint::Responses).of(id);
            self.ownership
                .record(match self.storage.is_in_conversation {
                    true => StoredId {
                        expires_at_ms: i64::MAX,
                        ..stored
                    },
                    false => stored,
                });
        }
    }

    /// Call before the caller sees them, since code may run on in a container for minutes.
    pub fn note_made_by_tools(&mut self) {
        for id in self.origin(self.endpoint).of_tools(&self.summary) {
            self.ownership.record(id);
        }
        self.summary.file_ids.clear();
        self.summary.container_ids.clear();
    }

    /// Whether the answer so far has ids that must have an owner on disk before the caller sees them.
    pub fn has_private_ids(&self) -> bool {
        (self.storage.is_stored || self.has_made_by_tools()) && self.snapshot.keys.has_several()
    }

    pub fn has_made_by_tools(&self) -> bool {
        !(self.summary.file_ids.is_empty() && self.summary.container_ids.is_empty())
    }

    pub(super) fn open_job(&mut self, id: String, estimate: CallUsage) {
        let mark = mark(&id);
        self.recorder.store.open_job(Job {
            request_id: self.context.info.id.to_string(),
            began_at_ms: self.tariff.began.as_millisecond(),
            mark,
            id,
            kind: self.endpoint.path().into(),
            endpoint: self.endpoint.path().into(),
            account: self.account.clone(),
            owner: self.client.spender().clone(),
            spenders: self.spenders().cloned().collect(),
            estimates: vec![(self.route.model.clone(), estimate)],
        });
        if let Some(hold) = self.hold.take() {
            hold.keep_for_job(mark);
        }
    }

    fn origin(&self, endpoint: Endpoint) -> Origin<'_> {
        Origin {
            owner: self.client.spender(),
            endpoint,
            account: &self.account,
            model: &self.route.model,
        }
    }
}
