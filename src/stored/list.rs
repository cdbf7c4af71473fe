//! A client's own files or batches. The ledger knows which they are and their order, and the providers'
//! lists say how they stand now.

use std::collections::{HashMap, HashSet};

use axum::http::{HeaderMap, Method};
use brama_actors::{AccountId, Kind, Refusal};
use brama_protocol::{
    Endpoint,
    stored::{self, Progress},
};
use brama_store::StoredId;
use futures_util::future::try_join_all;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    Answer, Caller, Content, Stored,
    call::{self, Call},
};
use crate::ownership::{mark, unreadable};

/// Older ones can still be named by their ids.
const MAX_LISTED: u32 = 100_000;
const MAX_PROVIDER_PAGES: usize = 1000;
/// It begins each of Anthropic's page cursors.
const PAGE: &str = "page_";

/// The page that a caller asks for.
#[derive(Default)]
struct Wanted {
    limit: usize,
    after: Option<String>,
    before: Option<String>,
    is_ascending: bool,
    ids: Vec<u64>,
    /// The parameters that the provider applies.
    filters: Vec<(String, String)>,
}

#[derive(Deserialize)]
struct ProviderPage {
    data: Vec<Value>,
    has_more: Option<bool>,
    next_page: Option<String>,
}

/// An endpoint's default and largest page, as its vendor has them.
const fn page_sizes(endpoint: Endpoint) -> (usize, usize) {
    match endpoint {
        Endpoint::Files => (10_000, 10_000),
        Endpoint::Batches => (20, 100),
        _ => (20, 1000),
    }
}

impl Wanted {
    fn read(endpoint: Endpoint, query: &[(String, String)]) -> Result<Self, Refusal> {
        let (default, most) = page_sizes(endpoint);
        let mut wanted = Self {
            limit: default,
            ..Self::default()
        };
        for (name, value) in query {
            match &**name {
                "limit" => {
                    let limit = value
                        .parse()
                        .ok()
                        .filter(|limit| (1..=most).contains(limit));
                    wanted.limit = limit.ok_or_else(|| {
                        Refusal::bad_field("limit", format!("`limit` must be from 1 to {most}"))
                    })?;
                }
                "after" | "after_id" => wanted.after = Some(value.clone()),
                "page" => wanted.after = Some(value.strip_prefix(PAGE).unwrap_or(value).into()),
                "before_id" => wanted.before = Some(value.clone()),
                "order" => wanted.is_ascending = value == "asc",
                "ids" | "ids[]" => {
                    wanted.ids.extend(value.split(',').map(mark));
                    wanted.limit = most;
                }
                _ => wanted.filters.push((name.clone(), value.clone())),
            }
        }
        Ok(wanted)
    }

    /// Those that may be on the page, the nearest to its cursor first. `own` has the newest first.
    fn narrow(&self, mut own: Vec<StoredId>) -> Result<Vec<StoredId>, Refusal> {
        if !self.is_newest_first() {
            own.reverse();
        }
        if let Some(cursor) = self
            .before
            .as_ref()
            .or(self.after.as_ref())
            .map(|id| mark(id))
        {
            let at = own.iter().position(|it| it.mark == cursor);
            own.drain(
                ..=at.ok_or_else(|| {
                    Refusal::new(Kind::InvalidRequest, "the cursor is not an id of this list")
                })?,
            );
        }
        own.retain(|it| self.ids.is_empty() || self.ids.contains(&it.mark));
        Ok(own)
    }

    const fn is_newest_first(&self) -> bool {
        self.is_ascending == self.before.is_some()
    }
}

