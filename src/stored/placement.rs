//! Chooses where something new is stored. A request can use only what one account has, so a client's
//! things are kept together.

use std::collections::BTreeSet;

use brama_actors::{
    AccountId, Affinity, Candidate, Kind, Plan, PlanKind, ProviderId, Refusal, Route,
};
use brama_protocol::{Dialect, Endpoint};
use brama_providers::Provider;

use super::{Caller, Stored, manifest::Manifest};
use crate::{
    catalog::{Selector, Turn},
    config::Alias,
    ownership::{Named, unreadable},
};
use brama_protocol::stored::Field;

const PROVIDER_HEADER: &str = "x-brama-provider";
const ACCOUNT_HEADER: &str = "x-brama-account";

/// The routes that each of a batch's models may take.
pub struct BatchRoutes(Vec<Vec<Route>>);

impl BatchRoutes {
    /// The manifest with its models as the provider of `first`, the first model's route, knows them.
    pub fn resolve(&self, manifest: &Manifest, first: &Route) -> Manifest {
        let mut manifest = manifest.clone();
        for (index, (part, routes)) in manifest.parts.iter_mut().zip(&self.0).enumerate() {
            let own = routes
                .iter()
                .find(|route| index > 0 && route.provider == first.provider);
            part.model = own.unwrap_or(first).model.clone();
        }
        manifest
    }
}

impl Caller {
    /// A plan with no alias behind it.
    pub(super) fn plan(&self, endpoint: Endpoint, routes: impl IntoIterator<Item = Route>) -> Plan {
        let limits = &self.snapshot.config.limits;
        Plan {
            candidates: routes
                .into_iter()
                .map(|route| Candidate::new(route, endpoint.path()))
                .collect(),
            kind: PlanKind::Route,
            client: self.client.name.clone(),
            gaps: Vec::new(),
            accounts: self.client.limits.accounts.clone(),
            addresses: self.snapshot.addresses.clone(),
            affinity: Affinity::None,
            max_attempts: limits.max_attempts.get(),
            queue_wait: limits.queue_wait,
        }
    }

    /// For a file or a conversation, which names no model. It never goes to a second provider, which could
    /// do nothing with it and may not be meant to see it.
    pub(super) fn plan_without_model(
        &self,
        endpoint: Endpoint,
        named: &[Named],
    ) -> Result<Plan, Refusal> {
        let account = self
            .chosen_account()?
            .or(named.first().map(|it| it.stored.account.clone()));
        let wanted = self
            .header(PROVIDER_HEADER)
            .or_else(|| Some(&**self.snapshot.provider_of(account.as_ref()?)?));
        let storing = self
            .snapshot
            .providers
            .values()
            .filter(|it| it.endpoints.contains(&endpoint) && self.may_store_at(&it.id));
        let storing: Vec<&Provider> = storing.map(AsRef::as_ref).collect();
        let vendor = if endpoint.dialect() == Dialect::Messages {
            "anthropic"
        } else {
            "openai"
        };
        let mut fitting = storing.iter().filter(|provider| match wanted {
            Some(wanted) => *provider.id == *wanted,
            None => storing.len() == 1 || provider.profile.name == vendor,
        });
        if let (Some(provider), None) = (fitting.next(), fitting.next()) {
            let route = provider.route(endpoint.path().trim_start_matches('/'));
            return Ok(self.plan(endpoint, [route]));
        }
        let (client, route) = (&self.client.name, endpoint.route());
        let message = match Vec::from_iter(storing.iter().map(|it| &*it.id)).join(", ") {
            none if none.is_empty() => {
                format!("client '{client}' has no provider that serves {route} in this dialect")
            }
            ids if wanted.is_some() => format!(
                "the provider that this request names, by {PROVIDER_HEADER}, {ACCOUNT_HEADER} or an id, does not serve {route} in this dialect for client '{client}'; these do: {ids}"
            ),
            ids => format!(
                "name the provider for {route} in the header {PROVIDER_HEADER}; it may be {ids}"
            ),
        };
        Err(Refusal::bad_field(PROVIDER_HEADER, message))
    }

    fn may_store_at(&self, provider: &ProviderId) -> bool {
        let config = &self.snapshot.config;
        let by_alias = || {
            let mut allowed = config
                .aliases
                .iter()
                .filter(|(name, _)| self.client.may_use(name));
            allowed.any(|(_, alias)| matches!(alias, Alias::InUse(group) if group.routes.iter().any(|it| it.provider == *provider)))
        };
        let has_account = self
            .snapshot
            .pool(provider)
            .iter()
            .any(|it| self.client.may_use_account(&it.id));
        has_account && (self.client.may_reach(provider, "") || by_alias())
    }

