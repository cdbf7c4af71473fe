//! Counts a batch by estimate before it is sent, so that its budgets cannot be spent twice while it runs.

use std::sync::Arc;

use brama_actors::{AccountId, OverBudget, Refusal, Route};
use brama_protocol::{Expected, Usd, stored};
use brama_providers::Provider;
use brama_store::{Amount, CallUsage, Job, Measured, Store, Tally};
use jiff::Timestamp;

use super::{
    Creation, Stored,
    manifest::{Manifest, Part},
};
use crate::{
    budgets::{Allowance, OwnerKind},
    ownership::mark,
    registry::ConfigSnapshot,
    route_limiter::CalledRoute,
    tariff::{Counter, Payment, Tariff},
};

/// Estimates are counted before any provider has seen them, and must not overflow a total.
const MAX_ESTIMATE: Usd = Usd::from_nanos(100_000 * 1_000_000_000);

pub struct Reservation<'a> {
    store: &'a Store,
    /// Without an id, until the provider gives one.
    job: Job,
}

/// Whose budget a batch does not fit.
pub enum Obstacle {
    Client(Refusal),
    Account(OverBudget),
}

impl<'a> Reservation<'a> {
    pub fn make(
        creation: &Creation<'a>,
        provider: &Provider,
        account: &AccountId,
        manifest: &Manifest,
    ) -> Result<Self, Obstacle> {
        let Creation {
            stored,
            caller,
            context,
        } = *creation;
        let now = Timestamp::now();
        let allowances = caller.snapshot.allowances(&caller.client, account);
        let has_budget = allowances
            .clone()
            .any(|it| it.budget.limits().next().is_some());
        let estimate = |part: &Part| {
            let route = provider.route(&part.model);
            let tariff = stored.tariff(&caller.snapshot, provider, account, &route, now);
            let counter = Counter {
                tariff: &tariff,
                resources: &caller.snapshot.resources,
                provider,
                route: &route,
                endpoint: manifest.endpoint(),
            };
            let called = CalledRoute {
                route: &route,
                exists: true,
                named: &caller.snapshot.config.named_routes,
            };
            let usage = CallUsage {
                bucket: stored.recorder.bucket(
                    &context.info,
                    &caller.client,
                    &called,
                    account,
                    now,
                ),
                periods: stored.store.periods(now),
                tally: part.estimate(&counter, has_budget),
                measured: Measured {
                    requests: part.requests,
                    unmeasured_calls: part.requests,
                    ..Measured::default()
                },
            };
            (part.model.clone(), usage)
        };
        let estimates = Vec::from_iter(manifest.parts.iter().map(estimate));
        let spenders = Vec::from_iter(allowances.clone().map(|it| it.owner.spender.clone()));

        let _one_at_a_time = stored.reserving.lock();
        for allowance in allowances {
            ensure_fits(stored, allowance, provider, &estimates).map_err(
                |refusal| match allowance.owner.kind {
                    OwnerKind::Account => Obstacle::Account(OverBudget {
                        cause: refusal.message.into(),
                        until: None,
                        is_held: false,
                    }),
                    OwnerKind::Client | OwnerKind::Team => Obstacle::Client(refusal),
                },
            )?;
        }
        for (_, estimate) in &estimates {
            stored.store.count(estimate, None, &spenders);
        }
        let job = Job {
            request_id: context.info.id.to_string(),
            began_at_ms: now.as_millisecond(),
            id: String::new(),
            mark: 0,
            kind: context.info.endpoint.path().into(),
            endpoint: manifest.endpoint.clone(),
            account: account.clone(),
            owner: caller.client.spender().clone(),
            spenders,
            estimates,
        };
        Ok(Self {
            store: &stored.store,
            job,
        })
    }

    pub fn open(self, id: String) {
        self.store.open_job(Job {
            mark: mark(&id),
            id,
            ..self.job
        });
    }

    /// Leaves one failed call in its place, unless the provider may be running the batch after all.
    pub fn fail(&self, maybe_billed: bool) {
        for (_, estimate) in self.job.estimates.iter().filter(|_| !maybe_billed) {
            let measured = Measured {
                requests: 1,
                failures: 1,
                ..Measured::default()
            };
            let failed = CallUsage {
                measured,
                tally: measured.into(),
                ..estimate.clone()
            };
            self.store
                .count(&failed, Some(estimate), &self.job.spenders);
        }
    }
}

impl Part {
    /// Priced request by request, since a long prompt may have a price of its own.
    fn estimate(&self, counter: &Counter<'_>, has_budget: bool) -> Tally {
        // Nothing can stop a batch later, so a budget must cover all that it may produce.
        let output = match has_budget {
            true => self.output.max(self.max_output),
            false => self.output,
        };
        let requests = self.requests.max(1);
        let average = Expected {
            input: self.input.div_ceil(requests),
            output: output.div_ceil(requests),
            ..Expected::default()
        };
        let (_, one) = counter.count(&stored::unanswered(), Some(average));
        let all = |one: u64| one.saturating_mul(requests).min(MAX_ESTIMATE.nanos());
        Tally {
            requests,
            unfinished: requests,
            unmeasured_calls: requests,
            input_tokens: self.input,
            output_tokens: output,
            cost: all(one.cost),
            plan_value: all(one.plan_value),
            unpriced_calls: one.unpriced_calls * requests,
            ..Tally::default()
        }
    }
}

impl Stored {
    pub(super) fn tariff(
        &self,
        snapshot: &ConfigSnapshot,
        provider: &Provider,
        account: &AccountId,
        route: &Route,
        began: Timestamp,
    ) -> Tariff {
        let is_plan = snapshot.terms(account).is_some_and(|terms| terms.is_plan);
        Tariff {
            price: self.catalog.facts(snapshot, provider, route).price,
            payment: if is_plan {
                Payment::ByPlan
            } else {
                Payment::ByToken
            },
            began,
        }
    }
}

fn ensure_fits(
    stored: &Stored,
    allowance: &Allowance,
    provider: &Provider,
    estimates: &[(Arc<str>, CallUsage)],
) -> Result<(), Refusal> {
    let unpriced = estimates.iter().find(|(_, it)| it.tally.unpriced_calls > 0);
    if let Some((model, _)) = unpriced.filter(|_| allowance.budget.budget_usd.is_some()) {
        return Err(Refusal::forbidden(
            Refusal::NOT_PRICED,
            allowance.unpriced(&provider.route(model)),
        ));
    }
    let amounts = estimates.iter().map(|(_, it)| it.tally.amount());
    stored.budgets.ensure_fits(
        allowance,
        amounts.fold(Amount::default(), |sum, it| sum + it),
    )
}
