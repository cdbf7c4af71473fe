//! What a usage report is asked for: the same in the API, in `brama keys usage` and over MCP.

use std::ops::Range;

use brama_actors::Refusal;
use brama_store::{Grouping, HOUR_MS, Period, UsageFilter};
use jiff::Timestamp;
use rmcp::schemars::{self, JsonSchema};
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::{IntoParams, ToSchema};

use crate::quantity::{self, QuantityError};

const COUNTS: [&str; 13] = [
    "requests",
    "failures",
    "input_tokens",
    "cached_tokens",
    "output_tokens",
    "unmeasured_calls",
    "answered",
    "abandoned",
    "unfinished",
    "cache_write_tokens",
    "cost_usd",
    "unpriced_calls",
    "plan_value_usd",
];

#[derive(Clone, Default, Serialize, Deserialize, IntoParams, clap::Args)]
#[serde(deny_unknown_fields)]
#[into_params(parameter_in = Query)]
pub struct UsageQuery {
    /// Any of client, team, tag, model and account, and one of hour, day, week and month, with
    /// commas between
    #[arg(skip)]
    pub by: Option<String>,
    /// From how long ago or from when, such as 7d or 2026-12-01
    #[arg(long, value_name = "WHEN")]
    pub since: Option<String>,
    /// Up to how long ago or to when; a date counts in full
    #[arg(long, value_name = "WHEN")]
    pub until: Option<String>,
    /// Only this client
    #[arg(long, value_name = "NAME")]
    pub client: Option<String>,
    /// Only this team
    #[arg(long, value_name = "NAME")]
    pub team: Option<String>,
    /// Only calls with this tag
    #[arg(long)]
    pub tag: Option<String>,
    /// Only this provider/model
    #[arg(long, value_name = "ROUTE")]
    pub model: Option<String>,
    /// Only this account
    #[arg(long, value_name = "ID")]
    pub account: Option<String>,
    #[arg(skip)]
    #[param(inline)]
    pub format: Option<Format>,
}

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "lowercase")]
pub enum Format {
    Json,
    Csv,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize, JsonSchema, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Group {
    Client,
    Team,
    Tag,
    Model,
    Account,
    Hour,
    Day,
    Week,
    Month,
}

/// A query that has been checked.
pub struct UsageRequest {
    pub(super) groups: Vec<Group>,
    pub(super) filter: UsageFilter,
    /// In milliseconds. An hour counts if it begins within this.
    pub(super) span: Range<i64>,
    pub format: Format,
}

impl Group {
    pub const fn name(self) -> &'static str {
        match self {
            Self::Client => "client",
            Self::Team => "team",
            Self::Tag => "tag",
            Self::Model => "model",
            Self::Account => "account",
            Self::Hour => "hour",
            Self::Day => "day",
            Self::Week => "week",
            Self::Month => "month",
        }
    }

    pub fn list(groups: &[Self]) -> String {
        Vec::from_iter(groups.iter().map(|group| group.name())).join(",")
    }

    /// The stretch of time that one read covers, for a group by time.
    const fn period(self) -> Option<Period> {
        match self {
            Self::Hour | Self::Day => Some(Period::Day),
            Self::Week => Some(Period::Week),
            Self::Month => Some(Period::Month),
            _ => None,
        }
    }
}

impl UsageQuery {
    pub fn check(self) -> Result<UsageRequest, Refusal> {
        let names = self
            .by
            .iter()
            .flat_map(|by| by.split(','))
            .filter(|name| !name.is_empty());
        let groups: Result<Vec<Group>, _> = names
            .map(|name| serde_json::from_value(json!(name)))
            .collect();
        let groups = groups
            .ok()
            .filter(|groups| groups.iter().filter_map(|it| it.period()).count() <= 1);
        let bad_groups =
            "`by` takes client, team, tag, model and account, and one of hour, day, week and month";
        let (since, until) = span(&self.since, &self.until)?;
        let filter = UsageFilter {
            client: self.client,
            team: self.team,
            tag: self.tag,
            model: self.model,
            account: self.account,
        };
        Ok(UsageRequest {
            groups: groups.ok_or_else(|| Refusal::bad_field("by", bad_groups))?,
            span: since.map_or(0, |at| at.as_millisecond() / HOUR_MS * HOUR_MS)
                ..until.map_or(i64::MAX, |at| at.as_millisecond()),
            format: self.format.unwrap_or(Format::Json),
            filter,
        })
    }
}

impl UsageRequest {
    /// Leaves out every hour up to and including the one that holds `at`.
    pub fn begin_after(&mut self, at: Timestamp) {
        let next_hour = (at.as_millisecond() / HOUR_MS + 1) * HOUR_MS;
        self.span.start = self.span.start.max(next_hour);
    }

    pub(super) fn grouping(&self) -> Grouping {
        let by = |group| self.groups.contains(&group);
        Grouping {
            hour: by(Group::Hour),
            client: by(Group::Client),
            team: by(Group::Team),
            tags: by(Group::Tag),
            model: by(Group::Model),
            account: by(Group::Account),
        }
    }

    pub(super) fn period(&self) -> Option<Period> {
        self.groups.iter().find_map(|group| group.period())
    }

    pub(super) fn columns(&self) -> Vec<&'static str> {
        self.groups
            .iter()
            .map(|group| group.name())
            .chain(COUNTS)
            .collect()
    }
}

/// Reads the parameters `since` and `until`.
pub(in crate::report) fn span(
    since: &Option<String>,
    until: &Option<String>,
) -> Result<(Option<Timestamp>, Option<Timestamp>), Refusal> {
    let read =
        |name, text: &Option<String>, parse: fn(&str) -> Result<Timestamp, QuantityError>| {
            let read = text.as_deref().map(parse).transpose();
            read.map_err(|error| Refusal::bad_field(name, format!("`{name}`: {error}")))
        };
    match (
        read("since", since, quantity::since)?,
        read("until", until, quantity::until)?,
    ) {
        (Some(since), Some(until)) if until <= since => Err(Refusal::bad_field(
            "until",
            "`until` must be later than `since`",
        )),
        span => Ok(span),
    }
}
