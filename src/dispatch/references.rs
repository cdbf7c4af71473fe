//! The stored things that a request names, and the account that they tie it to.

use std::collections::BTreeSet;

use brama_actors::{AccountId, Kind, Plan, Refusal};
use brama_protocol::{
    Endpoint, ScannedRequest,
    stored::{self, Field},
};

use crate::{
    clients::Client,
    conversation::Recalled,
    ownership::{Named, Ownership},
    registry::ConfigSnapshot,
};

#[derive(Default)]
pub(super) struct References {
    own: Vec<Named>,
    /// It names something, whoever made it.
    pub names_any: bool,
}

impl References {
    /// Refuses a request that names another client's.
    pub async fn check(
        ownership: &Ownership,
        snapshot: &ConfigSnapshot,
        client: &Client,
        (endpoint, body): (Endpoint, &ScannedRequest),
        recalled: &Recalled,
    ) -> Result<Self, Refusal> {
        let mut references = stored::references(endpoint, body);
        // Brama sends the items that it has kept in place of their ids.
        references.retain(|it| it.field != Field::Item || !recalled.has(&it.id));
        if references.is_empty() {
            return Ok(Self::default());
        }
        // Boxed, so that the future of every request does not grow.
        let mut own = Box::pin(ownership.check(snapshot, client, &references)).await?;
        own.retain(|it| it.field.binds_request());
        Ok(Self {
            own,
            names_any: true,
        })
    }

    /// The stored response, conversation or item that the request continues.
    pub fn history(&self) -> Option<&Named> {
        self.own
            .iter()
            .find(|it| !matches!(it.field, Field::File | Field::Container))
    }

    /// Keeps the plan to the account that has the request's file or container. One at a provider that the
    /// request does not go to is only a value, such as a tool's argument.
    pub fn keep_to_holder(&self, plan: &mut Plan, snapshot: &ConfigSnapshot, client: &Client) {
        let is_on_route = |account: &&AccountId| {
            let provider = snapshot.provider_of(account);
            client.may_use_account(account)
                && plan
                    .candidates
                    .iter()
                    .any(|it| Some(&it.route.provider) == provider)
        };
        if self.history().is_none()
            && let Some(account) = self.accounts().find(is_on_route)
        {
            plan.accounts = Some(BTreeSet::from([account.clone()]).into());
        }
    }

    /// Accounts may share a project, so a request that names things at two is tried before it is blamed.
    pub fn explain(&self, refusal: Refusal) -> Refusal {
        let mut accounts = self.accounts();
        let first = accounts.next();
        match first.zip(accounts.find(|other| Some(*other) != first)) {
            Some((first, other)) if refusal.kind == Kind::InvalidRequest => refusal.reworded(|why| {
                format!(
                    "the request names things that two accounts store, '{first}' and '{other}'; upload its files \
                     with `x-brama-account: {first}`. The provider said: {why}"
                )
            }),
            _ => refusal,
        }
    }

    fn accounts(&self) -> impl Iterator<Item = &AccountId> {
        self.own.iter().map(|it| &it.stored.account)
    }
}
