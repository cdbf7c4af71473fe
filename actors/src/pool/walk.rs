//! The accounts and routes that one request has tried. Its refusal and its trace derive from this.

use std::{sync::Arc, time::Duration};

use jiff::Timestamp;

use super::{Affinity, Candidate, Plan};
use crate::{
    AccountId, Address, Class, Fault, Refusal, RequestId, Route, Scope, TraceLink, Unavailable,
    View, account::Call,
};

/// An outage rarely affects only one account, so trying every account at an address would only add
/// load.
const MAX_OUTAGES: usize = 3;
/// How many skipped accounts a walk records. A refusal still considers every account.
pub(super) const MAX_NOTED_SKIPS: usize = 32;
/// A request may wait for days, so only the latest steps of its earlier rounds are kept.
const MAX_EARLIER_STEPS: usize = 64;

#[derive(Clone, Debug)]
pub struct Walk {
    pub request: RequestId,
    pub link: Option<TraceLink>,
    pub plan: Arc<Plan>,
    /// The index in the plan of the candidate that the last lease was for.
    pub(crate) route_index: usize,
    steps: Vec<Step>,
    /// The accounts, by route, that this round was lent and could not use.
    passed_over: Vec<(usize, AccountId, Unavailable)>,
    /// Provider calls that have failed, in all rounds.
    failures: u32,
    /// Where the steps of this round begin; a request that waited starts a fresh one.
    round: usize,
}

#[derive(Clone, Debug)]
pub struct Step {
    pub account: AccountId,
    pub outcome: Outcome,
    pub route: Route,
    /// The route's index in the plan.
    pub(super) route_index: usize,
    call: Option<Call>,
    /// A refresh or a repair may cure this failure, so the account is asked once more.
    may_repeat: bool,
}

#[derive(Clone, Debug)]
pub enum Outcome {
    Skipped(Unavailable),
    Failed(Fault),
}

/// Whether the walk goes on along one route.
#[derive(Debug, PartialEq, Eq)]
pub(super) enum Continuation {
    NextAccount,
    /// One more account is asked, to learn whether a plain 400 was the request's fault or the first
    /// account's.
    SecondOpinion,
    Ended,
}

impl Walk {
    pub fn new(request: RequestId, plan: Arc<Plan>) -> Self {
        Self {
            request,
            link: None,
            plan,
            route_index: 0,
            steps: Vec::new(),
            passed_over: Vec::new(),
            failures: 0,
            round: 0,
        }
    }

    /// The candidate that the last lease was for.
    pub(crate) fn candidate(&self) -> Option<&Candidate> {
        self.plan.candidates.get(self.route_index)
    }

    pub fn steps(&self) -> &[Step] {
        &self.steps
    }

    /// It may have skipped more accounts than its steps name.
    pub fn is_abridged(&self) -> bool {
        self.steps.len() >= MAX_NOTED_SKIPS
    }

    /// Provider calls that have failed so far.
    pub const fn failures(&self) -> u32 {
        self.failures
    }

    /// Fills in the refusal's attempt count, and whether a call may have been billed.
    pub fn with_attempts(&self, refusal: Refusal) -> Refusal {
        Refusal {
            attempts: Some(self.failures()),
            maybe_billed: self.maybe_billed(),
            ..refusal
        }
    }

    /// Lets the account that just failed be called once more, because the cause has been fixed.
    pub fn repeat(&mut self) {
        if let Some(step) = self.steps.last_mut() {
            step.may_repeat = true;
        }
    }

    /// Records that the request cannot be translated for the current route, so no call was made.
    pub fn rule_out(&mut self, account: &AccountId, route: &Route, field: &str, why: String) {
        let outcome = Outcome::Failed(Fault {
            field: Some(field.into()),
            ..Fault::new(Class::BadRequest, why)
        });
        self.steps.push(Step {
            account: account.clone(),
            route: route.clone(),
            outcome,
            route_index: self.route_index,
            call: None,
            may_repeat: false,
        });
    }

    /// Records that the account just lent cannot be used for this request, so no call was made.
    pub fn pass_over(&mut self, account: &AccountId, route: &Route, why: Unavailable) {
        self.record_skips(self.route_index, route, &[(account.clone(), why.clone())]);
        self.passed_over
            .push((self.route_index, account.clone(), why));
    }

    pub(super) fn passed_over(
        &self,
        route_index: usize,
        account: &AccountId,
    ) -> Option<&Unavailable> {
        let mut all = self.passed_over.iter();
        all.find_map(|(index, id, why)| (*index == route_index && id == account).then_some(why))
    }

