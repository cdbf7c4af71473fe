//! The teams: those with a budget, and those that a key names.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::{BudgetRow, Reporter};
use crate::budgets::{Allowance, OwnerKind};

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TeamList {
    pub ok: bool,
    pub teams: Vec<TeamRow>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct TeamRow {
    #[serde(flatten)]
    pub budget: BudgetRow,
    pub source: TeamSource,
    /// The names of its working keys.
    pub clients: Vec<String>,
}

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum TeamSource {
    Config,
    /// Its budget was set at run time.
    Created,
    /// Only keys name it, so it has no budget.
    Keys,
}

impl TeamList {
    pub fn new(reporter: &Reporter) -> Self {
        let snapshot = reporter.registry.snapshot();
        let mut members: BTreeMap<_, Vec<_>> =
            snapshot.teams.keys().map(|name| (name, vec![])).collect();
        for client in snapshot.keys.live().map(|key| &key.client) {
            if let Some(team) = &client.limits.team {
                members
                    .entry(team)
                    .or_default()
                    .push(client.name.to_string());
            }
        }
        let row = |(name, clients): (&String, _)| {
            let budget = snapshot.teams.get(name);
            let allowance =
                Allowance::shared(OwnerKind::Team, name, budget.copied().unwrap_or_default());
            TeamRow {
                budget: BudgetRow::new(&allowance, &reporter.budgets),
                source: match budget {
                    _ if snapshot.config.teams.contains_key(name) => TeamSource::Config,
                    Some(_) => TeamSource::Created,
                    None => TeamSource::Keys,
                },
                clients,
            }
        };
        Self {
            ok: true,
            teams: members.into_iter().map(row).collect(),
        }
    }
}
