//! `brama keys`.

use std::{io, num::NonZeroU32};

use brama_actors::time::utc;
use clap::{Args, Subcommand};
use jiff::Timestamp;
use serde::Serialize;
use serde_json::{Value, json};

use super::{Options, Outcome, output, remote::Remote};
use crate::{
    clients::Period,
    report::{KeyList, KeyRow, UsageReport},
    store::UsageRow,
};

#[derive(Subcommand)]
pub enum Command {
    /// Make a client key, and print it this once
    Create(NewKey),
    /// Show the clients and their limits
    List,
    /// End a key at once
    Revoke { name: String },
    /// Show calls and tokens
    Usage {
        /// Any of client, model, account, and hour or day
        #[arg(long, default_value = "client,model,account")]
        by: String,
        #[arg(long, default_value = "30d", value_name = "DURATION")]
        since: String,
        #[arg(long, conflicts_with = "json")]
        csv: bool,
    },
}

#[derive(Args, Serialize)]
pub struct NewKey {
    name: String,
    /// Allow only these routes and names; * stands for anything
    #[arg(long = "model", value_name = "PATTERN")]
    models: Option<Vec<String>>,
    /// Allow only these accounts
    #[arg(long = "account", value_name = "ID")]
    accounts: Option<Vec<String>>,
    #[arg(long, value_name = "N")]
    requests_per_minute: Option<NonZeroU32>,
    /// Input and output tokens together
    #[arg(long, value_name = "N")]
    token_budget: Option<u64>,
    #[arg(long, value_name = "PERIOD", default_value = "total")]
    budget_period: Period,
    /// Hold its requests this long for a cure, instead of refusing them
    #[arg(long, value_name = "DURATION")]
    max_wait: Option<String>,
}

pub async fn run(options: &Options, command: Command) -> Outcome {
    let remote = Remote::find(options)?;
    match command {
        Command::Create(new) => {
            let created: Value = remote.post("/v1/admin/keys", &new).await?;
            if options.json {
                output::json(&created);
            } else {
                eprintln!(
                    "This is the key of client '{}'. It is not shown again.",
                    new.name
                );
                output::print(created["key"].as_str().unwrap_or_default());
            }
        }
        Command::List => list(options, &remote.get("/v1/admin/keys").await?),
        Command::Revoke { name } => list(
            options,
            &remote
                .post("/v1/admin/keys/revoke", &json!({ "name": name }))
                .await?,
        ),
        Command::Usage { by, since, csv } => {
            let report: UsageReport = remote
                .query("/v1/admin/usage", &[("by", &by), ("since", &since)])
                .await?;
            usage(options, &report, &by, csv)?;
        }
    }
    Ok(true)
}

fn list(options: &Options, list: &KeyList) {
    let row = |key: &KeyRow| {
        let (terms, all) = (&key.terms, || "all".to_owned());
        let accounts = terms
            .accounts
            .as_ref()
            .map(|ids| ids.iter().map(|id| &**id).collect::<Vec<_>>().join(", "));
        let budget = terms.token_budget.zip(key.tokens_spent);
        [
            key.name.clone(),
            if key.revoked {
                "revoked".into()
            } else {
                word(key.source)
            },
            terms
                .models
                .as_ref()
                .map_or_else(all, |models| models.join(", ")),
            accounts.unwrap_or_else(all),
            terms
                .requests_per_minute
                .map_or("-".into(), |rate| rate.to_string()),
            budget.map_or("-".into(), |(budget, spent)| {
                format!("{spent} of {budget} ({})", word(terms.budget_period))
            }),
        ]
    };
    match options.json {
        true => output::json(list),
        false => output::table(
            [
                "CLIENT",
                "KEY",
                "MODELS",
                "ACCOUNTS",
                "PER MINUTE",
                "TOKENS",
            ],
            list.keys.iter().map(row),
        ),
    }
}

fn word(variant: impl Serialize) -> String {
    json!(variant).as_str().unwrap_or_default().to_owned()
}

fn usage(options: &Options, report: &UsageReport, by: &str, as_csv: bool) -> io::Result<()> {
    const COUNTS: [&str; 6] = [
        "requests",
        "failures",
        "input_tokens",
        "cached_tokens",
        "output_tokens",
        "unmeasured_calls",
    ];
    let columns: Vec<_> = by
        .split(',')
        .filter(|name| !name.is_empty())
        .chain(COUNTS)
        .collect();
    let cells = |row: &UsageRow| {
        let fields = json!(row);
        let cell = |column: &&str| match (&fields[*column], row.at_ms) {
            (Value::String(name), _) => name.clone(),
            (Value::Null, Some(at)) => utc(Timestamp::from_millisecond(at).unwrap_or_default()),
            (count, _) => count.to_string(),
        };
        columns.iter().map(cell).collect::<Vec<_>>()
    };
    if options.json {
        output::json(report);
    } else if as_csv {
        let mut sheet = csv::Writer::from_writer(io::stdout());
        sheet.write_record(&columns)?;
        // A spreadsheet would run a name that starts like a formula.
        let as_text = |cell: String| {
            if cell.starts_with(['=', '+', '-', '@']) {
                format!("'{cell}")
            } else {
                cell
            }
        };
        report
            .rows
            .iter()
            .try_for_each(|row| sheet.write_record(cells(row).into_iter().map(as_text)))?;
        sheet.flush()?;
    } else {
        output::table(
            columns
                .iter()
                .map(|name| name.replace('_', " ").to_uppercase()),
            report.rows.iter().map(cells),
        );
    }
    Ok(())
}