    /// Begins a new round, which gives every account another chance and has its own `max_attempts`.
    pub fn start_over(&mut self) {
        let surplus = self.steps.len().saturating_sub(MAX_EARLIER_STEPS);
        self.steps.drain(..surplus);
        self.round = self.steps.len();
        self.passed_over.clear();
    }

    /// The provider may have charged for a call, so the request must not be sent again.
    pub fn maybe_billed(&self) -> bool {
        let mut faults = self.steps.iter().filter_map(Step::fault);
        faults.any(|fault| fault.maybe_billed)
    }

    /// Lets the request be sent again although its last call was met with silence.
    pub fn accept_second_bill(&mut self) {
        let last_call = self.steps.iter_mut().rfind(|step| step.call.is_some());
        if let Some(Outcome::Failed(fault)) = last_call.map(|step| &mut step.outcome) {
            fault.maybe_billed = false;
        }
    }

    /// The accounts that were skipped for a spent balance which may have been topped up since.
    pub fn may_be_topped_up(
        &self,
        pause: Duration,
        now: Timestamp,
    ) -> impl Iterator<Item = &AccountId> {
        self.steps
            .iter()
            .filter_map(move |step| match &step.outcome {
                Outcome::Skipped(Unavailable::Blocked(block)) => {
                    block.may_be_topped_up(pause, now).then_some(&step.account)
                }
                _ => None,
            })
    }

    /// No more calls may be made in this round.
    pub(super) fn is_exhausted(&self) -> bool {
        let calls = self.this_round().iter().filter(|step| step.call.is_some());
        self.maybe_billed() || calls.count() >= self.plan.max_attempts as usize
    }

    pub(crate) fn record_failure(
        &mut self,
        account: AccountId,
        route: Route,
        call: Call,
        fault: Fault,
    ) {
        self.failures = self.failures.saturating_add(1);
        self.steps.push(Step {
            account,
            route,
            route_index: self.route_index,
            may_repeat: call.repeatable && fault.class == Class::CredentialRefused,
            outcome: Outcome::Failed(fault),
            call: Some(call),
        });
    }

    /// The plain 400s on the current route, which a success shows to be their accounts' fault.
    pub(crate) fn plain_400s(&self) -> impl Iterator<Item = (&AccountId, &Call)> {
        let doubtful = self.failed_on(self.route_index).filter(|step| {
            !step.may_repeat
                && step
                    .fault()
                    .is_some_and(|it| it.class == Class::Ambiguous400)
        });
        doubtful.filter_map(|step| Some((&step.account, step.call.as_ref()?)))
    }

    pub(crate) fn was_unauthorized_at(&self, account: &AccountId) -> bool {
        let own = self.failed_on(self.route_index);
        let mut faults = own
            .filter(|step| step.account == *account)
            .filter_map(Step::fault);
        faults.any(|fault| fault.class == Class::CredentialRefused)
    }

    pub(crate) fn wants_second_opinion(&self) -> bool {
        self.continuation(self.route_index) == Continuation::SecondOpinion
    }

    pub(super) fn this_round(&self) -> &[Step] {
        self.steps.get(self.round..).unwrap_or_default()
    }

    pub(super) fn failed_on(&self, route_index: usize) -> impl Iterator<Item = &Step> {
        self.this_round()
            .iter()
            .filter(move |step| step.route_index == route_index && step.fault().is_some())
    }

    /// The account was passed over on this route, or has failed on it and gets no repeat.
    pub(super) fn is_done_with(&self, route_index: usize, account: &AccountId) -> bool {
        self.failed_on(route_index)
            .any(|step| step.account == *account && !step.may_repeat)
            || self.passed_over(route_index, account).is_some()
            || self.has_left_address_of(route_index, account)
    }

    /// The account's address is down or has given its opinion, and the route goes on only at the
    /// provider's other addresses.
    pub(super) fn has_left_address_of(&self, route_index: usize, account: &AccountId) -> bool {
        let address = self.plan.addresses.of(account);
        let is_opinion = |class| class == Class::Ambiguous400;
        let has_answered = || {
            self.failures_at(route_index, &address).any(is_opinion)
                && self.opinions(route_index) >= self.enough_opinions()
        };
        address.is_some() && (self.is_down(route_index, &address) || has_answered())
    }

