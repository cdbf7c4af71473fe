//! One sign-in, from queueing to storing its result. It runs in its own task, so that no actor's
//! crash cancels it.

use std::{convert::Infallible, sync::Arc, time::Duration};

use jiff::Timestamp;
use tokio::sync::oneshot;

use super::running::Running;
use crate::{
    Command, Progress, Run, SignInAttempt, SignInFailure, TraceLink,
    maintenance::gate,
    ports::{ActorEvent, RunControl, SignIn},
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
    /// Another sign-in of this account is running, or has just ended.
    Preceded,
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
    start.await.unwrap_or(SignInStart::Preceded)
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
        let view = self.handle.view();
        self.system.handle(&self.handle.id).is_some()
            && view.record.retirement.is_none()
            && (self.operator_reason.is_some() || view.wants_sign_in())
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
                    "not run: another node is renewing this account, or is signing one in".into(),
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
        let rejoins = match last.as_ref().filter(|last| last.is_unconfirmed()) {
            Some(last) if sign_in.can_rejoin(last).await => Some(last),
            _ => None,
        };
        let automatic = self.operator_reason.is_none();
        let cooldown = system.settings().borrow().sign_in_cooldown;
        let closed = last
            .as_ref()
            .filter(|_| rejoins.is_none())
            .and_then(|last| {
                let closed =
                    gate::check(last, &sign_in.revisions(), automatic, cooldown, began).err()?;
                Some(format!(
                    "not run: the failed attempt recorded at {} stands {closed}",
                    utc(last.at)
                ))
            });
        if let Some(why) = closed {
            self.report_interrupted(last.as_ref()).await;
            return self.answer(SignInStart::NotRun(why));
        }
        sign_in.reread().await;
        self.resync().await;
        self.handle.sign_in_cancellation.0.send_replace(None);
        if self.is_wanted() {
            let interrupted = "the gateway stopped during the run";
            let run = rejoins.cloned().unwrap_or_else(|| Run {
                id: None,
                at: self.system.now(),
                revisions: sign_in.revisions(),
                failure: Some(SignInFailure::new(
                    SignInFailure::UNCONFIRMED,
                    "weles_request",
                    interrupted,
                )),
                fruitless_runs: last
                    .as_ref()
                    .map_or(0, |last| last.fruitless_runs)
                    .saturating_add(1),
            });
            self.run(&mut *sign_in, run, rejoins).await;
        }
    }

    async fn run(&mut self, sign_in: &mut dyn SignIn, mut run: Run, rejoins: Option<&Run>) {
        // Stored first, so that a gateway which dies during the run still counts it.
        self.store(Command::NoteRun(run.clone())).await;
        let running = Running::new(self.handle.clone());
        self.resync().await;
        self.answer(SignInStart::Started);

        let control = RunControl {
            rejoins,
            report: &|progress| running.report(progress),
            cancellation: &self.handle.sign_in_cancellation,
        };
        run.failure = tokio::select! {
            biased;
            ended = sign_in.run(control) => ended.err(),
            never = running.resend_after_restarts() => match never {},
            never = self.store_ids(run.clone(), &running) => match never {},
        };
        let progress = running.progress.borrow().clone();
        run.id.clone_from(&progress.run_id);
        let began = std::mem::replace(&mut run.at, self.system.now());
        self.store(Command::NoteRun(run.clone())).await;
        self.record(began, Some(progress), run.failure).await;
    }

    /// A gateway that died during a run has recorded no attempt for it.
    async fn report_interrupted(&self, run: Option<&Run>) {
        let view = self.handle.view();
        let attempt = view.record.sign_ins.last_attempt.as_ref();
        if let Some(run) =
            run.filter(|run| run.is_unconfirmed() && attempt.is_none_or(|it| it.ended < run.at))
        {
            let progress = Progress {
                run_id: run.id.clone(),
                ..Progress::default()
            };
            self.record(run.at, Some(progress), run.failure.clone())
                .await;
        }
    }

    /// With its id in the ledger, a gateway that restarts can rejoin the run.
    async fn store_ids(&self, mut run: Run, running: &Running) -> Infallible {
        let mut progress = running.progress.subscribe();
        loop {
            let is_new =
                |progress: &Progress| progress.run_id.is_some() && progress.run_id != run.id;
            let id = progress
                .wait_for(is_new)
                .await
                .map(|progress| progress.run_id.clone());
            run.id = id.unwrap_or_default();
            self.store(Command::NoteRun(run.clone())).await;
        }
    }

    /// `progress` is `None` for an attempt that never came to a run.
    async fn record(
        &self,
        began: Timestamp,
        progress: Option<Progress>,
        failure: Option<SignInFailure>,
    ) {
        let view = self.handle.view();
        let last_failure = view
            .record
            .current_sign_in_failure()
            .map(|(_, failure)| failure);
        // An attempt that fails before its run in the same way at every pass is reported only once.
        if progress.is_none() && self.operator_reason.is_none() && last_failure == failure.as_ref()
        {
            return;
        }
        let Progress { run_id, stages, .. } = progress.unwrap_or_default();
        let attempt = SignInAttempt {
            began,
            ended: self.system.now(),
            stages,
            run_id,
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
