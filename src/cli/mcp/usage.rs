//! The `usage` tool. It shows the readings that the gateway has, and asks for no new ones.

use std::cmp::Reverse;

use brama_store::UsageRow;
use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;
use serde_json::{Value, json};

use super::{
    McpTool, ToolError,
    page::{self, Limit},
    pool,
};
use crate::{
    cli::{
        remote::Remote,
        usage_report::{self, Group},
    },
    report::Subscription,
};

#[derive(Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Usage {
    /// Only the account with this id.
    account: Option<String>,
    /// What tokens are grouped by; the model unless given.
    by: Option<Vec<Group>>,
    /// How far back tokens are counted, to the hour, such as `6h` or `30d`; `24h` unless given.
    since: Option<String>,
    limit: Limit,
    /// The `next_offset` of the page before; it moves both lists.
    offset: usize,
}

impl McpTool for Usage {
    const NAME: &str = "usage";
    const DESCRIPTION: &str = "How full each account's plan windows were when last read, fullest \
        first, and the calls and tokens that went through the gateway, newest and largest first. \
        A null used_fraction is unknown, not zero; a stale reading may be out of date.";

    async fn answer(self, gateway: &Remote) -> Result<Value, ToolError> {
        let mut accounts = pool::fetch(gateway, None, self.account.as_deref())
            .await?
            .subscriptions;
        let without_windows = accounts
            .extract_if(.., |account| account.limits.is_empty())
            .count();
        accounts.sort_by(|a, b| fullest(b).total_cmp(&fullest(a)));

        let since = self.since.as_deref().unwrap_or("24h");
        let rows = self.tokens(gateway, since).await?;
        let sum = |count: fn(&UsageRow) -> u64| rows.iter().map(count).fold(0, u64::saturating_add);
        Ok(json!({
            "plan_windows": page::of(&accounts, self.offset, self.limit, windows),
            "accounts_without_windows": without_windows,
            "since": page::shortened(since.into()),
            "totals": {
                "requests": sum(|row| row.measured.requests),
                "failures": sum(|row| row.measured.failures),
                "input_tokens": sum(|row| row.measured.input_tokens),
                "cached_tokens": sum(|row| row.cached_tokens),
                "output_tokens": sum(|row| row.measured.output_tokens),
                "unmeasured_calls": sum(|row| row.measured.unmeasured_calls),
            },
            "tokens": page::of(&rows, self.offset, self.limit, |row| json!(row)),
        }))
    }
}

impl Usage {
    async fn tokens(&self, gateway: &Remote, since: &str) -> Result<Vec<UsageRow>, ToolError> {
        let asked = self
            .by
            .as_deref()
            .unwrap_or(&[Group::Model])
            .iter()
            .copied();
        let groups = asked.chain(self.account.as_ref().map(|_| Group::Account));
        let mut rows = usage_report::fetch(gateway, groups, since).await?.rows;
        rows.retain(|row| self.account.is_none() || row.account == self.account);
        rows.sort_by_key(|row| {
            let tokens = row
                .measured
                .input_tokens
                .saturating_add(row.measured.output_tokens);
            Reverse((row.at_ms, tokens))
        });
        Ok(rows)
    }
}

fn fullest(account: &Subscription) -> f64 {
    let known = account
        .limits
        .iter()
        .filter_map(|limit| limit.used_fraction);
    known.fold(0.0, f64::max)
}

fn windows(account: &Subscription) -> Value {
    json!({
        "account": account.id,
        "provider": account.provider,
        "stale": account.stale,
        "limits": account.limits,
    })
}
