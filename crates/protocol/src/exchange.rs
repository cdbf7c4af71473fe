//! Prepares a caller's request for one provider, and converts that provider's answer back.

use brama_actors::RequestId;
use bytes::Bytes;
use http::HeaderMap;

use crate::{
    Destination, Dialect, Endpoint, ScannedRequest, StreamReader, Summary, TranslateError,
    UpstreamRequest,
    codec::session_headers,
    neutral::{answer::ResponseOptions, read::Dropped},
    reasoning::{self, Foreign},
    translate::{self, Render, Translation, stream_only},
    upstream::Body,
};

const FOREIGN_REASONING: &str = "foreign_reasoning";

pub struct CallerRequest<'a> {
    pub id: RequestId,
    pub endpoint: Endpoint,
    pub stream: bool,
    pub headers: &'a HeaderMap,
    pub body: &'a ScannedRequest,
}

pub struct Exchange {
    pub request: UpstreamRequest,
    /// The provider's endpoint.
    pub endpoint: Endpoint,
    pub provider_streams: bool,
    caller_dialect: Dialect,
    caller_streams: bool,
    asks_for_usage: bool,
    dropped: Dropped,
    /// Set when the request was translated.
    response_options: Option<ResponseOptions>,
}

impl Exchange {
    /// In the caller's own dialect nothing is parsed or copied, unless the provider needs it.
    pub fn new(caller: &CallerRequest<'_>, to: &Destination<'_>) -> Result<Self, TranslateError> {
        let codec = to.endpoint.dialect().codec();
        let mut dropped = Dropped::default();
        let mut asks_for_usage = false;
        let mut response_options = None;
        let mut request = if to.endpoint == caller.endpoint {
            let passed = codec.pass_request(caller.body, to);
            asks_for_usage = passed.asks_for_usage;
            codec.upstream_request(to, caller.headers, passed.body)
        } else {
            let from = caller.endpoint.dialect();
            let translated = translate::request(from, caller.body.bytes(), to, &mut dropped)?;
            response_options = Some(ResponseOptions {
                fallback_id: caller.id.to_string(),
                ..translated.response_options
            });
            // The caller's version and beta headers belong to its own dialect, so they are dropped.
            let headers = session_headers(caller.headers);
            codec.upstream_request(to, &headers, Body::of([translated.body]))
        };
        if to.quirks.requires_stream(to.endpoint)
            && let Some(json) =
                stream_only::conform(&request.body.joined(), to.quirks, &mut dropped)?
        {
            request.body = Body::of([json]);
        }
        Ok(Self {
            request,
            endpoint: to.endpoint,
            provider_streams: to.stream,
            caller_dialect: caller.endpoint.dialect(),
            caller_streams: caller.stream,
            asks_for_usage,
            dropped,
            response_options,
        })
    }

    /// The provider's answer is already in the caller's dialect.
    pub const fn passes_through(&self) -> bool {
        self.response_options.is_none()
    }

    /// The names of the request fields that were not sent to the provider.
    pub fn into_dropped(self) -> Vec<String> {
        self.dropped.0
    }

    /// Finds sealed reasoning that another account issued: any whose hash `is_own` rejects.
    pub fn foreign_reasoning(&self, is_own: impl Fn(u64) -> bool) -> Foreign {
        let body = &self.request.body;
        let mut hashes = body
            .pieces()
            .iter()
            .flat_map(|piece| reasoning::hashes(piece));
        if hashes.all(&is_own) {
            return Foreign::Nothing;
        }
        reasoning::foreign(&body.joined(), is_own)
    }

    pub fn drop_foreign_reasoning(&mut self, is_own: impl Fn(u64) -> bool) {
        if let Foreign::Removable(json) = self.foreign_reasoning(is_own) {
            self.request.body = Body::of([json.into()]);
            self.dropped.add(FOREIGN_REASONING);
        }
    }

    pub fn lacks_foreign_reasoning(&self) -> bool {
        self.dropped.0.iter().any(|what| what == FOREIGN_REASONING)
    }

    /// Reads the provider's buffered 200. `None` if the body is an error object, or is not an
    /// answer.
    pub fn summarise(&self, body: &[u8]) -> Option<Summary> {
        let codec = self.endpoint.dialect().codec();
        let mut summary = codec.summarise(std::str::from_utf8(body).ok()?)?;
        if codec.seals_reasoning() {
            summary.note_reasoning(body);
        }
        Some(summary)
    }

    /// The provider's whole answer as the caller gets it.
    pub fn answer(&self, body: Bytes, summary: &Summary) -> Result<Bytes, TranslateError> {
        let Some(response_options) = &self.response_options else {
            return Ok(body);
        };
        translate::answer(
            self.endpoint.dialect(),
            self.caller_dialect,
            &body,
            summary,
            response_options,
        )
    }

    /// `max_bytes` bounds an answer that has to be kept whole.
    pub fn stream_reader(&self, max_bytes: usize) -> StreamReader {
        let from = self.endpoint.dialect();
        let render: Option<Box<dyn Render>> = match self.response_options.clone() {
            Some(response_options) => Some(Box::new(Translation::new(
                from,
                self.caller_dialect,
                self.caller_streams,
                response_options,
                max_bytes,
            ))),
            None if !self.caller_streams => {
                Some(Box::new(stream_only::StreamCollector::new(max_bytes)))
            }
            None => None,
        };
        StreamReader::new(from.codec(), render, self.asks_for_usage)
    }
}
