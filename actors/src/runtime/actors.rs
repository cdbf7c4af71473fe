//! The running actors, as the rest of Brama sees them.

use std::sync::Arc;

use futures_util::future::join_all;
use jiff::Timestamp;
use ractor::{Actor, ActorRef};
use tokio::sync::oneshot;

use super::{
    account::{self, AccountHandle},
    address::Reply,
    maintenance, pool,
    supervisor::{self, Supervisor},
    system::System,
};
use crate::{
    AccountId, AccountSpec, Availability, Cause, Command, Credential, Forecast, Kind, Lease,
    Refusal, Settings, SignInStart, Unavailable, View, Wake, Walk, maintenance::WakeReason,
    ports::Ports,
};

#[derive(Debug, thiserror::Error)]
#[error("the actors could not start: {0}")]
pub struct StartError(#[from] ractor::SpawnErr);

#[derive(Clone)]
pub struct Actors {
    system: Arc<System>,
    supervisor: ActorRef<supervisor::Message>,
}

impl Actors {
    pub async fn start(
        accounts: impl IntoIterator<Item = AccountSpec>,
        settings: Settings,
        ports: Ports,
    ) -> Result<Self, StartError> {
        let system = Arc::new(System::new(accounts, settings, ports));
        let (supervisor, _) = Actor::spawn(None, Supervisor(system.clone()), ()).await?;
        Ok(Self { system, supervisor })
    }

    /// A lease on the next account to call, or the walk's refusal.
    pub async fn next(&self, walk: &mut Walk) -> Result<Lease, Refusal> {
        let set_back = self.system.clock_set_back();
        let answer = self.route(walk).await;
        if answer.is_ok() || self.system.clock_set_back() == set_back {
            return answer;
        }
        // The clock was set back during this request, so the blocks that it met looked too long.
        // Let the accounts correct them, and route it again.
        self.ask_all(|done| account::Message::Resync(Some(done)))
            .await;
        self.route(walk).await
    }

    async fn route(&self, walk: &mut Walk) -> Result<Lease, Refusal> {
        let ticket = |reply| pool::Message::Route(pool::Ticket::new(walk.clone(), reply));
        let Some((updated, answer)) = self.system.pool.ask(ticket).await else {
            let message = "the pool crashed on this request each time it was asked";
            return Err(walk.with_attempts(Refusal::new(Kind::InternalError, message)));
        };
        *walk = updated;
        if answer.is_err() {
            // A refusal may report a block, which a restart must not forget.
            self.system.ports.ledger.durable().await;
        }
        answer
    }

    /// Predicts the accounts that this walk would try now, or its refusal.
    pub async fn forecast(&self, walk: Walk) -> Forecast {
        self.system
            .pool
            .ask(|reply| pool::Message::Forecast(walk.clone(), reply))
            .await
            .unwrap_or_default()
    }

    /// Whether waiting would cure the refusal that this walk ended in.
    pub fn availability(&self, walk: &Walk) -> Availability {
        crate::pool::availability(walk, self.accounts().iter().map(Arc::as_ref), self.now())
    }

    /// What stood in the walk's way at `accounts`.
    pub fn causes(&self, walk: &Walk, accounts: &[Arc<View>]) -> Vec<Cause> {
        crate::pool::causes(walk, accounts.iter().map(Arc::as_ref), self.now())
    }

    /// A working credential for a call that spends nothing, whatever blocks the account has.
    pub async fn credential(&self, account: &AccountId) -> Result<Credential, Refusal> {
        let renewal = self
            .ask(account, |ended| account::Message::Renew(None, ended))
            .await?;
        let view = self.account(account)?;
        let now = self.now();
        if let Some(cause) = view.awaits_sign_in(now) {
            let why = Unavailable::AwaitingSignIn { cause };
            return Err(Refusal::new(why.kind(), why.to_string()));
        }
        if view.spec.is_renewable() && !view.has_token(now) {
            let cause = renewal
                .err()
                .unwrap_or_else(|| "it has no access token".into());
            return Err(Refusal::new(Kind::DependencyUnavailable, &*cause));
        }
        self.ask(account, account::Message::GetCredential).await
    }

    /// Another node has changed the account's record.
    pub fn resync(&self, account: &AccountId) {
        if let Some(handle) = self.system.handle(account) {
            handle.address.tell(account::Message::Resync(None));
        }
    }

    /// For Brama's own commands, which need not be on disk before it goes on.
    pub async fn notify(&self, account: &AccountId, command: Command) {
        let _ = self
            .ask(account, |noted| {
                account::Message::Command(command.clone(), noted)
            })
            .await;
    }

    /// Every account as it last published itself, in order of id.
    pub fn accounts(&self) -> Vec<Arc<View>> {
        self.system
            .handles()
            .iter()
            .map(|handle| handle.view())
            .collect()
    }

    pub fn account(&self, account: &AccountId) -> Result<Arc<View>, Refusal> {
        Ok(self.handle(account)?.view())
    }

    pub fn now(&self) -> Timestamp {
        self.system.now()
    }

    /// Replaces the set of accounts. Those that stay keep their state and their running calls.
    pub async fn reconcile(&self, accounts: Vec<AccountSpec>, settings: Settings) {
        self.system.set_settings(settings);
        let (done, reconciled) = oneshot::channel();
        let _ = self
            .supervisor
            .send_message(supervisor::Message::Reconcile(accounts, done));
        let _ = reconciled.await;
        self.ask_all(|done| account::Message::Reconfigure(Some(done)))
            .await;
        self.system.wake(Wake::StateChange, None);
    }

    /// Runs a maintenance pass, and waits for it and for the refreshes that it started.
    pub async fn maintain(&self) {
        let reason = WakeReason {
            by: Wake::Operator,
            link: None,
        };
        self.system
            .maintenance
            .ask(|done| maintenance::Message::Wake(reason, Some(done)))
            .await;
        self.ask_all(|ended| account::Message::Renew(None, ended))
            .await;
    }

    /// Returns once the command applies to new requests and is stored.
    pub async fn command(&self, account: &AccountId, command: Command) -> Result<(), Refusal> {
        self.ask(account, |done| {
            account::Message::Command(command.clone(), done)
        })
        .await?;
        self.system.ports.ledger.durable().await;
        self.system.wake(Wake::StateChange, None);
        Ok(())
    }

    /// Refreshes a grant now, or joins the refresh that is running. The inner error is its cause.
    pub async fn refresh(
        &self,
        account: &AccountId,
        reason: Arc<str>,
    ) -> Result<Result<(), Arc<str>>, Refusal> {
        if !self.handle(account)?.spec().is_renewable() {
            return Err(conflict(
                account,
                "holds an API key, which cannot be refreshed",
            ));
        }
        let verdict = self
            .ask(account, |ended| {
                account::Message::Renew(Some(reason.clone()), ended)
            })
            .await;
        self.system.ports.ledger.durable().await;
        verdict
    }

    /// Returns once the sign-in is running, or it is clear that it will not.
    pub async fn sign_in(
        &self,
        account: &AccountId,
        reason: Arc<str>,
    ) -> Result<SignInStart, Refusal> {
        let handle = self.handle(account)?;
        if handle.spec().holds_identity {
            return Err(conflict(
                account,
                "is a cloud identity, which cannot sign in",
            ));
        }
        if !handle.spec().holds_grant && !handle.spec().signs_in {
            return Err(conflict(account, "holds an API key, which cannot sign in"));
        }
        if !handle.spec().signs_in {
            return Err(conflict(
                account,
                "has no `sign_in`; use `brama accounts login`",
            ));
        }
        if handle.view().record.retirement.is_some() {
            return Err(conflict(account, "is retired; reinstate it first"));
        }
        Ok(maintenance::manual_sign_in(self.system.clone(), handle, reason).await)
    }

    /// Returns once the running sign-in has ended.
    pub async fn cancel_sign_in(&self, account: &AccountId, reason: &str) -> Result<(), Refusal> {
        let handle = self.handle(account)?;
        if handle.view().signing_in.is_none() {
            return Err(conflict(account, "is not being signed in by this gateway"));
        }
        handle.sign_in_cancellation.cancel(reason);
        drop(handle.sign_in_job.acquire().await);
        self.ask(account, |done| account::Message::Resync(Some(done)))
            .await
    }

    fn handle(&self, account: &AccountId) -> Result<Arc<AccountHandle>, Refusal> {
        let unknown = || {
            Refusal::new(
                Kind::SubscriptionNotFound,
                format!("there is no account '{account}'"),
            )
        };
        self.system.handle(account).ok_or_else(unknown)
    }

    async fn ask<T>(
        &self,
        account: &AccountId,
        message: impl Fn(Reply<T>) -> account::Message,
    ) -> Result<T, Refusal> {
        let answer = self.handle(account)?.address.ask(message).await;
        answer.ok_or_else(|| conflict(account, "is quarantined after repeated crashes"))
    }

    async fn ask_all<T>(&self, message: impl Fn(Reply<T>) -> account::Message) {
        let handles = self.system.handles();
        join_all(handles.iter().map(|handle| handle.address.ask(&message))).await;
    }

    pub async fn stop(&self) {
        // An error means that it has stopped already.
        let _ = self.supervisor.stop_and_wait(None, None).await;
    }

    /// Makes an actor panic in its handler.
    #[cfg(feature = "fault-injection")]
    pub fn crash(&self, child: crate::Child) {
        use crate::Child;
        match child {
            Child::Pool => self.system.pool.tell(pool::Message::Panic),
            Child::Maintenance => self.system.maintenance.tell(maintenance::Message::Panic),
            Child::Account(id) => {
                if let Some(handle) = self.system.handle(&id) {
                    handle.address.tell(account::Message::Panic);
                }
            }
        }
    }
}

fn conflict(account: &AccountId, why: &str) -> Refusal {
    Refusal::new(Kind::StateConflict, format!("account '{account}' {why}"))
}
