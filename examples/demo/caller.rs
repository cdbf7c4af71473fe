//! Calls the gateway over HTTP and prints what comes back.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};

use crate::Result;

pub struct Caller {
    http: reqwest::Client,
    url: String,
    client_key: String,
    admin_token: String,
}

impl Caller {
    /// Uses the secrets that the gateway generated into its state folder.
    pub fn new(url: &str, state: &Path) -> Result<Self> {
        let read = |name| std::fs::read_to_string(state.join(name));
        Ok(Self {
            http: reqwest::Client::builder().no_proxy().build()?,
            url: url.trim_end_matches('/').to_owned(),
            client_key: read("client.key")?.trim().to_owned(),
            admin_token: read("admin.token")?.trim().to_owned(),
        })
    }

    /// Sends one chat request and returns the wait that the gateway asked for, if any.
    pub async fn ask(&self, model: &str) -> Result<Duration> {
        let body = json!({"model": model, "messages": [{"role": "user", "content": "Hi"}]});
        let request = self.http.post(format!("{}/v1/chat/completions", self.url));
        let response = request
            .bearer_auth(&self.client_key)
            .json(&body)
            .send()
            .await?;
        let (status, headers) = (response.status(), response.headers().clone());
        let header = |name| headers.get(name).and_then(|value| value.to_str().ok());
        let answer: Value = response.json().await?;

        let shown = if status.is_success() {
            println!(
                "   {status}: {}",
                answer["choices"][0]["message"]["content"]
            );
            ["x-brama-account", "x-brama-attempts"].as_slice()
        } else {
            println!("   {status}: {answer}");
            [
                "retry-after",
                "x-should-retry",
                "x-brama-fixer",
                "x-brama-recovery",
            ]
            .as_slice()
        };
        for name in shown {
            if let Some(value) = header(*name) {
                println!("     {name}: {value}");
            }
        }
        Ok(Duration::from_secs(
            header("retry-after").map_or(Ok(0), str::parse)?,
        ))
    }

    /// Prints each account's line of the operator's report.
    pub async fn show_pool(&self, provider: &str) -> Result<()> {
        for account in self.accounts(provider).await? {
            let id = account["id"].as_str().unwrap_or_default();
            let block = &account["blocks"][0];
            match block["blocked_until_ms"].as_i64() {
                Some(until) => {
                    let until = jiff::Timestamp::from_millisecond(until)?;
                    println!(
                        "   report: {id} is blocked until {until:.0}: {}",
                        block["reason"]
                    );
                }
                None => println!("   report: {id} is ready"),
            }
        }
        Ok(())
    }

    /// Prints the stages of the sign-in of a provider's only account, until it ends.
    pub async fn follow_sign_in(&self, provider: &str) -> Result<()> {
        let mut shown = 0;
        loop {
            let account = self.accounts(provider).await?.pop().unwrap_or_default();
            let sign_in = &account["automatic_sign_in"];
            for stage in sign_in["stages"]
                .as_array()
                .into_iter()
                .flatten()
                .skip(shown)
            {
                println!("   report: stage {stage}");
                shown += 1;
            }
            if !sign_in["last_attempt"].is_null() {
                println!("   report: the sign-in ended as {}", sign_in["state"]);
                return Ok(());
            }
            tokio::time::sleep(Duration::from_millis(50)).await;
        }
    }

    async fn accounts(&self, provider: &str) -> Result<Vec<Value>> {
        let request = self.http.get(format!("{}/v1/subscription-pool", self.url));
        let response = request.bearer_auth(&self.admin_token).send().await?;
        let mut report: Value = response.error_for_status()?.json().await?;
        let mut accounts: Vec<Value> = serde_json::from_value(report["subscriptions"].take())?;
        accounts.retain(|account| account["provider"] == provider);
        Ok(accounts)
    }
}