    fn chosen_account(&self) -> Result<Option<AccountId>, Refusal> {
        let Some(account) = self.header(ACCOUNT_HEADER).map(AccountId::from) else {
            return Ok(None);
        };
        if self.snapshot.terms(&account).is_none() || !self.client.may_use_account(&account) {
            let message = format!(
                "{ACCOUNT_HEADER} names no account that client '{}' may use",
                self.client.name
            );
            return Err(Refusal::bad_field(ACCOUNT_HEADER, message));
        }
        Ok(Some(account))
    }

    fn header(&self, name: &str) -> Option<&str> {
        self.headers
            .get(name)
            .map(|value| value.to_str().unwrap_or_default())
    }
}

impl Stored {
    /// For a batch, or its input file, which goes to `endpoint`. Each model must be allowed, and one
    /// provider must take them all as they are written.
    pub(super) async fn plan_batch(
        &self,
        caller: &Caller,
        endpoint: Endpoint,
        manifest: &Manifest,
    ) -> Result<(Plan, BatchRoutes), Refusal> {
        let batches = if endpoint == Endpoint::Files {
            Endpoint::Batches
        } else {
            endpoint
        };
        let selector = Selector {
            endpoint: manifest.endpoint(),
            ..Selector::for_report(&self.catalog, &caller.snapshot, &caller.client)
        };
        let takes = |candidate: &Candidate| {
            let provider = caller.snapshot.providers.get(&candidate.route.provider);
            candidate.endpoint == manifest.endpoint
                && provider.is_some_and(|it| it.endpoints.contains(&batches))
        };
        let mut all = Vec::<Vec<Route>>::new();
        for part in &manifest.parts {
            let mut plan = selector.plan(&part.name).await?;
            selector.keep_affordable(&mut plan, &self.budgets)?;
            selector.share_out(&part.name, &mut plan, Turn::Peek)?;
            let routes =
                Vec::from_iter(plan.candidates.into_iter().filter(takes).map(|it| it.route));
            if routes.is_empty() {
                let (name, batches, path) =
                    (&part.name, batches.route(), selector.endpoint.route());
                let message = format!(
                    "no configured provider of '{name}' serves {batches} for {path}; a batch is not translated"
                );
                return Err(Refusal::bad_field("model", message));
            }
            all.push(routes);
        }
        let serves_all = |first: &&Route| {
            all.iter()
                .all(|routes| routes.iter().any(|it| it.provider == first.provider))
        };
        let plan = caller.plan(
            endpoint,
            all.iter().take(1).flatten().filter(serves_all).cloned(),
        );
        if plan.candidates.is_empty() {
            return Err(Refusal::bad_field(
                "model",
                "no one provider has all of the batch's models",
            ));
        }
        Ok((plan, BatchRoutes(all)))
    }

    /// Keeps the plan to the account that the caller chose, or that has what the request names. Otherwise the
    /// account with most of the client's things goes first.
    pub(super) async fn place(
        &self,
        caller: &Caller,
        plan: &mut Plan,
        named: &[Named],
    ) -> Result<(), Refusal> {
        let providers = plan.candidates.iter().map(|it| &it.route.provider);
        let is_on_route = |account: &AccountId| {
            caller.client.may_use_account(account)
                && providers
                    .clone()
                    .any(|it| Some(it) == caller.snapshot.provider_of(account))
        };
        let chosen = caller.chosen_account()?;
        if let Some(account) = chosen.as_ref().filter(|it| !is_on_route(it)) {
            return Err(Refusal::new(
                Kind::InvalidRequest,
                format!("account '{account}' is at another provider than this request"),
            ));
        }
        if let Some(account) = chosen.or_else(|| {
            named
                .iter()
                .filter(|it| it.field != Field::Input)
                .map(|it| it.stored.account.clone())
                .find(is_on_route)
        }) {
            plan.accounts = Some(BTreeSet::from([account]).into());
            return Ok(());
        }
        let mut pool = Vec::from_iter(
            providers
                .clone()
                .take(1)
                .flat_map(|it| caller.snapshot.pool(it)),
        );
        pool.retain(|it| is_on_route(&it.id));
        let storing = self
            .store
            .storing_accounts(caller.client.spender())
            .await
            .map_err(unreadable)?;
        let rank = |id: &AccountId| storing.iter().position(|it| it == id).unwrap_or(usize::MAX);
        let home = pool
            .into_iter()
            .min_by_key(|it| (rank(&it.id), it.priority));
        plan.affinity = home.map_or(Affinity::None, |it| Affinity::Prefers(it.id.clone()));
        Ok(())
    }
}
