//! Walks again, for as long as a refusal may give way.

use brama_actors::{Command, Kind, Refusal, Walk};

use super::Walker;
use crate::dispatch::{
    CallerResponse,
    retries::{Ended, Retries},
    wait::{Waited, Waiter},
};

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
        let mut may_wait = true;
        let mut has_tried_balances = false;
        let mut retries = Retries::default();
        loop {
            if let Some(account) = self.budget_wait.held_account.take()
                && walk.failures() == 0
                && Box::pin(self.wait_for_room(&account)).await
            {
                self.start_over(walk).await?;
            } else {
                self.budget_wait.end();
                let key_is_valid = || self.client_in(&dispatcher.registry.snapshot()).is_ok();
                let waited = if !has_tried_balances && self.try_balances(walk, &refusal).await {
                    has_tried_balances = true;
                    Waited::Available
                } else if may_wait && !refusal.maybe_billed {
                    waiter
                        .until_available(walk, &refusal, context.wait, key_is_valid)
                        .await
                } else {
                    Waited::Skipped
                };
                match waited {
                    Waited::Available => {}
                    // One more walk, so that the refusal is true as of now.
                    Waited::GaveUp => may_wait = false,
                    Waited::Skipped if self.retry(walk, &refusal, &mut retries, &waiter).await => {}
                    Waited::Skipped => return Err(refusal),
                }
                self.start_over(walk)
                    .await
                    .map_err(|refusal| walk.with_attempts(refusal))?;
            }
            refusal = match self.walk_once(walk).await {
                Err(refusal) => refusal,
                served => return served,
            };
        }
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
        let accounts = Vec::from_iter(walk.may_be_topped_up(actors.now()));
        for account in &accounts {
            actors.notify(account, Command::TryBalance).await;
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
