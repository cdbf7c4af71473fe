//! What a provider's answers do to an account. Pure: time is an argument, effects are returned.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    AccountSpec, Block, BlockCause, Credential, Presence, Reading, Record, Rejection, Retirement,
    Unread, View, renewal::Renewing,
};
use crate::{
    Attempt, Class, Fault, RequestId, Run, TraceLink,
    time::{self, Doubling},
};

const MINUTE: Duration = Duration::from_secs(60);
const UNSTATED_RATE_BLOCK: Doubling = Doubling {
    first: Duration::from_secs(1),
    longest: MINUTE.saturating_mul(5),
};
const SUSPECT_BLOCK: Doubling = Doubling {
    first: MINUTE,
    longest: MINUTE.saturating_mul(15),
};
const UNSTATED_BALANCE_BLOCK: Duration = MINUTE.saturating_mul(15);
pub(super) const LONGEST_STATED_BLOCK: Duration = Duration::from_secs(35 * 24 * 60 * 60);
const LAST_AFTER_SILENCE: Duration = MINUTE;
const LAST_FOR_UNKNOWN_MODEL: Duration = Duration::from_secs(5);
const MOST_UNKNOWN_MODELS: usize = 256;
const STRIKES_TO_BLOCK: u32 = 3;

/// One provider call, as its lease remembers it.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub request: RequestId,
    pub model: Arc<str>,
    /// Names the credential used, so that a late 401 cannot condemn a newer one.
    pub fingerprint: Arc<str>,
    pub began: Timestamp,
    /// A 401 earns it one refresh and a repeat.
    pub repeatable: bool,
    pub link: Option<TraceLink>,
}

/// What an operator, or a sign-in, does to the record.
#[derive(Clone, Debug)]
pub enum Order {
    Retire {
        reason: Arc<str>,
    },
    Reinstate,
    /// Lifts every block, and gives a refused credential another try.
    Unblock,
    NoteReading(Result<Reading, Unread>),
    /// The models that other accounts of its provider list, and it does not.
    NoteLacking(Arc<BTreeSet<Arc<str>>>),
    NoteRun(Run),
    NoteAttempt(Attempt),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Blocked(Block, RequestId),
    CredentialRefused(Arc<str>),
    CredentialRestored,
    /// The record changed in a way that is no news.
    Recorded,
    /// The view changed, and nothing that is stored.
    Shown,
}

pub(crate) struct Account {
    pub view: View,
    pub credential: Credential,
    /// The record as the ledger last had it.
    pub saved: Record,
    pub(super) renewing: Renewing,
    pub(super) blame: Blame,
}

/// Evidence against the account. It grows only when another account serves what this one refused,
/// so one caller's odd request cannot bench it, and any success clears it.
#[derive(Default)]
pub(super) struct Blame {
    rate_level: u32,
    /// A burst of refusals from one window raises the doubling once.
    rate_raised_at: Option<Timestamp>,
    strikes: u32,
    suspect_level: u32,
}

impl Account {
    pub fn new(spec: Arc<AccountSpec>, record: Record) -> Self {
        Self {
            saved: record.clone(),
            view: View {
                lacks_token: true,
                ..View::new(spec, Presence::Running, record)
            },
            credential: Credential::default(),
            renewing: Renewing::default(),
            blame: Blame::default(),
        }
    }

    /// Takes up what other nodes have stored.
    pub fn import(&mut self, mut stored: Record) -> Option<Effect> {
        let (own, theirs) = (&self.view.record.credential, &stored.credential);
        let is_irrelevant = match self.view.spec.holds_grant {
            // A node that is behind stores an older token's expiry, which must not force a refresh.
            true => {
                let expiries = theirs.expires_at.zip(own.expires_at);
                theirs.rejection.is_none() && expiries.is_some_and(|(theirs, own)| theirs < own)
            }
            // While a new key is rolled out, a verdict on the other nodes' says nothing about this one.
            false => true,
        };
        if is_irrelevant && theirs.fingerprint != own.fingerprint {
            stored.credential = own.clone();
        }
        (stored != self.saved).then(|| {
            self.saved.clone_from(&stored);
            self.view.record = stored;
            Effect::Shown
        })
    }

    pub fn obey(&mut self, order: Order, now: Timestamp) -> Effect {
        let record = &mut self.view.record;
        match order {
            Order::Retire { reason } => record.retirement = Some(Retirement { reason, since: now }),
            Order::Reinstate => record.retirement = None,
            Order::Unblock => {
                record.blocks.clear();
                record.windows.retain(|window| window.used < Some(1.0));
                record
                    .credential
                    .rejection
                    .take_if(|rejection| !rejection.disowned);
                self.blame = Blame::default();
                (self.view.slow_until, self.view.trouble) = (None, None);
            }
            Order::NoteReading(Ok(reading)) => self.note_reading(reading, now),
            Order::NoteReading(Err(unread)) => record.unread = Some(unread),
            Order::NoteLacking(models) => {
                self.view.lacks_models = models;
                return Effect::Shown;
            }
            Order::NoteRun(run) => record.sign_ins.last_run = Some(run),
            Order::NoteAttempt(attempt) => record.sign_ins.last_attempt = Some(attempt),
        }
        Effect::Recorded
    }

