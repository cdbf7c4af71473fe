//! `brama keys create`.

use std::{num::NonZeroU32, time::Duration};

use clap::Args;
use serde::Serialize;
use serde_json::Value;

use crate::{
    cli::{Options, Outcome, output, remote::Remote},
    clients::Period,
    config::parse_duration,
};

#[derive(Args, Serialize)]
pub struct NewKey {
    /// The client's name, as usage and logs will show it
    name: String,
    /// Allow only these routes and names; * stands for anything
    #[arg(long = "model", value_name = "PATTERN", value_delimiter = ',')]
    models: Option<Vec<String>>,
    /// Allow only these accounts
    #[arg(long = "account", value_name = "ID", value_delimiter = ',')]
    accounts: Option<Vec<String>>,
    /// Refuse requests past this rate
    #[arg(long, value_name = "N")]
    requests_per_minute: Option<NonZeroU32>,
    /// Input and output tokens together
    #[arg(long, value_name = "N")]
    token_budget: Option<u64>,
    /// When the budget starts again, in UTC
    #[arg(long, value_name = "PERIOD", default_value = "total")]
    budget_period: Period,
    /// Hold its requests this long for a cure, instead of refusing them
    #[arg(long, value_name = "DURATION", value_parser = parse_duration)]
    #[serde(with = "humantime_serde")]
    max_wait: Option<Duration>,
}

pub async fn run(options: &Options, remote: &Remote, new: &NewKey) -> Outcome {
    let created: Value = remote.post("/v1/admin/keys", new).await?;
    options.show(&created, |created| {
        let name = &new.name;
        eprintln!("This is the key of client '{name}'. It is not shown again.");
        output::print(created["key"].as_str().unwrap_or_default());
    });
    Ok(true)
}
