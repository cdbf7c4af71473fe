//! Calls, tokens and cost, grouped as asked. A report by time is read and sent a period at a time,
//! so that none is too long to send whole.

mod query;

use std::{cmp::Reverse, collections::BTreeMap, ops::Range, sync::Arc};

use brama_protocol::Usd;
use brama_store::{Bucket, DbResult, Store, Tally};
use bytes::Bytes;
use futures_util::Stream;
use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::json;
use utoipa::ToSchema;

pub(super) use self::query::span;
pub use self::query::{Format, Group, UsageQuery, UsageRequest};
use super::{cells, csv};
use crate::catalog::RouteShare;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UsageReport {
    pub ok: bool,
    /// By time if they have one, and then the costliest first.
    pub rows: Vec<UsageRow>,
    /// Each call counts once, even if its tags put it in several rows.
    pub totals: UsageCounts,
    /// Where the count begins: `since`, moved back to the start of its hour. Null without `since`.
    #[serde(default)]
    pub since_ms: Option<i64>,
    /// In a report by model: how each alias that shares by weight splits new conversations now.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub splits: BTreeMap<String, Vec<RouteShare>>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct UsageRow {
    #[serde(flatten)]
    pub key: RowKey,
    #[serde(flatten)]
    pub counts: UsageCounts,
}

/// It has the fields that the report is grouped by. `team` and `tag` are empty for calls with none.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct RowKey {
    #[serde(skip_serializing_if = "Option::is_none")]
    pub at_ms: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub client: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub team: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub tag: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub account: Option<String>,
}

/// Its tokens and cost include the estimates for its unmeasured calls.
#[derive(Serialize, Deserialize, ToSchema)]
pub struct UsageCounts {
    /// Provider calls: the answered, the failed, the abandoned and the unfinished.
    pub requests: u64,
    pub answered: u64,
    pub failures: u64,
    /// The caller left before the answer ended.
    pub abandoned: u64,
    /// Streams that still run, or that a crash cut.
    pub unfinished: u64,
    pub input_tokens: u64,
    /// Also counted in `input_tokens`, as are `cache_write_tokens`.
    pub cached_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    /// Calls whose token counts the provider did not give in full.
    pub unmeasured_calls: u64,
    /// Calls with some or all of their cost unknown; that part is not in `cost_usd`.
    pub unpriced_calls: u64,
    /// Null if there are unpriced calls, and no other has cost anything.
    pub cost_usd: Option<Usd>,
    /// What the calls on plans would have cost by the token.
    pub plan_value_usd: Usd,
}

impl From<Tally> for UsageCounts {
    fn from(tally: Tally) -> Self {
        Self {
            requests: tally.requests,
            answered: tally
                .requests
                .saturating_sub(tally.failures + tally.abandoned + tally.unfinished),
            failures: tally.failures,
            abandoned: tally.abandoned,
            unfinished: tally.unfinished,
            input_tokens: tally.input_tokens,
            cached_tokens: tally.cached_tokens,
            cache_write_tokens: tally.cache_write_tokens,
            output_tokens: tally.output_tokens,
            unmeasured_calls: tally.unmeasured_calls,
            unpriced_calls: tally.unpriced_calls,
            cost_usd: (tally.cost > 0 || tally.unpriced_calls == 0)
                .then_some(Usd::from_nanos(tally.cost)),
            plan_value_usd: Usd::from_nanos(tally.plan_value),
        }
    }
}

impl UsageRequest {
    /// The body of a [`UsageReport`], or of its rows as CSV. The first piece follows the first read.
    pub fn body(
        self,
        store: Arc<Store>,
        splits: BTreeMap<String, Vec<RouteShare>>,
    ) -> impl Stream<Item = DbResult<Bytes>> {
        async_stream::try_stream! {
            store.flush().await;
            let columns = self.columns();
            let mut piece = match self.format {
                Format::Json => br#"{"ok":true,"rows":["#.to_vec(),
                Format::Csv => csv([columns.iter().map(|name| name.to_string()).collect()]),
            };
            let mut totals = Tally::default();
            let mut separator = "";
            let mut rest = self.span.clone();
            while let Some((at_ms, span)) = self.next_read(&store, &mut rest).await? {
                let sums = store.usage(self.grouping(), &self.filter, span).await?;
                sums.iter().for_each(|(_, tally)| totals.add(*tally));
                let rows = self.rows(at_ms, sums);
                match self.format {
                    Format::Csv => piece.extend(csv(rows.map(|row| cells(&row, &columns)))),
                    Format::Json => for row in rows {
                        piece.extend(std::mem::replace(&mut separator, ",").bytes());
                        piece.extend(serde_json::to_vec(&row).unwrap_or_default());
                    },
                }
                yield std::mem::take(&mut piece).into();
            }
            if self.format == Format::Json {
                piece.extend(format!(r#"],"totals":{}"#, json!(UsageCounts::from(totals))).bytes());
                let since = Some(self.span.start).filter(|start| *start > 0);
                piece.extend(format!(r#","since_ms":{}"#, json!(since)).bytes());
                if self.grouping().model && !splits.is_empty() {
                    piece.extend(format!(r#","splits":{}"#, json!(splits)).bytes());
                }
                piece.push(b'}');
            }
            yield piece.into();
        }
    }

    /// Takes the next period with any usage off `rest`, and returns when it began too.
    async fn next_read(
        &self,
        store: &Store,
        rest: &mut Range<i64>,
    ) -> DbResult<Option<(Option<i64>, Range<i64>)>> {
        let Some(first) = store.first_hour(rest.clone()).await? else {
            return Ok(None);
        };
        let around = self
            .period()
            .and_then(|period| period.around(Timestamp::from_millisecond(first).ok()?));
        rest.start = around.map_or(rest.end, |(_, next)| rest.end.min(next.as_millisecond()));
        Ok(Some((
            around.map(|(began, _)| began.as_millisecond()),
            first..rest.start,
        )))
    }

    fn rows(
        &self,
        at_ms: Option<i64>,
        sums: Vec<(Bucket, Tally)>,
    ) -> impl Iterator<Item = UsageRow> {
        let by = self.grouping();
        let mut rows = BTreeMap::<_, Tally>::new();
        for (bucket, tally) in &sums {
            for tag in bucket.tags.split(',') {
                let key = RowKey {
                    at_ms: if by.hour { Some(bucket.hour) } else { at_ms },
                    client: by.client.then(|| bucket.client.to_string()),
                    team: by.team.then(|| bucket.team.to_string()),
                    tag: by.tags.then(|| tag.into()),
                    model: by.model.then(|| bucket.model.to_string()),
                    account: by.account.then(|| bucket.account.to_string()),
                };
                rows.entry(key).or_default().add(*tally);
            }
        }
        let mut rows = Vec::from_iter(rows);
        rows.sort_by_key(|(key, tally)| (key.at_ms, Reverse((tally.cost, tally.plan_value))));
        rows.into_iter().map(|(key, tally)| UsageRow {
            key,
            counts: tally.into(),
        })
    }
}
