//! Retiring, reinstating or unblocking one account, or all of a provider's.

use clap::Args;
use serde::Serialize;
use serde_json::Value;

use super::list;
use crate::{
    cli::{Options, Outcome, output, remote::Remote},
    report::PoolReport,
};

#[derive(Args, Serialize)]
pub struct Targets {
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

pub async fn run(options: &Options, remote: &Remote, action: &str, targets: Targets) -> Outcome {
    let Some(provider) = &targets.provider else {
        return Ok(super::show(options, &remote.act(action, &targets).await?));
    };
    if targets.revision.is_none() {
        let mut pool: PoolReport = remote.get("/v1/subscription-pool").await?;
        pool.subscriptions
            .retain(|account| account.provider == *provider);
        match pool.revisions.get(provider) {
            None => eprintln!("error: provider '{provider}' has no account"),
            Some(revision) => {
                list::show(options, &pool);
                eprintln!(
                    "Nothing was changed. To {action} these {} accounts, add --revision {revision}",
                    pool.subscriptions.len()
                );
            }
        }
        return Ok(false);
    }
    let report: Value = remote
        .post(&format!("/v1/admin/subscription-pool/{action}"), &targets)
        .await?;
    let (count, result) = (
        report["subscriptions"].as_array().map_or(0, Vec::len),
        report["result"].as_str().unwrap_or_default(),
    );
    match options.json {
        true => output::json(&report),
        false => output::print(format!("{provider}: {count} accounts {result}")),
    }
    Ok(report["ok"] == true)
}
