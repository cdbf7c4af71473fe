//! A request that walks the way the gateway does, against a provider that answers at random.

use std::sync::Arc;

use brama_actors::{
    AccountId, Actors, Affinity, Class, Fault, Kind, Lease, Plan, Presence, Refusal, RequestId,
    Route, View, Walk, time,
};
use jiff::Timestamp;
use tokio::time::timeout;

use crate::{
    bars::Cause,
    world::{MINUTE, SECOND, State, World},
};

const ROUTES: [&str; 3] = ["p/m", "p/n", "q/m"];
const ANSWERS: [(Class, usize); 11] = [
    (Class::RateLimit, 8),
    (Class::CredentialRefused, 5),
    (Class::Outage, 4),
    (Class::Forbidden, 2),
    (Class::Doubtful, 2),
    (Class::SpentBalance, 1),
    (Class::Silence, 1),
    (Class::UnknownModel, 1),
    (Class::Unreadable, 1),
    (Class::ContextTooLong, 1),
    (Class::BadRequest, 1),
];
/// A request that has lost its place this often is taken to be the cause of the crashes.
const CRASHES_TO_GIVE_UP: u32 = 4;

pub fn plan(routes: &[&str]) -> Plan {
    let candidate = |route: &&str| Route::parse(route).unwrap().into();
    Plan {
        candidates: routes.iter().map(candidate).collect(),
        is_list: routes.len() > 1,
        gaps: Vec::new(),
        accounts: None,
        affinity: Affinity::None,
        max_attempts: 16,
        queue_wait: 5 * SECOND,
    }
}

fn any_plan(state: &mut State) -> Plan {
    let mut routes = ROUTES;
    state.rng.shuffle(&mut routes);
    let allowed = [state.any_account(), state.any_account()];
    Plan {
        accounts: state.mishap(10).then(|| Arc::new(allowed.into())),
        affinity: match state.rng.u8(..10) {
            0 => Affinity::Needs(state.any_account()),
            1 | 2 => Affinity::Prefers(state.any_account()),
            _ => Affinity::None,
        },
        max_attempts: state.rng.choice([1, 2, 4, 16]).unwrap(),
        ..plan(&routes[..state.rng.usize(1..=3)])
    }
}

fn any_fault(state: &mut State) -> Fault {
    let weighted = ANSWERS.map(|(class, weight)| vec![class; weight]).concat();
    let reset = time::after(state.now(), state.span(4 * MINUTE));
    Fault {
        reset: state.mishap(70).then_some(reset),
        account_wide: state.rng.bool(),
        ..Fault::new(state.rng.choice(weighted).unwrap(), "refused")
    }
}

pub async fn request(world: World, actors: Actors) {
    let (plan, leaves_after) = {
        let mut state = world.state();
        let patience = state.span(5 * SECOND);
        (any_plan(&mut state), state.mishap(15).then_some(patience))
    };
    let caller = Caller {
        walk: Walk::new(RequestId::random(), Arc::new(plan)),
        world: world.clone(),
        actors,
        calls: Vec::new(),
    };
    match timeout(leaves_after.unwrap_or(3 * MINUTE), caller.walk()).await {
        Ok(()) => {}
        Err(_) if leaves_after.is_some() => world.state().log("caller leaves", ""),
        Err(_) => world
            .state()
            .breaks("every request is answered", "not in 3 min"),
    }
}

struct Caller {
    world: World,
    actors: Actors,
    walk: Walk,
    calls: Vec<(AccountId, Route, Class)>,
}

/// How things stood when the request asked for an account.
struct Asked {
    at: Timestamp,
    views: Vec<Arc<View>>,
    bars: Vec<(AccountId, u32)>,
    crashes: u32,
}

/// Counts a call for as long as the provider sees it.
struct Running(World, AccountId);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.state().account(&self.1).calls_running -= 1;
    }
}

impl Caller {
    async fn walk(mut self) {
        loop {
            let asked = self.note();
            let mut lease = match self.actors.next(&mut self.walk).await {
                Ok(lease) => lease,
                Err(refusal) => return self.check_refusal(&refusal, &asked),
            };
            let running = self.check_call(&lease, &asked);
            self.world.pause(3 * SECOND).await;
            if self.world.state().mishap(55) {
                drop(running);
                self.fail(lease).await;
                continue;
            }
            lease.served(&self.walk);
            self.world.state().log("served", lease.account());
            return self.world.pause(10 * SECOND).await;
        }
    }

    fn note(&self) -> Asked {
        let state = self.world.state();
        let accounts = state.accounts.iter();
        let bars = accounts.flat_map(|(id, one)| one.bars.told().map(|bar| (id.clone(), bar)));
        Asked {
            at: state.now(),
            views: self.actors.accounts(),
            bars: bars.collect(),
            crashes: state.crashes,
        }
    }

