//! What is probably a slip in a client's limits or in a price. None is an error, since it may be true tomorrow.

use std::{collections::BTreeMap, path::Path, sync::Arc};

use brama_actors::{AccountId, ProviderId};
use brama_protocol::ModelFacts;
use brama_providers::Provider;

use super::Resources;
use crate::{
    clients::{Client, Pattern, Teams},
    config::SELECTORS,
};

/// In dollars for a million tokens.
const LEAST_REAL_PRICE: f64 = 0.001;

type Providers = BTreeMap<ProviderId, Arc<Provider>>;

impl Resources {
    pub fn client_warnings(
        &self,
        client: &Client,
        providers: &Providers,
        teams: &Teams,
        is_account: impl Fn(&AccountId) -> bool,
    ) -> Vec<String> {
        let who = &client.allowance.owner;
        let limits = &client.limits;
        let mut warnings = Vec::new();
        for pattern in limits
            .models
            .iter()
            .flatten()
            .filter(|it| !self.matches_a_model(it, providers))
        {
            warnings.push(format!("{who} may use '{pattern:.128}', which matches no model, alias or selector that Brama knows"));
        }
        for account in limits
            .accounts
            .iter()
            .flat_map(|all| all.iter())
            .filter(|id| !is_account(id))
        {
            warnings.push(format!(
                "{who} may use the account '{account:.128}', and there is none of that name"
            ));
        }
        if limits.models.as_ref().is_some_and(Vec::is_empty)
            || limits.accounts.as_ref().is_some_and(|all| all.is_empty())
        {
            warnings.push(format!(
                "{who} has an empty allowlist, which matches nothing"
            ));
        }

        if let Some(team) = limits
            .team
            .as_ref()
            .filter(|it| !teams.is_empty() && !teams.contains_key(*it))
        {
            warnings.push(format!(
                "{who} is in the team '{team}', which has no [teams] table and so no budget"
            ));
        }
        warnings.extend(client.ensure_unexpired().err().map(|it| it.message));
        warnings
    }

    pub fn price_warnings(&self) -> Vec<String> {
        let is_by_token = |facts: &ModelFacts| {
            facts
                .price
                .as_ref()
                .is_some_and(|it| !it.is_free() && it.input.max(it.output) < LEAST_REAL_PRICE)
        };
        let routes = self
            .config
            .models
            .iter()
            .filter(|(_, facts)| is_by_token(facts));
        let warning = |(route, _)| {
            format!(
                "the price of {route} looks like one for a single token; write it for a million"
            )
        };
        routes.map(warning).collect()
    }

    fn matches_a_model(&self, written: &str, providers: &Providers) -> bool {
        let pattern = Pattern::new(written);
        let config = &self.config;
        let mut names = SELECTORS
            .into_iter()
            .chain(config.aliases.keys().map(String::as_str));
        let has_model = |provider: &Provider| {
            let matches = |model: &str| {
                pattern.matches(model) || pattern.matches(&format!("{}/{model}", provider.id))
            };
            let named = config.named_routes.iter().chain(config.models.keys());
            let mut named = named.filter(|route| route.provider == provider.id);
            // Any model may be behind a provider whose list Brama does not have here.
            let is_open = provider.is_discovered()
                && self.model_table.models(provider.profile).next().is_none();
            let may_have = match written.split_once('/') {
                Some((providers, models)) => {
                    Pattern::new(providers).matches(&provider.id) && (is_open || models == "*")
                }
                None => is_open,
            };
            may_have
                || named.any(|route| matches(&route.model))
                || self.model_table.models(provider.profile).any(matches)
        };
        written.starts_with("task:")
            || names.any(|name| pattern.matches(name))
            || providers.values().any(|it| has_model(it))
    }
}

pub fn default_key_ends(file: &Path) -> String {
    let file = file.display();
    format!(
        "the default key in {file} ends once the config names a client; add \
         [clients.default] with that file as its key to keep it, or else delete the file"
    )
}
