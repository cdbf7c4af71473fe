//! Walks again, for as long as a refusal may give way.

use brama_actors::{Command, Kind, Refusal, Walk};

use super::Walker;
use crate::dispatch::{
    CallerResponse,
    retries::{self, Ended, Retries},
    wait::{Waited, Waiter},
};

struct ChancesLeft {
    balances: bool,
    waiting: bool,
    retries: Retries,
}

impl Walker<'_> {
    pub(super) async fn walk_again(
        &mut self,
        walk: &mut Walk,
        mut refusal: Refusal,
    ) -> Result<CallerResponse, Refusal> {
        let dispatcher = self.dispatcher;
        let context = self.context;
        let waiter = Waiter {
            actors: &dispatcher.actors,
            admission: &dispatcher.admission,
            room: &dispatcher.waiting_room,
            request: &context.info,
            body_size: self.payload.size(),
        };
        let mut left = ChancesLeft {
            balances: true,
            waiting: true,
            retries: Retries::default(),
        };
        while self.has_room_now(walk).await
            || self.has_chance(walk, &refusal, &mut left, &waiter).await
        {
            self.start_over(walk)
                .await
                .map_err(|refusal| walk.with_attempts(refusal))?;
            refusal = match self.walk_once(walk).await {
                Err(refusal) => refusal,
                served => return served,
            };
        }
        Err(refusal)
    }

    /// Waits for the budget of an account that running requests hold, if that was the only obstacle.
    async fn has_room_now(&mut self, walk: &Walk) -> bool {
        if let Some(account) = self.budget_wait.held_account.take()
            && walk.failures() == 0
            && self.wait_for_room(&account).await
        {
            return true;
        }
        self.budget_wait.end();
        false
    }

    /// Waits for as long as the request may, and says whether to walk again.
    async fn has_chance(
        &mut self,
        walk: &mut Walk,
        refusal: &Refusal,
        left: &mut ChancesLeft,
        waiter: &Waiter<'_>,
    ) -> bool {
        if left.balances && self.try_balances(walk, refusal).await {
            left.balances = false;
            return true;
        }
        if left.waiting && !refusal.maybe_billed {
            let key_is_valid = || self.client_in(&self.dispatcher.registry.snapshot()).is_ok();
            match waiter
                .until_available(walk, refusal, self.context.wait, key_is_valid)
                .await
            {
                Waited::Available => return true,
                // One more walk, so that the refusal is true as of now.
                Waited::GaveUp => {
                    left.waiting = false;
                    return true;
                }
                Waited::Skipped => {}
            }
        }
        self.retry(walk, refusal, &mut left.retries, waiter).await
    }

    /// Lets the request try the accounts whose balance may have been topped up. Says whether there are any.
    async fn try_balances(&self, walk: &Walk, refusal: &Refusal) -> bool {
        if refusal.maybe_billed
            || matches!(
                refusal.kind,
                Kind::InvalidRequest | Kind::ContextLengthExceeded
            )
        {
            return false;
        }
        let actors = &self.dispatcher.actors;
        let pause = retries::balance_pause(&self.payload.headers);
        let accounts = Vec::from_iter(walk.may_be_topped_up(pause, actors.now()));
        for account in &accounts {
            actors.notify(account, Command::TryBalance(pause)).await;
        }
        !accounts.is_empty()
    }

    /// Pauses if the request gets a retry, and says whether it does.
    async fn retry(
        &mut self,
        walk: &mut Walk,
        refusal: &Refusal,
        retries: &mut Retries,
        waiter: &Waiter<'_>,
    ) -> bool {
        let ended = Ended {
            refusal,
            elapsed: self.context.info.arrived.elapsed(),
            is_kept_alive: self.context.is_kept_alive(),
            went_unanswered: std::mem::take(&mut self.went_unanswered),
        };
        let Some(pause) = retries.next(&ended, &self.payload.headers) else {
            return false;
        };
        let is_retried = waiter.for_retry(refusal, pause).await;
        if is_retried && ended.went_unanswered {
            walk.accept_second_bill();
        }
        is_retried
    }
}