    /// This address, as one of several, has failed the request in a way that its other accounts
    /// would probably repeat.
    pub(super) fn doubts(&self, route_index: usize, address: &Address) -> bool {
        let is_about_account = |class| {
            matches!(
                class,
                Class::RateLimit | Class::SpentBalance | Class::CredentialRefused
            )
        };
        address.is_some() && !self.failures_at(route_index, address).all(is_about_account)
    }

    /// The plain 400s that may have been their accounts' fault.
    fn opinions(&self, route_index: usize) -> usize {
        let settled = self.failed_on(route_index).filter(|step| !step.may_repeat);
        let faults = settled.filter_map(Step::fault);
        faults.filter(|it| it.class == Class::Ambiguous400).count()
    }

    /// A conversation that has been served is seldom at fault, and balances often run dry together.
    fn enough_opinions(&self) -> usize {
        match self.plan.affinity {
            Affinity::Prefers(_) => 4,
            Affinity::None | Affinity::Needs(..) => 2,
        }
    }

    fn is_down(&self, route_index: usize, address: &Address) -> bool {
        let outages = (self.failures_at(route_index, address))
            .filter(|class| matches!(class, Class::Outage | Class::Forbidden | Class::Unreadable));
        outages.count() >= MAX_OUTAGES
    }

    fn failures_at(&self, route_index: usize, address: &Address) -> impl Iterator<Item = Class> {
        self.failed_on(route_index)
            .filter(|step| !step.may_repeat && self.plan.addresses.of(&step.account) == *address)
            .filter_map(|step| Some(step.fault()?.class))
    }

    /// Whether this request may use the account for this candidate at all.
    pub(super) fn admits(&self, candidate: &Candidate, view: &View) -> bool {
        let id = &view.spec.id;
        let bound_elsewhere =
            matches!(&self.plan.affinity, Affinity::Needs(owner, _) if owner != id);
        self.plan.allows(id) && !bound_elsewhere && (view.spec.holds_grant || !candidate.plans_only)
    }

    /// The account whose last call is to be repeated.
    pub(super) fn account_to_repeat(&self, route_index: usize) -> Option<&AccountId> {
        let last = self.failed_on(route_index).last();
        last.filter(|step| step.may_repeat)
            .map(|step| &step.account)
    }

    /// The account that the conversation is pinned to.
    pub(super) fn pinned_account(&self) -> Option<&AccountId> {
        match &self.plan.affinity {
            Affinity::Prefers(account) | Affinity::Needs(account, _) => Some(account),
            Affinity::None => None,
        }
    }

    pub(super) fn record_skips(
        &mut self,
        route_index: usize,
        route: &Route,
        skips: &[(AccountId, Unavailable)],
    ) {
        let earlier = self.steps.len();
        for (account, unavailable) in skips.iter().take(MAX_NOTED_SKIPS.saturating_sub(earlier)) {
            let known = |step: &Step| step.route_index == route_index && step.account == *account;
            if !self.steps.iter().take(earlier).any(known) {
                let account = account.clone();
                let outcome = Outcome::Skipped(unavailable.clone());
                self.steps.push(Step {
                    account,
                    route: route.clone(),
                    outcome,
                    route_index,
                    call: None,
                    may_repeat: false,
                });
            }
        }
    }

    pub(super) fn continuation(&self, route_index: usize) -> Continuation {
        let is_final = |fault: &Fault| match fault.class {
            // It may be too long only for that account's allowance, and another's may be larger.
            Class::ContextTooLong => fault.scope != Scope::Account,
            Class::BadRequest | Class::Silence => true,
            Class::Ambiguous400
            | Class::Outage
            | Class::Forbidden
            | Class::Unreadable
            | Class::RateLimit
            | Class::SpentBalance
            | Class::CredentialRefused
            | Class::NotFound => false,
        };
        let settled = self.failed_on(route_index).filter(|step| !step.may_repeat);
        if settled.filter_map(Step::fault).any(is_final) || self.is_down(route_index, &None) {
            return Continuation::Ended;
        }
        let has_one_address = || self.failures_at(route_index, &None).next().is_some();
        match self.opinions(route_index) {
            0 => Continuation::NextAccount,
            count if count >= self.enough_opinions() && has_one_address() => Continuation::Ended,
            // A region answers so for a model that it lacks, so each of several addresses is asked.
            _ => Continuation::SecondOpinion,
        }
    }
}

impl Step {
    pub fn fault(&self) -> Option<&Fault> {
        match &self.outcome {
            Outcome::Failed(fault) => Some(fault),
            Outcome::Skipped(_) => None,
        }
    }

    pub(super) fn may_repeat(&self) -> bool {
        self.may_repeat
    }
}
