//! A snapshot of an account for the pool and for reports. It holds no secret, and its methods take
//! the current time, so it does not go stale as blocks expire.

use std::{collections::BTreeSet, sync::Arc};

use jiff::Timestamp;

use super::{
    AccountSpec, Block, BlockCause, Health, OverBudget, Record, RefreshError, Unavailable,
};
use crate::{Progress, Run, Target, TraceLink};

#[derive(Clone, Debug)]
pub struct View {
    pub spec: Arc<AccountSpec>,
    pub presence: Presence,
    pub record: Record,
    pub health: Health,
    /// Why the last read or refresh of its grant or identity failed.
    pub refresh_error: Option<RefreshError>,
    pub signing_in: Option<Progress>,
    pub login: Option<Arc<str>>,
    pub over_budget: Option<OverBudget>,
    /// When this node's token of a cloud identity expires. Other nodes have their own.
    pub(crate) token_expires_at: Option<Timestamp>,
    /// Its access token has not been read yet, or was just answered with a 401.
    pub(crate) lacks_token: bool,
    /// The request during which its credential was last refused.
    pub(crate) refused_during: Option<TraceLink>,
    /// Models that other accounts of its provider list, and it does not.
    pub(crate) lacks_models: Arc<BTreeSet<Arc<str>>>,
    /// Its refresh is slow, so other accounts are preferred until this time.
    pub(crate) slow_until: Option<Timestamp>,
    /// The credential has been accepted since its last 401, so that 401 had another cause.
    pub(crate) credential_works: bool,
    /// Its refused credential has been checked at least once.
    pub(crate) was_rechecked: bool,
}

/// Whether the account's actor is there to ask.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Presence {
    Running,
    Starting,
    Quarantined { until: Timestamp },
}

impl View {
    pub fn new(spec: Arc<AccountSpec>, presence: Presence, record: Record) -> Self {
        Self {
            spec,
            presence,
            record,
            refresh_error: None,
            signing_in: None,
            login: None,
            over_budget: None,
            token_expires_at: None,
            lacks_token: false,
            refused_during: None,
            lacks_models: Arc::default(),
            slow_until: None,
            health: Health::default(),
            credential_works: false,
            was_rechecked: false,
        }
    }

    /// What keeps the account from serving `target`, or with `None` from serving at all.
    pub fn unavailable(&self, target: Option<Target<'_>>, now: Timestamp) -> Option<Unavailable> {
        // A refused credential is reported ahead of a block, because waiting will not fix it.
        if let Some(cause) = self.awaits_sign_in(now) {
            return Some(Unavailable::AwaitingSignIn { cause });
        }
        if let Some(over) = &self.over_budget
            && over.until.is_none_or(|until| now < until)
        {
            return Some(Unavailable::OverBudget(over.clone()));
        }
        if let Some(block) = self.record.block_on(target, now) {
            return Some(Unavailable::Blocked(block.clone()));
        }
        if let Some(refresh_error) = self.why_no_token(now)
            && (now < refresh_error.retry_at || refresh_error.needs_person)
        {
            return Some(Unavailable::Unreadable(refresh_error.clone()));
        }
        match self.presence {
            Presence::Quarantined { until } => Some(Unavailable::Quarantined { until }),
            Presence::Running | Presence::Starting => None,
        }
    }

    /// Why it has no access token, if its last read or refresh failed.
    pub fn why_no_token(&self, now: Timestamp) -> Option<&RefreshError> {
        self.refresh_error.as_ref().filter(|_| !self.has_token(now))
    }

    pub(crate) fn has_token(&self, now: Timestamp) -> bool {
        !self.lacks_token && !self.token_spent(now)
    }

    fn token_spent(&self, now: Timestamp) -> bool {
        let status = &self.record.credential;
        status
            .rejection
            .as_ref()
            .is_some_and(|rejection| rejection.token_dead)
            || self.expires_at().is_some_and(|expiry| expiry <= now)
    }

    /// When its access token or temporary key expires.
    pub fn expires_at(&self) -> Option<Timestamp> {
        self.token_expires_at.or(self.record.credential.expires_at)
    }

    /// Why the provider refuses its cloud identity, for a message about sign-ins.
    pub(crate) fn identity_refusal(&self) -> Option<String> {
        let rejection = self.record.credential.rejection.as_ref()?;
        let applies = self.spec.holds_identity && self.record.retirement.is_none();
        applies.then(|| format!("none, it is a cloud identity ({})", rejection.cause))
    }

