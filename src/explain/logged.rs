//! A request as the request log shows it.

use brama_actors::RequestId;
use brama_protocol::Usd;
use brama_store::LogEntry;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

#[derive(Serialize, Deserialize, ToSchema)]
pub struct RequestRow {
    pub request_id: String,
    /// When it arrived.
    pub at_ms: i64,
    /// Null if it had no key that the gateway knows.
    pub client: Option<String>,
    pub team: Option<String>,
    pub tags: Vec<String>,
    /// The caller's name for its own user.
    pub user: Option<String>,
    pub conversation: Option<String>,
    pub endpoint: String,
    pub stream: bool,
    /// As the caller wrote it.
    pub model: Option<String>,
    /// The route and the account of its last call.
    pub route: Option<String>,
    pub account: Option<String>,
    pub attempts: u32,
    /// `served`, `settled`, `abandoned`, `running`, or the refusal's code.
    pub result: String,
    pub input_tokens: u64,
    pub cached_tokens: u64,
    pub cache_write_tokens: u64,
    pub output_tokens: u64,
    /// The provider did not state all the tokens, so they and the cost are estimates.
    pub estimated: bool,
    /// Null if the price is unknown.
    pub cost_usd: Option<Usd>,
    pub plan_value_usd: Usd,
    /// From its arrival until its last call began, or until its end if it made none.
    pub waited_ms: u64,
    /// From its arrival; null unless it streamed.
    pub first_token_ms: Option<u64>,
    pub duration_ms: u64,
    /// As `before`, it asks for the requests that ended before this one.
    pub cursor: i64,
}

impl From<LogEntry<String>> for RequestRow {
    fn from(LogEntry { texts, figures }: LogEntry<String>) -> Self {
        let texts = texts.map(|text| Some(text).filter(|text| !text.is_empty()));
        Self {
            request_id: RequestId::from_bytes(figures.id).to_string(),
            at_ms: figures.ended_at.saturating_sub_unsigned(figures.duration) / 1000,
            client: texts.client,
            team: texts.team,
            tags: texts
                .tags
                .iter()
                .flat_map(|tags| tags.split(','))
                .map(Into::into)
                .collect(),
            user: texts.user,
            conversation: texts.conversation,
            endpoint: format!("POST /v1{}", texts.endpoint.unwrap_or_default()),
            stream: figures.is_stream,
            model: texts.model,
            route: texts.route,
            account: texts.account,
            attempts: figures.attempts,
            result: texts.result.unwrap_or_default(),
            input_tokens: figures.input_tokens,
            cached_tokens: figures.cached_tokens,
            cache_write_tokens: figures.cache_write_tokens,
            output_tokens: figures.output_tokens,
            estimated: figures.is_estimated,
            cost_usd: figures.cost.map(Usd::from_nanos),
            plan_value_usd: Usd::from_nanos(figures.plan_value),
            waited_ms: figures.waited / 1000,
            first_token_ms: figures.first_output.map(|micros| micros / 1000),
            duration_ms: figures.duration / 1000,
            cursor: figures.ended_at,
        }
    }
}
