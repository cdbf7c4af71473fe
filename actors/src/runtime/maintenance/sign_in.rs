//! One sign-in, from queueing to storing its result. It runs in its own task, so that no actor's
//! crash cancels it.

use std::{convert::Infallible, sync::Arc, time::Duration};

use jiff::Timestamp;
use parking_lot::Mutex;
use tokio::sync::oneshot;

use crate::{
    Command, Progress, Run, SignInAttempt, SignInFailure, TraceLink,
    maintenance::gate,
    ports::{ActorEvent, SignIn},
    runtime::{
        account::{AccountHandle, Message, Update},
        address::Reply,
        system::System,
    },
    time::utc,
};

/// A manual sign-in waits at most this long for another account's sign-in to end.
const MAX_WAIT_FOR_TURN: Duration = Duration::from_secs(10);

#[derive(Debug)]
pub enum SignInStart {
    Started,
    NotRun(String),
    Failed(SignInFailure),
}

struct SignInJob {
    system: Arc<System>,
    handle: Arc<AccountHandle>,
    /// The operator's reason; `None` when maintenance started it.
    operator_reason: Option<Arc<str>>,
    started: Option<Reply<SignInStart>>,
}

pub(super) fn start(system: Arc<System>, handle: Arc<AccountHandle>, link: Option<TraceLink>) {
    SignInJob {
        system,
        handle,
        operator_reason: None,
        started: None,
    }
    .spawn(link);
}

pub(crate) async fn manual_sign_in(
    system: Arc<System>,
    handle: Arc<AccountHandle>,
    reason: Arc<str>,
) -> SignInStart {
    let (started, start) = oneshot::channel();
    SignInJob {
        system,
        handle,
        operator_reason: Some(reason),
        started: Some(started),
    }
    .spawn(None);
    // No answer means that this account's sign-in is running already, or has just run.
    start.await.unwrap_or(SignInStart::Started)
}

impl SignInJob {
    fn spawn(mut self, link: Option<TraceLink>) {
        let queued = self.handle.sign_in_job.clone().try_acquire_owned();
        // If the account's other job is only checking the gate, a manual sign-in waits for it, so
        // that the operator gets an answer of their own.
        if queued.is_err()
            && (self.operator_reason.is_none() || self.handle.view().signing_in.is_some())
        {
            return;
        }
        tokio::spawn(async move {
            let system = self.system.clone();
            let handle = self.handle.clone();
            let asked = self.system.now();
            let turn = async {
                let queued = match queued {
                    Ok(queued) => Ok(queued),
                    Err(_) => handle.sign_in_job.clone().acquire_owned().await,
                };
                (queued, system.sign_in_turn.acquire().await)
            };
            let max_wait = self
                .operator_reason
                .as_ref()
                .map_or(Duration::MAX, |_| MAX_WAIT_FOR_TURN);
            let Ok(_turn) = tokio::time::timeout(max_wait, turn).await else {
                return self.answer(SignInStart::NotRun(
                    "not run: another sign-in is running".into(),
                ));
            };
            let last_run = handle.view().record.sign_ins.last_run.clone();
            if self.is_wanted() && last_run.is_none_or(|run| run.at < asked) {
                self.attempt(link).await;
            }
        });
    }

    fn is_wanted(&self) -> bool {
        self.system.handle(&self.handle.id).is_some()
            && (self.operator_reason.is_some() || self.handle.view().wants_sign_in())
    }

    async fn attempt(&mut self, link: Option<TraceLink>) {
        let system = self.system.clone();
        let began = self.system.now();
        let mut sign_in = match system
            .ports
            .credentials
            .prepare_sign_in(&self.handle.id, link)
            .await
        {
            Ok(Some(sign_in)) => sign_in,
            Ok(None) => {
                return self.answer(SignInStart::NotRun(
                    "not run: another node is renewing this account".into(),
                ));
            }
            Err(failure) => {
                self.record(began, None, Some(failure.clone())).await;
                return self.answer(SignInStart::Failed(failure));
            }
        };
        let last = system
            .ports
            .ledger
            .record(&self.handle.id)
            .sign_ins
            .last_run;
        if let Some(last) = &last {
            let automatic = self.operator_reason.is_none();
            let cooldown = system.settings().borrow().sign_in_cooldown;
            if let Err(closed) = gate::check(last, &sign_in.revisions(), automatic, cooldown, began)
            {
                let why = format!(
                    "not run: the failed attempt recorded at {} stands {closed}",
                    utc(last.at)
                );
                return self.answer(SignInStart::NotRun(why));
            }
        }
        sign_in.reread().await;
        self.resync().await;
        if self.is_wanted() {
            self.run(&mut *sign_in, last.map_or(0, |last| last.fruitless_runs))
                .await;
        }
    }

