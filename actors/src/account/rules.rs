//! What a provider's answers do to an account. Pure: time is an argument, effects are returned.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{
    AccountSpec, Block, BlockCause, Credential, Health, Presence, Record, Retirement,
    UsageReadError, UsageReading, View, check::Checks, health::FailedCall,
    record::UNSTATED_BALANCE_BLOCK, renewal::Renewing,
};
use crate::{
    Address, Class, Fault, RequestId, Run, Scope, SignInAttempt, SignInFailure, Target, TraceLink,
    time,
};

pub(super) const MAX_STATED_BLOCK: Duration = Duration::from_hours(35 * 24);
/// A caller that disconnects sooner than this is no evidence against the provider.
const MIN_WAIT_BEFORE_LEAVING: Duration = Duration::from_millis(200);

/// One provider call, as its lease remembers it.
#[derive(Clone, Debug)]
pub(crate) struct Call {
    pub request: RequestId,
    pub endpoint: &'static str,
    pub model: Arc<str>,
    pub address: Address,
    /// Names the credential used, so that a late 401 cannot condemn a newer one.
    pub fingerprint: Arc<str>,
    pub serial: Option<u64>,
    pub began: Timestamp,
    /// After a 401, the grant is refreshed and the call is repeated once.
    pub repeatable: bool,
    /// Another account has answered this request with a plain 400.
    pub is_second_opinion: bool,
    pub link: Option<TraceLink>,
}

impl Call {
    pub fn target(&self) -> Target<'_> {
        Target {
            endpoint: self.endpoint,
            model: &self.model,
        }
    }
}

/// What an operator, or a sign-in, does to the record.
#[derive(Clone, Debug)]
pub enum Command {
    Retire {
        reason: Arc<str>,
        with_group: bool,
    },
    Reinstate,
    /// Lifts every block, forgets all evidence, and gives a refused credential another try.
    Unblock,
    /// Ends each block that [`Block::may_be_topped_up`], since no other account can serve a request.
    TryBalance(Duration),
    NoteReading(Result<UsageReading, UsageReadError>),
    /// The models that other accounts of its provider list, and it does not.
    NoteMissingModels(Arc<BTreeSet<Arc<str>>>),
    NoteBudget(Option<super::OverBudget>),
    NoteRun(Run),
    NoteAttempt(SignInAttempt),
}

#[derive(Debug, PartialEq, Eq)]
pub(crate) enum Effect {
    Blocked(Box<Block>, RequestId),
    CredentialRefused(Arc<str>),
    CredentialRestored,
    /// The record changed and must be saved, but operators are not notified.
    RecordChanged,
    /// The view changed, and nothing that is stored.
    ViewChanged,
}

