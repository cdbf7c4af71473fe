//! The `pool_status` tool.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    McpTool, ToolError,
    page::{self, Limit},
};
use crate::{
    cli::remote::Remote,
    report::{PoolReport, Subscription},
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PoolStatus {
    /// Only this provider's accounts.
    provider: Option<String>,
    /// Only the account with this id.
    account: Option<String>,
    /// Only accounts in this state: any key of the result's `states`.
    state: Option<String>,
    limit: Limit,
    /// The `next_offset` of the page before.
    offset: usize,
}

impl McpTool for PoolStatus {
    const NAME: &str = "pool_status";
    const DESCRIPTION: &str = "Which provider accounts can serve now, and for each that cannot: why, \
        until when, and whether a person must act. Counts the accounts by state, then lists those \
        that need a person first and the ready ones last.";

    async fn answer(self, gateway: &Remote) -> Result<Value, ToolError> {
        let PoolReport {
            ok,
            errors,
            subscriptions: mut accounts,
            unserved,
            left_out,
            ..
        } = fetch(gateway, self.provider.as_deref(), self.account.as_deref()).await?;
        let states = page::count_values(accounts.iter().map(|account| &account.state));
        accounts.retain(|account| {
            self.state
                .as_ref()
                .is_none_or(|state| account.state == *state)
        });
        accounts.sort_by_key(urgency);

        let errors_of = |id: Option<&str>| -> Value {
            let about = |error: &&Value| error["context"]["subscription"].as_str() == id;
            errors.iter().filter(about).cloned().collect()
        };
        let mut status =
            page::shortened(json!({ "ok": ok, "states": states, "errors": errors_of(None) }));
        for (name, list) in [("unserved", json!(unserved)), ("left_out", json!(left_out))] {
            if list != json!([]) {
                status[name] = page::shortened(list);
            }
        }
        status["accounts"] = page::of(&accounts, self.offset, self.limit, |account| {
            let mut row = json!(account);
            row["errors"] = errors_of(Some(&account.id));
            row
        });
        Ok(status)
    }
}

/// The pool report, with only the accounts that were asked for.
pub async fn fetch(
    gateway: &Remote,
    provider: Option<&str>,
    account: Option<&str>,
) -> Result<PoolReport, ToolError> {
    let mut report = gateway.pool().await?;
    report.subscriptions.retain(|row| {
        provider.is_none_or(|provider| row.provider == provider)
            && account.is_none_or(|id| row.id == id)
    });
    report
        .unserved
        .retain(|it| provider.is_none_or(|provider| it.provider == provider));
    if report.subscriptions.is_empty() && provider.or(account).is_some() {
        return Err(ToolError::no_such_account());
    }
    Ok(report)
}

fn urgency(account: &Subscription) -> u8 {
    match &*account.state {
        "retired" => 2,
        _ if account.needs_person.is_some() => 0,
        "ready" => 3,
        _ => 1,
    }
}
