//! Keeps a client with a dollar budget to the routes that it can pay for.

use brama_actors::{Plan, Refusal};

use super::Selector;
use crate::budgets::{Budgets, Unit};

impl Selector<'_> {
    /// A route with no price, or any that costs once the budget is spent, is left to plan accounts.
    /// Refuses if no route remains.
    pub fn keep_affordable(&self, plan: &mut Plan, budgets: &Budgets) -> Result<(), Refusal> {
        let payer = self
            .client
            .allowances()
            .find(|it| it.budget.budget_usd.is_some());
        let Some(payer) = payer.filter(|_| !self.endpoint.counts()) else {
            return Ok(());
        };
        let spent = budgets
            .ensure_left(self.client.allowances(), Unit::Dollars)
            .err();
        let mut refusal = None;
        plan.candidates.retain_mut(|candidate| {
            let route = &candidate.route;
            let why = match (self.facts(route).price, &spent) {
                (Some(price), _) if price.is_free() => return true,
                (Some(_), None) => return true,
                (Some(_), Some(spent)) => spent.clone(),
                (None, _) => Refusal::forbidden(Refusal::NOT_PRICED, payer.unpriced(route)),
            };
            candidate.plans_only = true;
            let allowed = plan.accounts.as_ref();
            let mut accounts = self.snapshot.pool(&route.provider).iter();
            let has_plan = self.snapshot.has_plans(&route.provider)
                && accounts
                    .any(|it| it.holds_grant && allowed.is_none_or(|all| all.contains(&it.id)));
            refusal.get_or_insert(why);
            has_plan
        });
        match refusal {
            Some(refusal) if plan.candidates.is_empty() => Err(spent.unwrap_or(refusal)),
            _ => Ok(()),
        }
    }
}
