//! What is known of a model, from each source in order of trust.

use std::sync::Arc;

use brama_actors::Route;
use brama_credentials::read_text;
use brama_protocol::{MAX_MODEL, ModelFacts, Price};
use brama_providers::{ModelTable, Profile};

use super::Resources;
use crate::{Config, ConfigError};

/// Callers choose model names. Past this many, facts are looked up anew.
const MAX_KEPT_FACTS: usize = 1024;

pub(super) fn read_table(config: &Config) -> Result<ModelTable, ConfigError> {
    let Some((path, place)) = &config.model_table else {
        return Ok(ModelTable::default());
    };
    let file = path.display();
    let json =
        read_text(path).map_err(|why| place.error(format!("{file} cannot be read: {why}")))?;
    ModelTable::parse(&json).map_err(|why| place.error(format!("{file} {why}")))
}

impl Resources {
    /// What a model that is used on a plan would cost by the token.
    pub fn list_price(&self, profile: &Profile, model: &str) -> Option<Arc<Price>> {
        self.model_table.list_price(profile, model)
    }

    /// The config beats the provider's list (`listed`), that beats the table, and the table beats a
    /// guess from the name.
    pub fn facts(
        &self,
        profile: &Profile,
        route: &Route,
        listed: Option<&ModelFacts>,
    ) -> ModelFacts {
        let known = self.unlisted_facts.lock().get(route).cloned();
        let unlisted = known.unwrap_or_else(|| self.look_up(profile, route));
        match listed {
            Some(listed) => self.configured(route).or(listed).or(&unlisted),
            None => unlisted,
        }
    }

    /// All but what the provider lists. Only a reload changes that, so it is kept.
    fn look_up(&self, profile: &Profile, route: &Route) -> ModelFacts {
        let configured = self.configured(route);
        let model = configured.base_model.as_deref().unwrap_or(&route.model);
        // Google's lists write a model so, and its API takes both.
        let model = model.strip_prefix("models/").unwrap_or(model);
        let tabled = self.model_table.facts(profile, model).unwrap_or_default();
        let guessed = profile.guess(model);
        let facts = configured.or(&tabled).or(&guessed);
        // No request can name such a model, but a caller can ask about one.
        if route.model.len() > MAX_MODEL {
            return facts;
        }
        let mut kept = self.unlisted_facts.lock();
        if kept.len() >= MAX_KEPT_FACTS {
            kept.clear();
        }
        kept.insert(route.clone(), facts.clone());
        facts
    }

    fn configured(&self, route: &Route) -> ModelFacts {
        self.config.models.get(route).cloned().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_facts_that_are_kept_stay_few_and_small() {
        let file = tempfile::NamedTempFile::new().unwrap();
        let resources = Resources::build(Config::load(file.path()).unwrap()).unwrap();
        let profile = Profile::named("openai").unwrap();
        let ask_about = |model: String| {
            let route = Route::parse(&format!("openai/{model}")).unwrap();
            resources.facts(profile, &route, None);
            resources.unlisted_facts.lock().len()
        };

        assert_eq!(ask_about("m".repeat(MAX_MODEL + 1)), 0);
        let most = (0..2 * MAX_KEPT_FACTS).map(|n| ask_about(format!("m{n}")));
        assert_eq!(most.max(), Some(MAX_KEPT_FACTS));
    }
}
