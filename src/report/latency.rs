//! How fast each route and account answers, from the newest requests in the log.

use std::{cmp::Reverse, collections::BTreeMap};

use brama_store::LogEntry;
use serde::Serialize;
use utoipa::ToSchema;

use crate::dispatch::{SERVED, SETTLED};

#[derive(Serialize, ToSchema)]
pub struct LatencyReport {
    ok: bool,
    /// How many requests were read.
    requests: usize,
    /// When the oldest of them ended.
    oldest_at_ms: Option<i64>,
    /// Older requests match too.
    has_more: bool,
    /// The slowest first.
    routes: Vec<RouteLatency>,
}

#[derive(Serialize, ToSchema)]
struct RouteLatency {
    route: String,
    #[serde(flatten)]
    latency: Latency,
    accounts: Vec<AccountLatency>,
}

#[derive(Serialize, ToSchema)]
struct AccountLatency {
    account: String,
    #[serde(flatten)]
    latency: Latency,
}

/// Of each request's last call. Its wait inside Brama, and its earlier calls, are left out.
#[derive(Serialize, ToSchema)]
struct Latency {
    requests: usize,
    /// They were refused or abandoned before any output, and have no time.
    unanswered: usize,
    /// Of streams.
    first_token: Option<Percentiles>,
    /// Of the answers that were not streamed.
    whole_answer: Option<Percentiles>,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, ToSchema)]
struct Percentiles {
    p50_ms: u64,
    p95_ms: u64,
}

type Entry = LogEntry<String>;

impl LatencyReport {
    /// `entries` are the newest first.
    pub fn new(entries: &[Entry], has_more: bool) -> Self {
        let called = entries
            .iter()
            .filter(|it| !it.texts.account.is_empty() && it.texts.result != SETTLED);
        let route = |(route, own): (&String, Vec<&Entry>)| {
            let account = |(account, own): (&String, Vec<_>)| AccountLatency {
                account: account.clone(),
                latency: Latency::of(&own),
            };
            let mut accounts =
                Vec::from_iter(group(own.iter().copied(), |it| &it.texts.account).map(account));
            accounts.sort_by_key(|it| it.latency.rank());
            RouteLatency {
                route: route.clone(),
                latency: Latency::of(&own),
                accounts,
            }
        };
        let mut routes = Vec::from_iter(group(called, |it| &it.texts.route).map(route));
        routes.sort_by_key(|it| it.latency.rank());
        Self {
            ok: true,
            requests: entries.len(),
            oldest_at_ms: entries.last().map(|it| it.figures.ended_at / 1000),
            has_more,
            routes,
        }
    }
}

impl Latency {
    fn of(entries: &[&Entry]) -> Self {
        let (mut first_tokens, mut whole_answers) = (Vec::new(), Vec::new());
        for LogEntry { texts, figures } in entries {
            let own = |micros: u64| micros.saturating_sub(figures.waited) / 1000;
            match figures.first_output {
                Some(at) => first_tokens.push(own(at)),
                None if texts.result == SERVED => whole_answers.push(own(figures.duration)),
                None => {}
            }
        }
        Self {
            requests: entries.len(),
            unanswered: entries.len() - first_tokens.len() - whole_answers.len(),
            first_token: Percentiles::of(first_tokens),
            whole_answer: Percentiles::of(whole_answers),
        }
    }

    /// One that has answered nothing is the slowest.
    fn rank(&self) -> impl Ord + use<> {
        Reverse((
            self.unanswered == self.requests,
            self.first_token,
            self.whole_answer,
        ))
    }
}

impl Percentiles {
    /// By the nearest rank, so each is a time that was seen.
    fn of(mut times: Vec<u64>) -> Option<Self> {
        times.sort_unstable();
        let at = |percent: usize| {
            times
                .get((times.len() * percent).div_ceil(100).checked_sub(1)?)
                .copied()
        };
        Some(Self {
            p50_ms: at(50)?,
            p95_ms: at(95)?,
        })
    }
}

fn group<'a>(
    entries: impl Iterator<Item = &'a Entry>,
    key: fn(&Entry) -> &String,
) -> impl Iterator<Item = (&'a String, Vec<&'a Entry>)> {
    let mut groups = BTreeMap::<_, Vec<_>>::new();
    for entry in entries {
        groups.entry(key(entry)).or_default().push(entry);
    }
    groups.into_iter()
}
