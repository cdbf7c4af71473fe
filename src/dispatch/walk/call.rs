//! One step of a walk: the call to the account that was lent.

use std::pin::pin;

use brama_actors::{Kind, Lease, Refusal, Walk};
use brama_protocol::Exchange;

use super::{Walker, prepare::Unprepared};
use crate::{
    admission::BufferPermit,
    dispatch::{
        CallerResponse,
        attempt::{Attempt, Clearance},
        call,
        hints::Carried,
        relay,
    },
    telemetry::record,
};

/// A call that is ready to be sent.
pub(super) struct ReadyCall {
    attempt: Box<Attempt>,
    exchange: Box<Exchange>,
    carried: Carried,
    _copy_permit: Option<BufferPermit>,
}

impl Walker<'_> {
    /// `None` when the walk goes on without this account.
    pub(super) async fn begin_call(
        &mut self,
        lease: Lease,
        walk: &mut Walk,
    ) -> Result<Option<ReadyCall>, Refusal> {
        let located = self.snapshot.resources.located.get(lease.account());
        let located = located.filter(|it| it.id == lease.route().provider);
        let Some(provider) = located
            .or(self.snapshot.providers.get(&lease.route().provider))
            .cloned()
        else {
            let message = "the provider was removed from the config during this request";
            return Err(walk.with_attempts(Refusal::new(Kind::DependencyUnavailable, message)));
        };
        let (route, account) = (lease.route(), lease.account());
        let facts = (self.dispatcher.catalog).facts(&self.snapshot, &provider, route);
        let tariff = self.tariff(&lease, &facts);
        let hold = match self.hold(&lease, &facts, &tariff) {
            Ok(hold) => hold,
            // Boxed, so that the future of every request does not grow for this rare case.
            Err(obstacle) => {
                return Box::pin(self.get_past(obstacle, lease, walk))
                    .await
                    .map(|()| None);
            }
        };
        self.budget_wait.end();
        let prepared = self.prepare(&provider, route, &facts, account).await;
        let (exchange, carried, _copy_permit) = match prepared {
            Ok(prepared) => prepared,
            Err(Unprepared::NoRoom(refusal)) => return Err(walk.with_attempts(refusal)),
            Err(Unprepared::Untranslatable(error)) => {
                walk.rule_out(account, route, error.path(), format!("{error} ({route})"));
                return Ok(None);
            }
        };
        let attempt = Attempt::begin(
            self.dispatcher,
            self.context,
            &self.snapshot,
            Clearance {
                client: self.client.clone(),
                provider,
                lease,
                tariff,
                hold,
            },
            walk,
            &exchange,
        );
        Ok(Some(ReadyCall {
            attempt,
            exchange,
            carried,
            _copy_permit,
        }))
    }

    /// `None` when the call has failed, and the walk goes on.
    pub(super) async fn make_call(
        &mut self,
        call: ReadyCall,
        walk: &mut Walk,
    ) -> Result<Option<CallerResponse>, Refusal> {
        let ReadyCall {
            mut attempt,
            exchange,
            carried,
            ..
        } = call;
        let sent = {
            let send = pin!(call::send(
                &mut attempt,
                &exchange,
                self.met_stale_connection
            ));
            self.dispatcher.admission.unless_cut(send).await
        };
        let failure = match sent {
            Some(Ok(reply)) => {
                let learning = &self.dispatcher.catalog.learning;
                let (route, account) = (&attempt.route, &attempt.account);
                let key = self.lessons_key(route, account);
                let refused = (self.repairs.hints).served(carried, (&key, account), learning);
                record::hints_refused(&self.context.info, route, &refused);
                return self.answer(attempt, exchange, reply, walk).await.map(Some);
            }
            Some(Err(failure)) => failure,
            None => return Err(Box::pin(relay::cut_by_shutdown(attempt, walk)).await),
        };

        let mut fault = failure.fault;
        let repeats = Box::pin(self.repair(&mut fault, &attempt, &exchange, carried)).await;
        Box::pin(attempt.failed(fault, walk)).await;
        if repeats || failure.was_stale {
            walk.repeat();
        }
        self.met_stale_connection |= failure.was_stale;
        self.went_unanswered = failure.went_unanswered;
        Ok(None)
    }
}