    async fn run(&mut self, sign_in: &mut dyn SignIn, fruitless_runs: u32) {
        // Stored first, so that a gateway which dies during the run still counts it.
        let interrupted = "the gateway stopped during the run";
        let mut run = Run {
            at: self.system.now(),
            revisions: sign_in.revisions(),
            failure: Some(SignInFailure::new(
                SignInFailure::UNCONFIRMED,
                "weles_request",
                interrupted,
            )),
            fruitless_runs: fruitless_runs.saturating_add(1),
        };
        self.store(Command::NoteRun(run.clone())).await;
        let running = Running::new(self.handle.clone());
        self.resync().await;
        self.answer(SignInStart::Started);

        let report = |progress: &Progress| running.report(progress);
        run.failure = tokio::select! {
            biased;
            ended = sign_in.run(&report) => ended.err(),
            never = running.resend_after_restarts() => match never {},
        };
        let began = std::mem::replace(&mut run.at, self.system.now());
        self.store(Command::NoteRun(run.clone())).await;
        let stages = running.progress.lock().stages.clone();
        self.record(began, Some(stages), run.failure).await;
    }

    /// `stages` is `None` for an attempt that never came to a run.
    async fn record(
        &self,
        began: Timestamp,
        stages: Option<Vec<Arc<str>>>,
        failure: Option<SignInFailure>,
    ) {
        let view = self.handle.view();
        let last_failure = view
            .record
            .current_sign_in_failure()
            .map(|(_, failure)| failure);
        // An attempt that fails before its run in the same way at every pass is reported only once.
        if stages.is_none() && self.operator_reason.is_none() && last_failure == failure.as_ref() {
            return;
        }
        let attempt = SignInAttempt {
            began,
            ended: self.system.now(),
            stages: stages.unwrap_or_default(),
            failure,
        };
        let account = &*view.spec;
        self.system.ports.observer.observe(ActorEvent::SignInEnded {
            account,
            attempt: &attempt,
            ordered: self.operator_reason.as_deref(),
        });
        self.store(Command::NoteAttempt(attempt)).await;
    }

    async fn store(&self, command: Command) {
        Update::Command(command)
            .deliver(&self.handle.id, &self.system)
            .await;
        self.system.ports.ledger.durable().await;
    }

    async fn resync(&self) {
        self.handle
            .address
            .ask(|done| Message::Resync(Some(done)))
            .await;
    }

    fn answer(&mut self, start: SignInStart) {
        let _ = self.started.take().map(|started| started.send(start));
    }
}

/// Tells the account how far its sign-in has come, and that it is over once this is dropped.
struct Running {
    handle: Arc<AccountHandle>,
    progress: Mutex<Progress>,
}

impl Running {
    fn new(handle: Arc<AccountHandle>) -> Self {
        let running = Self {
            handle,
            progress: Mutex::default(),
        };
        running.report(&Progress::default());
        running
    }

    fn report(&self, progress: &Progress) {
        self.progress.lock().clone_from(progress);
        self.handle
            .address
            .tell(Message::SignIn(Some(progress.clone())));
    }

    /// Resends the progress after each restart of the account's actor, which forgets it.
    async fn resend_after_restarts(&self) -> Infallible {
        loop {
            let rebound = self.handle.address.rebound();
            let progress = self.progress.lock().clone();
            self.handle.address.tell(Message::SignIn(Some(progress)));
            rebound.await;
        }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        self.handle.address.tell(Message::SignIn(None));
    }
}
