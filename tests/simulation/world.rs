//! All that is outside the actors and outlives a restart: time, the disk, and what has happened.

use std::{collections::BTreeMap, fmt, sync::Arc, time::Duration};

use brama_actors::{
    AccountId, AccountSpec, Block, Record, Window,
    ports::{ActorEvent, Clock, Job, Ledger, Observer},
    time,
};
use fastrand::Rng;
use jiff::Timestamp;
use parking_lot::{Mutex, MutexGuard};
use tokio::time::{Instant, sleep};

use crate::{credentials::Secrets, exclusions::Exclusions};

pub const SECOND: Duration = Duration::from_secs(1);
pub const MINUTE: Duration = Duration::from_secs(60);

#[derive(Clone)]
pub struct World(Arc<Mutex<State>>);

pub struct State {
    pub rng: Rng,
    pub accounts: BTreeMap<AccountId, Account>,
    pub disk_fails: bool,
    /// Nothing goes wrong any more.
    pub calm: bool,
    pub panics_injected: u32,
    pub crashes: u32,
    pub lines: Vec<Line>,
    /// The first invariant that broke.
    pub broken: Option<String>,
    /// When this process started, and that instant on its runtime's clock while it runs.
    started: (Timestamp, Option<Instant>),
}

pub struct Account {
    pub spec: AccountSpec,
    pub configured: bool,
    pub secrets: Secrets,
    pub exclusions: Exclusions,
    pub calls_running: u32,
    pub probes_running: u32,
    /// The most calls that any `max_concurrent` it has had allows.
    pub max_calls: u32,
    pub record: Record,
    on_disk: Record,
}

#[derive(Debug, PartialEq)]
pub struct Line {
    at: Timestamp,
    pub what: &'static str,
    detail: String,
}

impl fmt::Display for Line {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:.3} {} {}", self.at, self.what, self.detail)
    }
}

impl Account {
    pub fn new(spec: AccountSpec, secrets: Secrets) -> Self {
        Self {
            max_calls: spec.max_concurrent.map_or(u32::MAX, u32::from),
            spec,
            configured: true,
            secrets,
            exclusions: Exclusions::default(),
            calls_running: 0,
            probes_running: 0,
            record: Record::default(),
            on_disk: Record::default(),
        }
    }
}

impl World {
    pub fn new(seed: u64) -> Self {
        Self(Arc::new(Mutex::new(State {
            rng: Rng::with_seed(seed),
            accounts: BTreeMap::new(),
            disk_fails: false,
            calm: false,
            panics_injected: 0,
            crashes: 0,
            lines: Vec::new(),
            broken: None,
            started: (Timestamp::UNIX_EPOCH, None),
        })))
    }

    pub fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock()
    }

    pub async fn pause(&self, max: Duration) {
        let span = self.state().span(max);
        sleep(span).await;
    }
}

impl State {
    pub fn now(&self) -> Timestamp {
        let (at, instant) = self.started;
        time::after(at, instant.map(|since| since.elapsed()).unwrap_or_default())
    }

    pub fn start_clock(&mut self) {
        self.started.1 = Some(Instant::now());
    }

    pub fn stop_clock(&mut self) {
        self.started = (self.now(), None);
    }

    /// Leaves only what was durable.
    pub fn restart(&mut self) {
        self.log("restart", "");
        let now = self.now();
        for account in self.accounts.values_mut() {
            account.record = account.on_disk.clone();
            account.calls_running = 0;
            account.exclusions.restart();
            account.secrets.restart(now);
        }
    }

    pub fn account(&mut self, id: &AccountId) -> &mut Account {
        self.accounts.get_mut(id).unwrap()
    }

    pub fn specs(&self) -> Vec<AccountSpec> {
        let configured = self.accounts.values().filter(|one| one.configured);
        configured.map(|one| one.spec.clone()).collect()
    }

    pub fn any_account(&mut self) -> AccountId {
        self.rng.choice(self.accounts.keys()).unwrap().clone()
    }

    pub fn fault_occurs(&mut self, percent: u32) -> bool {
        !self.calm && self.rng.u32(..100) < percent
    }

    /// A random duration: mostly short and often zero, so that events coincide.
    pub fn span(&mut self, max: Duration) -> Duration {
        let millis = self.rng.u64(..=max.as_millis() as u64);
        Duration::from_millis(millis >> self.rng.choice([0, 0, 3, 6, 63]).unwrap())
    }

    pub fn log(&mut self, what: &'static str, detail: impl ToString) {
        let at = self.now();
        let detail = detail.to_string();
        self.lines.push(Line { at, what, detail });
    }

    pub fn violates(&mut self, invariant: &str, how: impl fmt::Display) {
        let broken = format!("{invariant}: {how}");
        self.log("BROKEN", &broken);
        self.broken.get_or_insert(broken);
    }

    fn check_block(&mut self, id: &AccountId, block: &Block) {
        let covers = match block.endpoint.as_ref().zip(block.model.as_ref()) {
            Some((endpoint, model)) => format!("{endpoint} {model}"),
            None => "all".into(),
        };
        let windows = &self.account(id).record.windows;
        let is_full = |it: &Window| it.used == Some(1.0) && it.resets_at == Some(block.until);
        if *block.reason != covers && !windows.iter().any(is_full) {
            let how = format!("{id} for {covers}, where {} was stated", block.reason);
            self.violates("only what a provider states is blocked", how);
        }
    }

    pub fn flush(&mut self) {
        for account in self.accounts.values_mut().filter(|_| !self.disk_fails) {
            if account.on_disk != account.record {
                account.on_disk.clone_from(&account.record);
            }
            account.secrets.grants.commit();
        }
    }
}

impl Clock for World {
    fn now(&self) -> Timestamp {
        self.state().now()
    }
}

/// The laziest ledger that the port allows: nothing is written until someone waits for it.
impl Ledger for World {
    fn record(&self, account: &AccountId) -> Record {
        self.state().account(account).record.clone()
    }

    fn save(&self, account: &AccountId, before: &Record, after: &Record) {
        let mut state = self.state();
        let record = &mut state.account(account).record;
        macro_rules! store_what_differs {
            ($($field:ident),*) => {$(
                if before.$field != after.$field {
                    record.$field.clone_from(&after.$field);
                }
            )*};
        }
        store_what_differs!(credential, retirement, sign_ins, blocks, windows, unread);
    }

    fn durable(&self) -> Job<'_, ()> {
        Box::pin(async {
            self.pause(SECOND / 20).await;
            self.state().flush();
        })
    }
}

impl Observer for World {
    fn observe(&self, event: ActorEvent<'_>) {
        if let ActorEvent::Blocked { account, block, .. } = event {
            return self.state().check_block(&account.id, block);
        }
        let ActorEvent::Crashed {
            child, quarantined, ..
        } = event
        else {
            return;
        };
        let mut state = self.state();
        state.log(
            if quarantined {
                "quarantined"
            } else {
                "crashed"
            },
            child,
        );
        state.crashes += 1;
        if state.crashes > state.panics_injected {
            state.violates("no actor crashes by itself", child);
        }
    }
}
