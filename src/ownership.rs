//! What a provider stores belongs to the client that asked for it, and is at the account that made it.

use std::{collections::HashMap, num::NonZeroUsize, sync::Arc, time::Duration};

use brama_actors::{AccountId, Kind, Refusal};
use brama_protocol::{
    Endpoint, Summary, stable_hash,
    stored::{Field, Reference},
};
use brama_store::{Store, StoredId};
use jiff::Timestamp;
use lru::LruCache;
use parking_lot::Mutex;
use tokio::time::{sleep, timeout};

use crate::{clients::Client, registry::ConfigSnapshot};

/// Ids kept in memory. The ledger keeps all.
const MAX_RECENT: NonZeroUsize = NonZeroUsize::new(32_768).unwrap();
/// As many as the largest batch has requests.
pub const MAX_REFERENCES: usize = 100_000;
/// A day longer than providers keep a response.
const SHORT_LIFE_MS: i64 = 31 * 24 * 60 * 60 * 1000;
/// A slow database holds up a model request this long at most, unless the request may name another's.
const MAX_WAIT: Duration = Duration::from_secs(1);
/// Another node writes what it has recorded within this time.
const FLEET_DELAY: Duration = Duration::from_millis(600);

pub struct Ownership {
    recent: Mutex<LruCache<u64, Vec<StoredId>>>,
    store: Arc<Store>,
}

/// Who made something, and where.
pub struct Origin<'a> {
    pub owner: &'a Arc<str>,
    pub endpoint: Endpoint,
    pub account: &'a AccountId,
    pub model: &'a Arc<str>,
}

/// One of the caller's own things that a request names.
pub struct Named {
    pub field: Field,
    pub stored: StoredId,
}

pub fn mark(id: &str) -> u64 {
    stable_hash(&[b"stored", id.as_bytes()])
}

/// An item lasts as long as the response or conversation that it is part of.
pub fn item_of(whole: &StoredId, mark: u64) -> StoredId {
    StoredId {
        mark,
        kind: Endpoint::Responses.path().into(),
        ..whole.clone()
    }
}

impl Origin<'_> {
    /// A response is remembered for as long as providers keep it, and the rest until it is deleted.
    pub fn of(&self, id: &str) -> StoredId {
        let now = Timestamp::now();
        StoredId {
            mark: mark(id),
            owner: self.owner.clone(),
            kind: self.endpoint.path().into(),
            account: self.account.clone(),
            model: self.model.clone(),
            notes: String::new(),
            created_at_us: now.as_microsecond(),
            expires_at_ms: match self.endpoint {
                Endpoint::Responses => now.as_millisecond() + SHORT_LIFE_MS,
                _ => i64::MAX,
            },
        }
    }

    /// The files and containers that the provider's own tools made for an answer.
    pub fn of_tools(&self, answer: &Summary) -> impl Iterator<Item = StoredId> {
        let files = answer
            .file_ids
            .iter()
            .map(|id| (Endpoint::MessageFiles, id));
        // No provider keeps a container for longer than a response.
        let containers = answer
            .container_ids
            .iter()
            .map(|id| (Endpoint::Responses, id));
        files
            .chain(containers)
            .map(|(endpoint, id)| Self { endpoint, ..*self }.of(id))
    }
}

impl Ownership {
    pub fn new(store: Arc<Store>) -> Self {
        Self {
            recent: Mutex::new(LruCache::unbounded()),
            store,
        }
    }

    pub fn record(&self, id: StoredId) {
        self.remember(id.clone());
        self.store.put_stored_id(id);
    }

    /// It is remembered a while longer, since a list's cursor may still name it.
    pub fn deleted(&self, id: StoredId) {
        self.record(StoredId {
            expires_at_ms: Timestamp::now().as_millisecond() + SHORT_LIFE_MS,
            ..id
        });
    }

    /// `None` if it is another client's, or nobody's.
    pub async fn find(&self, client: &Client, id: &str) -> Result<Option<StoredId>, Refusal> {
        let mark = mark(id);
        let mut found = self.look_up(client.spender(), vec![mark]).await?;
        if found.is_empty() && self.store.is_shared {
            sleep(FLEET_DELAY).await;
            found = self.look_up(client.spender(), vec![mark]).await?;
        }
        Ok(found
            .remove(&mark)
            .filter(|it| it.owner == *client.spender()))
    }

    pub async fn own(&self, owner: &Arc<str>, mark: u64) -> Result<Option<StoredId>, Refusal> {
        let mut found = self.look_up(owner, vec![mark]).await?;
        Ok(found.remove(&mark).filter(|it| it.owner == *owner))
    }

