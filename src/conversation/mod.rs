//! Keeps a conversation on one account, which has its prompt cache, and alone can read its stored
//! responses and sealed reasoning.

mod items;
mod key;
pub mod sizes;

use std::{num::NonZeroUsize, sync::Arc, time::Duration};

use brama_actors::{AccountId, Affinity, Candidate, Route};
use brama_protocol::{ScannedRequest, reasoning};
use brama_store::{DbResult, Pin, Store};
use jiff::Timestamp;
use lru::LruCache;
use parking_lot::Mutex;

use self::{items::Items, sizes::Sizes};
pub use self::{items::Recalled, key::ConversationKey};
use crate::ownership::Named;

/// Pins kept in memory. The ledger keeps more.
const MAX_PINS: NonZeroUsize = NonZeroUsize::new(32_768).unwrap();
/// After an idle day the prompt cache has expired, so accounts are chosen by priority again.
const IDLE_LIFE_MS: i64 = 24 * 60 * 60 * 1000;
/// An unchanged pin is written to the ledger again at most this often.
const REWRITE_AFTER_MS: i64 = 10 * 60 * 1000;
/// Trying each account also finds a response's owner, so a slow database is not waited for.
const MAX_WAIT_FOR_OWNER: Duration = Duration::from_secs(1);

/// Pins are keyed by hash, so no session id or prompt is stored.
pub struct Conversations {
    pub items: Items,
    pub sizes: Sizes,
    pins: Mutex<LruCache<u64, Pin>>,
    store: Arc<Store>,
}

impl Conversations {
    pub async fn load(store: Arc<Store>) -> DbResult<Self> {
        let conversations = Self {
            items: Items::default(),
            sizes: Sizes::default(),
            pins: Mutex::new(LruCache::unbounded()),
            store,
        };
        conversations.catch_up(0).await.map(|()| conversations)
    }

    /// Loads the pins stored since `since_ms`, by this node or another.
    pub async fn catch_up(&self, since_ms: i64) -> DbResult<()> {
        for (hash, pin) in self.store.pins(MAX_PINS.get(), since_ms).await? {
            let mut pins = self.pins.lock();
            if pins.peek(&hash).is_none_or(|known| known.at_ms < pin.at_ms) {
                insert_bounded(&mut pins, hash, pin);
            }
        }
        Ok(())
    }

    /// The account that the conversation is on, and its route if that is among the candidates.
    /// `history` is the stored history that the request names, if Brama saw it made. Otherwise the
    /// request may go to every account in turn, and the one that serves it is pinned.
    pub async fn affinity(
        &self,
        conversation: ConversationKey,
        history: Option<&Named>,
        body: &ScannedRequest,
        candidates: &[Candidate],
        provider_of: impl Fn(&AccountId) -> Option<brama_actors::ProviderId>,
    ) -> (Affinity, Option<Route>) {
        let owner = match (history, conversation.reference) {
            (Some(Named { field, stored }), _) => {
                let pin = Pin {
                    account: stored.account.clone(),
                    model: stored.model.clone(),
                    at_ms: 0,
                };
                Some((pin, field.name()))
            }
            (None, Some(reference)) => self
                .owner(reference.hash)
                .await
                .map(|pin| (pin, reference.field)),
            (None, None) => None,
        };
        let (owner, field) = owner
            .filter(|(pin, _)| provider_of(&pin.account).is_some())
            .unzip();
        let recent = |pin: &Pin| Timestamp::now().as_millisecond() - pin.at_ms < IDLE_LIFE_MS;
        let by_key = || {
            let keys = [
                conversation.alias_key,
                conversation.key,
                conversation.shared_key,
            ];
            let pin = keys.into_iter().find_map(|key| self.pin(key?));
            pin.filter(recent)
        };
        // A compaction changes the opening, so only the sealed summary identifies the account.
        let by_reasoning = || self.pin(reasoning::hashes(body.turns()?).next()?);
        let earlier = || {
            conversation
                .continues
                .then(|| by_key().or_else(by_reasoning))
                .flatten()
        };
        let Some(pin) = owner.or_else(earlier) else {
            return (Affinity::None, None);
        };
        let provider = provider_of(&pin.account);
        let mut routes = candidates.iter().map(|candidate| &candidate.route);
        let route =
            routes.find(|it| Some(&it.provider) == provider.as_ref() && it.model == pin.model);
        let affinity = match field {
            Some(field) => Affinity::Needs(pin.account, field),
            None => Affinity::Prefers(pin.account),
        };
        (affinity, route.cloned())
    }

    pub fn served(&self, conversation: ConversationKey, account: &AccountId, route: &Route) {
        let reference = conversation.reference.map(|reference| reference.hash);
        let hashes = [conversation.key, conversation.alias_key, reference];
        self.remember(hashes.into_iter().flatten(), account, route);
    }

    pub fn is_strict(&self, conversation: ConversationKey, account: &AccountId) -> bool {
        conversation.continues
            && conversation
                .strict_pin_hash(account)
                .and_then(|hash| self.pin(hash))
                .is_some()
    }

    pub fn make_strict(&self, conversation: ConversationKey, account: &AccountId, route: &Route) {
        self.remember(conversation.strict_pin_hash(account), account, route);
    }

    pub fn issued_by(&self, reasoning: u64, account: &AccountId) -> bool {
        self.pin(reasoning)
            .is_some_and(|pin| pin.account == *account)
    }

    pub fn remember(
        &self,
        hashes: impl IntoIterator<Item = u64>,
        account: &AccountId,
        route: &Route,
    ) {
        for hash in hashes {
            let at_ms = Timestamp::now().as_millisecond();
            let mut pins = self.pins.lock();
            let known = |pin: &Pin| {
                pin.account == *account
                    && pin.model == route.model
                    && at_ms - pin.at_ms < REWRITE_AFTER_MS
            };
            if pins.get(&hash).is_some_and(known) {
                continue;
            }
            let pin = Pin {
                account: account.clone(),
                model: route.model.clone(),
                at_ms,
            };
            self.store.put_pin(hash, pin.clone());
            insert_bounded(&mut pins, hash, pin);
        }
    }

    async fn owner(&self, hash: u64) -> Option<Pin> {
        if let Some(pin) = self.pin(hash) {
            return Some(pin);
        }
        let stored = tokio::time::timeout(MAX_WAIT_FOR_OWNER, self.store.pin(hash));
        stored.await.ok()?.ok()?
    }

    fn pin(&self, hash: u64) -> Option<Pin> {
        self.pins.lock().get(&hash).cloned()
    }
}

fn insert_bounded(pins: &mut LruCache<u64, Pin>, hash: u64, pin: Pin) {
    pins.put(hash, pin);
    if pins.len() > MAX_PINS.get() {
        pins.pop_lru();
    }
}
