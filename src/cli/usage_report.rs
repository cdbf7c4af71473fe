//! The gateway's usage report, grouped as a command or an MCP tool asks.

use rmcp::schemars::{self, JsonSchema};
use serde::Deserialize;

use super::remote::{Remote, RemoteError};
use crate::report::UsageReport;

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Group {
    Client,
    Model,
    Account,
    Hour,
    Day,
}

impl Group {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Model => "model",
            Self::Account => "account",
            Self::Hour => "hour",
            Self::Day => "day",
        }
    }
}

pub async fn fetch(
    remote: &Remote,
    by: impl Iterator<Item = Group>,
    since: &str,
) -> Result<UsageReport, RemoteError> {
    let by = by.map(Group::name).collect::<Vec<_>>().join(",");
    remote
        .query("/v1/admin/usage", &[("by", &*by), ("since", since)])
        .await
}
