//! A request that walks the way the gateway does, against a provider that answers at random.

use std::{collections::BTreeMap, sync::Arc};

use brama_actors::{
    AccountId, Actors, Addresses, Affinity, Candidate, Class, Command, Fault, Kind, Lease, Plan,
    PlanKind, Presence, Refusal, RequestId, Route, Scope, View, Walk, time,
};
use jiff::Timestamp;
use tokio::time::timeout;

use crate::{
    exclusions::Cause,
    order::Probing,
    world::{MINUTE, SECOND, State, World},
};

const ROUTES: [&str; 3] = ["p/m", "p/n", "q/m"];
const ANSWERS: [(Class, usize); 11] = [
    (Class::RateLimit, 8),
    (Class::CredentialRefused, 5),
    (Class::Outage, 4),
    (Class::Forbidden, 2),
    (Class::Ambiguous400, 2),
    (Class::SpentBalance, 1),
    (Class::Silence, 1),
    (Class::NotFound, 1),
    (Class::Unreadable, 1),
    (Class::ContextTooLong, 1),
    (Class::BadRequest, 1),
];
/// A request whose ticket is lost in this many crashes is taken to be their cause.
const CRASHES_TO_GIVE_UP: u32 = 4;

pub fn plan(routes: &[&str], endpoint: &'static str) -> Plan {
    let candidate = |route: &&str| Candidate::new(Route::parse(route).unwrap(), endpoint);
    Plan {
        candidates: routes.iter().map(candidate).collect(),
        kind: if routes.len() > 1 {
            PlanKind::Alias
        } else {
            PlanKind::Route
        },
        client: "light".into(),
        gaps: Vec::new(),
        accounts: None,
        addresses: Arc::default(),
        affinity: Affinity::None,
        max_attempts: 16,
        queue_wait: 5 * SECOND,
    }
}

fn any_plan(state: &mut State) -> Plan {
    let mut routes = ROUTES;
    state.rng.shuffle(&mut routes);
    let allowed = [state.any_account(), state.any_account()];
    let endpoint = state
        .rng
        .choice(["/chat", "/chat", "/chat", "/count"])
        .unwrap();
    let mut addresses = Addresses::default();
    if state.rng.u8(..3) == 0 {
        let ids = state.accounts.keys();
        addresses.add(&Vec::from_iter(
            ids.map(|id| (id, &**id == "e" || &**id == "b")),
        ));
    }
    Plan {
        addresses: Arc::new(addresses),
        accounts: state.fault_occurs(10).then(|| Arc::new(allowed.into())),
        affinity: match state.rng.u8(..10) {
            0 => Affinity::Needs(state.any_account(), "previous_response_id"),
            1 | 2 => Affinity::Prefers(state.any_account()),
            _ => Affinity::None,
        },
        max_attempts: state.rng.choice([1, 2, 4, 16]).unwrap(),
        client: state.rng.choice(["busy", "busy", "light"]).unwrap().into(),
        ..plan(&routes[..state.rng.usize(1..=3)], endpoint)
    }
}

/// Its message says what it may block, for [`crate::world`] to compare each block with.
fn any_fault(state: &mut State, asked: &Candidate) -> Fault {
    let weighted = ANSWERS.map(|(class, weight)| vec![class; weight]).concat();
    let class = state.rng.choice(weighted).unwrap();
    let reset = time::after(state.now(), state.span(4 * MINUTE));
    let reset = state.fault_occurs(60).then_some(reset);
    let scope = match class {
        Class::RateLimit if state.fault_occurs(10) => Scope::Request,
        Class::RateLimit | Class::SpentBalance | Class::CredentialRefused if state.rng.bool() => {
            Scope::Account
        }
        _ => Scope::Target,
    };
    let states = match (class, scope, reset) {
        (Class::SpentBalance, Scope::Account, _) | (Class::RateLimit, Scope::Account, Some(_)) => {
            "all".into()
        }
        (Class::RateLimit | Class::SpentBalance, Scope::Target, Some(_)) => {
            format!("{} {}", asked.endpoint, asked.route.model)
        }
        _ => "nothing".into(),
    };
    Fault {
        reset,
        scope,
        maybe_billed: class == Class::Silence || class == Class::Unreadable && state.rng.bool(),
        ..Fault::new(class, states)
    }
}

