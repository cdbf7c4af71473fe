//! Every refusal in `fixtures/provider-answers.json`, met alone and beside a healthy account.

use std::collections::BTreeMap;

use jiff::{Timestamp, fmt::rfc2822::DateTimePrinter};
use regex::{Captures, Regex};
use serde::Deserialize;

use crate::support::*;

const ROWS: &str = include_str!("fixtures/provider-answers.json");
/// 2026-01-01T00:00:00Z, when the rows are dated.
const DATED: i64 = 1_767_225_600;
/// The rows that name a window over all of the account's models.
const ACCOUNT_WIDE: [&str; 4] = [
    "claude-5h-window",
    "claude-both-windows",
    "codex-usage-window",
    "siwc-usage-limit",
];

#[derive(Clone, Copy, Debug, Deserialize, PartialEq)]
#[serde(rename_all = "snake_case")]
enum Class {
    RateLimit,
    BalanceSpent,
    Auth,
    Overloaded,
    ModelNotFound,
    ProviderFailure,
    ContextLength,
    InvalidRequest,
}

#[derive(Deserialize)]
struct Row {
    id: String,
    provider: String,
    status: u16,
    headers: BTreeMap<String, String>,
    body: Value,
    class: Class,
    reset_after_s: Option<i64>,
    #[serde(default)]
    by_words: bool,
}

/// The rows, with their instants moved as if they were dated `moment`.
fn rows(moment: Moment) -> Vec<Row> {
    let shift = moment.epoch_seconds() - DATED;
    let shifted = |then: Timestamp| Timestamp::from_second(then.as_second() + shift).unwrap();
    let instants = "(1767[0-9]{6})|(2026-01-01T[0-9:]{8}Z)|(Thu, 01 Jan 2026 [0-9:]{8} GMT)";
    let text = Regex::new(instants)
        .unwrap()
        .replace_all(ROWS, |found: &Captures| {
            if found.get(1).is_some() {
                (found[0].parse::<i64>().unwrap() + shift).to_string()
            } else if found.get(2).is_some() {
                shifted(found[0].parse().unwrap()).to_string()
            } else {
                let then = jiff::fmt::rfc2822::parse(&found[0]).unwrap().timestamp();
                DateTimePrinter::new()
                    .timestamp_to_rfc9110_string(&shifted(then))
                    .unwrap()
            }
        });
    serde_json::from_str(&text).unwrap()
}

impl Row {
    fn profile(&self) -> &str {
        match &*self.provider {
            "codex" | "chatgpt-siwc" => "openai",
            "claude-subscription" => "anthropic",
            "kimi" | "llama.cpp" | "vllm" | "any" => "openai-compatible",
            profile => profile,
        }
    }

    /// The class that status, codes and headers alone give.
    fn class(&self) -> Class {
        match (self.status, self.by_words) {
            (500.., _) => Class::Overloaded,
            (400, true) => Class::InvalidRequest,
            (403, true) => Class::ProviderFailure,
            (429, true) => Class::RateLimit,
            _ => self.class,
        }
    }

