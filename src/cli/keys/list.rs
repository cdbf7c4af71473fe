//! `brama keys list`.

use serde::Serialize;
use serde_json::json;

use crate::{
    cli::output,
    report::{KeyList, KeyRow},
};

pub fn table(list: &KeyList) {
    let header = [
        "CLIENT",
        "KEY",
        "MODELS",
        "ACCOUNTS",
        "PER MINUTE",
        "TOKENS",
    ];
    output::table(header, list.keys.iter().map(row));
}

fn row(key: &KeyRow) -> [String; 6] {
    let limits = &key.limits;
    let status = if key.revoked {
        "revoked".into()
    } else {
        variant_name(key.source)
    };
    let models = limits.models.as_ref().map(|models| models.join(", "));
    let accounts = limits.accounts.as_ref().map(|ids| {
        let ids: Vec<&str> = ids.iter().map(|id| &**id).collect();
        ids.join(", ")
    });
    let rate = limits.requests_per_minute.map(|rate| rate.to_string());
    let budget = (key.tokens_spent.zip(limits.token_budget)).map(|(spent, budget)| {
        format!(
            "{spent} of {budget} ({})",
            variant_name(limits.budget_period)
        )
    });
    [
        key.name.clone(),
        status,
        models.unwrap_or("all".into()),
        accounts.unwrap_or("all".into()),
        rate.unwrap_or("-".into()),
        budget.unwrap_or("-".into()),
    ]
}

/// An enum's variant, as the API spells it.
fn variant_name(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}