pub async fn request(world: World, actors: Actors) {
    let (plan, leaves_after) = {
        let mut state = world.state();
        let time_limit = state.span(5 * SECOND);
        (
            any_plan(&mut state),
            state.fault_occurs(15).then_some(time_limit),
        )
    };
    let caller = Caller {
        walk: Walk::new(RequestId::random(), Arc::new(plan)),
        world: world.clone(),
        actors,
        calls: Vec::new(),
        earlier_calls: None,
    };
    match timeout(leaves_after.unwrap_or(3 * MINUTE), caller.walk()).await {
        Ok(()) => {}
        Err(_) if leaves_after.is_some() => world.state().log("caller leaves", ""),
        Err(_) => world
            .state()
            .violates("every request is answered", "not in 3 min"),
    }
}

struct Caller {
    world: World,
    actors: Actors,
    walk: Walk,
    /// In this round.
    calls: Vec<(AccountId, Route, Fault)>,
    /// Set in the second round.
    earlier_calls: Option<usize>,
}

/// How things stood when the request asked for an account.
struct Asked {
    at: Timestamp,
    views: Vec<Arc<View>>,
    exclusions: Vec<(AccountId, u32)>,
    crashes: u32,
    used_keys: BTreeMap<AccountId, u32>,
}

/// Counts a call for as long as the provider sees it.
struct Running {
    world: World,
    account: AccountId,
    lease: Option<Lease>,
    probing: Option<Probing>,
}

impl Drop for Running {
    fn drop(&mut self) {
        self.world.state().account(&self.account).calls_running -= 1;
        // A task that a kill ends has no runtime, and tells nobody.
        if let Some(lease) = self.lease.take()
            && tokio::runtime::Handle::try_current().is_ok()
        {
            lease.abandoned();
        }
    }
}

impl Caller {
    async fn walk(mut self) {
        loop {
            let asked = self.note();
            let lease = match self.actors.next(&mut self.walk).await {
                Ok(lease) => lease,
                Err(refusal) => {
                    self.check_refusal(&refusal, &asked);
                    if self.earlier_calls.is_none() && self.starts_over().await {
                        continue;
                    }
                    return;
                }
            };
            let mut running = self.check_call(lease, &asked);
            self.world.pause(3 * SECOND).await;
            let mut lease = running.lease.take().unwrap();
            running.probing = None;
            if self.world.state().fault_occurs(55) {
                drop(running);
                self.fail(lease).await;
                continue;
            }
            lease.served(&self.walk);
            self.world.state().log("served", lease.account());
            return self.world.pause(10 * SECOND).await;
        }
    }

    /// As the gateway does after an SDK's call went unanswered, or for a balance that may be topped up.
    async fn starts_over(&mut self) -> bool {
        let dry = Vec::from_iter(
            self.walk
                .may_be_topped_up(SECOND, self.actors.now())
                .cloned(),
        );
        if self.count(None, &[Class::Silence]) > 0 {
            self.world.state().log("silence repeated", "");
            self.walk.accept_second_bill();
        } else if self.maybe_billed() || dry.is_empty() {
            return false;
        } else {
            for account in dry {
                self.world.state().log("balance tried", &account);
                self.actors
                    .notify(&account, Command::TryBalance(SECOND))
                    .await;
            }
        }
        self.earlier_calls = Some(std::mem::take(&mut self.calls).len());
        self.walk.start_over();
        true
    }

    fn candidate(&self, route: &Route) -> &Candidate {
        let mut candidates = self.walk.plan.candidates.iter();
        candidates.find(|one| one.route == *route).unwrap()
    }

