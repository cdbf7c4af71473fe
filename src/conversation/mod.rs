//! Keeps a conversation on one account, for its prompt cache and for what only that account can read.

mod opening;
pub mod reasoning;

use std::{
    num::NonZeroUsize,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
};

use axum::http::HeaderMap;
use brama_actors::{AccountId, Affinity, Candidate, Route};
use jiff::Timestamp;
use lru::LruCache;

use crate::{
    dialects::{SESSION_HEADERS, Scanned},
    store::{Pin, Store},
};

const MOST_PINS: NonZeroUsize = NonZeroUsize::new(32_768).unwrap();
/// After a day's silence no cache is left to keep, and priority counts again.
const IDLE_LIFE_MS: i64 = 24 * 60 * 60 * 1000;
const RESTORE_AFTER_MS: i64 = 10 * 60 * 1000;

/// Only hashes are kept, so no session id or prompt is.
pub struct Conversations {
    pins: Mutex<LruCache<u64, Pin>>,
    store: Arc<Store>,
}

/// What ties one request to earlier ones.
#[derive(Clone, Copy, Default)]
pub struct Thread {
    key: Option<u64>,
    /// A first turn follows nothing, however like another's it looks.
    continues: bool,
    previous_response: Option<u64>,
}

impl Thread {
    pub fn of(headers: &HeaderMap, body: &Scanned) -> Self {
        let session = SESSION_HEADERS
            .iter()
            .find_map(|name| headers.get(*name))
            .map(|value| value.as_bytes());
        let named = session
            .filter(|name| !name.is_empty())
            .or(body.cache_key())
            .map(|name| mark(&[b"session", name]));
        let opening = || opening::mark(body.turns()?);
        let previous = body
            .previous_response()
            .and_then(|raw| serde_json::from_slice::<&str>(raw).ok());
        Self {
            key: named.or_else(opening),
            continues: named.is_some() || body.turns().is_some_and(opening::has_answer),
            previous_response: previous.map(response_mark),
        }
    }

    /// Set once `account` has shown that it cannot read what other accounts reasoned here.
    fn strictness(self, account: &AccountId) -> Option<u64> {
        Some(mark(&[
            b"strict",
            &self.key?.to_le_bytes(),
            account.as_bytes(),
        ]))
    }
}

impl Conversations {
    pub async fn load(store: Arc<Store>) -> sqlx::Result<Self> {
        let conversations = Self {
            pins: Mutex::new(LruCache::unbounded()),
            store,
        };
        conversations.catch_up(0).await.map(|()| conversations)
    }

    /// Takes up the pins stored since then, by this node or another.
    pub async fn catch_up(&self, since_ms: i64) -> sqlx::Result<()> {
        for (mark, pin) in self.store.pins(MOST_PINS.get(), since_ms).await? {
            let mut pins = self.pins();
            if pins.peek(&mark).is_none_or(|known| known.at_ms < pin.at_ms) {
                self.keep(&mut pins, mark, pin);
            }
        }
        Ok(())
    }

    /// Moves the route that the conversation is on to the front, and names its account.
    pub fn affinity(
        &self,
        thread: Thread,
        body: &Scanned,
        candidates: &mut [Candidate],
        provider_of: impl Fn(&AccountId) -> Option<brama_actors::ProviderId>,
    ) -> Affinity {
        let owner = thread
            .previous_response
            .and_then(|response| self.pin(response));
        let recent = |pin: &Pin| Timestamp::now().as_millisecond() - pin.at_ms < IDLE_LIFE_MS;
        let by_key = || self.pin(thread.key?).filter(recent);
        // After a compaction the opening is new, and only the summary says where it was made.
        let by_reasoning = || self.pin(reasoning::marks(body.turns()?).next()?);
        let earlier = || {
            thread
                .continues
                .then(|| by_key().or_else(by_reasoning))
                .flatten()
        };
        let Some(pin) = owner.clone().or_else(earlier) else {
            return Affinity::None;
        };
        let provider = provider_of(&pin.account);
        let is_its = |candidate: &Candidate| {
            Some(&candidate.route.provider) == provider.as_ref()
                && candidate.route.model == pin.model
        };
        if let Some(at) = candidates.iter().position(is_its) {
            candidates[..=at].rotate_right(1);
        }
        match owner {
            Some(_) => Affinity::Needs(pin.account),
            None => Affinity::Prefers(pin.account),
        }
    }

    pub fn served(
        &self,
        thread: Thread,
        response: Option<&str>,
        account: &AccountId,
        route: &Route,
    ) {
        self.remember(
            thread.key.into_iter().chain(response.map(response_mark)),
            account,
            route,
        );
    }

    pub fn is_strict(&self, thread: Thread, account: &AccountId) -> bool {
        thread.continues
            && thread
                .strictness(account)
                .and_then(|mark| self.pin(mark))
                .is_some()
    }

    pub fn make_strict(&self, thread: Thread, account: &AccountId, route: &Route) {
        self.remember(thread.strictness(account), account, route);
    }

    pub fn issued_by(&self, reasoning: u64, account: &AccountId) -> bool {
        self.pin(reasoning)
            .is_some_and(|pin| pin.account == *account)
    }

    pub fn remember(
        &self,
        marks: impl IntoIterator<Item = u64>,
        account: &AccountId,
        route: &Route,
    ) {
        for mark in marks {
            let (at_ms, mut pins) = (Timestamp::now().as_millisecond(), self.pins());
            let known = |pin: &Pin| {
                pin.account == *account
                    && pin.model == route.model
                    && at_ms - pin.at_ms < RESTORE_AFTER_MS
            };
            if pins.get(&mark).is_some_and(known) {
                continue;
            }
            let pin = Pin {
                account: account.clone(),
                model: route.model.clone(),
                at_ms,
            };
            self.store.change_pin(mark, Some(pin.clone()));
            self.keep(&mut pins, mark, pin);
        }
    }

    fn keep(&self, pins: &mut LruCache<u64, Pin>, mark: u64, pin: Pin) {
        pins.put(mark, pin);
        if pins.len() > MOST_PINS.get()
            && let Some((oldest, _)) = pins.pop_lru()
        {
            self.store.change_pin(oldest, None);
        }
    }

    fn pin(&self, mark: u64) -> Option<Pin> {
        self.pins().get(&mark).cloned()
    }

    fn pins(&self) -> MutexGuard<'_, LruCache<u64, Pin>> {
        self.pins.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

fn response_mark(id: &str) -> u64 {
    mark(&[b"response", id.as_bytes()])
}

/// Stored, so it must be the same in every release.
fn mark(parts: &[&[u8]]) -> u64 {
    parts.iter().fold(0, |seed, part| {
        xxhash_rust::xxh3::xxh3_64_with_seed(part, seed)
    })
}
