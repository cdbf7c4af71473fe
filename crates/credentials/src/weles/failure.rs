//! Each shape in which Weles says no, as one kind of failure. Process output is never read.

use brama_actors::SignInFailure;
use brama_providers::client;
use http::StatusCode;
use serde_json::Value;

use super::Weles;

pub(super) fn unreachable(stage: &str, error: reqwest::Error) -> SignInFailure {
    let detail = format!("Weles could not be reached: {}", client::cause(error));
    SignInFailure::new("weles_unreachable", stage, detail)
}

/// No browser has started, so it is never final.
pub(super) fn of_resolve(weles: &Weles, status: StatusCode, answer: &Value) -> SignInFailure {
    let said = Some(&answer["failure"])
        .filter(|failure| failure.is_object())
        .unwrap_or(answer);
    let code = weles.slug(&said["code"]).or(weles.slug(&said["error"]));
    let words = weles
        .words(&said["message"])
        .or_else(|| weles.words(&said["error"]));
    let stage = weles.slug(&said["stage"]).unwrap_or("identity");
    refusal(
        code.unwrap_or("account_resolution_refused_unnamed"),
        stage,
        words,
        status,
    )
}

impl Weles {
    /// A `result` line or a buffered body that is not a success.
    pub fn failure_of_run(
        &self,
        status: StatusCode,
        result: &Value,
        last_stage: Option<&str>,
    ) -> SignInFailure {
        let failure = &result["failure"];
        if let Some(code) = self.slug(&failure["code"]) {
            let stage = self
                .slug(&failure["stage"])
                .or(last_stage)
                .unwrap_or("weles_response");
            return SignInFailure {
                is_final: failure["retryable"] == false && failure["browser_started"] != false,
                ..refusal(code, stage, self.words(&failure["message"]), status)
            };
        }
        let stage = self.slug(&result["stage"]).unwrap_or("weles_response");
        let words = ["message", "detail", "error"]
            .iter()
            .find_map(|field| self.words(&result[field]));
        match self.slug(&result["error"]) {
            // Refused at admission, or no run could be launched: nothing has touched the account.
            Some(code) => refusal(code, stage, words, status),
            None => SignInFailure {
                is_final: status.is_success(),
                ..refusal("weles_response_incomplete", stage, words, status)
            },
        }
    }
}

fn refusal(code: &str, stage: &str, words: Option<String>, status: StatusCode) -> SignInFailure {
    let words = words.unwrap_or_else(|| "it gave no reason".into());
    SignInFailure {
        status: (!status.is_success()).then_some(status.as_u16()),
        ..SignInFailure::new(
            code,
            stage,
            format!("Weles refused at stage {stage}: {words}"),
        )
    }
}
