//! `brama requests`.

use std::{collections::HashMap, time::Duration};

use brama_protocol::Usd;
use clap::Args;
use serde_json::json;

use super::{
    CliError, Options, Outcome, input, output,
    remote::{Remote, RemoteError},
};
use crate::{
    dispatch::RUNNING,
    explain::RequestRow,
    report::{RequestLog, RequestQuery, cells, csv},
};

const FOLLOW_EVERY: Duration = Duration::from_millis(500);
/// Each look goes back this many microseconds, since a fleet's nodes write with a delay.
const FOLLOW_OVERLAP: i64 = 5_000_000;
const NOTABLE_WAIT_MS: u64 = 100;
const HEADER: [&str; 11] = [
    "TIME", "REQUEST", "CLIENT", "ROUTE", "ACCOUNT", "RESULT", "IN", "OUT", "COST", "FIRST", "TOOK",
];
const COLUMNS: [&str; 24] = [
    "time",
    "request_id",
    "client",
    "team",
    "tags",
    "user",
    "conversation",
    "endpoint",
    "stream",
    "model",
    "route",
    "account",
    "attempts",
    "result",
    "input_tokens",
    "cached_tokens",
    "cache_write_tokens",
    "output_tokens",
    "estimated",
    "cost_usd",
    "plan_value_usd",
    "waited_ms",
    "first_token_ms",
    "duration_ms",
];

#[derive(Args)]
pub struct Search {
    #[command(flatten)]
    query: RequestQuery,
    /// Show only the requests that are running now
    #[arg(long, conflicts_with_all = ["result", "follow"])]
    running: bool,
    /// Show every request that matches
    #[arg(long, conflicts_with = "limit")]
    all: bool,
    /// Go on printing requests as they end
    #[arg(long, short, conflicts_with_all = ["until", "csv"])]
    follow: bool,
    /// Print them as CSV; this is every request that matches, unless --limit is given
    #[arg(long, conflicts_with = "json")]
    csv: bool,
}

pub async fn run(options: &Options, search: Search) -> Outcome {
    let remote = Remote::find(options)?;
    let mut query = search.query;
    let first_page = RequestQuery {
        limit: query.limit.map(|it| it.min(1)),
        ..query.clone()
    };
    first_page.filter().map_err(input::bad_flag)?;
    if search.running {
        query.result = Some(RUNNING.into());
    }
    if search.all || search.csv {
        query.limit.get_or_insert(usize::MAX);
    }
    if search.csv {
        output::write(&csv([COLUMNS.map(Into::into).into()]))?;
        let write = |page: RequestLog| {
            output::write(&csv(page
                .running
                .iter()
                .chain(&page.requests)
                .map(|row| cells(row, &COLUMNS))))
        };
        read_pages(&remote, query, |page| Ok(write(page)?)).await?;
    } else if search.follow {
        follow(options, &remote, query).await?;
    } else {
        let log = read(&remote, query).await?;
        options.show(&log, |log| {
            if log.requests.is_empty() && log.running.is_empty() {
                return eprintln!(
                    "No request matches. Names are matched whole, and in their case."
                );
            }
            output::table(
                HEADER,
                log.requests
                    .iter()
                    .rev()
                    .chain(log.running.iter().rev())
                    .map(row),
            );
            if log.next_cursor.is_some() || log.running_count > log.running.len() {
                eprintln!("There are more; --limit or --all shows them.");
            }
        });
    }
    Ok(true)
}

/// The facts of a request that its row has no room for.
pub fn describe(request: &RequestRow) {
    let estimated = if request.estimated {
        " (estimated)"
    } else {
        ""
    };
    let tokens = format!(
        "{} in, of which {} cached; {} out{estimated}",
        request.input_tokens, request.cached_tokens, request.output_tokens
    );
    let value = request.plan_value_usd;
    let on_plan = (value > Usd::ZERO).then(|| format!(", on a plan; by the token {value}"));
    let first = request
        .first_token_ms
        .map(|ms| format!(", to the first token {}", seconds(ms)));
    let was_called = request.attempts > 0;
    output::facts([
        ("team", request.team.clone()),
        (
            "tags",
            Some(request.tags.join(", ")).filter(|tags| !tags.is_empty()),
        ),
        ("user", request.user.clone()),
        ("session", request.conversation.clone()),
        ("tokens", was_called.then_some(tokens)),
        (
            "cost",
            was_called.then(|| output::cost(request.cost_usd) + &on_plan.unwrap_or_default()),
        ),
        (
            "waited",
            (request.waited_ms >= NOTABLE_WAIT_MS)
                .then(|| format!("{} in queues and failed calls", seconds(request.waited_ms))),
        ),
        (
            "took",
            was_called.then(|| seconds(request.duration_ms) + &first.unwrap_or_default()),
        ),
    ]);
}