    fn code(&self) -> &'static str {
        match self.class() {
            Class::RateLimit => "provider_rate_limited",
            Class::BalanceSpent => "provider_quota_exhausted",
            Class::Auth => "subscription_reauthorization_required",
            Class::Overloaded => "dependency_unavailable",
            Class::ProviderFailure => "provider_failure",
            Class::ContextLength => "context_length_exceeded",
            Class::ModelNotFound | Class::InvalidRequest => "invalid_request",
        }
    }

    fn reply(&self) -> Reply {
        let body = self
            .body
            .as_str()
            .map_or_else(|| self.body.to_string(), str::to_owned);
        (self.headers.iter())
            .fold(Reply::status(self.status), |reply, (name, value)| {
                reply.header(name, value)
            })
            .send(body)
    }

    async fn ask(&self, client: &Client) -> Answer {
        let dialect = match (self.profile(), &*self.provider) {
            ("anthropic", _) => Messages,
            (_, "codex" | "chatgpt-siwc" | "azure-openai") => Responses,
            _ => Chat,
        };
        let route = format!("{}/m", self.id);
        match self.status {
            200 => client.stream(dialect, &route).answer().await,
            _ => client.ask(dialect, &route).await,
        }
    }

    /// The stated reset in seconds after `moment`.
    fn reset(&self, moment: Moment) -> Option<i64> {
        if self.id != "gemini-daily-quota" {
            return self.reset_after_s;
        }
        let now = Timestamp::from_second(moment.epoch_seconds()).unwrap();
        let pacific = now.in_tz("America/Los_Angeles").unwrap();
        let midnight = pacific.tomorrow().unwrap().start_of_day().unwrap();
        Some(midnight.timestamp().as_second() - moment.epoch_seconds())
    }

    fn assert_account(&self, report: &Report, refusal: &Refusal, moment: Moment) {
        let (seconds, model) = match self.class() {
            Class::RateLimit if ACCOUNT_WIDE.contains(&&*self.id) => (self.reset(moment), None),
            Class::RateLimit => (self.reset(moment), Some("m")),
            // OpenRouter's 402 may be about this request's `max_tokens`.
            Class::BalanceSpent if self.provider == "openrouter" => (None, None),
            Class::BalanceSpent => (self.reset(moment).or(Some(900)), None),
            Class::Auth => return assert_eq!(report.state(&self.id), "needs_reauthorization"),
            _ => return report.assert_healthy(&self.id),
        };
        let Some(seconds) = seconds else {
            assert_eq!(refusal.retry_after, None);
            assert_eq!(report.standing(&self.id), "degraded");
            return report.assert_healthy(&self.id);
        };
        moment.assert_remaining(refusal.retry_after, seconds);
        // A shorter block may be over before the report is read.
        if seconds > 30 {
            let block = report.block(&self.id);
            moment.assert_deadline(block.blocked_until_ms, seconds);
            assert_eq!(block.model.as_deref(), model);
            assert_eq!(block.quota_exhausted, self.class() == Class::BalanceSpent);
        }
    }
}

/// Starts one gateway with a provider for each row, checks every row and names all that fail.
async fn check_rows<F>(with_sibling: bool, check: impl Fn(Row, Client, Moment) -> F)
where
    F: Future<Output = ()> + Send + 'static,
{
    let (provider, mut setup) = (Provider::start(), Setup::new());
    let ids = rows(Moment::now());
    for row in &ids {
        let mut accounts = vec![row.id.clone()];
        accounts.extend(with_sibling.then(|| format!("{}-sibling", row.id)));
        setup = setup.provider(&row.id, &provider, row.profile(), &accounts);
    }
    let gateway = setup.start().await;

    let (moment, mut failed) = (Moment::whole_second(), Vec::new());
    for row in rows(moment) {
        provider.always(&row.id, row.reply());
        let id = row.id.clone();
        if tokio::spawn(check(row, Client::clone(&gateway), moment))
            .await
            .is_err()
        {
            failed.push(id);
        }
    }
    assert!(failed.is_empty(), "misread: {failed:?}");
}

#[tokio::test]
async fn each_answer_alone_gives_its_code_and_leaves_the_account_as_its_class_says() {
    check_rows(false, async |row, client, moment| {
        let refusal = row.ask(&client).await.refused(row.code()).after_attempts(1);
        row.assert_account(&client.report().await, &refusal, moment);
    })
    .await;
}

#[tokio::test]
async fn each_answer_moves_on_to_the_next_account_unless_the_request_is_at_fault() {
    check_rows(true, async |row, client, _| {
        let second_opinion = ["anthropic", "gemini", "xai"].contains(&row.profile());
        let stops = row.class() == Class::ContextLength
            || (row.class() == Class::InvalidRequest && !second_opinion);
        let answer = row.ask(&client).await;
        if stops {
            answer.refused(row.code()).after_attempts(1);
        } else {
            answer
                .served_by(&format!("{}-sibling", row.id))
                .after_attempts(2);
        }
    })
    .await;
}
