//! One request's way through accounts. The refusal and the trace are both views of it.

use crate::{
    AccountId, Class, Fault, Hindrance, Refusal, RequestId, Route, TraceLink, account::Call,
};

/// An outage is rarely one account's alone, so asking every account only adds to it.
const MOST_OUTAGES: usize = 3;
/// Skips noted on the way to an account that serves. A refusal weighs them all.
const MOST_NOTED_SKIPS: usize = 64;

#[derive(Clone, Debug)]
pub struct Walk {
    pub request: RequestId,
    pub route: Route,
    pub link: Option<TraceLink>,
    steps: Vec<Step>,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub account: AccountId,
    pub outcome: Outcome,
    call: Option<Call>,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Skipped(Hindrance),
    Failed(Fault),
}

/// Whether a walk goes on.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Course {
    Onward,
    /// Once more, to learn whether a plain 400 was the request's fault or the account's.
    SecondOpinion,
    Ended,
}

impl Walk {
    pub fn new(request: RequestId, route: Route) -> Self {
        Self {
            request,
            route,
            link: None,
            steps: Vec::new(),
        }
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Provider calls that have failed so far.
    pub fn failures(&self) -> u32 {
        self.faults().count() as u32
    }

    /// Adds to a refusal what the walk knows about the calls made.
    pub fn sign(&self, refusal: Refusal) -> Refusal {
        Refusal {
            attempts: Some(self.failures()),
            maybe_billed: self.faults().any(|fault| fault.class == Class::Silence),
            ..refusal
        }
    }

    pub(crate) fn record_failure(&mut self, account: AccountId, call: Call, fault: Fault) {
        self.steps.push(Step {
            account,
            outcome: Outcome::Failed(fault),
            call: Some(call),
        });
    }

    pub(crate) fn failed_calls(&self) -> impl Iterator<Item = (&AccountId, &Call, &Fault)> {
        self.steps.iter().filter_map(|step| match &step.outcome {
            Outcome::Failed(fault) => Some((&step.account, step.call.as_ref()?, fault)),
            Outcome::Skipped(_) => None,
        })
    }

    pub(super) fn faults(&self) -> impl Iterator<Item = &Fault> {
        self.failed_calls().map(|(_, _, fault)| fault)
    }

    /// The account has had its say: a 401 that a refresh may cure does not count.
    pub(super) fn is_done_with(&self, account: &AccountId) -> bool {
        self.failed_calls()
            .any(|(called, call, fault)| called == account && !earns_repeat(call, fault))
    }

    pub(crate) fn has_called(&self, account: &AccountId) -> bool {
        self.failed_calls().any(|(called, ..)| called == account)
    }

    /// The account to ask again once it has refreshed its token.
    pub(super) fn repeat(&self) -> Option<&AccountId> {
        let (account, call, fault) = self.failed_calls().last()?;
        earns_repeat(call, fault).then_some(account)
    }

    pub(super) fn record_skip(&mut self, account: &AccountId, hindrance: Hindrance) {
        let known = |step: &Step| step.account == *account;
        if self.steps.len() < MOST_NOTED_SKIPS && !self.steps.iter().any(known) {
            self.steps.push(Step {
                account: account.clone(),
                outcome: Outcome::Skipped(hindrance),
                call: None,
            });
        }
    }

    pub(super) fn course(&self, max_attempts: u32) -> Course {
        let mut course = Course::Onward;
        let mut outages = 0;
        for fault in self.faults() {
            course = match fault.class {
                _ if course != Course::Onward => Course::Ended,
                Class::ContextTooLong | Class::BadRequest | Class::Silence => Course::Ended,
                Class::Doubtful => Course::SecondOpinion,
                Class::Outage | Class::Forbidden | Class::Unreadable => {
                    outages += 1;
                    Course::Onward
                }
                Class::RateLimit
                | Class::SpentBalance
                | Class::CredentialRefused
                | Class::UnknownModel => Course::Onward,
            };
        }
        if outages >= MOST_OUTAGES || self.failures() >= max_attempts {
            return Course::Ended;
        }
        course
    }
}

pub(super) fn earns_repeat(call: &Call, fault: &Fault) -> bool {
    call.repeatable && fault.class == Class::CredentialRefused
}