async fn read_pages(
    remote: &Remote,
    mut query: RequestQuery,
    mut take: impl FnMut(RequestLog) -> Result<(), RemoteError>,
) -> Result<(), RemoteError> {
    let mut wanted = query.limit();
    loop {
        query.limit = Some(wanted.min(RequestQuery::MAX_LIMIT));
        let page: RequestLog = remote.search("/v1/admin/request-log", &query).await?;
        wanted = wanted.saturating_sub(page.requests.len());
        query.before = page.next_cursor;
        take(page)?;
        if wanted == 0 || query.before.is_none() {
            return Ok(());
        }
    }
}

async fn read(remote: &Remote, query: RequestQuery) -> Result<RequestLog, RemoteError> {
    let mut log = RequestLog {
        ok: true,
        running: Vec::new(),
        running_count: 0,
        requests: Vec::new(),
        next_cursor: None,
    };
    let add = |page: RequestLog| {
        log.running.extend(page.running);
        log.running_count += page.running_count;
        log.requests.extend(page.requests);
        log.next_cursor = page.next_cursor;
        Ok(())
    };
    read_pages(remote, query, add).await?;
    Ok(log)
}

async fn follow(
    options: &Options,
    remote: &Remote,
    mut query: RequestQuery,
) -> Result<(), CliError> {
    if !options.json {
        output::print(HEADER.join("  "));
    }
    let mut shown = HashMap::new();
    // Those before the first page were not asked for.
    let mut floor = None;
    loop {
        let log = read(remote, query.clone()).await?;
        let floor = *floor.get_or_insert(log.next_cursor.unwrap_or(0));
        for request in log.requests.iter().rev().filter(|it| it.cursor >= floor) {
            if shown
                .insert(request.request_id.clone(), request.cursor)
                .is_none()
            {
                let line = if options.json {
                    json!(request).to_string()
                } else {
                    output::sanitized(&row(request).join("  "))
                };
                output::write(format!("{line}\n").as_bytes())?;
            }
        }
        if let Some(since) = shown.values().max().map(|newest| newest - FOLLOW_OVERLAP) {
            shown.retain(|_, cursor| *cursor >= since);
            query.since = jiff::Timestamp::from_microsecond(since)
                .ok()
                .map(|at| at.to_string());
        }
        query.limit = Some(usize::MAX);
        tokio::time::sleep(FOLLOW_EVERY).await;
    }
}

fn row(request: &RequestRow) -> [String; 11] {
    let or_dash = |text: Option<&String>| text.cloned().unwrap_or("-".into());
    let waiting = (request.result == RUNNING && request.attempts == 0).then(|| " (waiting)".into());
    let about = if request.estimated { "~" } else { "" };
    let retried = (request.attempts > 1).then(|| format!(" ({} calls)", request.attempts));
    [
        output::instant(request.at_ms),
        request.request_id.clone(),
        or_dash(request.client.as_ref()),
        or_dash(request.route.as_ref().or(request.model.as_ref())),
        or_dash(request.account.as_ref()),
        request.result.clone() + &waiting.or(retried).unwrap_or_default(),
        format!("{about}{}", request.input_tokens),
        format!("{about}{}", request.output_tokens),
        request.cost_usd.map_or(output::cost(None), |cost| {
            format!("{about}{}", output::cost(Some(cost)))
        }),
        request.first_token_ms.map_or("-".into(), seconds),
        seconds(request.duration_ms),
    ]
}

fn seconds(milliseconds: u64) -> String {
    format!("{:.2}s", milliseconds as f64 / 1000.0)
}
