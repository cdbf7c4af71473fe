//! Converts each of Weles's error shapes to a [`SignInFailure`]. Process output is never read.

use brama_actors::SignInFailure;
use brama_providers::client;
use http::StatusCode;
use serde_json::Value;

use super::Weles;

pub(super) fn unreachable(stage: &str, error: reqwest::Error) -> SignInFailure {
    let detail = format!("Weles could not be reached: {}", client::cause(error));
    SignInFailure::new("weles_unreachable", stage, detail)
}

/// A failed account lookup. No browser has started, so it is never final.
pub(super) fn of_resolve(weles: &Weles, status: StatusCode, answer: &Value) -> SignInFailure {
    let reported = Some(&answer["failure"])
        .filter(|failure| failure.is_object())
        .unwrap_or(answer);
    let code = weles
        .slug(&reported["code"])
        .or(weles.slug(&reported["error"]));
    let message = weles
        .message(&reported["message"])
        .or_else(|| weles.message(&reported["error"]));
    let stage = weles.slug(&reported["stage"]).unwrap_or("identity");
    refusal(
        code.unwrap_or("account_resolution_refused_unnamed"),
        stage,
        message,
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
                ..refusal(code, stage, self.message(&failure["message"]), status)
            };
        }
        let stage = self.slug(&result["stage"]).unwrap_or("weles_response");
        let message = ["message", "detail", "error"]
            .iter()
            .find_map(|field| self.message(&result[field]));
        match self.slug(&result["error"]) {
            // Refused at admission, or no run could be launched: nothing has touched the account.
            Some(code) => refusal(code, stage, message, status),
            None => SignInFailure {
                is_final: status.is_success(),
                ..refusal("weles_response_incomplete", stage, message, status)
            },
        }
    }
}

fn refusal(code: &str, stage: &str, message: Option<String>, status: StatusCode) -> SignInFailure {
    let message = message.unwrap_or_else(|| "it gave no reason".into());
    SignInFailure {
        status: (!status.is_success()).then_some(status.as_u16()),
        ..SignInFailure::new(
            code,
            stage,
            format!("Weles refused at stage {stage}: {message}"),
        )
    }
}
