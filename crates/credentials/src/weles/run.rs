//! Follows one run's NDJSON stream to its result, rejoining it if the connection drops.

use std::{io, time::Duration};

use brama_actors::{Progress, SignInFailure};
use brama_providers::client;
use futures_util::TryStreamExt;
use http::{StatusCode, header};
use reqwest::Response;
use serde_json::Value;
use tokio::io::{AsyncBufReadExt, AsyncReadExt};
use tokio_util::io::StreamReader;

use super::{MAX_ANSWER, Resolved, failure};

/// The result line carries the browser process's whole output.
const MAX_LINE: u64 = 32 * 1024 * 1024;
const MAX_STAGES: usize = 128;
const REATTACHMENTS: usize = 2;
const PAUSE_BEFORE_REATTACHING: Duration = Duration::from_millis(250);

struct Follower<'a> {
    resolved: &'a Resolved,
    report: &'a (dyn Fn(&Progress) + Sync),
    progress: Progress,
    /// Events already shown; a run that is rejoined replays them.
    shown: usize,
}

pub(super) async fn follow(
    resolved: &Resolved,
    report: &(dyn Fn(&Progress) + Sync),
) -> Result<(), SignInFailure> {
    let mut follower = Follower {
        resolved,
        report,
        progress: Progress::default(),
        shown: 0,
    };
    let timeout = resolved.weles.timeout;
    match tokio::time::timeout(timeout, follower.follow()).await {
        Ok(ended) => ended,
        Err(_) => Err(follower.unconfirmed(&format!(
            "no result came within {}",
            humantime::format_duration(timeout)
        ))),
    }
}

impl Follower<'_> {
    async fn follow(&mut self) -> Result<(), SignInFailure> {
        let mut ended = self.attach().await;
        for _ in 0..REATTACHMENTS {
            if !matches!(&ended, Err(failure) if &*failure.code == SignInFailure::UNCONFIRMED) {
                break;
            }
            tokio::time::sleep(PAUSE_BEFORE_REATTACHING).await;
            match self.attach().await {
                // The run finished unseen and wrote the vault, which is what changes the revision.
                Err(failure)
                    if &*failure.code == "skarbiec_identity_changed"
                        && failure.status.is_some() =>
                {
                    return Ok(());
                }
                Err(failure) if &*failure.code == "weles_unreachable" => {}
                again => ended = again,
            }
        }
        ended
    }

    async fn attach(&mut self) -> Result<(), SignInFailure> {
        let response = match self.resolved.request("reauth").send().await {
            Ok(response) => response,
            Err(error) if error.is_connect() => {
                return Err(failure::unreachable("weles_request", error));
            }
            Err(error) => return Err(self.unconfirmed(&client::cause(error))),
        };
        let status = response.status();
        let kind = response.headers().get(header::CONTENT_TYPE);
        if kind.is_some_and(|kind| kind.as_bytes().starts_with(b"application/x-ndjson")) {
            let result = self
                .read_to_result(response)
                .await
                .map_err(|why| self.unconfirmed(why))?;
            return self.interpret_result(status, &result);
        }
        match client::json(response, MAX_ANSWER).await {
            Some(result) => self.interpret_result(status, &result),
            None => {
                let detail = format!(
                    "Weles answered HTTP {} with a body that is not JSON",
                    status.as_u16()
                );
                Err(SignInFailure::new(
                    "authentication_response_invalid",
                    "weles_response",
                    detail,
                ))
            }
        }
    }

    async fn read_to_result(&mut self, response: Response) -> Result<Value, &'static str> {
        let mut lines = StreamReader::new(response.bytes_stream().map_err(io::Error::other));
        let mut seen = 0;
        loop {
            let mut line = Vec::new();
            let read = (&mut lines)
                .take(MAX_LINE)
                .read_until(b'\n', &mut line)
                .await;
            if read.is_err() || !line.ends_with(b"\n") {
                return Err("the stream ended before the result");
            }
            if line.trim_ascii().is_empty() {
                continue;
            }
            let event: Value =
                serde_json::from_slice(&line).map_err(|_| "a line of the stream is not JSON")?;
            match event["event"].as_str() {
                Some("result") => return Ok(event),
                Some("admitted") if event["coalesced"] != true => self.shown = 0,
                Some("stage" | "operator_request") => {
                    seen += 1;
                    if seen > self.shown {
                        self.shown = seen;
                        self.show(&event);
                    }
                }
                _ => {}
            }
        }
    }

    fn show(&mut self, event: &Value) {
        let stage = self.resolved.weles.slug(&event["stage"]);
        let progress = &mut self.progress;
        progress.waiting_for = (event["event"] == "operator_request").then(|| {
            let instruction = self
                .resolved
                .weles
                .message(&event["request"]["instruction"]);
            instruction
                .as_deref()
                .unwrap_or("Weles waits for a person")
                .into()
        });
        if progress.stages.len() < MAX_STAGES {
            progress.stages.extend(stage.map(Into::into));
        }
        let account = &self.resolved.identity.subscription_id;
        match progress.waiting_for.as_deref() {
            Some(waiting_for) => {
                tracing::warn!(account, waiting_for, "credential_sign_in_progress")
            }
            None => tracing::info!(account, stage, "credential_sign_in_progress"),
        }
        (self.report)(progress);
    }

    fn interpret_result(&self, status: StatusCode, result: &Value) -> Result<(), SignInFailure> {
        if status != StatusCode::OK || result["ok"] != true {
            return Err(self
                .resolved
                .weles
                .failure_of_run(status, result, self.stage()));
        }
        if result["login_item"] != *self.resolved.identity.login_item {
            let detail = "Weles signed in with another login than the one it resolved";
            let failure = SignInFailure::new("weles_response_incomplete", "weles_response", detail);
            return Err(SignInFailure {
                is_final: true,
                ..failure
            });
        }
        Ok(())
    }

    fn stage(&self) -> Option<&str> {
        self.progress.stages.last().map(|stage| &**stage)
    }

    fn unconfirmed(&self, why: &str) -> SignInFailure {
        let stage = self.stage().unwrap_or("weles_response");
        let detail = format!("the run was last seen at stage {stage}: {why}");
        SignInFailure::new(SignInFailure::UNCONFIRMED, stage, detail)
    }
}
