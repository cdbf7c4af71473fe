//! Which models there are, what is known of each, and which of them may serve a request.

mod inventory;
mod learning;
mod model_cache;
mod select;

use std::{sync::Arc, time::Duration};

use brama_actors::{Actors, ProviderId, Route};
use brama_protocol::ModelFacts;
use brama_providers::Provider;
use brama_store::Store;
use foldhash::HashMap;
use futures_util::future::join_all;
use parking_lot::Mutex;
use url::Url;

use self::model_cache::{ModelCache, setting_name, stored_models};
pub use self::{
    inventory::Inventory,
    learning::{Learning, Lesson},
    select::{RouteShare, Selector, ShareState, Turn},
};
use crate::{
    core::failure::DatedFailure,
    registry::{ConfigSnapshot, Registry},
};

/// The longest that a request waits for a discovery. Later requests do not wait for the same one.
const MAX_WAIT_FOR_LIST: Duration = Duration::from_secs(12);
/// However many callers find no model, a failed discovery is repeated only this often.
const MIN_PAUSE: Duration = Duration::from_secs(1);

pub struct Catalog {
    pub learning: Arc<Learning>,
    /// Only the providers whose models somebody has asked for.
    model_caches: Mutex<HashMap<ProviderId, Arc<ModelCache>>>,
    /// A list that an earlier run read, by its provider and address. It gives facts until the next.
    earlier_lists: HashMap<ProviderId, (Url, Inventory)>,
    turns: select::Turns,
    registry: Arc<Registry>,
    actors: Actors,
    store: Arc<Store>,
}

impl Catalog {
    pub async fn load(
        registry: Arc<Registry>,
        actors: Actors,
        store: Arc<Store>,
        learning: Arc<Learning>,
    ) -> Self {
        let snapshot = registry.snapshot();
        let mut earlier_lists = HashMap::default();
        for provider in snapshot.providers.values().filter(|it| it.is_discovered()) {
            if let Some(first) = snapshot.pool(&provider.id).first()
                && let Some(located) = snapshot.provider_for(&first.id)
                && let Some(models) = stored_models(&store, &setting_name(located, &first.id)).await
            {
                let list = Inventory {
                    models: models.into(),
                    ..Inventory::default()
                };
                earlier_lists.insert(provider.id.clone(), (provider.base_url.clone(), list));
            }
        }
        Self {
            learning,
            earlier_lists,
            model_caches: Mutex::default(),
            turns: select::Turns::default(),
            registry,
            actors,
            store,
        }
    }

    /// It uses the provider's list only if that has been read, and so never waits.
    pub fn facts(
        &self,
        snapshot: &ConfigSnapshot,
        provider: &Provider,
        route: &Route,
    ) -> ModelFacts {
        let model_cache = self.model_caches.lock().get(&provider.id).cloned();
        let inventory = model_cache.and_then(|cache| cache.last_read());
        let earlier = self.earlier_lists.get(&provider.id);
        let earlier = earlier.filter(|(address, _)| *address == provider.base_url);
        let listed = inventory
            .as_deref()
            .or(earlier.map(|(_, list)| list))
            .and_then(|inventory| inventory.model(&route.model));
        snapshot
            .resources
            .facts(provider.profile, route, listed.map(|model| &model.facts))
    }

    /// The last known models. Waits for a discovery the first time and, with `retry_if_empty`,
    /// whenever no models are known.
    pub async fn inventory(&self, provider: &Provider, retry_if_empty: bool) -> Arc<Inventory> {
        if !provider.is_discovered() {
            return Inventory::configured(provider);
        }
        let model_cache = self
            .model_caches
            .lock()
            .entry(provider.id.clone())
            .or_insert_with(|| {
                ModelCache::new(
                    provider.id.clone(),
                    self.registry.clone(),
                    self.actors.clone(),
                    self.store.clone(),
                )
            })
            .clone();
        if let Some(known) = model_cache.inventory().filter(|known| {
            !retry_if_empty || !known.models.is_empty() || model_cache.is_being_read()
        }) {
            return known;
        }
        let discovery = tokio::spawn(model_cache.clone().refresh(Duration::MAX, MIN_PAUSE));
        let has_ended = tokio::time::timeout(MAX_WAIT_FOR_LIST, discovery)
            .await
            .is_ok();
        let inventory = if has_ended {
            model_cache.last_read()
        } else {
            model_cache.inventory()
        };
        inventory.unwrap_or_else(|| model_cache.give_up_waiting())
    }

    /// The cached models, without calling the provider. `None` until a discovery has run.
    fn known(&self, provider: &Provider) -> Option<Arc<Inventory>> {
        if provider.is_discovered() {
            self.model_caches.lock().get(&provider.id)?.inventory()
        } else {
            Some(Inventory::configured(provider))
        }
    }

    /// Reads good lists again after ten intervals, and failed ones after one.
    pub async fn refresh(&self, interval: Duration) {
        let refreshes = self
            .model_caches()
            .into_iter()
            .map(|model_cache| model_cache.refresh(interval * 10, interval / 2));
        join_all(refreshes).await;
    }

    pub fn errors(&self) -> Vec<DatedFailure> {
        let known = self
            .model_caches()
            .into_iter()
            .filter_map(|model_cache| model_cache.inventory());
        known
            .flat_map(|inventory| inventory.errors.clone())
            .collect()
    }

    fn model_caches(&self) -> Vec<Arc<ModelCache>> {
        self.model_caches.lock().values().cloned().collect()
    }
}