pub(crate) struct Account {
    pub view: View,
    pub credential: Credential,
    /// The record as the ledger last had it.
    pub saved: Record,
    pub(super) renewing: Renewing,
    pub(super) checks: Checks,
    pub(super) served_at: Option<Timestamp>,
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
            checks: Checks::default(),
            served_at: None,
        }
    }

    /// Adopts the stored record, which other nodes may have changed.
    pub fn import(&mut self, mut stored: Record) -> Option<Effect> {
        let own = &self.view.record.credential;
        let theirs = &stored.credential;
        let is_irrelevant = if self.view.spec.holds_grant {
            let expiries = theirs.expires_at.zip(own.expires_at);
            theirs.rejection.is_none() && expiries.is_some_and(|(theirs, own)| theirs < own)
        } else {
            true
        };
        if is_irrelevant && theirs.fingerprint != own.fingerprint {
            stored.credential = own.clone();
        }
        (stored != self.saved).then(|| {
            self.saved.clone_from(&stored);
            self.view.record = stored;
            Effect::ViewChanged
        })
    }

    pub fn apply(&mut self, command: Command, now: Timestamp) -> Effect {
        let record = &mut self.view.record;
        match command {
            Command::Retire { reason, with_group } => {
                record.retirement = Some(Retirement {
                    reason,
                    since: now,
                    with_group,
                })
            }
            Command::Reinstate => {
                // Its retirement may have cancelled a sign-in, which is wanted again now.
                let was_retired = record.retirement.take().is_some();
                let is_cancelled = |run: &mut Run| {
                    run.failure
                        .as_ref()
                        .is_some_and(SignInFailure::is_cancellation)
                };
                record
                    .sign_ins
                    .last_run
                    .take_if(|run| was_retired && is_cancelled(run));
            }
            Command::Unblock => {
                if self.view.spec.holds_identity && record.credential.rejection.is_some() {
                    // The next request must not get the token that was refused.
                    self.view.lacks_token = true;
                }
                record.blocks.clear();
                record.windows.retain(|window| window.used < Some(1.0));
                record
                    .credential
                    .rejection
                    .take_if(|rejection| !rejection.disowned);
                self.checks.reset();
                self.view.health = Health::default();
                self.view.was_rechecked = false;
                self.view.slow_until = None;
                self.view.refresh_error = None;
            }
            Command::TryBalance(pause) => {
                for block in record
                    .blocks
                    .iter_mut()
                    .filter(|it| it.may_be_topped_up(pause, now))
                {
                    block.until = now;
                }
            }
            Command::NoteReading(Ok(reading)) => self.note_reading(reading, now),
            Command::NoteReading(Err(unread)) => record.unread = Some(unread),
            Command::NoteMissingModels(models) => {
                self.view.lacks_models = models;
                return Effect::ViewChanged;
            }
            Command::NoteBudget(over) => {
                self.view.over_budget = over;
                return Effect::ViewChanged;
            }
            Command::NoteRun(run) => record.sign_ins.last_run = Some(run),
            Command::NoteAttempt(attempt) => record.sign_ins.last_attempt = Some(attempt),
        }
        Effect::RecordChanged
    }

    pub fn served(&mut self, call: &Call, now: Timestamp) -> Option<Effect> {
        self.served_at = Some(now);
        let cleared = self.view.health.clear(call.target());
        let cleared = cleared.then_some(Effect::ViewChanged);
        if call.fingerprint != self.credential.fingerprint {
            return cleared;
        }
        self.renewing.note_success();
        let blocks = &mut self.view.record.blocks;
        let count_before = blocks.len();
        blocks.retain(|block| block.until > call.began || !block.covers(Some(call.target())));
        let unblocked = blocks.len() < count_before;
        if self.credential_served(call) {
            return Some(Effect::CredentialRestored);
        }
        let record = &mut self.view.record;
        let last_run = record.sign_ins.last_run.as_mut();
        let last_run = last_run.filter(|_| record.credential.rejection.is_none());
        let run_count_reset =
            last_run.is_some_and(|run| std::mem::take(&mut run.fruitless_runs) > 0);
        (run_count_reset || unblocked)
            .then_some(Effect::RecordChanged)
            .or(cleared)
    }

    /// A stated reset or a spent balance blocks the account. Other failures are only evidence.
    pub fn failed(&mut self, call: &Call, fault: &Fault, now: Timestamp) -> Option<Effect> {
        // A block outlives a renewal, but not a change of key.
        let is_replaced = call.fingerprint != self.credential.fingerprint
            || call.serial != self.credential.serial;
        let outdated = is_replaced
            && (fault.class == Class::CredentialRefused || !self.view.spec.is_renewable());
        if outdated || fault.scope == Scope::Request {
            return None;
        }
        let is_shared = fault.scope == Scope::Account;
        let stated = stated_wait(fault, now);
        let (cause, span, is_shared) = match (fault.class, stated) {
            (Class::ContextTooLong | Class::BadRequest, _) => return None,
            (Class::CredentialRefused, _) => return Some(self.unauthorized(call, fault, now)),
            (Class::RateLimit, Some(wait)) => (BlockCause::RateLimit, wait, is_shared),
            (Class::SpentBalance, Some(wait)) => (BlockCause::SpentBalance, wait, is_shared),
            (Class::SpentBalance, None) if is_shared => {
                (BlockCause::SpentBalance, UNSTATED_BALANCE_BLOCK, true)
            }
            // The provider has stated the reset before, with a window that is full.
            (Class::RateLimit, None) if let Some(reset) = self.view.record.full_until(now) => {
                (BlockCause::RateLimit, time::until(reset, now), true)
            }
            _ => return Some(self.note_evidence(call, fault, now)),
        };
        // Calls that ran at the same time bring the same news.
        let is_known = |block: &&mut Block| block.has_guessed_end() && block.since >= call.began;
        if cause == BlockCause::SpentBalance
            && stated.is_none()
            && let Some(known) = self.view.record.blocks.iter_mut().find(is_known)
        {
            known.confirmed_at = Some(now);
            return Some(Effect::RecordChanged);
        }
        let block = Block {
            model: (!is_shared).then(|| call.model.clone()),
            endpoint: (!is_shared).then(|| call.endpoint.into()),
            cause,
            reason: fault.message.clone(),
            since: now,
            until: time::after(now, span.min(MAX_STATED_BLOCK)),
            confirmed_at: None,
            stated_until: None,
        };
        Some(if self.view.record.add_block(block.clone()) {
            Effect::Blocked(block.into(), call.request)
        } else {
            Effect::RecordChanged
        })
    }

    /// The caller left before the first output. A hung provider looks like this when callers have
    /// short timeouts.
    pub fn abandoned(&mut self, call: &Call, now: Timestamp) -> Option<Effect> {
        let waited = time::until(now, call.began);
        if waited < MIN_WAIT_BEFORE_LEAVING {
            return None;
        }
        let failure = FailedCall {
            call,
            class: Class::Silence,
            cause: "callers keep leaving before the provider's first output".into(),
            is_weak: true,
        };
        self.view.health.note(&failure, false, now);
        Some(Effect::ViewChanged)
    }

    /// Another account served the request that this one failed, so the request was not at fault.
    pub fn confirm_fault(&mut self, call: &Call, now: Timestamp) -> Option<Effect> {
        let confirmed = self.view.health.confirm(call.target(), now);
        confirmed.then_some(Effect::ViewChanged)
    }

    pub(super) fn note_evidence(&mut self, call: &Call, fault: &Fault, now: Timestamp) -> Effect {
        let failure = FailedCall {
            call,
            class: fault.class,
            cause: fault.message.clone(),
            is_weak: fault.class == Class::Ambiguous400,
        };
        let health = &mut self.view.health;
        health.note(&failure, fault.scope == Scope::Account, now);
        // Each discovery of a hang fails a request. So if the account has served nothing since the
        // call began, it is degraded for every model.
        if fault.class == Class::Silence && self.served_at < Some(call.began) {
            health.note(&failure, true, now);
        }
        Effect::ViewChanged
    }
}

fn stated_wait(fault: &Fault, now: Timestamp) -> Option<Duration> {
    let wait = time::until(fault.reset?, now);
    (!wait.is_zero()).then_some(wait)
}
