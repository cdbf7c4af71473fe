//! The items of recent Responses answers, for callers that send `item_reference` in their place.
//! They are kept in memory only, and each client can recall only its own.

use std::{
    collections::HashMap,
    sync::Arc,
    time::{Duration, Instant},
};

use brama_actors::AccountId;
use brama_protocol::{
    ScannedRequest,
    items::{self, OutputItem},
    stable_hash,
};
use lru::LruCache;
use parking_lot::Mutex;

const MAX_BYTES: usize = 32 * 1024 * 1024;
/// No answer may push out all the others.
const MAX_ITEM_BYTES: usize = MAX_BYTES / 32;
/// What an entry takes beside its text.
const ENTRY_BYTES: usize = 256;
const IDLE_LIFE: Duration = Duration::from_hours(24);

pub struct Items(Mutex<Cache>);

struct Cache {
    entries: LruCache<u64, Entry>,
    bytes: usize,
}

struct Entry {
    /// `None` once two different items have had this id.
    kept: Option<Arc<Kept>>,
    bytes: usize,
    used_at: Instant,
}

struct Kept {
    item: OutputItem,
    /// The account that gave the item its id; `None` if Brama did.
    account: Option<AccountId>,
}

/// The items that one request refers to, as far as they are known.
#[derive(Default)]
pub struct Recalled {
    by_id: HashMap<String, Arc<Kept>>,
    has_unknown: bool,
}

impl Default for Items {
    fn default() -> Self {
        Self(Mutex::new(Cache {
            entries: LruCache::unbounded(),
            bytes: 0,
        }))
    }
}

impl Items {
    pub fn keep(&self, client: &str, account: &AccountId, items: Vec<OutputItem>) {
        for item in items
            .into_iter()
            .filter(|item| item.json.len() <= MAX_ITEM_BYTES)
        {
            let key = key(client, &item.id);
            let bytes = ENTRY_BYTES + item.id.len() + item.json.len();
            let mut cache = self.0.lock();
            let earlier = cache.entries.pop(&key);
            cache.bytes -= earlier.as_ref().map_or(0, |earlier| earlier.bytes);
            let is_ambiguous = earlier
                .is_some_and(|earlier| earlier.kept.is_none_or(|kept| kept.item.json != item.json));
            let account = (!items::is_own_id(&item.id)).then(|| account.clone());
            let kept = (!is_ambiguous).then(|| Arc::new(Kept { item, account }));
            let used_at = Instant::now();
            cache.entries.put(
                key,
                Entry {
                    kept,
                    bytes,
                    used_at,
                },
            );
            cache.bytes += bytes;
            cache.shrink();
        }
    }

    pub fn recall(&self, client: &str, body: &ScannedRequest) -> Recalled {
        let mut recalled = Recalled::default();
        let mut bytes = 0;
        for id in body.turns().into_iter().flat_map(items::references) {
            let kept = self.0.lock().get(key(client, id));
            // A request that names one item over and over must not grow without bound.
            bytes += kept.as_ref().map_or(0, |kept| kept.item.json.len());
            if bytes > MAX_BYTES {
                return Recalled {
                    has_unknown: true,
                    ..Recalled::default()
                };
            }
            recalled.has_unknown |= kept.is_none();
            recalled
                .by_id
                .extend(kept.map(|kept| (id.to_owned(), kept)));
        }
        recalled
    }

    pub fn forget_idle(&self) {
        self.0.lock().shrink();
    }
}

impl Cache {
    fn get(&mut self, key: u64) -> Option<Arc<Kept>> {
        let entry = self.entries.get_mut(&key)?;
        entry.used_at = Instant::now();
        entry.kept.clone()
    }

    fn shrink(&mut self) {
        while let Some((_, oldest)) = self.entries.peek_lru()
            && (self.bytes > MAX_BYTES || oldest.used_at.elapsed() > IDLE_LIFE)
        {
            self.bytes -= oldest.bytes;
            self.entries.pop_lru();
        }
    }
}

impl Recalled {
    /// The request has references, and any account can be sent their items.
    pub fn is_complete(&self) -> bool {
        !self.by_id.is_empty() && !self.has_unknown
    }

    pub fn has(&self, id: &str) -> bool {
        self.by_id.contains_key(id)
    }

    /// The request as `account` is to get it. `None` if there is nothing to replace.
    pub fn expand(&self, body: &ScannedRequest, account: &AccountId) -> Option<ScannedRequest> {
        if self.by_id.is_empty() {
            return None;
        }
        let find = |id: &str| {
            let kept = self.by_id.get(id)?;
            Some((&kept.item, kept.account.as_ref() == Some(account)))
        };
        ScannedRequest::new(items::expand(body.bytes(), find)?).ok()
    }
}

fn key(client: &str, id: &str) -> u64 {
    stable_hash(&[client.as_bytes(), id.as_bytes()])
}