    pub(crate) fn awaits_sign_in(&self, now: Timestamp) -> Option<Arc<str>> {
        if let Some(retirement) = &self.record.retirement {
            return Some(format!("retired by an operator: {}", retirement.reason).into());
        }
        let rejection = self.record.credential.rejection.as_ref();
        let rejection =
            rejection.filter(|it| it.token_dead || it.disowned && self.token_spent(now));
        let running = self.signing_in.is_some() && !self.has_token(now);
        let cause = rejection.map(|rejection| rejection.cause.clone());
        cause.or_else(|| running.then(|| "a sign-in is running".into()))
    }

    /// Maintenance should sign it in, if the gate allows.
    pub(crate) fn wants_sign_in(&self) -> bool {
        self.spec.signs_in
            && self.presence == Presence::Running
            && self.record.retirement.is_none()
            && self.record.credential.rejection.is_some()
    }

    /// Brama can restore the account without an operator.
    pub fn heals_itself(&self) -> bool {
        let last_run = self.record.sign_ins.last_run.as_ref();
        let stuck = self
            .record
            .current_sign_in_failure()
            .is_some_and(|(_, failure)| {
                failure.is_final && !failure.is_lost_write() || last_run.is_some_and(Run::is_final)
            });
        self.signing_in.is_some() && self.record.retirement.is_none()
            || self.wants_sign_in() && !stuck
    }

    /// What a person has to do something about: a sign-in that waits, a repair, or a budget
    /// that never starts again.
    pub fn needs_person(&self) -> Option<String> {
        let waiting = self.signing_in.as_ref().and_then(Progress::request);
        let is_for_good = |over: &&OverBudget| {
            over.until.is_none() && !over.is_held && self.record.retirement.is_none()
        };
        let spent = self.over_budget.as_ref().filter(is_for_good);
        waiting
            .map(|what| format!("its sign-in waits: {what}"))
            .or_else(|| self.needs_repair())
            .or_else(|| Some(spent?.cause.to_string()))
    }

    /// Why only an operator can restore the account. A spent balance counts until a call succeeds.
    pub fn needs_repair(&self) -> Option<String> {
        let record = &self.record;
        let failed = record.current_sign_in_failure().map(|(attempt, failure)| {
            format!("its sign-in failed: {failure}{}", attempt.run_note())
        });
        let refused = record
            .credential
            .rejection
            .as_ref()
            .filter(|_| !self.spec.signs_in);
        let refused =
            refused.map(|rejection| format!("its credential was refused: {}", rejection.cause));
        let absent = self
            .refresh_error
            .as_ref()
            .filter(|error| error.needs_person)
            .map(|error| error.cause.to_string());
        let spent = record
            .blocks
            .iter()
            .find(|block| block.cause != BlockCause::RateLimit);
        let spent = spent.map(|block| {
            format!(
                "no call has worked since the provider said: {}",
                block.reason
            )
        });
        let failed = failed.filter(|_| record.credential.rejection.is_some());
        failed
            .or(refused)
            .or(absent)
            .or(spent)
            .filter(|_| record.retirement.is_none())
    }

    /// Whether [`crate::Command::Unblock`] has anything to lift.
    pub fn can_unblock(&self, now: Timestamp) -> bool {
        let record = &self.record;
        let holds = |block: &Block| block.until > now || block.cause != BlockCause::RateLimit;
        let rejection = record.credential.rejection.as_ref();
        record.blocks.iter().any(holds)
            || record.full_until(now).is_some()
            || rejection.is_some_and(|rejection| !rejection.disowned)
            || self.refresh_error.is_some()
            || self.health.degraded(now).next().is_some()
    }

    /// Nothing is wrong with it, but another account is likelier to serve `model`.
    pub(crate) fn is_spare(&self, model: &str, now: Timestamp) -> bool {
        self.slow_until > Some(now)
            || self.record.full_until(now).is_some()
            || self.lacks_models.contains(model)
    }

    /// After a block or a refused credential, the account gets one probe request at a time until it
    /// serves `target`.
    pub(crate) fn is_on_trial(&self, target: Target<'_>) -> bool {
        let blocks = &self.record.blocks;
        let rejection = &self.record.credential.rejection;
        blocks.iter().any(|block| block.covers(Some(target)))
            || rejection.as_ref().is_some_and(|it| !it.disowned)
    }

    /// Its credential is refused, and is checked again from time to time.
    pub(crate) fn is_rechecked(&self) -> bool {
        let rejection = self.record.credential.rejection.as_ref();
        rejection.is_some_and(|rejection| !rejection.disowned)
            && !self.spec.signs_in
            && self.record.retirement.is_none()
    }

    /// Its key has been refused once, perhaps by mistake. A token has had a second try already.
    pub(crate) fn awaits_first_check(&self) -> bool {
        self.is_rechecked() && !self.was_rechecked && !self.spec.is_renewable()
    }

    pub(crate) fn sign_in_is_imminent(&self) -> bool {
        self.signing_in.is_some()
            || self.wants_sign_in() && self.record.current_sign_in_failure().is_none()
    }
}
