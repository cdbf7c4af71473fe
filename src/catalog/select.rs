//! From the name that a caller wrote to the routes that may serve it.

use std::{collections::HashSet, sync::Arc};

use brama_actors::{Affinity, Candidate, Gap, Plan, Refusal, Route};
use futures_util::future::join_all;

use super::{Inventory, Model};
use crate::{
    app::App,
    clients::Client,
    config::Alias,
    dialects::Endpoint,
    providers::{PROFILES, Profile, Provider},
    roster::Live,
};

/// A request makes far fewer calls than this, so more candidates would only be carried along.
const MOST_CANDIDATES: usize = 64;

#[derive(Default)]
pub struct Selection {
    pub candidates: Vec<Candidate>,
    pub is_list: bool,
    pub gaps: Vec<Arc<[Gap]>>,
}

/// Resolves names for one client at one endpoint.
pub struct Selector<'a> {
    pub app: &'a Arc<App>,
    pub live: &'a Live,
    pub client: &'a Client,
    pub endpoint: Endpoint,
    /// If not, it goes by the lists that are known and calls no provider.
    pub discovers: bool,
}

impl Selector<'_> {
    pub async fn plan(&self, name: &str) -> Result<Plan, Refusal> {
        let Selection {
            candidates,
            is_list,
            gaps,
        } = self.select(name).await?;
        let (accounts, limits) = (self.client.terms.accounts.clone(), &self.live.config.limits);
        let usable = |candidate: &Candidate| {
            let mut pool = self.live.pool(&candidate.route.provider).iter();
            accounts
                .as_ref()
                .is_none_or(|allowed| pool.any(|account| allowed.contains(&account.id)))
        };
        if gaps.is_empty() && !candidates.iter().any(usable) {
            let message = format!(
                "client '{}' may use no account that serves {name}",
                self.client.name
            );
            return Err(Refusal::forbidden("account_not_allowed", message));
        }
        let (max_attempts, queue_wait) = (limits.max_attempts.get(), limits.queue_wait);
        Ok(Plan {
            candidates,
            is_list,
            gaps,
            accounts,
            affinity: Affinity::None,
            max_attempts,
            queue_wait,
        })
    }

    pub async fn select(&self, name: &str) -> Result<Selection, Refusal> {
        let config = &self.live.config;
        match (config.aliases.get(name), name.strip_prefix("task:")) {
            (Some(Alias::Routes(routes)), _) => self.listed(name, routes, name == "best"),
            (Some(Alias::Retired { replaced_by }), _) => Err(invalid(format!(
                "the alias '{name}' is retired; use '{replaced_by}'"
            ))),
            (None, Some(task)) => self.task(name, task).await,
            (None, None) if matches!(name, "best" | "any") => self.any(name, |_, _| true).await,
            (None, None) if name == "any-vision-capable" => {
                self.any(name, |provider, model| provider.sees(model)).await
            }
            (None, None) => match Route::parse(name) {
                Some(route) if self.profile(&route).is_some() => self.single(route),
                route => self.bare(name, route).await,
            },
        }
    }

    fn single(&self, route: Route) -> Result<Selection, Refusal> {
        if !self.client.may_use_route(&route) {
            return Err(self.forbidden(&route.to_string()));
        }
        if let Some(profile) = self
            .profile(&route)
            .filter(|profile| !profile.serves(self.endpoint))
        {
            let offered: Vec<_> = profile
                .endpoints
                .iter()
                .map(|offered| offered.path())
                .collect();
            let (provider, asked, offered) =
                (&route.provider, self.endpoint.path(), offered.join(", /v1"));
            return Err(invalid(format!(
                "'{provider}' does not serve /v1{asked}; it serves /v1{offered}"
            )));
        }
        Ok(Selection {
            candidates: vec![route.into()],
            ..Selection::default()
        })
    }

    /// A list that the operator wrote. Naming it in an allowlist that has none of its routes allows them.
    fn listed(
        &self,
        name: &str,
        routes: &[Route],
        is_selector: bool,
    ) -> Result<Selection, Refusal> {
        let mut allowed: Vec<_> = routes
            .iter()
            .filter(|route| self.client.may_use_route(route))
            .collect();
        if allowed.is_empty() {
            allowed = self
                .client
                .may_use(name)
                .then(|| routes.iter().collect())
                .ok_or_else(|| self.forbidden(name))?;
        }
        let fit = |route: &&Route| {
            self.serves(route) && (!is_selector || Model::named(&route.model).chats)
        };
        let candidates = allowed
            .into_iter()
            .filter(fit)
            .map(|route| route.clone().into())
            .collect();
        self.some(
            name,
            Selection {
                candidates,
                is_list: true,
                gaps: Vec::new(),
            },
        )
    }

    async fn task(&self, name: &str, task: &str) -> Result<Selection, Refusal> {
        let scores = &self.app.catalog.scores;
        let mut selection = match self.live.config.tasks.get(task) {
            Some(routes) => self.listed(name, routes, true)?,
            None => {
                let measured = |provider: &Provider, model: &Model| {
                    scores.passed(task, &provider.route(&model.id)).is_some()
                };
                self.any(name, measured).await?
            }
        };
        selection.candidates.sort_by_cached_key(|candidate| {
            match scores.passed(task, &candidate.route) {
                Some(true) => 0,
                None => 1,
                Some(false) => 2,
            }
        });
        Ok(selection)
    }

    /// The `best` list, then the other models that the config names, then those that cost nothing
    /// more to use.
    async fn any(
        &self,
        name: &str,
        wanted: impl Fn(&Provider, &Model) -> bool,
    ) -> Result<Selection, Refusal> {
        let free =
            |provider: &Provider| !provider.profile.needs_key || self.live.has_plans(&provider.id);
        let reachable = |provider: &Provider| {
            provider.profile.serves(self.endpoint) && self.client.may_reach(&provider.id, name)
        };
        let mut selection = Selection::default();
        for insist in [false, true] {
            let discovered = self
                .inventories(
                    |provider| provider.is_discovered() && free(provider) && reachable(provider),
                    insist,
                )
                .await;
            let known = |route: &Route| {
                let mut inventories = discovered
                    .iter()
                    .filter(|(provider, _)| provider.id == route.provider);
                inventories
                    .next()?
                    .1
                    .models
                    .iter()
                    .find(|model| model.id == route.model)
                    .cloned()
            };
            let named = self.live.config.named_routes.iter().filter_map(|route| {
                let model = known(route).unwrap_or_else(|| Model::named(&route.model));
                Some((&**self.live.providers.get(&route.provider)?, model, false))
            });
            let found = discovered.iter().flat_map(|(provider, inventory)| {
                inventory
                    .models
                    .iter()
                    .map(|model| (*provider, model.clone(), provider.profile.needs_key))
            });
            let mut seen = HashSet::new();
            let candidates = named
                .chain(found)
                .filter(|(provider, model, _)| {
                    model.chats && reachable(provider) && wanted(provider, model)
                })
                .map(|(provider, model, plans_only)| Candidate {
                    route: provider.route(&model.id),
                    plans_only,
                })
                .filter(|candidate| {
                    self.client.may_select(&candidate.route, name)
                        && seen.insert(candidate.route.clone())
                });
            selection = Selection {
                candidates: candidates.take(MOST_CANDIDATES).collect(),
                is_list: true,
                gaps: gaps(&discovered),
            };
            if !selection.candidates.is_empty() {
                break;
            }
        }
        self.some(name, selection)
    }

    async fn bare(&self, name: &str, as_route: Option<Route>) -> Result<Selection, Refusal> {
        // A misspelt provider must be refused quickly, so a name with a slash starts no discovery.
        let asked = |provider: &Provider| {
            (as_route.is_none() || !provider.is_discovered())
                && self.client.may_reach(&provider.id, name)
        };
        let inventories = self.inventories(asked, false).await;
        let offering = inventories
            .iter()
            .filter(|(_, inventory)| inventory.models.iter().any(|model| *model.id == *name));
        let routes = offering
            .map(|(provider, _)| provider.route(name))
            .filter(|route| self.client.may_select(route, name));
        let mut routes: Vec<_> = routes.collect();
        let failure = inventories.iter().find_map(|(provider, known)| {
            Some((
                &provider.id,
                known.gaps.iter().find_map(|gap| gap.cause.as_ref())?,
            ))
        });
        let lists_it = |provider: &Arc<Provider>| {
            self.app
                .catalog
                .known(self.live, provider)
                .models
                .iter()
                .any(|model| *model.id == *name)
        };
        let message = match (routes.len(), as_route, failure) {
            (1, ..) if self.serves(&routes[0]) => {
                return Ok(Selection {
                    candidates: vec![routes.remove(0).into()],
                    ..Selection::default()
                });
            }
            (1, ..) => return self.single(routes.remove(0)),
            (0, ..) if self.live.providers.values().any(lists_it) => {
                return Err(self.forbidden(name));
            }
            (0, Some(route), _) => format!(
                "unknown provider '{}'; {}",
                route.provider,
                self.known_providers()
            ),
            (0, None, Some((provider, cause))) => {
                let message = format!(
                    "could not discover native provider models: {provider}: {cause}; write `model` as provider/model"
                );
                return Err(Refusal::new(
                    brama_actors::Kind::DependencyUnavailable,
                    message,
                ));
            }
            (0, None, None) => format!(
                "no provider lists '{name}'; write `model` as provider/model; {}",
                self.known_providers()
            ),
            _ => {
                let routes: Vec<_> = routes.iter().map(Route::to_string).collect();
                format!("'{name}' is ambiguous; name one of {}", routes.join(", "))
            }
        };
        Err(invalid(message))
    }

    pub async fn inventories(
        &self,
        wanted: impl Fn(&Provider) -> bool,
        insist: bool,
    ) -> Vec<(&Provider, Arc<Inventory>)> {
        let providers = self
            .live
            .providers
            .values()
            .map(Arc::as_ref)
            .filter(|provider| wanted(provider));
        let catalog = &self.app.catalog;
        let inventory = async |provider| match self.discovers {
            true => (
                provider,
                catalog.inventory(self.app, provider, insist).await,
            ),
            false => (provider, catalog.known(self.live, provider)),
        };
        join_all(providers.map(inventory)).await
    }

    /// With gaps the ledger can still say why there is no candidate.
    fn some(&self, name: &str, selection: Selection) -> Result<Selection, Refusal> {
        if !self.endpoint.converses() && (name.starts_with("task:") || SELECTORS.contains(&name)) {
            return Err(invalid(format!(
                "'{name}' picks chat models; name a model for /v1{}",
                self.endpoint.path()
            )));
        }
        if !selection.candidates.is_empty() || !selection.gaps.is_empty() {
            return Ok(selection);
        }
        let fix = match name.strip_prefix("task:") {
            Some(task) => format!("list routes as {task} = [\"provider/model\"] under [tasks], or run `brama tasks measure`"),
            None if name == "any-vision-capable" => "name one in a provider's `models` and `vision_models`".into(),
            None if SELECTORS.contains(&name) => r#"list routes as best = ["provider/model"] under [aliases], or set a provider's `models`"#.into(),
            None => "add a route that does to it under [aliases]".into(),
        };
        let (client, path) = (&self.client.name, self.endpoint.path());
        Err(invalid(format!(
            "'{name}' has no model that serves /v1{path} and that client '{client}' may use; {fix}"
        )))
    }

    fn profile(&self, route: &Route) -> Option<&'static Profile> {
        let configured = self
            .live
            .providers
            .get(&route.provider)
            .map(|provider| provider.profile);
        configured.or_else(|| Profile::named(&route.provider))
    }

    fn serves(&self, route: &Route) -> bool {
        self.profile(route)
            .is_some_and(|profile| profile.serves(self.endpoint))
    }

    fn known_providers(&self) -> String {
        let configured: Vec<&str> = self
            .live
            .providers
            .keys()
            .filter(|id| self.client.may_reach(id, ""))
            .map(|id| &**id)
            .collect();
        let built_in: Vec<_> = PROFILES.iter().map(|profile| profile.name).collect();
        match configured.is_empty() {
            true => format!("none is configured; built in: {}", built_in.join(", ")),
            false => format!("known providers: {}", configured.join(", ")),
        }
    }

    fn forbidden(&self, name: &str) -> Refusal {
        Refusal::forbidden(
            "model_not_allowed",
            format!("client '{}' may not use {name}", self.client.name),
        )
    }
}

pub const SELECTORS: [&str; 3] = ["best", "any", "any-vision-capable"];

fn gaps(inventories: &[(&Provider, Arc<Inventory>)]) -> Vec<Arc<[Gap]>> {
    inventories
        .iter()
        .map(|(_, inventory)| inventory.gaps.clone())
        .filter(|gaps| !gaps.is_empty())
        .collect()
}

fn invalid(message: String) -> Refusal {
    Refusal::bad_field("model", message)
}
