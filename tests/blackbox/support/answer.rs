//! A response, and the checks that every served or refused request must pass.

use axum::http::HeaderMap;
use serde_json::Value;

use super::sse::{Event, events};
use super::{Chat, Dialect};

/// Each code's HTTP statuses, `type`, `retryable` and possible fixers.
fn contract(code: &str) -> (&[u16], &str, bool, &[&str]) {
    match code {
        "invalid_request" => (&[400, 404, 405], "request_error", false, &["caller"]),
        "context_length_exceeded" => (&[400], "request_error", false, &["caller"]),
        "unauthenticated" => (&[401], "authentication_error", false, &["caller"]),
        "budget_exhausted" => (&[402], "capacity_error", false, &["person"]),
        "client_rate_limited" => (&[429], "capacity_error", true, &["caller"]),
        "forbidden" => (&[403], "authorization_error", false, &["person"]),
        "subscription_not_found" => (&[404], "state_error", false, &["caller"]),
        "state_conflict" => (&[409], "state_error", false, &["caller"]),
        "request_too_large" => (&[413], "request_error", false, &["caller"]),
        "secure_transport_required" => (&[426], "transport_error", false, &["caller"]),
        "provider_rate_limited" | "subscription_unavailable" => {
            (&[429], "capacity_error", true, &["brama"])
        }
        "provider_quota_exhausted" | "provider_failure" => {
            (&[502], "provider_error", false, &["person"])
        }
        "subscription_reauthorization_required" => {
            (&[503], "authorization_error", true, &["brama", "person"])
        }
        "credential_unauthorized" => (&[503], "authorization_error", false, &["person"]),
        "dependency_unavailable" | "gateway_overloaded" => {
            (&[503], "dependency_error", true, &["brama"])
        }
        "dependency_timeout" => (&[504], "dependency_error", true, &["brama"]),
        _ => panic!("`{code}` is not in this table"),
    }
}

#[derive(Debug)]
pub struct Answer {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: String,
}

impl Answer {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.body).expect(&self.body)
    }

    pub fn events(&self) -> Vec<Event> {
        events(&self.body)
    }

    #[track_caller]
    pub fn request_id(&self) -> &str {
        let id = self.header("x-request-id").unwrap_or_default();
        assert!(
            !id.is_empty() && self.header("request-id") == Some(id),
            "{self:?}"
        );
        id
    }

    #[track_caller]
    pub fn served_by(&self, account: &str) -> &Self {
        let found = (self.status, self.header("x-brama-account"));
        assert_eq!(found, (200, Some(account)), "{:.600}", self.body);
        self.request_id();
        self
    }

    #[track_caller]
    pub fn after_attempts(&self, attempts: u64) -> &Self {
        assert_eq!(
            self.header("x-brama-attempts"),
            Some(&*attempts.to_string())
        );
        self
    }

    /// Checks the status, body and guidance that go with `code`.
    #[track_caller]
    pub fn refused(&self, code: &str) -> Refusal {
        let (_, _, retryable, _) = contract(code);
        let may_pass = match self.header("retry-after") {
            Some(seconds) => seconds.parse::<u64>().unwrap() <= 60,
            None => retryable && self.header("x-brama-fixer") != Some("person"),
        };
        self.refused_with_retry(code, may_pass && code != "dependency_timeout")
    }

    /// The same where `x-should-retry` depends on what else the walk met.
    #[track_caller]
    pub fn refused_with_retry(&self, code: &str, worth_retrying: bool) -> Refusal {
        let document = self.json();
        let refusal = Refusal {
            retry_after: self
                .header("retry-after")
                .map(|seconds| seconds.parse().unwrap()),
            should_retry: self.header("x-should-retry") == Some("true"),
            ..Refusal::read(&document, code)
        };
        assert_eq!(document.as_object().unwrap().len(), 1, "{self:?}");

        let (statuses, _, _, fixers) = contract(code);
        let header = |name| self.header(name).unwrap_or_default();
        assert!(statuses.contains(&self.status), "{self:?}");
        assert!(
            header("content-type").starts_with("application/json"),
            "{self:?}"
        );
        assert!(fixers.contains(&header("x-brama-fixer")), "{self:?}");
        assert!(!header("x-brama-recovery").is_empty(), "{self:?}");
        assert_eq!(
            header("x-should-retry"),
            worth_retrying.to_string(),
            "{self:?}"
        );
        self.request_id();
        refusal
    }

    /// Checks that a stream ends with the dialect's error event and claims no success.
    #[track_caller]
    pub fn broke_off(&self, dialect: Dialect, code: &str) -> Refusal {
        assert_eq!(self.status, 200, "{self:?}");
        assert!(!self.body.contains(dialect.terminator()), "{self:?}");
        let events = self.events();
        let last = events.last().expect(&self.body);
        assert_eq!(
            last.name.as_deref(),
            (dialect != Chat).then_some("error"),
            "{self:?}"
        );
        Refusal::read(&last.json(), code)
    }
}

#[derive(Debug)]
pub struct Refusal {
    pub message: String,
    pub attempts: Option<u64>,
    pub retry_after: Option<i64>,
    pub should_retry: bool,
}

impl Refusal {
    #[track_caller]
    fn read(document: &Value, code: &str) -> Self {
        let (_, kind, retryable, _) = contract(code);
        let error = &document["error"];
        assert_eq!(error["code"], code, "{document}");
        assert_eq!(error["type"], kind, "{document}");
        assert_eq!(error["retryable"], retryable, "{document}");
        let attempts = error["attempts"].as_u64();
        let keys = 4 + usize::from(attempts.is_some());
        assert_eq!(error.as_object().unwrap().len(), keys, "{document}");
        let message = error["message"].as_str().unwrap().to_owned();
        assert!(!message.is_empty(), "{document}");
        Self {
            message,
            attempts,
            retry_after: None,
            should_retry: false,
        }
    }

    #[track_caller]
    pub fn after_attempts(self, attempts: u64) -> Self {
        assert_eq!(self.attempts, Some(attempts), "{self:?}");
        self
    }

    #[track_caller]
    pub fn before_dispatch(self) -> Self {
        assert_eq!(self.attempts, None, "{self:?}");
        self
    }

    #[track_caller]
    pub fn says(self, words: &str) -> Self {
        assert!(
            self.message.contains(words),
            "`{words}` is missing from {self:?}"
        );
        self
    }
}
