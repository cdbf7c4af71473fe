//! What ties one request to earlier ones.

use axum::http::HeaderMap;
use brama_actors::AccountId;
use brama_protocol::{Opening, SESSION_HEADERS, ScannedRequest, items, stable_hash};

#[derive(Clone, Copy, Default)]
pub struct ConversationKey {
    /// The conversation's hash. It includes the client's name, so clients never share one.
    pub(super) key: Option<u64>,
    /// The hash without the client's name, which is how older ledgers stored pins.
    pub(super) shared_key: Option<u64>,
    /// The hash together with the name of an alias that shares by weight.
    pub(super) alias_key: Option<u64>,
    /// False for a first turn, which uses no pin even if another conversation opened the same way.
    pub(super) continues: bool,
    pub(super) reference: Option<Reference>,
}

/// Something that a provider stores for one account, and that the request names by its id.
#[derive(Clone, Copy)]
pub(super) struct Reference {
    pub hash: u64,
    pub field: &'static str,
}

impl ConversationKey {
    /// With a single account there is no choice to make, so references are not looked for.
    pub fn of(client: &str, headers: &HeaderMap, body: &ScannedRequest, has_choice: bool) -> Self {
        let named = session(headers)
            .filter(|name| !name.is_empty())
            .or(body.cache_key())
            .map(|name| stable_hash(&[b"session", name]));
        let opening = named.is_none().then(|| Opening::of(body)).flatten();
        let shared_key = named.or(opening.as_ref().map(|opening| opening.hash));
        Self {
            key: shared_key.map(|key| stable_hash(&[client.as_bytes(), &key.to_le_bytes()])),
            shared_key,
            alias_key: None,
            continues: named.is_some() || opening.is_some_and(|opening| opening.is_answered),
            reference: has_choice.then(|| Reference::of(body)).flatten(),
        }
    }

    /// For traces and the request log: the caller's own id for its session if it sent one, and otherwise the hash.
    pub fn id(self, headers: &HeaderMap) -> Option<String> {
        let is_id = |id: &&[u8]| {
            (1..=64).contains(&id.len())
                && id
                    .iter()
                    .all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(byte))
        };
        let own = session(headers)
            .filter(is_id)
            .map(|id| String::from_utf8_lossy(id).into());
        own.or_else(|| Some(hex::encode(self.key?.to_be_bytes())))
    }

    /// For an alias that shares by weight. An agent's session also asks for other models, and those
    /// requests must not make it lose its place in this alias.
    pub fn within(self, alias: &str) -> Self {
        let hash = |key: u64| stable_hash(&[b"alias", &key.to_le_bytes(), alias.as_bytes()]);
        Self {
            alias_key: self.key.map(hash),
            ..self
        }
    }

    /// For a request whose references Brama can replace by their items.
    pub fn without_item_reference(mut self) -> Self {
        self.reference
            .take_if(|reference| reference.field == "item_reference");
        self
    }

    /// The hash of a pin that is set once `account` has refused other accounts' reasoning in this
    /// conversation.
    pub(super) fn strict_pin_hash(self, account: &AccountId) -> Option<u64> {
        let key = self.key?.to_le_bytes();
        Some(stable_hash(&[b"strict", &key, account.as_bytes()]))
    }
}

impl Reference {
    fn of(body: &ScannedRequest) -> Option<Self> {
        let previous = body.previous_response();
        let previous = previous.and_then(|raw| serde_json::from_slice(raw).ok());
        let (field, id) = match previous {
            Some(id) => ("previous_response_id", id),
            None => ("item_reference", items::references(body.input()?).last()?),
        };
        let hash = stable_hash(&[b"response", str::as_bytes(id)]);
        Some(Self { hash, field })
    }
}

fn session(headers: &HeaderMap) -> Option<&[u8]> {
    let rank = |name: &str| SESSION_HEADERS.iter().position(|known| *known == name);
    let named = headers
        .iter()
        .filter_map(|(name, value)| Some((rank(name.as_str())?, value)));
    named
        .min_by_key(|(rank, _)| *rank)
        .map(|(_, value)| value.as_bytes())
}
