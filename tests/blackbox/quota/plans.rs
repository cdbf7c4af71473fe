//! Plan windows as providers state them, and as the gateway reports them.

use jiff::Timestamp;
use reqwest::Method;

use crate::support::*;

pub const USAGE: &str = "/usage";
pub const HOUR: i64 = 3600;
pub const DAY: i64 = 24 * HOUR;

#[derive(Clone, Copy)]
pub struct Window {
    pub percent: u32,
    pub resets_at: i64,
}

impl Window {
    pub fn new(percent: u32, seconds_left: i64) -> Self {
        Self {
            percent,
            resets_at: now_ms() / 1000 + seconds_left,
        }
    }

    pub fn instant(self) -> String {
        Timestamp::from_second(self.resets_at).unwrap().to_string()
    }

    pub fn codex(self, length: i64) -> Value {
        json!({"used_percent": self.percent, "limit_window_seconds": length,
               "reset_at": self.resets_at})
    }

    pub fn claude(self) -> Value {
        json!({"utilization": self.percent, "resets_at": self.instant()})
    }

    /// Adds the headers of Codex's `primary` or `secondary` window.
    pub fn on(self, reply: Reply, slot: &str, length: i64) -> Reply {
        (reply.header(&format!("x-codex-{slot}-used-percent"), self.percent))
            .header(&format!("x-codex-{slot}-window-minutes"), length / 60)
            .header(&format!("x-codex-{slot}-reset-at"), self.resets_at)
    }

    /// A Codex report with this as its only window, a weekly one.
    pub fn report(self) -> Reply {
        let windows = json!({"primary_window": self.codex(7 * DAY), "secondary_window": null});
        Reply::json(200, &json!({"plan_type": "plus", "rate_limit": windows}))
    }

    /// Codex's refusal until this window resets.
    pub fn refusal(self) -> Reply {
        let error = json!({"type": "usage_limit_reached", "message": "Plan window used up.",
                           "resets_at": self.resets_at});
        Reply::json(429, &json!({"error": error}))
    }
}

/// The provider `main`, whose usage report is at [`USAGE`].
pub fn metered(provider: &Provider, profile: &str, accounts: &[&str]) -> Setup {
    Setup::pool(provider, profile, accounts)
        .set(
            "providers.main.usage_url",
            format!("{}{USAGE}", provider.url),
        )
        .set("maintenance.interval", "1h")
}

impl Provider {
    /// Answers each account's request for its usage report.
    pub fn reports<const N: usize>(&self, replies: [(&'static str, Reply); N]) {
        let replies = std::collections::HashMap::from(replies);
        self.on_read(USAGE, move |read| replies[&*read.account].clone());
    }
}

impl Client {
    pub async fn plan_usage(&self) -> Report {
        let answer = self.admin(Method::POST, "/v1/plan-usage").answer().await;
        assert_eq!(answer.status, 200, "{answer:?}");
        Report(answer.json())
    }

    /// The first pool report in which the account has a reading.
    pub async fn until_read(&self, id: &str) -> Report {
        eventually(&format!("a reading of `{id}`"), async || {
            Some(self.report().await).filter(|report| !report.limits(id).is_empty())
        })
        .await
    }
}

impl Report {
    #[track_caller]
    pub fn limits(&self, id: &str) -> &[Value] {
        self.account(id)["limits"].as_array().unwrap()
    }

    #[track_caller]
    pub fn limit(&self, id: &str, limit_id: &str) -> &Value {
        let limits = self.limits(id);
        let found = limits.iter().find(|limit| limit["limit_id"] == limit_id);
        found.unwrap_or_else(|| panic!("no `{limit_id}` in {limits:?}"))
    }

    #[track_caller]
    pub fn stale(&self, id: &str) -> bool {
        self.account(id)["stale"].as_bool().unwrap()
    }

    #[track_caller]
    pub fn assert_window(&self, id: &str, limit_id: &str, window: Window) {
        let limit = self.limit(id, limit_id);
        let percent = limit["used_fraction"].as_f64().unwrap() * 100.0;
        assert!(
            (percent - f64::from(window.percent)).abs() < 1e-3,
            "{limit}"
        );
        assert_eq!(limit["resets_at_ms"], window.resets_at * 1000, "{limit}");
    }
}