    async fn fail(&mut self, lease: Lease) {
        let (id, route) = (lease.account().clone(), lease.route().clone());
        let (fault, bar) = {
            let mut state = self.world.state();
            let fault = any_fault(&mut state);
            let (class, reset) = (fault.class, fault.reset);
            state.log("fails", format_args!("{id} {route} {class:?} {reset:?}"));
            let account = state.account(&id);
            let same_customer = account.spec.holds_grant
                || account.source.fingerprint() == lease.credential().fingerprint;
            let cause = match class {
                Class::RateLimit if !fault.account_wide => Some(Some(route.model.clone())),
                Class::RateLimit | Class::SpentBalance => Some(None),
                _ => None,
            };
            let bar = cause
                .zip(reset)
                .filter(|_| same_customer && account.configured);
            let bar = bar.map(|(model, until)| account.bars.raise(Cause::Block(model), until));
            (fault, bar)
        };
        self.calls.push((id.clone(), route, fault.class));
        lease.failed(fault, &mut self.walk).await;
        if let Some(bar) = bar {
            self.world.state().account(&id).bars.tell(bar);
        }
    }

    fn check_call(&self, lease: &Lease, asked: &Asked) -> Running {
        let (mut state, id, route) = (self.world.state(), lease.account(), lease.route());
        state.log("call", format_args!("{id} {route}"));
        let (now, account) = (state.now(), state.account(id));
        account.calls_running += 1;
        let crowded = account.calls_running > account.most_calls;
        let mut bars = asked.bars.iter().filter(|(barred, _)| barred == id);
        if let Some(bar) = bars.find_map(|(_, bar)| account.bars.against(*bar, &route.model, now)) {
            let how = format!("{id} despite {bar:?}");
            state.breaks("no call goes to a blocked account", how);
        }
        if crowded {
            state.breaks("max_concurrent holds", id);
        }
        if self.is_spent() || !self.admits(id) {
            state.breaks("a walk keeps within its bounds", id);
        }
        Running(self.world.clone(), id.clone())
    }

    fn check_refusal(&self, refusal: &Refusal, asked: &Asked) {
        let mut state = self.world.state();
        state.log("refused", refusal.kind.code());
        if refusal.attempts != Some(self.calls.len() as u32) {
            let how = format!("{:?} for {}", refusal.attempts, self.calls.len());
            state.breaks("attempts equals the calls made", how);
        }
        // The last crash may not have been observed yet.
        if refusal.kind == Kind::InternalError
            && state.crashes - asked.crashes + 1 >= CRASHES_TO_GIVE_UP
        {
            return;
        }
        if !state.disk_fails {
            for (id, bar) in &asked.bars {
                state.account(id).bars.acknowledge(*bar);
            }
        }
        let (now, queued) = (state.now(), refusal.kind == Kind::GatewayOverloaded);
        // A 400 whose second opinion queued in vain is answered as the 400.
        let queued = queued || self.calls.iter().any(|call| call.2 == Class::Doubtful);
        for view in &asked.views {
            let latest = self.actors.account(&view.spec.id);
            let steady = latest.is_ok_and(|latest| Arc::ptr_eq(&latest, view));
            let may_be_full = queued && view.spec.max_concurrent.is_some();
            let could_serve = |route: &Route| {
                let free = |at| view.hindrance(Some(&route.model), at).is_none();
                self.is_open(view, route) && free(asked.at) && free(now)
            };
            let mut routes = self.walk.plan.candidates.iter().map(|one| &one.route);
            if steady
                && view.presence == Presence::Running
                && !may_be_full
                && routes.any(could_serve)
            {
                let how = format!("{} could, yet {refusal}", view.spec.id);
                state.breaks("no refusal while an account could serve", how);
            }
        }
    }

    fn is_spent(&self) -> bool {
        self.calls.len() as u32 >= self.walk.plan.max_attempts
            || self.calls.iter().any(|call| call.2 == Class::Silence)
    }

    fn admits(&self, id: &AccountId) -> bool {
        let plan = &self.walk.plan;
        plan.accounts.as_ref().is_none_or(|some| some.contains(id))
            && !matches!(&plan.affinity, Affinity::Needs(owner) if owner != id)
    }

    /// By CORE.md's table of answers, the walk still owes this account a call on this route.
    fn is_open(&self, view: &View, route: &Route) -> bool {
        use Class::{BadRequest, ContextTooLong, Doubtful, Forbidden, Outage, Unreadable};
        let calls = || self.calls.iter().filter(|call| call.1 == *route);
        let count = |classes: &[Class]| calls().filter(|call| classes.contains(&call.2)).count();
        let ended = count(&[BadRequest, ContextTooLong]) > 0
            || count(&[Outage, Forbidden, Unreadable]) >= 3
            || calls().skip_while(|call| call.2 != Doubtful).count() > 1;
        let own: Vec<_> = calls().filter(|call| call.0 == view.spec.id).collect();
        let repeats =
            view.spec.holds_grant && matches!(own[..], [(_, _, Class::CredentialRefused)]);
        view.spec.provider == route.provider
            && self.admits(&view.spec.id)
            && !(self.is_spent() || ended)
            && (own.is_empty() || repeats)
    }
}
