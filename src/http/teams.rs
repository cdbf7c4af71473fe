//! The admin routes for teams' budgets.

use std::sync::Arc;

use axum::{Json, extract::State};
use brama_actors::ports::Ledger;
use brama_protocol::Usd;
use brama_store::{Decider, Decision, Period};
use serde::Deserialize;
use serde_json::json;
use utoipa::ToSchema;

use super::{
    actions::given_reason,
    auth::Admin,
    body::{AdminJson, AdminQuery, NoQuery},
    refusal::Refused,
};
use crate::{
    budgets::Budget,
    quantity,
    registry::Stored,
    report::{Reporter, TeamList},
};

/// It replaces the team's whole budget.
#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TeamBudget {
    name: String,
    budget_usd: Option<Usd>,
    #[serde(default, deserialize_with = "quantity::optional_count")]
    token_budget: Option<u64>,
    #[serde(default)]
    budget_period: Period,
    reason: Option<String>,
}

#[derive(Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct TeamName {
    name: String,
    reason: Option<String>,
}

type TeamResult = Result<Json<TeamList>, Refused>;

/// The teams, their budgets and their spending
#[utoipa::path(get, path = "/v1/admin/teams", responses((status = OK, body = TeamList)))]
pub async fn list_teams(
    State(reporter): State<Arc<Reporter>>,
    _: AdminQuery<NoQuery>,
) -> Json<TeamList> {
    Json(TeamList::new(&reporter))
}

/// Set a team's budget, keeping what it has spent
#[utoipa::path(post, path = "/v1/admin/teams", request_body = TeamBudget, responses((status = OK, body = TeamList)))]
pub async fn set_team(
    admin: Admin,
    State(reporter): State<Arc<Reporter>>,
    AdminJson(team): AdminJson<TeamBudget>,
) -> TeamResult {
    let budget = Budget {
        budget_usd: team.budget_usd,
        token_budget: team.token_budget,
        budget_period: team.budget_period,
    };
    let stored = reporter.registry.set_team(&team.name, budget).await?;
    finish(
        &reporter,
        stored,
        by(&admin, &team.reason),
        &team.name,
        Some(budget),
    )
    .await
}

/// Remove a team's budget; its keys stay in the team
#[utoipa::path(post, path = "/v1/admin/teams/remove", request_body = TeamName, responses((status = OK, body = TeamList)))]
pub async fn remove_team(
    admin: Admin,
    State(reporter): State<Arc<Reporter>>,
    AdminJson(team): AdminJson<TeamName>,
) -> TeamResult {
    let stored = reporter.registry.remove_team(&team.name).await?;
    finish(
        &reporter,
        stored,
        by(&admin, &team.reason),
        &team.name,
        None,
    )
    .await
}

fn by<'a>(admin: &'a Admin, reason: &'a Option<String>) -> Decider<'a> {
    admin.because(given_reason(reason).unwrap_or("brama teams"))
}

async fn finish(
    reporter: &Reporter,
    stored: Stored,
    by: Decider<'_>,
    name: &str,
    budget: Option<Budget>,
) -> TeamResult {
    let detail = budget.map(|budget| json!(budget).to_string());
    reporter.store.journal(Decision {
        kind: "team_budget",
        about: json!({ "team": name }),
        by,
        result: budget.map_or("removed", |_| "set"),
        detail: detail.as_deref(),
    });
    reporter.store.durable().await;
    stored.ensure_applied()?;
    Ok(Json(TeamList::new(reporter)))
}
