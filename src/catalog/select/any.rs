//! The `any` selector: the `best` list, then the other models that the config names, then
//! discovered models with no per-token cost (on a plan, or at a local server).

use std::collections::HashSet;

use brama_actors::{Candidate, PlanKind, Refusal, Route, time};
use brama_protocol::ModelFacts;
use brama_providers::{Provider, client};

use super::{Inventories, Selection, Selector, gaps};

/// A request makes far fewer calls than this, so further candidates would never be tried.
const MAX_CANDIDATES: usize = 64;

impl Selector<'_> {
    pub(super) async fn any(
        &self,
        name: &str,
        wanted: impl Fn(&Route, &ModelFacts) -> bool,
    ) -> Result<Selection, Refusal> {
        let searched = |provider: &Provider| {
            let is_free = is_local_server(provider) || self.snapshot.has_plans(&provider.id);
            provider.is_discovered() && is_free && self.reaches(provider, name)
        };
        let mut selection = self.among(name, &self.inventories(searched, false).await, &wanted);
        if selection.candidates.is_empty() {
            selection = self.among(name, &self.inventories(searched, true).await, &wanted);
        }
        self.unless_empty(name, selection)
    }

    fn among(
        &self,
        name: &str,
        discovered: &Inventories,
        wanted: impl Fn(&Route, &ModelFacts) -> bool,
    ) -> Selection {
        let today = time::today();
        let candidate = |provider: &Provider, route: Route, is_named: bool| {
            let facts = self.facts(&route);
            // An operator who names a model may know better than the table that it still runs.
            let is_live = is_named || !facts.is_shut_down(today);
            let fits = facts.chats != Some(false)
                && is_live
                && self.reaches(provider, name)
                && wanted(&route, &facts);
            fits.then(|| Candidate {
                plans_only: !is_named && !is_local_server(provider),
                ..self.candidate(route, true)
            })
        };
        let named = self
            .snapshot
            .config
            .named_routes
            .iter()
            .filter_map(|route| {
                candidate(
                    self.snapshot.providers.get(&route.provider)?,
                    route.clone(),
                    true,
                )
            });
        let found = discovered.iter().flat_map(|(provider, inventory)| {
            let models = inventory.models.iter();
            models.filter_map(|model| candidate(provider, provider.route(&model.id), false))
        });
        let mut seen = HashSet::new();
        let candidates = named
            .chain(found)
            .filter(|one| self.client.may_select(&one.route, name))
            .filter(|one| seen.insert(one.route.clone()));
        Selection {
            candidates: candidates.take(MAX_CANDIDATES).collect(),
            kind: PlanKind::Selector,
            gaps: gaps(discovered),
        }
    }

    fn reaches(&self, provider: &Provider, name: &str) -> bool {
        self.endpoint.is_served_by(&provider.endpoints) && self.client.may_reach(&provider.id, name)
    }
}

/// Paid hosts have the profile `openai-compatible` too, so the profile alone does not say.
fn is_local_server(provider: &Provider) -> bool {
    !provider.profile.needs_key && client::is_local(&provider.base_url)
}
