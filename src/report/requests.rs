//! A search of the request log: the same in the API, in `brama requests` and over MCP.

use std::fmt::Display;

use brama_actors::{Kind, Refusal};
use brama_protocol::Usd;
use brama_store::{LogFilter, Texts};
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};
use utoipa::{IntoParams, ToSchema};

use super::usage::span;
use crate::{
    dispatch::{ABANDONED, RUNNING, SERVED, SETTLED},
    explain::RequestRow,
    quantity,
};

const DEFAULT_LIMIT: usize = 50;

#[derive(Clone, Default, Serialize, Deserialize, IntoParams, JsonSchema, clap::Args)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct RequestQuery {
    /// Only this client's
    #[arg(long, value_name = "NAME")]
    pub client: Option<String>,
    /// Only this team's
    #[arg(long, value_name = "NAME")]
    pub team: Option<String>,
    /// Only those with this tag
    #[arg(long)]
    pub tag: Option<String>,
    /// Only those that the caller sent for this user
    #[arg(long)]
    pub user: Option<String>,
    /// Only this conversation's
    #[arg(long, value_name = "ID")]
    pub conversation: Option<String>,
    /// Only those that asked for this name, or went to this provider/model
    #[arg(long)]
    pub model: Option<String>,
    /// Only those whose last call went to this provider/model
    #[arg(long)]
    pub route: Option<String>,
    /// Only those whose last call went to this account
    #[arg(long, value_name = "ID")]
    pub account: Option<String>,
    /// served, abandoned, running, a refusal's code, or refused for any refusal
    #[arg(long)]
    pub result: Option<String>,
    /// Only those that ended since then, such as 2h, 2026-12-01 or 2026-12-01T03:00:00Z
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
    /// Only those that ended until then; a date counts in full
    #[arg(long, value_name = "WHEN")]
    pub until: Option<String>,
    /// Only those that cost at least this, such as 0.50
    #[arg(long, value_name = "USD")]
    pub min_cost: Option<String>,
    /// Only those with at least this many input and output tokens, such as 100k
    #[arg(long, value_name = "N")]
    pub min_tokens: Option<String>,
    /// Only those that made at least this many calls
    #[arg(long, value_name = "N")]
    pub min_attempts: Option<u32>,
    /// Only those that took at least this long, such as 30s
    #[arg(long, value_name = "DURATION")]
    pub min_duration: Option<String>,
    /// Only streams whose first token took at least this long
    #[arg(long, value_name = "DURATION")]
    pub min_first_token: Option<String>,
    /// The most requests to show; 50 unless given
    #[arg(long, value_name = "N")]
    pub limit: Option<usize>,
    /// The next_cursor of the page before
    #[arg(skip)]
    pub before: Option<i64>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RequestLog {
    pub ok: bool,
    /// Those that the node which answers is running, newest first. Only the first page has them.
    pub running: Vec<RequestRow>,
    /// `limit` bounds that list too, and this counts them all.
    pub running_count: usize,
    /// Every node's, the last to end first.
    pub requests: Vec<RequestRow>,
    /// Null on the last page.
    pub next_cursor: Option<i64>,
}

impl RequestQuery {
    pub const MAX_LIMIT: usize = 10_000;

    pub fn limit(&self) -> usize {
        self.limit.unwrap_or(DEFAULT_LIMIT)
    }

    pub fn filter(self) -> Result<LogFilter, Refusal> {
        if !(1..=Self::MAX_LIMIT).contains(&self.limit()) {
            let message = format!("`limit` is from 1 to {} for one page", Self::MAX_LIMIT);
            return Err(Refusal::bad_field("limit", message));
        }
        let (since, until) = span(&self.since, &self.until)?;
        let until = until.map(|at| at.as_microsecond());
        let micros = |text: &str| humantime::parse_duration(text).map(|it| it.as_micros() as u64);
        let is_any_refusal = self.result.as_deref() == Some("refused");
        let mut results = [SERVED, SETTLED, ABANDONED, RUNNING, "refused"]
            .into_iter()
            .chain(Kind::ALL.map(Kind::code));
        if self
            .result
            .as_ref()
            .is_some_and(|wanted| results.all(|it| it != wanted))
        {
            let message = "`result` is served, abandoned, running, refused, or a refusal's code, such as budget_exhausted";
            return Err(Refusal::bad_field("result", message));
        }
        Ok(LogFilter {
            id: None,
            since: since.map_or(0, |at| at.as_microsecond()),
            before: until.into_iter().chain(self.before).min(),
            min_cost: least("min_cost", &self.min_cost, |text| {
                text.parse().map(Usd::nanos)
            })?,
            min_tokens: least("min_tokens", &self.min_tokens, quantity::count)?,
            min_duration: least("min_duration", &self.min_duration, micros)?,
            min_first_output: least("min_first_token", &self.min_first_token, micros)?,
            min_attempts: self.min_attempts.unwrap_or(0),
            not_results: if is_any_refusal {
                &[SERVED, SETTLED, ABANDONED, RUNNING]
            } else {
                &[]
            },
            texts: Texts {
                client: self.client,
                team: self.team,
                tags: self.tag,
                user: self.user,
                conversation: self.conversation,
                endpoint: None,
                model: self.model,
                route: self.route,
                account: self.account,
                result: self.result.filter(|_| !is_any_refusal),
            },
        })
    }
}

fn least<E: Display>(
    name: &str,
    text: &Option<String>,
    parse: impl Fn(&str) -> Result<u64, E>,
) -> Result<u64, Refusal> {
    let read = text.as_deref().map_or(Ok(0), parse);
    read.map_err(|error| Refusal::bad_field(name, format!("`{name}`: {error:.200}")))
}
