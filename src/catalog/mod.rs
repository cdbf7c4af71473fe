//! Which models there are: discovered for each account, and chosen among for each request.

mod inventory;
mod scores;
mod select;
mod shelf;

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, PoisonError},
    time::Duration,
};

use brama_actors::ProviderId;
use brama_providers::Provider;
use futures_util::future::join_all;

use self::shelf::Shelf;
pub use self::{inventory::Inventory, scores::Scores, select::Selector};
use crate::{app::App, core::failure::Dated};

/// A provider that hangs holds a request up this long, once.
const LONGEST_WAIT_FOR_LIST: Duration = Duration::from_secs(12);
/// However many callers find no model, a failed discovery is repeated only this often.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Catalog {
    /// Only the providers whose models somebody has asked for.
    shelves: Mutex<HashMap<ProviderId, Arc<Shelf>>>,
    pub scores: Scores,
}

impl Catalog {
    pub fn new(scores: Scores) -> Self {
        Self {
            shelves: Mutex::default(),
            scores,
        }
    }

    /// The last known models. It waits for a discovery the first time, and, if `insist`, whenever
    /// none are known.
    async fn inventory(&self, app: &Arc<App>, provider: &Provider, insist: bool) -> Arc<Inventory> {
        if !provider.is_discovered() {
            return Inventory::configured(provider);
        }
        let shelf = self
            .lock()
            .entry(provider.id.clone())
            .or_insert_with(|| Shelf::new(provider.id.clone()))
            .clone();
        if let Some(known) = shelf
            .inventory()
            .filter(|known| !insist || !known.models.is_empty() || shelf.is_being_read())
        {
            return known;
        }
        let discovery = tokio::spawn(shelf.clone().refresh(
            app.clone(),
            Duration::MAX,
            SHORTEST_PAUSE,
        ));
        let _ = tokio::time::timeout(LONGEST_WAIT_FOR_LIST, discovery).await;
        shelf
            .inventory()
            .unwrap_or_else(|| shelf.give_up_waiting(app))
    }

    /// The same without asking anybody; `None` until a discovery has run.
    fn known(&self, provider: &Provider) -> Option<Arc<Inventory>> {
        match provider.is_discovered() {
            true => self.lock().get(&provider.id)?.inventory(),
            false => Some(Inventory::configured(provider)),
        }
    }

    /// Reads good lists again after ten intervals, and failed ones after one.
    pub async fn refresh(&self, app: &Arc<App>, interval: Duration) {
        let refreshes = self
            .shelves()
            .into_iter()
            .map(|shelf| shelf.refresh(app.clone(), interval * 10, interval / 2));
        join_all(refreshes).await;
    }

    /// The accounts have changed, so the next request must not go by the old lists alone.
    pub fn reconsider(&self) {
        self.shelves().iter().for_each(|shelf| shelf.withdraw());
    }

    pub fn errors(&self) -> Vec<Dated> {
        let known = self
            .shelves()
            .into_iter()
            .filter_map(|shelf| shelf.inventory());
        known
            .flat_map(|inventory| inventory.errors.clone())
            .collect()
    }

    fn shelves(&self) -> Vec<Arc<Shelf>> {
        self.lock().values().cloned().collect()
    }

    fn lock(&self) -> std::sync::MutexGuard<'_, HashMap<ProviderId, Arc<Shelf>>> {
        self.shelves.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
