//! What may still be done about a refused request: name its real cause, or call the same account
//! again without what it may have refused.

use brama_actors::{AccountId, Class, Fault, Route, Scope};
use brama_protocol::Exchange;

use super::Walker;
use crate::catalog::Learning;
use crate::dispatch::{
    attempt::Attempt,
    hints::{Carried, HintRetries},
    overflow::{self, Overflow},
    reasoning,
};

#[derive(Default)]
pub(super) struct Repairs {
    /// The accounts that are asked again without other accounts' reasoning.
    without_reasoning: Vec<AccountId>,
    pub hints: HintRetries,
    /// A request's size is judged once for each route.
    overflow: Option<(Route, Overflow)>,
}

impl Walker<'_> {
    /// Leaves out what this account or its model has refused before.
    pub(super) fn leave_out_refused(
        &self,
        exchange: &mut Exchange,
        route: &Route,
        account: &AccountId,
    ) -> Carried {
        let conversations = &self.dispatcher.conversations;
        if self.repairs.without_reasoning.contains(account)
            || conversations.is_strict(self.context.conversation, account)
        {
            exchange.drop_foreign_reasoning(|hash| conversations.issued_by(hash, account));
        }
        let key = self.lessons_key(route, account);
        self.repairs
            .hints
            .prepare(exchange, &key, &self.dispatcher.catalog.learning)
    }

    pub(super) fn lessons_key(&self, route: &Route, account: &AccountId) -> Route {
        Learning::key(route, self.snapshot.addresses.of(account))
    }

    /// Completes `fault`, and says whether to call its account again.
    pub(super) async fn repair(
        &mut self,
        fault: &mut Fault,
        attempt: &Attempt,
        exchange: &Exchange,
        carried: Carried,
    ) -> bool {
        let lacks_access = matches!(fault.class, Class::NotFound | Class::Forbidden);
        if fault.class == Class::NotFound && self.references.names_any
            || lacks_access && exchange.names_project_data()
        {
            fault.scope = Scope::Request;
        }
        let account = &attempt.account;
        let names_a_hint = fault.plain.as_ref().is_some_and(|plain| {
            let mut params = plain.params.iter();
            params.any(|param| exchange.hints().iter().any(|hint| hint.is_named_by(param)))
        });
        if !names_a_hint {
            self.note_overflow(fault, attempt, exchange).await;
        }
        let is_own = |hash| self.dispatcher.conversations.issued_by(hash, account);
        let has_likelier_cause =
            fault.plain.is_some() && exchange.hints().iter().any(|hint| hint.is_likeliest);
        if !self.repairs.without_reasoning.contains(account)
            && !names_a_hint
            && !has_likelier_cause
            && reasoning::may_succeed_without_foreign(fault, account, || {
                exchange.foreign_reasoning(is_own)
            })
        {
            self.repairs.without_reasoning.push(account.clone());
            return true;
        }
        let key = self.lessons_key(&attempt.route, account);
        let hints = &mut self.repairs.hints;
        let repeats = (fault.plain.as_ref())
            .is_some_and(|plain| hints.refused(plain, exchange, carried, (&key, account)));
        if repeats {
            // Two refusals of one request must not count as two against the account.
            fault.scope = Scope::Request;
        }
        repeats
    }

    async fn note_overflow(&mut self, fault: &mut Fault, attempt: &Attempt, exchange: &Exchange) {
        let Some(plain) = &mut fault.plain else {
            return;
        };
        let overflow = match &self.repairs.overflow {
            Some((route, overflow)) if *route == attempt.route => *overflow,
            _ => {
                overflow::judge(
                    &self.dispatcher.catalog,
                    &self.dispatcher.conversations.sizes,
                    &self.snapshot,
                    attempt,
                    exchange,
                )
                .await
            }
        };
        self.repairs.overflow = Some((attempt.route.clone(), overflow));
        let is_prompt =
            |param: &String| matches!(&**param, "messages" | "input" | "prompt" | "contents");
        plain.may_be_overflow = overflow == Overflow::Likely && plain.params.iter().all(is_prompt);
        if plain.may_be_overflow {
            fault.scope = Scope::Request;
        }
        if overflow == Overflow::Certain {
            fault.class = Class::ContextTooLong;
            fault.plain = None;
        }
    }
}