impl Stored {
    pub async fn list(&self, caller: &Caller, endpoint: Endpoint) -> Result<Answer, Refusal> {
        let wanted = Wanted::read(endpoint, &caller.query)?;
        let own = self
            .store
            .stored_ids_of(caller.client.spender(), endpoint.path(), MAX_LISTED)
            .await;
        let own = wanted.narrow(own.map_err(unreadable)?)?;
        let mut by_account = HashMap::<&AccountId, HashSet<u64>>::new();
        for it in &own {
            by_account.entry(&it.account).or_default().insert(it.mark);
        }
        by_account.retain(|account, _| self.is_listed(caller, endpoint, account));
        let scans = by_account
            .into_iter()
            .map(|(account, marks)| self.scan(caller, endpoint, account, marks, &wanted));
        let mut found: HashMap<u64, Value> =
            try_join_all(scans).await?.into_iter().flatten().collect();

        let mut present = own
            .iter()
            .filter_map(|it| Some((it, found.remove(&it.mark)?)));
        let page = Vec::from_iter(present.by_ref().take(wanted.limit));
        let has_more = present.next().is_some();
        let mut data = Vec::new();
        for (own, mut entry) in page {
            if endpoint == Endpoint::Batches
                && let Some(progress) = Progress::read(entry.to_string().as_bytes())
            {
                self.note_results(own, &progress).await?;
            }
            stored::with_own_results_url(&mut entry);
            data.push(entry);
        }
        if wanted.before.is_some() {
            data.reverse();
        }
        let id = |entry: Option<&Value>| Some(entry?["id"].as_str()?.to_owned());
        let mut list = json!({"object": "list", "first_id": id(data.first()), "last_id": id(data.last()), "has_more": has_more});
        if endpoint == Endpoint::MessageFiles {
            list["next_page"] = id(data.last())
                .filter(|_| has_more)
                .map(|id| [PAGE, &id].concat())
                .into();
        }
        list["data"] = data.into();
        Ok(Answer {
            account: None,
            headers: HeaderMap::new(),
            content: Content::Json(list.to_string().into()),
        })
    }

    /// What a removed, retired or forbidden account has is out of the client's reach.
    fn is_listed(&self, caller: &Caller, endpoint: Endpoint, account: &AccountId) -> bool {
        let provider = caller.snapshot.provider_for(account);
        provider.is_some_and(|it| it.endpoints.contains(&endpoint))
            && caller.client.may_use_account(account)
            && self
                .actors
                .account(account)
                .is_ok_and(|view| view.record.retirement.is_none())
    }

    /// Reads one account's list, which has the newest first, until it has enough of `marks`.
    async fn scan(
        &self,
        caller: &Caller,
        endpoint: Endpoint,
        account: &AccountId,
        marks: HashSet<u64>,
        wanted: &Wanted,
    ) -> Result<HashMap<u64, Value>, Refusal> {
        let holder = self.holder(&caller.snapshot, account).await?;
        let enough = if wanted.is_newest_first() {
            marks.len().min(wanted.limit + 1)
        } else {
            marks.len()
        };
        let mut found = HashMap::new();
        let mut cursor = None;
        for _ in 0..MAX_PROVIDER_PAGES {
            let limit = ("limit".into(), page_sizes(endpoint).1.to_string());
            let query = Vec::from_iter(wanted.filters.iter().cloned().chain([limit]).chain(cursor));
            let call = Call {
                method: Method::GET,
                endpoint,
                rest: "",
                query: &query,
                callers_headers: &caller.headers,
            };
            let reading = async {
                let document = holder
                    .document(holder.send(&call, || None).await?.body)
                    .await?;
                serde_json::from_slice::<ProviderPage>(&document)
                    .map_err(|_| call::unreadable("a list"))
            };
            let page = reading.await.map_err(call::refusal)?;
            let last = page
                .data
                .last()
                .and_then(|entry| entry["id"].as_str())
                .filter(|_| page.has_more == Some(true));
            cursor = match page.next_page {
                Some(next) => Some(("page".into(), next)),
                None => last.map(|id| (holder.provider.profile.page_cursor.into(), id.into())),
            };
            let marked = page
                .data
                .into_iter()
                .filter_map(|entry| Some((mark(entry["id"].as_str()?), entry)));
            found.extend(marked.filter(|(mark, _)| marks.contains(mark)));
            if cursor.is_none() || found.len() >= enough {
                return Ok(found);
            }
        }
        let message =
            format!("the list of account '{account}' has more than {MAX_PROVIDER_PAGES} pages");
        Err(Refusal::new(Kind::ProviderFailure, message))
    }
}
