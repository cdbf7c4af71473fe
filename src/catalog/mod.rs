//! Which models there are: discovered for each account, and chosen among for each request.

mod inventory;
mod select;
mod shelf;

use std::{collections::HashMap, sync::Arc, time::Duration};

use brama_actors::{Actors, ProviderId};
use brama_providers::Provider;
use brama_store::Store;
use futures_util::future::join_all;
use parking_lot::Mutex;

use self::shelf::Shelf;
pub use self::{inventory::Inventory, select::Selector};
use crate::{core::failure::Dated, roster::Roster};

/// A provider that hangs holds a request up this long, once.
const LONGEST_WAIT_FOR_LIST: Duration = Duration::from_secs(12);
/// However many callers find no model, a failed discovery is repeated only this often.
const SHORTEST_PAUSE: Duration = Duration::from_secs(1);

pub struct Catalog {
    /// Only the providers whose models somebody has asked for.
    shelves: Mutex<HashMap<ProviderId, Arc<Shelf>>>,
    roster: Arc<Roster>,
    actors: Actors,
    store: Arc<Store>,
}

impl Catalog {
    pub fn new(roster: Arc<Roster>, actors: Actors, store: Arc<Store>) -> Self {
        Self {
            shelves: Mutex::default(),
            roster,
            actors,
            store,
        }
    }

    /// The last known models. It waits for a discovery the first time, and, if `insist`, whenever
    /// none are known.
    async fn inventory(&self, provider: &Provider, insist: bool) -> Arc<Inventory> {
        if !provider.is_discovered() {
            return Inventory::configured(provider);
        }
        let shelf = self
            .shelves
            .lock()
            .entry(provider.id.clone())
            .or_insert_with(|| {
                Shelf::new(
                    provider.id.clone(),
                    self.roster.clone(),
                    self.actors.clone(),
                    self.store.clone(),
                )
            })
            .clone();
        if let Some(known) = shelf
            .inventory()
            .filter(|known| !insist || !known.models.is_empty() || shelf.is_being_read())
        {
            return known;
        }
        let discovery = tokio::spawn(shelf.clone().refresh(Duration::MAX, SHORTEST_PAUSE));
        let _ = tokio::time::timeout(LONGEST_WAIT_FOR_LIST, discovery).await;
        shelf.inventory().unwrap_or_else(|| shelf.give_up_waiting())
    }

    /// The same without asking anybody; `None` until a discovery has run.
    fn known(&self, provider: &Provider) -> Option<Arc<Inventory>> {
        match provider.is_discovered() {
            true => self.shelves.lock().get(&provider.id)?.inventory(),
            false => Some(Inventory::configured(provider)),
        }
    }

    /// Reads good lists again after ten intervals, and failed ones after one.
    pub async fn refresh(&self, interval: Duration) {
        let refreshes = self
            .shelves()
            .into_iter()
            .map(|shelf| shelf.refresh(interval * 10, interval / 2));
        join_all(refreshes).await;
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
        self.shelves.lock().values().cloned().collect()
    }
}
