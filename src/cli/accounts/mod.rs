//! `brama accounts`.

mod add;
mod group;
mod list;
mod sign_in;
mod usage;

use clap::{Args, Subcommand};
use serde::Serialize;

use super::{Options, Outcome, login, output, remote::Remote};
use crate::report::ActionReport;

#[derive(Subcommand)]
pub enum Command {
    /// Show each account's state, blocks and usage
    List,
    /// Read what is left of each plan
    Usage,
    /// Add an account; its key or grant is read from stdin, or asked for
    Add(add::Addition),
    /// Sign in at a provider yourself, to add an account or renew one
    Login(login::Args),
    /// Remove an added account and its secret
    Remove(Target),
    /// Refresh a grant now
    Refresh(Target),
    /// Have Weles or the account's command sign it in, and show the stages
    SignIn(Target),
    /// Take an account out of service, keeping its credential
    Retire(group::Targets),
    /// Put a retired account back
    Reinstate(group::Targets),
    /// Lift an account's blocks, and give a refused key another try
    Unblock(group::Targets),
}

#[derive(Args, Serialize)]
pub struct Target {
    #[arg(value_name = "ID")]
    subscription_id: String,
    /// Kept in the journal
    #[arg(long)]
    reason: Option<String>,
}

pub async fn run(options: &Options, command: Command) -> Outcome {
    let remote = Remote::find(options)?;
    let report = match command {
        Command::List => {
            return Ok(list::show(
                options,
                &remote.get("/v1/subscription-pool").await?,
            ));
        }
        Command::Usage => {
            return Ok(usage::show(
                options,
                &remote.post("/v1/plan-usage", &()).await?,
            ));
        }
        Command::SignIn(target) => sign_in::follow(options, &remote, &target).await?,
        Command::Add(addition) => remote.act("add", &addition.with_secret()?).await?,
        Command::Login(args) => login::run(&remote, args).await?,
        Command::Remove(target) => remote.act("remove", &target).await?,
        Command::Refresh(target) => remote.act("refresh", &target).await?,
        Command::Retire(targets) => return group::run(options, &remote, "retire", targets).await,
        Command::Reinstate(targets) => {
            return group::run(options, &remote, "reinstate", targets).await;
        }
        Command::Unblock(targets) => return group::run(options, &remote, "unblock", targets).await,
    };
    Ok(show(options, &report))
}

fn show(options: &Options, report: &ActionReport) -> bool {
    if options.json {
        output::json(report);
    } else {
        let said = report
            .detail
            .clone()
            .unwrap_or_else(|| report.result.replace('_', " "));
        output::print(output::inert(&format!(
            "{}: {said}",
            report.subscription.id
        )));
    }
    report.ok
}
