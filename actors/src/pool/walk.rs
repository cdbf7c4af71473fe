//! One request's way through accounts and routes. The refusal and the trace are both views of it.

use std::sync::Arc;

use super::{Affinity, Candidate, Plan};
use crate::{
    AccountId, Class, Fault, Hindrance, Lease, Refusal, RequestId, Route, TraceLink, View,
    account::Call,
};

/// An outage is rarely one account's alone, so asking every account only adds to it.
const MOST_OUTAGES: usize = 3;
/// Skips noted on the way to an account that serves. A refusal weighs them all.
pub(super) const MOST_NOTED_SKIPS: usize = 32;

#[derive(Clone, Debug)]
pub struct Walk {
    pub request: RequestId,
    pub link: Option<TraceLink>,
    pub plan: Arc<Plan>,
    /// The candidate that the last lease was for.
    pub(crate) leg: usize,
    steps: Vec<Step>,
    /// Where the steps of this round begin; a request that waited starts a fresh one.
    round: usize,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub account: AccountId,
    pub outcome: Outcome,
    pub route: Route,
    /// The route's place in the plan.
    pub(super) leg: usize,
    call: Option<Call>,
    /// A refresh or a repair may cure this failure, so the account is asked once more.
    excused: bool,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Skipped(Hindrance),
    Failed(Fault),
}

/// Whether the walk goes on along one route.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Course {
    Onward,
    /// Once more, to learn whether a plain 400 was the request's fault or the account's.
    SecondOpinion,
    Ended,
}

impl Walk {
    pub fn new(request: RequestId, plan: Arc<Plan>) -> Self {
        Self {
            request,
            link: None,
            plan,
            leg: 0,
            steps: Vec::new(),
            round: 0,
        }
    }

    /// The route of the lease last given.
    pub fn route(&self) -> Option<&Route> {
        Some(&self.plan.candidates.get(self.leg)?.route)
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// Provider calls that have failed so far.
    pub fn failures(&self) -> u32 {
        self.steps.iter().filter(|step| step.call.is_some()).count() as u32
    }

    /// Adds to a refusal what the walk knows about the calls made.
    pub fn sign(&self, refusal: Refusal) -> Refusal {
        Refusal {
            attempts: Some(self.failures()),
            maybe_billed: self.met_silence(),
            ..refusal
        }
    }

    /// The request has been changed to suit the account that just refused it.
    pub fn repair(&mut self) {
        if let Some(step) = self.steps.last_mut() {
            step.excused = true;
        }
    }

    /// The request cannot be put to the current route at all, so no call was made.
    pub fn rule_out(&mut self, lease: &Lease, field: &str, why: String) {
        let outcome = Outcome::Failed(Fault {
            field: Some(field.into()),
            ..Fault::new(Class::BadRequest, why)
        });
        let (account, route) = (lease.account().clone(), lease.route().clone());
        self.steps.push(Step {
            account,
            route,
            outcome,
            leg: self.leg,
            call: None,
            excused: false,
        });
    }

    /// Gives every account another chance. The calls made still count.
    pub fn start_over(&mut self) {
        self.round = self.steps.len();
    }

    /// No more calls may be made: the bound is reached, or one may have been billed.
    pub fn is_spent(&self) -> bool {
        self.met_silence() || self.failures() >= self.plan.max_attempts
    }

    pub(crate) fn record_failure(
        &mut self,
        account: AccountId,
        route: Route,
        call: Call,
        fault: Fault,
    ) {
        self.steps.push(Step {
            account,
            route,
            leg: self.leg,
            excused: call.repeatable && fault.class == Class::CredentialRefused,
            outcome: Outcome::Failed(fault),
            call: Some(call),
        });
    }

    /// Calls on the current route that another account's success shows to be their account's fault.
    pub(crate) fn outdone(&self) -> impl Iterator<Item = (&AccountId, &Call, &Fault)> {
        let settled = self.failed_on(self.leg).filter(|step| !step.excused);
        settled.filter_map(|step| Some((&step.account, step.call.as_ref()?, step.fault()?)))
    }

    pub(crate) fn has_called(&self, account: &AccountId) -> bool {
        self.failed_on(self.leg)
            .any(|step| step.account == *account)
    }

    pub(super) fn this_round(&self) -> &[Step] {
        self.steps.get(self.round..).unwrap_or_default()
    }

    pub(super) fn failed_on(&self, leg: usize) -> impl Iterator<Item = &Step> {
        self.this_round()
            .iter()
            .filter(move |step| step.leg == leg && step.fault().is_some())
    }

    /// The account has had its say on this route.
    pub(super) fn is_done_with(&self, leg: usize, account: &AccountId) -> bool {
        self.failed_on(leg)
            .any(|step| step.account == *account && !step.excused)
    }

    /// Whether this request may use the account for this candidate at all.
    pub(super) fn admits(&self, candidate: &Candidate, view: &View) -> bool {
        let bound_elsewhere =
            matches!(&self.plan.affinity, Affinity::Needs(owner) if *owner != view.spec.id);
        let allowed = self
            .plan
            .accounts
            .as_ref()
            .is_none_or(|allowed| allowed.contains(&view.spec.id));
        allowed && !bound_elsewhere && (view.spec.holds_grant || !candidate.plans_only)
    }

    /// The account to ask before all others.
    pub(super) fn favourite(&self, leg: usize) -> Option<&AccountId> {
        let repeat = self.failed_on(leg).last().filter(|step| step.excused);
        repeat
            .map(|step| &step.account)
            .or(match &self.plan.affinity {
                Affinity::Prefers(account) | Affinity::Needs(account) => Some(account),
                Affinity::None => None,
            })
    }

    pub(super) fn record_skips(
        &mut self,
        leg: usize,
        route: &Route,
        skips: &[(AccountId, Hindrance)],
    ) {
        let earlier = self.steps.len();
        for (account, hindrance) in skips.iter().take(MOST_NOTED_SKIPS.saturating_sub(earlier)) {
            let known = |step: &Step| step.leg == leg && step.account == *account;
            if !self.steps.iter().take(earlier).any(known) {
                let (account, outcome) = (account.clone(), Outcome::Skipped(hindrance.clone()));
                self.steps.push(Step {
                    account,
                    route: route.clone(),
                    outcome,
                    leg,
                    call: None,
                    excused: false,
                });
            }
        }
    }

    pub(super) fn course(&self, leg: usize) -> Course {
        let mut course = Course::Onward;
        let mut outages = 0;
        for fault in self
            .failed_on(leg)
            .filter(|step| !step.excused)
            .filter_map(Step::fault)
        {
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
        if outages >= MOST_OUTAGES {
            Course::Ended
        } else {
            course
        }
    }

    fn met_silence(&self) -> bool {
        self.steps
            .iter()
            .filter_map(Step::fault)
            .any(|fault| fault.class == Class::Silence)
    }
}

impl Step {
    pub fn fault(&self) -> Option<&Fault> {
        match &self.outcome {
            Outcome::Failed(fault) => Some(fault),
            Outcome::Skipped(_) => None,
        }
    }

    pub(super) fn is_excused(&self) -> bool {
        self.excused
    }
}
