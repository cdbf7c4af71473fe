//! The requests in a batch and their results, in OpenAI's form and in Anthropic's.

use std::ops::Range;

use brama_actors::Refusal;
use bytes::Bytes;
use serde::Deserialize;

use super::{member, text_member};
use crate::{Endpoint, ScannedRequest, Summary, json, price::BATCH_TIER, summary::RawField};

pub struct BatchRequest {
    pub endpoint: Endpoint,
    pub body: ScannedRequest,
    /// Where the model's name is in the whole entry, with its quotes.
    pub model_at: Range<usize>,
}

impl BatchRequest {
    /// One line of OpenAI's input file.
    pub fn of_line(line: &str) -> Result<Self, Refusal> {
        let url = text_member(line, "url")?;
        let path = url.strip_prefix("/v1").unwrap_or(&url);
        let endpoint = Endpoint::V1.into_iter().find(|it| it.path() == path);
        let unserved =
            || Refusal::bad_field("url", "`url` is not a model endpoint that Brama serves");
        Self::read(line, "body", endpoint.ok_or_else(unserved)?)
    }

    /// One of Anthropic's `requests`.
    pub fn of_message(entry: &str) -> Result<Self, Refusal> {
        Self::read(entry, "params", Endpoint::Messages)
    }

    fn read(entry: &str, field: &'static str, endpoint: Endpoint) -> Result<Self, Refusal> {
        let missing = || Refusal::bad_field(field, format!("`{field}` is required"));
        let raw = member(entry, field)?.ok_or_else(missing)?;
        let body = ScannedRequest::new(Bytes::copy_from_slice(raw.as_bytes()))?;
        let start = json::range_of(entry, raw).start;
        let within = body.model_at().ok_or_else(missing)?;
        Ok(Self {
            endpoint,
            body,
            model_at: start + within.start..start + within.end,
        })
    }
}

pub enum BatchResult {
    Answered(Box<Summary>),
    /// It failed, expired or was cancelled, and is not billed.
    Unanswered,
}

#[derive(Debug, thiserror::Error)]
#[error("a line of the batch's results is not a result")]
pub struct UnreadableResult;

#[derive(Deserialize)]
struct ResultLine<'a> {
    #[expect(dead_code, reason = "a line without it is not a result")]
    custom_id: serde::de::IgnoredAny,
    #[serde(borrow, alias = "result")]
    response: Option<Outcome<'a>>,
}

#[derive(Deserialize)]
struct Outcome<'a> {
    #[serde(borrow, alias = "message")]
    body: RawField<'a>,
}

impl BatchResult {
    /// `endpoint` is the one that the batch's requests were for.
    pub fn read(line: &str, endpoint: Endpoint) -> Result<Self, UnreadableResult> {
        let line = json::parse_object::<ResultLine>(line).ok_or(UnreadableResult)?;
        let body = line.response.and_then(|outcome| outcome.body);
        let Some(mut summary) = body.and_then(|body| endpoint.codec().summarise(body.get())) else {
            return Ok(Self::Unanswered);
        };
        summary.billing.tier = Some(BATCH_TIER.into());
        Ok(Self::Answered(summary.into()))
    }
}

/// What is known of a batch's request before it has run.
pub fn unanswered() -> Summary {
    let mut summary = Summary::default();
    summary.billing.tier = Some(BATCH_TIER.into());
    summary
}
