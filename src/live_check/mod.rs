//! Tries the operator's accounts for real: a free call for each account, and a tool loop on a model.

mod caller;
mod tool_loop;

use std::sync::Arc;

use brama_actors::{AccountId, Actors, Refusal, Route, View};
use brama_protocol::{Endpoint, Usd};
use brama_providers::{Proof, Provider, ReadError};
use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

pub use self::{
    caller::CallerDialect,
    tool_loop::{LoopRequest, LoopResult},
};
use crate::{
    catalog::{Catalog, Selector},
    clients::Client,
    dispatch::Dispatcher,
    registry::{ConfigSnapshot, Registry},
};

const CALLS_AT_ONCE: usize = 32;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct FreeCheckRequest {
    /// With none, the chat models that the config names, and one of each other plan and local server.
    #[serde(default)]
    pub models: Vec<String>,
    /// Only this account, and then no loop is planned.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub account: Option<AccountId>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct FreeCheck {
    pub accounts: Vec<AccountCheck>,
    /// The routes that are worth a tool loop.
    pub models: Vec<PlannedModel>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct AccountCheck {
    pub account: String,
    pub provider: String,
    /// Null if no free call can tell.
    pub ok: Option<bool>,
    pub detail: String,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct PlannedModel {
    pub model: String,
    /// For a loop from every dialect, if each answer is as long as it may be. Null if the price is unknown.
    pub max_cost_usd: Option<Usd>,
}

pub struct LiveCheck {
    pub registry: Arc<Registry>,
    pub actors: Actors,
    pub catalog: Arc<Catalog>,
    pub dispatcher: Arc<Dispatcher>,
}

impl LiveCheck {
    pub async fn free(&self, request: &FreeCheckRequest) -> Result<FreeCheck, Refusal> {
        let snapshot = self.registry.snapshot();
        let (views, models) = match &request.account {
            Some(id) => (vec![self.actors.account(id)?], None),
            None => (self.actors.accounts(), Some(&request.models)),
        };
        let checks = views
            .iter()
            .filter_map(|view| Some(self.account(view, snapshot.provider_for(&view.spec.id)?)));
        let checks = stream::iter(checks.collect::<Vec<_>>()).buffered(CALLS_AT_ONCE);
        Ok(FreeCheck {
            accounts: checks.collect().await,
            models: match models {
                Some(names) => self.plan(&snapshot, names).await?,
                None => Vec::new(),
            },
        })
    }

    async fn account(&self, view: &View, provider: &Provider) -> AccountCheck {
        let call = async {
            if view.record.retirement.is_some() {
                return Ok((None, "it is retired".into()));
            }
            let credential = self.actors.credential(&view.spec.id).await?;
            Ok(match provider.prove(&credential).await? {
                Proof::Accepted => (Some(true), String::new()),
                Proof::Reachable => (
                    None,
                    "it answers, but to anyone, so the key is untested".into(),
                ),
                Proof::Nothing => (None, "this provider has no free call".into()),
            })
        };
        let (ok, detail) = call.await.unwrap_or_else(|error: ReadError| {
            // Some servers have no model list.
            let status = error.status.map(|status| format!("HTTP {status}: "));
            let is_telling = !matches!(error.status, Some(404 | 405));
            (
                is_telling.then_some(false),
                status.unwrap_or_default() + &error.detail,
            )
        });
        AccountCheck {
            account: view.spec.id.to_string(),
            provider: provider.id.to_string(),
            ok,
            detail,
        }
    }

    async fn plan(
        &self,
        snapshot: &ConfigSnapshot,
        names: &[String],
    ) -> Result<Vec<PlannedModel>, Refusal> {
        let selector = Selector {
            catalog: &self.catalog,
            snapshot,
            client: &Client::operator(),
            endpoint: Endpoint::Chat,
            offers_tools: true,
            discovers: true,
        };
        let mut routes = Vec::<Route>::new();
        for name in names {
            for candidate in selector.select(name).await?.candidates {
                if !routes.contains(&candidate.route) {
                    routes.push(candidate.route);
                }
            }
        }
        if names.is_empty() {
            for candidate in selector.select("any").await.unwrap_or_default().candidates {
                let route = candidate.route;
                if snapshot.config.named_routes.contains(&route)
                    || routes.iter().all(|it| it.provider != route.provider)
                {
                    routes.push(route);
                }
            }
        }
        let planned = |route: Route| PlannedModel {
            max_cost_usd: selector
                .facts(&route)
                .price
                .as_deref()
                .map(tool_loop::max_cost),
            model: route.to_string(),
        };
        Ok(routes.into_iter().map(planned).collect())
    }
}
