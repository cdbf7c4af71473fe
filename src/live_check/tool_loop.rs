//! Two streamed requests: one that makes the model call a tool, and one that gives it the result.

use std::time::Duration;

use brama_actors::{AccountId, Kind, Refusal};
use brama_protocol::{Price, ScannedRequest, Usd, frames::sse};
use futures_util::StreamExt;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use tokio::time::timeout;
use utoipa::ToSchema;

use super::{
    CallerDialect, LiveCheck,
    caller::{self, OUTPUT_TOKENS},
};
use crate::dispatch::ResponseBody;

const TIME_LIMIT: Duration = Duration::from_secs(170);
/// The prompt and the tool, with the instructions that providers add for tools.
const INPUT_TOKENS: u64 = 1000;
/// Far more than `OUTPUT_TOKENS` take, for a provider that ignores that limit.
const MAX_EVENTS: usize = 100_000;

#[derive(Serialize, Deserialize, ToSchema)]
#[serde(deny_unknown_fields)]
pub struct LoopRequest {
    pub model: String,
    pub dialect: CallerDialect,
    /// Only this account may serve it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[schema(value_type = Option<String>)]
    pub account: Option<AccountId>,
}

#[derive(Serialize, Deserialize, ToSchema)]
pub struct LoopResult {
    pub model: String,
    pub dialect: CallerDialect,
    pub ok: bool,
    /// The account that served last.
    pub account: Option<String>,
    /// Why it failed, in the provider's words if the provider refused.
    pub reason: Option<String>,
}

#[derive(Debug, thiserror::Error)]
enum Failure {
    #[error("{}: {}", .0.kind.code(), .0.callers_message())]
    Refused(#[from] Refusal),
    #[error("{code}: {message}")]
    Broken { code: String, message: String },
    #[error("the model answered, but did not call the tool")]
    NoCall,
    #[error("the answer went on past its output limit")]
    Endless,
    #[error("the loop did not end within {} seconds", TIME_LIMIT.as_secs())]
    TooSlow,
    #[error("after the tool's result, {0}")]
    AfterResult(Box<Self>),
}

/// The second request holds the first one's answer.
pub fn max_cost(price: &Price) -> Usd {
    let (loops, output) = (CallerDialect::ALL.len() as u64, u64::from(OUTPUT_TOKENS));
    price.estimate(loops * (2 * INPUT_TOKENS + output), loops * 2 * output)
}

impl LiveCheck {
    pub async fn tool_loop(&self, request: LoopRequest) -> LoopResult {
        let mut account = None;
        let both = async {
            let chat_limit = self
                .registry
                .snapshot()
                .chat_limit_field(request.model.split('/').next().unwrap_or_default());
            let mut body = caller::opening(request.dialect, &request.model, chat_limit);
            let events = self.ask(&request, &body, &mut account).await?;
            if !caller::answer_calls(request.dialect, &mut body, &events) {
                return Err(Failure::NoCall);
            }
            let ending = self.ask(&request, &body, &mut account).await;
            ending.map_err(|failure| Failure::AfterResult(failure.into()))
        };
        let failure = timeout(TIME_LIMIT, both)
            .await
            .unwrap_or(Err(Failure::TooSlow))
            .err();
        LoopResult {
            ok: failure.is_none(),
            reason: failure.map(|failure| self.reason(&failure, &request.model)),
            model: request.model,
            dialect: request.dialect,
            account,
        }
    }

    /// A caller is not told why a provider refused a credential, but an operator is.
    fn reason(&self, failure: &Failure, model: &str) -> String {
        let Failure::Refused(Refusal {
            kind: Kind::ReauthorizationRequired,
            ..
        }) = failure
        else {
            return failure.to_string();
        };
        let views = self.actors.accounts();
        let pool = views
            .iter()
            .filter(|view| model.split('/').next() == Some(&view.spec.provider));
        let causes =
            pool.filter_map(|view| Some(format!("{}: {}", view.spec.id, view.needs_repair()?)));
        causes
            .reduce(|all, next| format!("{all}; {next}"))
            .unwrap_or_else(|| failure.to_string())
    }

    /// The events of an answer that ended well.
    async fn ask(
        &self,
        request: &LoopRequest,
        body: &Value,
        account: &mut Option<String>,
    ) -> Result<Vec<Value>, Failure> {
        let body = ScannedRequest::for_model(body.to_string().into(), &request.model, true)?;
        let answer = self
            .dispatcher
            .clone()
            .for_operator(request.dialect.endpoint(), body, request.account.clone())
            .await?;
        *account = answer.receipt.map(|receipt| receipt.account.to_string());
        let mut events = Vec::<Value>::new();
        let ResponseBody::Events(mut pieces) = answer.content else {
            return Ok(events);
        };
        let mut frames = sse::Decoder::default();
        while let Some(piece) = pieces.next().await {
            frames.read_data(&piece, |data| {
                events.extend(serde_json::from_str::<Value>(data).ok())
            });
            if events.len() > MAX_EVENTS {
                return Err(Failure::Endless);
            }
        }
        // In every dialect a broken stream ends with the stable error object.
        let Some(error) = events
            .last()
            .map(|last| &last["error"])
            .filter(|it| it.is_object())
        else {
            return Ok(events);
        };
        let text = |field: &str| error[field].as_str().unwrap_or_default().into();
        Err(Failure::Broken {
            code: text("code"),
            message: text("message"),
        })
    }
}