    pub fn served(&mut self, call: &Call) -> Option<Effect> {
        self.blame = Blame::default();
        if call.fingerprint != self.credential.fingerprint {
            return None;
        }
        self.renewing.proved();
        let Record {
            credential,
            sign_ins,
            blocks,
            ..
        } = &mut self.view.record;
        let held = blocks.len();
        blocks.retain(|block| block.until > call.began || !block.covers(Some(&call.model)));
        let disproved = |refusal: &mut Rejection| !refusal.disowned && call.began > refusal.since;
        if credential.rejection.take_if(disproved).is_some() {
            return Some(Effect::CredentialRestored);
        }
        let last_run = sign_ins
            .last_run
            .as_mut()
            .filter(|_| credential.rejection.is_none());
        let bore_fruit = last_run.is_some_and(|run| std::mem::take(&mut run.fruitless_runs) > 0);
        (bore_fruit || blocks.len() < held).then_some(Effect::Recorded)
    }

    pub fn failed(&mut self, call: &Call, fault: &Fault, now: Timestamp) -> Option<Effect> {
        // A block outlives a grant's refresh, but not a change of key.
        let outdated = call.fingerprint != self.credential.fingerprint;
        if outdated && (fault.class == Class::CredentialRefused || !self.view.spec.holds_grant) {
            return None;
        }
        let stated = stated_wait(fault, now);
        match fault.class {
            Class::RateLimit => {
                // A refusal that explains nothing is explained by a window known to be full.
                let full = self
                    .view
                    .record
                    .full_until(now)
                    .filter(|_| stated.is_none());
                let full = full.map(|reset| time::until(reset, now).min(LONGEST_STATED_BLOCK));
                let model = (!fault.account_wide && full.is_none()).then(|| call.model.clone());
                let span = stated
                    .or(full)
                    .unwrap_or(UNSTATED_RATE_BLOCK.at(self.blame.rate_level));
                self.block(model, BlockCause::RateLimit, span, call, fault, now)
            }
            Class::SpentBalance => {
                let span = stated.unwrap_or(UNSTATED_BALANCE_BLOCK);
                self.block(None, BlockCause::SpentBalance, span, call, fault, now)
            }
            Class::CredentialRefused => Some(self.unauthorized(call, fault.message.clone(), now)),
            Class::Silence => {
                self.view.slow_until = Some(time::after(now, LAST_AFTER_SILENCE));
                Some(Effect::Shown)
            }
            Class::UnknownModel => self.note_unknown(&call.model, now),
            Class::Outage
            | Class::Forbidden
            | Class::Unreadable
            | Class::ContextTooLong
            | Class::BadRequest
            | Class::Doubtful => None,
        }
    }

    /// Another account served the request that this one refused, so the request was not at fault.
    pub fn outdone(&mut self, call: &Call, fault: &Fault, now: Timestamp) -> Option<Effect> {
        let blame = &mut self.blame;
        match fault.class {
            Class::RateLimit
                if stated_wait(fault, call.began).is_none()
                    && Some(call.began) > blame.rate_raised_at =>
            {
                blame.rate_level = blame.rate_level.saturating_add(1);
                blame.rate_raised_at = Some(now);
                None
            }
            Class::Doubtful | Class::Forbidden => {
                blame.strikes = blame.strikes.saturating_add(1);
                let blocked = self.view.record.block_on(None, now).is_some();
                if blame.strikes < STRIKES_TO_BLOCK || blocked {
                    return None;
                }
                let span = SUSPECT_BLOCK.at(blame.suspect_level);
                blame.suspect_level = blame.suspect_level.saturating_add(1);
                self.block(None, BlockCause::Suspect, span, call, fault, now)
            }
            _ => None,
        }
    }

    fn block(
        &mut self,
        model: Option<Arc<str>>,
        cause: BlockCause,
        span: Duration,
        call: &Call,
        fault: &Fault,
        now: Timestamp,
    ) -> Option<Effect> {
        let block = Block {
            model,
            cause,
            reason: fault.message.clone(),
            since: now,
            until: time::after(now, span),
            confirmed_at: None,
        };
        Some(match self.view.record.impose(block.clone()) {
            true => Effect::Blocked(block, call.request),
            false => Effect::Recorded,
        })
    }

    fn note_unknown(&mut self, model: &Arc<str>, now: Timestamp) -> Option<Effect> {
        let unknown = &mut self.view.unknown_models;
        unknown.retain(|_, until| *until > now);
        (unknown.len() < MOST_UNKNOWN_MODELS).then(|| {
            unknown.insert(model.clone(), time::after(now, LAST_FOR_UNKNOWN_MODEL));
            Effect::Shown
        })
    }
}

fn stated_wait(fault: &Fault, now: Timestamp) -> Option<Duration> {
    let wait = time::until(fault.reset?, now);
    (!wait.is_zero()).then(|| wait.min(LONGEST_STATED_BLOCK))
}