    /// The views that did not change while the request asked, so the pool must have used them.
    fn steady<'a>(&self, asked: &'a Asked) -> impl Iterator<Item = &'a View> {
        let is_steady = |view: &&Arc<View>| {
            let latest = self.actors.account(&view.spec.id);
            latest.is_ok_and(|it| Arc::ptr_eq(&it, view) && it.presence == Presence::Running)
        };
        asked.views.iter().filter(is_steady).map(Arc::as_ref)
    }

    fn note(&self) -> Asked {
        let state = self.world.state();
        let accounts = state.accounts.iter();
        let exclusions = accounts.flat_map(|(id, one)| {
            one.exclusions
                .told()
                .map(|exclusion| (id.clone(), exclusion))
        });
        Asked {
            at: state.now(),
            views: self.actors.accounts(),
            exclusions: exclusions.collect(),
            crashes: state.crashes,
            used_keys: state.used_keys(),
        }
    }

    async fn fail(&mut self, lease: Lease) {
        let id = lease.account().clone();
        let route = lease.route().clone();
        let (fault, exclusion) = {
            let mut state = self.world.state();
            let fault = any_fault(&mut state, self.candidate(&route));
            let class = fault.class;
            let reset = fault.reset;
            state.log("fails", format_args!("{id} {route} {class:?} {reset:?}"));
            let account = state.account(&id);
            let same_customer =
                account.spec.holds_grant || account.secrets.is_current_key(lease.credential());
            let cause = match &*fault.message {
                "nothing" => None,
                "all" => Some(None),
                _ => Some(Some(self.candidate(&route).clone())),
            };
            let exclusion = cause
                .zip(reset)
                .filter(|_| same_customer && account.configured);
            let exclusion =
                exclusion.map(|(what, until)| account.exclusions.raise(Cause::Block(what), until));
            (fault, exclusion)
        };
        self.calls.push((id.clone(), route, fault.clone()));
        lease.failed(fault, &mut self.walk).await;
        if let Some(exclusion) = exclusion {
            self.world.state().account(&id).exclusions.tell(exclusion);
        }
    }

    fn check_call(&self, lease: Lease, asked: &Asked) -> Running {
        let id = lease.account();
        let route = lease.route();
        let candidate = self.candidate(route);
        let is_free_choice = self.calls.is_empty()
            && self.walk.plan.accounts.is_none()
            && matches!(self.walk.plan.affinity, Affinity::None);
        // An account that has not failed goes last too, if its address is down.
        let is_rival = |view: &&View| is_free_choice && self.share_address(id, &view.spec.id);
        let steady: Vec<_> = self.steady(asked).filter(is_rival).collect();
        let probing = Probing::check(&self.world, id, candidate, &steady, asked.at);
        let mut state = self.world.state();
        state.log("call", format_args!("{id} {route}"));
        state.check_credential(id, lease.credential(), asked.used_keys[id]);
        let now = state.now();
        let account = state.account(id);
        account.calls_running += 1;
        let crowded = account.calls_running > account.max_calls;
        let mut exclusions = asked
            .exclusions
            .iter()
            .filter(|(excluded, _)| excluded == id);
        if let Some(exclusion) = exclusions
            .find_map(|(_, exclusion)| account.exclusions.against(*exclusion, candidate, now))
        {
            let how = format!("{id} despite {exclusion:?}");
            state.violates("no call goes to a blocked account", how);
        }
        if crowded {
            state.violates("max_concurrent holds", id);
        }
        if self.is_spent() || !self.admits(id) {
            state.violates("a walk keeps within its bounds", id);
        }
        Running {
            world: self.world.clone(),
            account: id.clone(),
            lease: Some(lease),
            probing,
        }
    }

    fn check_refusal(&self, refusal: &Refusal, asked: &Asked) {
        let mut state = self.world.state();
        state.log("refused", refusal.kind.code());
        let calls = self.calls.len() + self.earlier_calls.unwrap_or(0);
        if refusal.attempts != Some(calls as u32) {
            let how = format!("{:?} for {calls}", refusal.attempts);
            state.violates("attempts equals the calls made", how);
        }
        // The last crash may not have been observed yet.
        if refusal.kind == Kind::InternalError
            && state.crashes - asked.crashes + 1 >= CRASHES_TO_GIVE_UP
        {
            return;
        }
        if !state.disk_fails {
            for (id, exclusion) in &asked.exclusions {
                state.account(id).exclusions.acknowledge(*exclusion);
            }
        }
        let now = state.now();
        let queued = refusal.kind == Kind::GatewayOverloaded;
        // A 400 whose second opinion got no slot in time is answered as the 400.
        let queued = queued || self.count(None, &[Class::Ambiguous400]) > 0;
        for view in self.steady(asked) {
            let may_be_full = queued && view.spec.max_concurrent.is_some();
            for candidate in &self.walk.plan.candidates {
                let is_free = |at| view.unavailable(Some(candidate.target()), at).is_none();
                if !(is_free(asked.at) && is_free(now)) {
                    continue;
                }
                if !may_be_full && self.is_open(view, &candidate.route) {
                    let how = format!("{} could, yet {refusal}", view.spec.id);
                    state.violates("no refusal while an account could serve", how);
                }
                if !refusal.should_retry() && self.may_pass(view, &candidate.route) {
                    let how = format!("{} may, yet {refusal}", view.spec.id);
                    state.violates("a failure that may pass is worth a retry", how);
                }
            }
        }
    }

    fn count(&self, route: Option<&Route>, classes: &[Class]) -> usize {
        let calls = self.calls.iter();
        let on_route = calls.filter(|call| route.is_none_or(|route| call.1 == *route));
        on_route
            .filter(|call| classes.contains(&call.2.class))
            .count()
    }

    fn share_address(&self, one: &AccountId, other: &AccountId) -> bool {
        let addresses = &self.walk.plan.addresses;
        addresses.of(one) == addresses.of(other)
    }

    fn maybe_billed(&self) -> bool {
        self.calls.iter().any(|call| call.2.maybe_billed)
    }

    fn is_spent(&self) -> bool {
        self.calls.len() as u32 >= self.walk.plan.max_attempts || self.maybe_billed()
    }

    /// An SDK that called this account directly would retry its answer.
    fn may_pass(&self, view: &View, route: &Route) -> bool {
        use Class::{Ambiguous400, BadRequest, ContextTooLong, Outage, RateLimit};
        let own = (self.calls.iter()).rfind(|call| call.0 == view.spec.id && call.1 == *route);
        own.is_some_and(|(.., it)| matches!(it.class, Outage | RateLimit) && it.reset.is_none())
            && self.count(Some(route), &[BadRequest, ContextTooLong, Ambiguous400]) == 0
            && !self.maybe_billed()
    }

    fn admits(&self, id: &AccountId) -> bool {
        let plan = &self.walk.plan;
        plan.accounts.as_ref().is_none_or(|some| some.contains(id))
            && !matches!(&plan.affinity, Affinity::Needs(owner, _) if owner != id)
    }

    /// By CORE.md's table of answers, the walk still owes this account a call on this route.
    fn is_open(&self, view: &View, route: &Route) -> bool {
        use Class::{Ambiguous400, BadRequest, ContextTooLong, Forbidden, Outage, Unreadable};
        let count = |classes: &[Class]| self.count(Some(route), classes);
        let outages = self.calls.iter().filter(|(account, called, fault)| {
            called == route
                && self.share_address(account, &view.spec.id)
                && [Outage, Forbidden, Unreadable].contains(&fault.class)
        });
        let ended = count(&[BadRequest, ContextTooLong]) > 0
            || outages.count() >= 3
            || count(&[Ambiguous400])
                >= if matches!(self.walk.plan.affinity, Affinity::Prefers(_)) {
                    4
                } else {
                    2
                };
        let was_called = |call: &(_, _, _)| call.0 == view.spec.id && call.1 == *route;
        view.spec.provider == route.provider
            && self.admits(&view.spec.id)
            && !(self.is_spent() || ended)
            && !self.calls.iter().any(was_called)
    }
}
