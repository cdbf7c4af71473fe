//! `brama accounts`.

mod add;
mod group;
mod list;
mod sign_in;
mod update;
mod usage;

use clap::{Args, Subcommand};
use serde::Serialize;

pub use self::add::SecretInputError;
use super::{CliError, Options, Outcome, login, output, remote::Remote};
use crate::report::ActionReport;

#[derive(Subcommand)]
pub enum Command {
    /// Show each account's state, blocks and usage
    List,
    /// Read what is left of each plan
    Usage,
    /// Add an account; its key or grant is read from stdin, or asked for
    Add(add::Addition),
    /// Replace an account's key or grant, or change its settings, keeping the rest
    Update(update::Update),
    /// Sign in at a provider yourself, to add an account or renew one
    Login(login::Args),
    /// Remove an added account and its secret, and revoke its grant
    Remove(Removal),
    /// Refresh a grant or a cloud identity now
    Refresh(AccountArgs),
    /// Have Weles or the account's command sign it in, and show the stages
    SignIn(AccountArgs),
    /// Cancel a running sign-in
    CancelSignIn(AccountArgs),
    /// Take an account out of service, keeping its credential
    Retire(group::GroupArgs),
    /// Put a retired account back
    Reinstate(group::GroupArgs),
    /// Lift an account's blocks, and give a refused key another try
    Unblock(group::GroupArgs),
}

#[derive(Args, Serialize)]
pub struct AccountArgs {
    /// The account
    #[arg(value_name = "ID")]
    subscription_id: String,
    /// Kept in the journal
    #[arg(long)]
    reason: Option<String>,
}

#[derive(Args, Serialize)]
pub struct Removal {
    #[command(flatten)]
    #[serde(flatten)]
    account: AccountArgs,
    /// Leave the grant valid at its provider
    #[arg(long)]
    keep_grant: bool,
}

pub async fn run(options: &Options, command: Command) -> Outcome {
    let remote = &Remote::find(options)?;
    let show = |report| Ok::<_, CliError>(show_action(options, &report));
    match command {
        Command::List => Ok(list::show(options, &remote.pool().await?)),
        Command::Usage => usage::run(options, remote).await,
        Command::Add(addition) => show(remote.act("add", &addition.with_secret()?).await?),
        Command::Update(update) => show(remote.act("update", &update.request()?).await?),
        Command::Login(args) => show(login::run(options, remote, args).await?),
        Command::Remove(args) => show(remote.act("remove", &args).await?),
        Command::Refresh(args) => show(remote.act("refresh", &args).await?),
        Command::SignIn(args) => show(sign_in::follow(options, remote, &args).await?),
        Command::CancelSignIn(args) => show(remote.act("cancel-sign-in", &args).await?),
        Command::Retire(args) => group::run(options, remote, "retire", args).await,
        Command::Reinstate(args) => group::run(options, remote, "reinstate", args).await,
        Command::Unblock(args) => group::run(options, remote, "unblock", args).await,
    }
}

fn show_action(options: &Options, report: &ActionReport) -> bool {
    options.show(report, |report| {
        let id = &report.subscription.id;
        let result = report.result.replace('_', " ");
        let message = report.detail.as_ref().unwrap_or(&result);
        output::print(output::sanitized(&format!("{id}: {message}")));
    });
    report.ok
}
