//! Sums of the hourly usage, for reports.

use std::ops::Range;

use sqlx::{AssertSqlSafe, Row as _, query, query_scalar};

use super::{Bucket, Store, Tally};
use crate::database::Row;

/// Format 2 knew no team, tag or price.
const ALL_HOURS: &str = "(
    SELECT hour, client, team, tags, model, account, requests, failures, abandoned, input_tokens,
        cached_tokens, cache_write_tokens, output_tokens, unmeasured_calls, unpriced_calls, cost,
        plan_value, unfinished
    FROM call_hours
    UNION ALL
    SELECT hour, client, '', '', model, account, requests, failures, 0, input_tokens,
        cached_tokens, 0, output_tokens, unmeasured_calls, requests, 0, 0, 0
    FROM usage_hours
) AS hours";

/// The parts of a [`Bucket`] that keep rows apart. The others come back empty.
#[derive(Clone, Copy, Default)]
pub struct Grouping {
    pub hour: bool,
    pub client: bool,
    pub team: bool,
    pub tags: bool,
    pub model: bool,
    pub account: bool,
}

#[derive(Clone, Default)]
pub struct UsageFilter {
    pub client: Option<String>,
    pub team: Option<String>,
    pub tag: Option<String>,
    pub model: Option<String>,
    pub account: Option<String>,
}

impl Store {
    /// The hours that begin within `span`, as far as they are written.
    pub async fn usage(
        &self,
        by: Grouping,
        filter: &UsageFilter,
        span: Range<i64>,
    ) -> sqlx::Result<Vec<(Bucket, Tally)>> {
        let texts = [
            (by.client, "client"),
            (by.team, "team"),
            (by.tags, "tags"),
            (by.model, "model"),
            (by.account, "account"),
        ];
        let texts = texts
            .map(|(is_kept, name)| if is_kept { name } else { "CAST('' AS TEXT)" })
            .join(", ");
        let hour = if by.hour { "hour" } else { "CAST(0 AS BIGINT)" };
        let sums = Tally::COLUMNS
            .map(|name| format!("CAST(SUM({name}) AS BIGINT)"))
            .join(", ");
        // A call that was counted early may have moved to another row.
        let mut conditions = String::from("hour >= $1 AND hour < $2 AND requests <> 0");
        let mut values = Vec::new();
        let tag = filter.tag.as_ref().map(|tag| format!(",{tag},"));
        for (column, wanted) in [
            ("client", &filter.client),
            ("team", &filter.team),
            ("tags", &tag),
            ("model", &filter.model),
            ("account", &filter.account),
        ] {
            let Some(wanted) = wanted else { continue };
            let place = format!("${}", values.len() + 3);
            conditions += " AND ";
            conditions += &match column {
                "tags" => self.readers.contains("(',' || tags || ',')", &place),
                _ => format!("{column} = {place}"),
            };
            values.push(wanted);
        }
        let sql = format!(
            "SELECT {hour}, {texts}, {sums} FROM {ALL_HOURS} WHERE {conditions} GROUP BY 1, 2, 3, 4, 5, 6"
        );
        let rows = query(AssertSqlSafe(sql)).bind(span.start).bind(span.end);
        let rows = values
            .into_iter()
            .fold(rows, |rows, value| rows.bind(value));
        rows.fetch_all(&self.readers)
            .await?
            .iter()
            .map(read)
            .collect()
    }

    /// The first hour within `span` that has any usage.
    pub async fn first_hour(&self, span: Range<i64>) -> sqlx::Result<Option<i64>> {
        let first = query_scalar(
            "SELECT COALESCE(MIN(hour), $2) FROM (
                 SELECT MIN(hour) AS hour FROM call_hours WHERE hour >= $1
                 UNION ALL SELECT MIN(hour) FROM usage_hours WHERE hour >= $1
             ) AS firsts",
        );
        let first: i64 = first
            .bind(span.start)
            .bind(span.end)
            .fetch_one(&self.readers)
            .await?;
        Ok(Some(first).filter(|first| span.contains(first)))
    }
}

fn read(row: &Row) -> sqlx::Result<(Bucket, Tally)> {
    let text = |nth| row.try_get::<&str, _>(nth);
    let bucket = Bucket {
        hour: row.try_get(0)?,
        client: text(1)?.into(),
        team: text(2)?.into(),
        tags: text(3)?.into(),
        model: text(4)?.into(),
        account: text(5)?.into(),
    };
    let mut counts = [0; Tally::COLUMNS.len()];
    for (nth, count) in counts.iter_mut().enumerate() {
        *count = row.try_get::<i64, _>(6 + nth)?.unsigned_abs();
    }
    Ok((bucket, Tally::from_columns(counts)))
}
