//! `[models."provider/model"]`: what the operator says of a model.

use brama_actors::Route;
use brama_protocol::{ModelFacts, Price};
use toml::{Spanned, Table, Value};

use super::{Config, Errors, document::Document, routes, schema, suggest, wording::in_toml_terms};

pub fn resolve(document: &Document, file: &schema::File, config: &mut Config, errors: &mut Errors) {
    for (name, table) in &file.models {
        let invalid = |problem| document.error(name.span(), problem);
        let route = errors.keep(model(name.get_ref(), config).map_err(invalid));
        let facts = errors.keep(facts(table.clone()).map_err(invalid));
        config.models.extend(route.zip(facts));
    }
    for (provider, table) in &file.providers {
        for model in &table.vision_models {
            let facts = config.models.entry(route_of(provider, model)).or_default();
            facts.images.get_or_insert(true);
        }
    }
}

fn model(name: &str, config: &Config) -> Result<Route, String> {
    match routes::route(name, config) {
        Some(route) if route.model.contains('*') => {
            Err("name one model here; `*` matches nothing".into())
        }
        Some(route) => Ok(route),
        None => Err(format!(
            r#"write [models."provider/model"], with a configured or built-in provider{}"#,
            routes::hint(name, config)
        )),
    }
}

fn route_of(provider: &Spanned<String>, model: &str) -> Route {
    Route {
        provider: provider.get_ref().as_str().into(),
        model: model.into(),
    }
}

/// The model table may hold facts that only a later release knows, but here one is a slip.
fn facts(mut table: Table) -> Result<ModelFacts, String> {
    if let Some(date @ Value::Datetime(_)) = table.get_mut("shutdown") {
        *date = date.to_string().into();
    }
    let lacking = table.get("price").and_then(lacking_rate);
    let mut unknown = None;
    let mut note =
        |path: serde_ignored::Path<'_>| unknown = Some(path.to_string().replace(".?", ""));
    let reader = serde_ignored::Deserializer::new(Value::Table(table), &mut note);
    let facts: ModelFacts = serde_path_to_error::deserialize(reader).map_err(|error| {
        format!(
            "`{}`: {}",
            error.path(),
            in_toml_terms(error.inner().message())
        )
    })?;
    if let Some(key) = unknown {
        let hint = suggest::hint(&key, ModelFacts::NAMES.iter().copied());
        return Err(format!(
            "unknown field `{key}`{hint}; the manual's page on models lists the facts"
        ));
    }
    if let Some(rate) = lacking {
        return Err(format!(
            "`price` needs `{rate}` too; write 0 for a model that has none"
        ));
    }
    if facts
        .speaks
        .as_ref()
        .is_some_and(|dialects| dialects.is_empty())
    {
        return Err("`speaks` needs at least one dialect".into());
    }
    let is_wrong = |figure: f64| !(figure.is_finite() && figure >= 0.0);
    if facts
        .price
        .as_ref()
        .is_some_and(|price| price.figures().any(is_wrong))
    {
        return Err("a price is a number from 0, in US dollars for a million tokens".into());
    }
    let has_condition = |it: &Price| it.above.is_some() || it.tier.is_some() || it.hours.is_some();
    if let Some(price) = &facts.price
        && (has_condition(price) || !price.variants.iter().all(has_condition))
    {
        return Err(
            "`above`, `tier` or `hours` belongs in each of a price's `variants`, and only there"
                .into(),
        );
    }
    if [facts.context_window, facts.max_output].contains(&Some(0)) {
        return Err("`context_window` and `max_output` are numbers of tokens from 1".into());
    }
    Ok(facts)
}

/// A token rate that was left out would count as free.
fn lacking_rate(price: &Value) -> Option<&'static str> {
    let has = |price: &Value, rates: &[&str]| rates.iter().any(|rate| price.get(rate).is_some());
    let variants = price.get("variants").and_then(Value::as_array);
    let by_token = variants
        .into_iter()
        .flatten()
        .chain([price])
        .filter(|price| {
            has(price, &["input", "output"])
                || !has(price, &["per_image", "per_minute", "characters"])
        });
    let lacks = |rate: &&str| by_token.clone().any(|price| price.get(rate).is_none());
    ["input", "output"].into_iter().find(lacks)
}
