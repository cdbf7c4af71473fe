//! What a request may be served by.

use std::{collections::BTreeSet, sync::Arc, time::Duration};

use crate::{AccountId, Route};

#[derive(Clone, Debug)]
pub struct Plan {
    /// In order of preference.
    pub candidates: Vec<Candidate>,
    /// A selector or an alias, which has its own precedence and its own sentences.
    pub is_list: bool,
    /// Accounts that could add candidates, if their models were known.
    pub gaps: Vec<Arc<[Gap]>>,
    /// The only accounts that the caller may use, if it is restricted.
    pub accounts: Option<Arc<BTreeSet<AccountId>>>,
    pub affinity: Affinity,
    pub max_attempts: u32,
    /// How long to wait when every account that could serve is full.
    pub queue_wait: Duration,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Candidate {
    pub route: Route,
    /// The config does not name this model, so no pay-per-token account may serve it.
    pub plans_only: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Gap {
    pub account: AccountId,
    /// Why its discovery failed; `None` if it has not been asked.
    pub cause: Option<Arc<str>>,
}

/// The account that a conversation has been on.
#[derive(Clone, Debug, Default)]
pub enum Affinity {
    #[default]
    None,
    /// It has the prompt cache, so it is asked first.
    Prefers(AccountId),
    /// It stores the history, so no other can serve.
    Needs(AccountId),
}

impl From<Route> for Candidate {
    fn from(route: Route) -> Self {
        Self {
            route,
            plans_only: false,
        }
    }
}
