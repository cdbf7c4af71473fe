//! Retiring, reinstating or unblocking one account, or all of a provider's.

use clap::Args;
use serde::Serialize;

use super::{list, show_action};
use crate::{
    cli::{CliError, Options, Outcome, output, remote::Remote},
    report::GroupReport,
};

#[derive(Args, Serialize)]
pub struct GroupArgs {
    /// The account
    #[arg(
        value_name = "ID",
        required_unless_present = "provider",
        conflicts_with = "provider"
    )]
    subscription_id: Option<String>,
    /// Act on all of this provider's accounts
    #[arg(long)]
    provider: Option<String>,
    /// The group as you counted it; without this, it is shown and nothing changes
    #[arg(long, requires = "provider")]
    revision: Option<String>,
    /// Kept in the journal
    #[arg(long)]
    reason: Option<String>,
}

pub async fn run(options: &Options, remote: &Remote, action: &str, args: GroupArgs) -> Outcome {
    let Some(provider) = &args.provider else {
        return Ok(show_action(options, &remote.act(action, &args).await?));
    };
    if args.revision.is_none() {
        return preview(options, remote, action, provider).await;
    }
    let path = format!("/v1/admin/subscription-pool/{action}");
    let report: GroupReport = remote.post(&path, &args).await?;
    options.show(&report, |report| {
        let count = if report.changed == 0 {
            report.subscriptions.len()
        } else {
            report.changed
        };
        output::print(format!(
            "{provider}: {} {}",
            output::counted(count, "account"),
            report.result
        ));
        report
            .detail
            .iter()
            .for_each(|detail| output::print(output::sanitized(detail)));
    });
    Ok(report.ok)
}

/// Shows the group, and the revision that confirms an action on it.
async fn preview(options: &Options, remote: &Remote, action: &str, provider: &str) -> Outcome {
    let mut pool = remote.pool().await?;
    let Some(revision) = pool.revisions.get(provider) else {
        return Err(CliError::NoAccountAt(provider.into()));
    };
    pool.subscriptions
        .retain(|account| account.provider == provider);
    list::show(options, &pool);
    let accounts = output::counted(pool.subscriptions.len(), "account");
    eprintln!("Nothing was changed. To {action} {accounts}, add --revision {revision}");
    Ok(false)
}
