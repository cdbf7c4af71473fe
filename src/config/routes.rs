//! `[aliases]` and `[tasks]`: the lists of routes that the operator names.

use brama_actors::Route;
use toml::Spanned;

use super::{Alias, Config, ConfigError, document::Document, schema};
use crate::{catalog::SELECTORS, providers::Profile};

pub fn resolve(
    document: &Document,
    file: &schema::File,
    config: &mut Config,
) -> Result<(), ConfigError> {
    for (written, alias) in &file.aliases {
        let (name, invalid) = (document.name(written)?, |problem: String| {
            document.error(written.span(), problem)
        });
        if name.starts_with("task:") || name != "best" && SELECTORS.contains(&name) {
            return Err(invalid(format!(
                "'{name}' is a selector; give the alias another name"
            )));
        }
        let is_usable = |other: &str| {
            let alias = file
                .aliases
                .iter()
                .find(|(name, _)| name.get_ref() == other);
            let task = other.strip_prefix("task:");
            alias.map_or(
                SELECTORS.contains(&other) || task.is_some() || route(other, config).is_some(),
                |(_, alias)| matches!(alias, schema::Alias::Routes(_)),
            )
        };
        let alias = match alias {
            schema::Alias::Routes(routes) => {
                Alias::Routes(list(document, written, routes, config)?)
            }
            schema::Alias::Retired { replaced_by } if is_usable(replaced_by) => Alias::Retired {
                replaced_by: replaced_by.clone(),
            },
            schema::Alias::Retired { replaced_by } => {
                return Err(invalid(format!(
                    "'{replaced_by}' is no route, selector or alias in use; name one"
                )));
            }
        };
        config.aliases.insert(name.to_owned(), alias);
    }
    for (name, routes) in &file.tasks {
        config.tasks.insert(
            document.name(name)?.to_owned(),
            list(document, name, routes, config)?,
        );
    }

    let of_providers = config.providers.values().flat_map(|provider| {
        provider
            .configured
            .models
            .iter()
            .map(|model| provider.route(&model.id))
    });
    let best = config
        .aliases
        .get("best")
        .into_iter()
        .flat_map(Alias::routes)
        .cloned();
    let others = config
        .aliases
        .values()
        .flat_map(Alias::routes)
        .chain(config.tasks.values().flatten());
    let mut seen = std::collections::HashSet::new();
    config.named_routes = best
        .chain(of_providers)
        .chain(others.cloned())
        .filter(|route| seen.insert(route.clone()))
        .collect();
    Ok(())
}

fn list(
    document: &Document,
    name: &Spanned<String>,
    written: &[String],
    config: &Config,
) -> Result<Vec<Route>, ConfigError> {
    let invalid = |problem: String| document.error(name.span(), problem);
    if written.is_empty() {
        return Err(invalid(
            "this list is empty; name at least one provider/model".into(),
        ));
    }
    let dangling = |text: &String| {
        invalid(format!(
            "'{text}' is not provider/model with a configured or built-in provider; correct it, or add the provider"
        ))
    };
    written
        .iter()
        .map(|text| route(text, config).ok_or_else(|| dangling(text)))
        .collect()
}

fn route(text: &str, config: &Config) -> Option<Route> {
    let known = |route: &Route| {
        config.providers.contains_key(&route.provider) || Profile::named(&route.provider).is_some()
    };
    Route::parse(text).filter(known)
}
