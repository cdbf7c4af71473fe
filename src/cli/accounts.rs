//! `brama accounts`.

use clap::Subcommand;

use super::{Options, Outcome, banner::NO_ACCOUNT, output, remote::Remote};
use crate::report::{PoolReport, Subscription};

#[derive(Subcommand)]
pub enum Command {
    /// Show each account's state, blocks and usage
    List,
}

pub async fn run(options: &Options, command: Command) -> Outcome {
    let remote = Remote::find(options)?;
    match command {
        Command::List => Ok(list(options, &remote.get("/v1/subscription-pool").await?)),
    }
}

fn list(options: &Options, report: &PoolReport) -> bool {
    if options.json {
        output::json(report);
    } else if report.subscriptions.is_empty() {
        output::print(NO_ACCOUNT);
    } else {
        let header = [
            "ACCOUNT",
            "PROVIDER",
            "STATE",
            "CALLS",
            "FAILED",
            "TOKENS IN",
            "OUT",
            "WHY",
        ];
        output::table(header, report.subscriptions.iter().map(row));
        for error in report
            .errors
            .iter()
            .filter_map(|error| error["detail"].as_str())
        {
            eprintln!("error: {}", output::inert(error));
        }
    }
    report.ok
}

fn row(account: &Subscription) -> [String; 8] {
    let state = match account.credential.state.as_str() {
        _ if account.quarantined_until_ms.is_some() => "quarantined",
        "active" if account.blocks.iter().any(|block| block.model.is_none()) => "blocked",
        "active" if !account.blocks.is_empty() => "partly blocked",
        "active" => "ready",
        other => other,
    };
    let blocks = account.blocks.iter().map(|block| {
        let what = block.model.as_deref().unwrap_or("every model");
        let until = output::upcoming(block.blocked_until_ms);
        format!("{what} until {until}: {}", block.reason)
    });
    let why: Vec<_> = account
        .credential
        .cause
        .clone()
        .into_iter()
        .chain(blocks)
        .collect();
    let measured = account.measured;
    [
        account.id.clone(),
        account.provider.clone(),
        state.into(),
        measured.requests.to_string(),
        measured.failures.to_string(),
        measured.input_tokens.to_string(),
        measured.output_tokens.to_string(),
        why.join("\n"),
    ]
}