    /// Gives the items of `whole` to its owner. One that anybody has stays theirs, since a caller may
    /// choose an item's id.
    pub async fn adopt(&self, whole: &StoredId, ids: &[String]) -> Result<(), Refusal> {
        let marks = Vec::from_iter(ids.iter().map(|id| mark(id)));
        let known = self.look_up(&whole.owner, marks.clone()).await?;
        for mark in marks.into_iter().filter(|mark| !known.contains_key(mark)) {
            self.record(item_of(whole, mark));
        }
        Ok(())
    }

    /// Writes what has been recorded, so that a crash or another node does not find it without an owner.
    pub async fn save(&self) {
        let _ = timeout(MAX_WAIT, self.store.flush()).await;
    }

    /// Refuses a request that names another client's. An id that was not made through Brama is nobody's,
    /// and is left to the provider.
    pub async fn check(
        &self,
        snapshot: &ConfigSnapshot,
        client: &Client,
        references: &[Reference],
    ) -> Result<Vec<Named>, Refusal> {
        if references.len() > MAX_REFERENCES {
            let message = format!("the request names more than {MAX_REFERENCES} stored ids");
            return Err(Refusal::new(Kind::InvalidRequest, message));
        }
        let marks = Vec::from_iter(references.iter().map(|it| mark(&it.id)));
        let lookup = self.look_up(client.spender(), marks.clone());
        let found = if snapshot.keys.has_several() {
            lookup.await?
        } else {
            // Nobody else has anything to protect, and trying each account also finds the right one.
            timeout(MAX_WAIT, lookup)
                .await
                .ok()
                .and_then(Result::ok)
                .unwrap_or_default()
        };
        let mut own = Vec::new();
        let mut unowned = None;
        for (&Reference { field, .. }, mark) in references.iter().zip(marks) {
            match found.get(&mark) {
                Some(stored) if stored.owner == *client.spender() => own.push(Named {
                    field,
                    stored: stored.clone(),
                }),
                Some(_) => return Err(not_found(client, field.name())),
                None => unowned = unowned.or(Some(field).filter(|it| it.recalls_answer())),
            }
        }
        match unowned {
            Some(field) if self.may_hide_others(snapshot, client).await? => {
                Err(not_found(client, field.name()).reworded(|why| {
                    format!(
                        "{why}; it may be another client's from before the gateway's upgrade, so send the whole \
                         history, or have the operator set server.share_earlier_responses"
                    )
                }))
            }
            _ => Ok(own),
        }
    }

    /// Whether providers may still store answers that another client got before owners were recorded.
    async fn may_hide_others(
        &self,
        snapshot: &ConfigSnapshot,
        client: &Client,
    ) -> Result<bool, Refusal> {
        if snapshot.config.shares_earlier_responses || !snapshot.keys.has_several() {
            return Ok(false);
        }
        let since_ms = Timestamp::now().as_millisecond() - SHORT_LIFE_MS;
        let earlier = self.store.clients_without_owners(since_ms).await;
        Ok(earlier
            .map_err(unreadable)?
            .iter()
            .any(|name| **name != *client.name))
    }

    /// For each mark that is known: the owner's own record, or else another client's.
    async fn look_up(
        &self,
        owner: &Arc<str>,
        mut marks: Vec<u64>,
    ) -> Result<HashMap<u64, StoredId>, Refusal> {
        let mut found = HashMap::<u64, StoredId>::new();
        let mut add = |id: &StoredId| {
            let known = found.entry(id.mark).or_insert_with(|| id.clone());
            if known.owner != *owner {
                known.clone_from(id);
            }
            known.owner == *owner
        };
        marks.retain(|mark| {
            !self
                .recent
                .lock()
                .get(mark)
                .is_some_and(|ids| ids.iter().any(&mut add))
        });
        for id in self.store.stored_ids(&marks).await.map_err(unreadable)? {
            add(&id);
            self.remember(id);
        }
        Ok(found)
    }

    fn remember(&self, id: StoredId) {
        let mut recent = self.recent.lock();
        let known = recent.get_or_insert_mut(id.mark, || Vec::with_capacity(1));
        known.retain(|other| other.owner != id.owner);
        known.push(id);
        if recent.len() > MAX_RECENT.get() {
            recent.pop_lru();
        }
    }
}

/// It does not say whether anybody else has the id.
pub fn not_found(client: &Client, field: &str) -> Refusal {
    Refusal {
        field: Some(field.into()),
        ..Refusal::new(
            Kind::UnknownRecord,
            format!(
                "client '{}' has stored nothing under this `{field}`",
                client.name
            ),
        )
    }
}

pub fn unreadable(error: brama_store::DbError) -> Refusal {
    let message = format!("the ledger cannot say whose the stored ids are: {error}");
    Refusal::new(Kind::DependencyUnavailable, message)
}
