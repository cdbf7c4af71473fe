//! The `any` selector: the `best` list, then the other models that the config names, then
//! discovered models with no per-token cost (on a plan, or at a keyless provider).

use std::collections::HashSet;

use brama_actors::{Candidate, PlanKind, Refusal, Route};
use brama_providers::{Model, Provider};

use super::{Inventories, Selection, Selector, gaps};

/// A request makes far fewer calls than this, so further candidates would never be tried.
const MAX_CANDIDATES: usize = 64;

impl Selector<'_> {
    pub(super) async fn any(
        &self,
        name: &str,
        wanted: impl Fn(&Provider, &Model) -> bool,
    ) -> Result<Selection, Refusal> {
        let searched = |provider: &Provider| {
            let is_free = !provider.profile.needs_key || self.snapshot.has_plans(&provider.id);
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
        wanted: impl Fn(&Provider, &Model) -> bool,
    ) -> Selection {
        let candidate = |provider: &Provider, model: &Model, plans_only| {
            let fits = model.chats && self.reaches(provider, name) && wanted(provider, model);
            fits.then(|| Candidate {
                plans_only,
                ..self.candidate(provider.route(&model.id))
            })
        };
        let named = self
            .snapshot
            .config
            .named_routes
            .iter()
            .filter_map(|route| {
                let provider = self.snapshot.providers.get(&route.provider)?;
                candidate(provider, &describe(route, discovered), false)
            });
        let found = discovered.iter().flat_map(|(provider, inventory)| {
            let models = inventory.models.iter();
            models.filter_map(|model| candidate(provider, model, provider.profile.needs_key))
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
        provider.profile.serves(self.endpoint) && self.client.may_reach(&provider.id, name)
    }
}

/// The model's capabilities from its provider's list, or else guessed from its name.
fn describe(route: &Route, discovered: &Inventories) -> Model {
    discovered
        .iter()
        .find(|(provider, _)| provider.id == route.provider)
        .and_then(|(_, inventory)| inventory.model(&route.model).cloned())
        .unwrap_or_else(|| Model::named(&route.model))
}
