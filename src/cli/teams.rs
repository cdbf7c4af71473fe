//! `brama teams`.

use brama_protocol::Usd;
use brama_store::Period;
use clap::{Args, Subcommand};
use serde::Serialize;
use serde_json::json;

use super::{Options, Outcome, input, output, remote::Remote};
use crate::{quantity, report::TeamList};

const PATH: &str = "/v1/admin/teams";

#[derive(Subcommand)]
pub enum Command {
    /// Show the teams, their keys and their spending
    List,
    /// Replace a team's budget, keeping what it has spent
    Set(TeamBudget),
    /// Remove a team's budget; its keys stay in the team
    Remove {
        /// The team
        name: String,
    },
}

#[derive(Args, Serialize)]
pub struct TeamBudget {
    /// The team
    name: String,
    /// What its keys may spend together in a period
    #[arg(long, value_name = "USD", required_unless_present = "token_budget")]
    budget_usd: Option<Usd>,
    /// The same in input and output tokens together, such as 5M
    #[arg(long, value_name = "N", value_parser = quantity::count)]
    token_budget: Option<u64>,
    /// When the budgets start again, in UTC
    #[arg(long, value_name = "PERIOD", default_value = "total", value_parser = input::period())]
    budget_period: Period,
}

pub async fn run(options: &Options, command: Command) -> Outcome {
    let remote = Remote::find(options)?;
    let teams = match command {
        Command::List => remote.get(PATH).await?,
        Command::Set(budget) => remote.post(PATH, &budget).await?,
        Command::Remove { name } => {
            remote
                .post(&format!("{PATH}/remove"), &json!({ "name": name }))
                .await?
        }
    };
    options.show(&teams, table);
    Ok(true)
}

fn table(list: &TeamList) {
    let rows = list.teams.iter().map(|team| {
        let it = &team.budget;
        let spent = output::spending(
            (it.spent_usd, it.budget_usd),
            (it.tokens_spent, it.token_budget),
            it.budget_period,
        );
        [it.name.clone(), team.clients.join(", "), spent]
    });
    output::table(["TEAM", "CLIENTS", "SPENT"], rows);
}
