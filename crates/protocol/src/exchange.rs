//! Prepares a caller's request for one provider, and converts that provider's answer back.

use brama_actors::RequestId;
use bytes::Bytes;
use http::{HeaderMap, header::CONTENT_TYPE};
use jiff::Timestamp;

use crate::{
    Destination, Dialect, Endpoint, Parameters, ScannedRequest, StreamReader, Summary,
    TranslateError, UpstreamRequest,
    codec::session_headers,
    hints::{self, SentHint},
    hosted::{self, Hosted},
    items,
    neutral::{
        answer::ResponseOptions,
        read::{Dropped, Path, STORED},
    },
    reasoning::{self, Foreign},
    request::MAX_CONTAINERS,
    translate::{
        self, Render, StreamCollector, Translation,
        in_place::{self, Fitted},
    },
    upstream::Body,
};

const FOREIGN_REASONING: &str = "foreign_reasoning";

const STOP_FIELDS: [&str; 3] = ["stop", "stop_sequences", "generationConfig.stopSequences"];

const TOO_MANY: &str = "has more than 500,000 objects and arrays, which is too many to translate";

pub struct CallerRequest<'a> {
    pub id: RequestId,
    pub now: Timestamp,
    pub endpoint: Endpoint,
    pub stream: bool,
    pub headers: &'a HeaderMap,
    pub body: &'a ScannedRequest,
}

impl CallerRequest<'_> {
    fn complete(&self, options: ResponseOptions, to: &Destination<'_>) -> ResponseOptions {
        ResponseOptions {
            request_id: self.id.to_string(),
            model: to.model.into(),
            created: self.now.as_second().unsigned_abs(),
            ..options
        }
    }
}

/// What the provider keeps of an answer.
#[derive(Clone, Copy, Default)]
pub struct Storage {
    /// A later request may name the response or its items.
    pub is_stored: bool,
    /// It then lasts as long as its conversation does.
    pub is_in_conversation: bool,
    /// The provider goes on with it after the call has ended.
    pub is_background: bool,
}

/// One call to one provider: the request as it is sent, and how to turn the answer into the caller's.
pub struct Exchange {
    /// Before a cloud's wrapping, which [`Self::to_send`] adds.
    pub request: UpstreamRequest,
    /// The provider's endpoint.
    pub endpoint: Endpoint,
    pub provider_streams: bool,
    /// The caller's next request will go to the same provider, which can look this answer's items up.
    pub provider_keeps_items: bool,
    pub storage: Storage,
    hosted: Option<Hosted>,
    caller_dialect: Dialect,
    caller_streams: bool,
    choices: u32,
    /// Set when the request is a form.
    form_texts: Option<Bytes>,
    /// If Brama added a request for the usage event, the body without it.
    without_usage: Option<Body>,
    /// The caller did not write the request for this model, so its hints are Brama's to leave out.
    is_shaped: bool,
    dropped: Dropped,
    /// Set while the body is one that has been scanned, so that tracing does not read it again.
    scanned_parameters: Option<Parameters>,
    /// Set when the request was translated.
    response_options: Option<ResponseOptions>,
}

impl Exchange {
    /// Whether [`Self::new`] takes the whole request apart, to translate or to fit it.
    pub fn parses(endpoint: Endpoint, to: &Destination<'_>) -> bool {
        to.endpoint != endpoint
            || to.endpoint.is_conversation() && (to.is_chosen || to.quirks.is_partial)
    }

    /// For a named route in the caller's own dialect nothing is parsed or copied, unless the
    /// provider needs it.
    pub fn new(caller: &CallerRequest<'_>, to: &Destination<'_>) -> Result<Self, TranslateError> {
        let is_conversation = to.endpoint.is_conversation();

        let mut dropped = Dropped::default();
        let is_small_enough = caller.body.outline.containers <= MAX_CONTAINERS;
        let fitted = if to.endpoint != caller.endpoint {
            Fitted::NeedsTranslation
        } else if is_small_enough && Self::parses(caller.endpoint, to) {
            in_place::fit(caller.body, to, &mut dropped)?
        } else {
            Fitted::Unchanged
        };
        let mut exchange = match fitted {
            Fitted::Unchanged => Self::passing(caller, caller.body, to, dropped),
            Fitted::Changed(json) => {
                let unreadable = |_| Path::default().error("cannot be fitted to this model");
                let body = caller.body.with_body(json).map_err(unreadable)?;
                Self::passing(caller, &body, to, dropped)
            }
            Fitted::NeedsTranslation if is_small_enough => Self::translating(caller, to, dropped)?,
            Fitted::NeedsTranslation => return Err(Path::default().error(TOO_MANY)),
        };
        let quirks = to.quirks;
        exchange.hosted = Hosted::adapt(&mut exchange.request, to, &mut exchange.dropped)?;
        exchange.is_shaped = is_conversation && to.is_chosen
            || !exchange.passes_through()
            || exchange.hosted.is_some();
        exchange.provider_keeps_items = !exchange.is_shaped && !quirks.is_stateless;
        if to.endpoint == Endpoint::Responses && exchange.passes_through() && !quirks.is_stateless {
            exchange.storage = Storage {
                is_stored: caller.body.is_stored || caller.body.is_background,
                is_in_conversation: caller.body.conversation().is_some(),
                is_background: caller.body.is_background,
            };
        }
        let mut references = caller
            .body
            .turns()
            .filter(|_| to.endpoint == Endpoint::Responses)
            .into_iter()
            .flat_map(items::references);
        if references.any(|id| quirks.is_stateless || items::is_own_id(id)) {
            return Err(Path::of("input").error(STORED));
        }
        let has_rules = quirks.is_stateless
            || quirks.requires_stream(to.endpoint)
            || exchange.is_shaped && !quirks.refused_fields.is_empty();
        if has_rules
            && to.endpoint.medium().is_none()
            && let Some(json) =
                translate::conform(&exchange.request.body.joined(), to, &mut exchange.dropped)?
        {
            exchange.replace_body(Body::of([json]));
        }
        Ok(exchange)
    }

    fn passing(
        caller: &CallerRequest<'_>,
        body: &ScannedRequest,
        to: &Destination<'_>,
        dropped: Dropped,
    ) -> Self {
        let codec = to.endpoint.codec();
        let passed = codec.pass_request(body, to);
        let mut request = codec.upstream_request(to, caller.headers, passed.body);
        if let Some(form) = body.form() {
            request
                .headers
                .insert(CONTENT_TYPE, form.boundary.content_type());
        }
        Self {
            form_texts: body.form().map(|_| body.bytes().clone()),
            without_usage: passed.asks_for_usage.then(|| body.with_model(to.model)),
            scanned_parameters: Some(body.parameters),
            choices: body.choices(),
            ..Self::of(request, caller, to, dropped)
        }
    }

    fn translating(
        caller: &CallerRequest<'_>,
        to: &Destination<'_>,
        mut dropped: Dropped,
    ) -> Result<Self, TranslateError> {
        let from = caller.endpoint.dialect();
        let translated = translate::request(from, caller.body, to, &mut dropped)?;
        // The caller's version and beta headers are about its own request, so they are dropped.
        let headers = session_headers(caller.headers);
        let request = to.endpoint.dialect().codec().upstream_request(
            to,
            &headers,
            Body::of([translated.body]),
        );
        Ok(Self {
            response_options: Some(caller.complete(translated.response_options, to)),
            ..Self::of(request, caller, to, dropped)
        })
    }

    fn of(
        request: UpstreamRequest,
        caller: &CallerRequest<'_>,
        to: &Destination<'_>,
        dropped: Dropped,
    ) -> Self {
        Self {
            request,
            endpoint: to.endpoint,
            provider_streams: to.stream,
            provider_keeps_items: false,
            storage: Storage::default(),
            hosted: None,
            caller_dialect: caller.endpoint.dialect(),
            caller_streams: caller.stream,
            choices: 1,
            form_texts: None,
            without_usage: None,
            is_shaped: false,
            dropped,
            scanned_parameters: None,
            response_options: None,
        }
    }

    /// The memory that a call takes beside the caller's own body.
    pub fn copied_size(&self, original: &ScannedRequest) -> usize {
        if self.form_texts.is_some() {
            return 0;
        }
        let body = &self.request.body;
        let is_copy = |piece: &&Bytes| !original.bytes().as_ptr_range().contains(&piece.as_ptr());
        let copied: usize = body.pieces().iter().filter(is_copy).map(Bytes::len).sum();
        copied + self.hosted.as_ref().map_or(0, |_| body.size())
    }

    /// The JSON that a provider's error might quote.
    pub fn quotable(&self) -> Body {
        match &self.form_texts {
            Some(texts) => Body::of([texts.clone()]),
            None => self.request.body.clone(),
        }
    }

    /// The request as the provider gets it.
    pub fn to_send(&self) -> UpstreamRequest {
        self.wrapped(self.endpoint, self.request.clone())
    }

    fn wrapped(&self, endpoint: Endpoint, request: UpstreamRequest) -> UpstreamRequest {
        match &self.hosted {
            Some(hosted) => hosted.wrap(endpoint, request),
            None => request,
        }
    }

    fn replace_body(&mut self, body: Body) {
        self.request.body = body;
        self.scanned_parameters = None;
    }

    /// The hints that Brama may leave out: all in a request that it shaped, and otherwise only
    /// what it added.
    pub fn hints(&self) -> Vec<SentHint> {
        if !self.is_shaped && self.without_usage.is_none() {
            return Vec::new();
        }
        let mut sent = hints::sent(
            &self.request.body.joined(),
            self.endpoint.dialect().codec().hints(),
        );
        sent.retain(|hint| self.is_shaped || hint.field == "stream_options");
        if let Some(hosted) = &self.hosted {
            hosted.add_hints(&mut sent);
        }
        sent
    }

    /// Whether it names a cache or an uploaded file of Google's, which only one project can read.
    pub fn names_project_data(&self) -> bool {
        if self.endpoint.dialect() != Dialect::Gemini {
            return false;
        }
        let body = self.request.body.joined();
        let has = |marks: [&str; 2]| {
            marks
                .iter()
                .any(|mark| memchr::memmem::find(&body, mark.as_bytes()).is_some())
        };
        // Inside a string these quotes would be escaped.
        has([r#""cachedContent""#, r#""cached_content""#])
            || has([r#""fileUri""#, r#""file_uri""#]) && has(["files/", r#""gs:"#])
    }

    /// Whether a provider's `param` points into a field that the request has.
    pub fn has_field(&self, param: &str) -> bool {
        hints::has_field(&self.request.body.joined(), param)
    }

    pub fn leave_out(&mut self, hints: &[SentHint]) {
        let fields: Vec<_> = hints.iter().map(|hint| hint.field).collect();
        if fields.is_empty() {
            return;
        }
        if let Some(hosted) = &mut self.hosted {
            hosted.leave_out(hints, &mut self.request, &mut self.dropped);
        }
        let own = self
            .without_usage
            .take_if(|_| fields.contains(&"stream_options"));
        let body = match own.filter(|_| !self.is_shaped) {
            Some(own) => Some(own),
            None => {
                hints::without(self.request.body.joined(), &fields).map(|json| Body::of([json]))
            }
        };
        if let Some(body) = body {
            self.replace_body(body);
            // Betas are named one by one.
            let others = fields.iter().filter(|field| **field != hosted::BETAS);
            others.for_each(|field| self.dropped.add(field));
        }
    }

    /// Call last. If stop sequences were left out, the answer is read so that it still ends at them.
    pub fn keep_stops(
        &mut self,
        caller: &CallerRequest<'_>,
        to: &Destination<'_>,
    ) -> Result<(), TranslateError> {
        let lacks_stops = self.dropped.0.iter().any(|it| STOP_FIELDS.contains(&&**it));
        if lacks_stops && self.passes_through() && self.endpoint.generates() {
            let options =
                translate::options_for_stops(self.caller_dialect, caller.body, &mut self.dropped)?;
            self.response_options = Some(caller.complete(options, to));
        }
        Ok(())
    }

    /// The free call that counts the request's tokens, and the endpoint that it goes to.
    pub fn counting_request(&self) -> Option<(Endpoint, UpstreamRequest)> {
        let (endpoint, request) = self
            .endpoint
            .dialect()
            .codec()
            .counting_request(&self.request)?;
        Some((endpoint, self.wrapped(endpoint, request)))
    }

    /// As the provider is sent them.
    pub fn parameters(&self) -> Parameters {
        self.scanned_parameters
            .unwrap_or_else(|| Parameters::of(&self.request.body.joined()))
    }

    /// The provider's answer is already in the caller's dialect.
    pub const fn passes_through(&self) -> bool {
        self.response_options.is_none()
    }

    /// The names of the request fields that were not sent to the provider.
    pub fn dropped(&self) -> &[String] {
        &self.dropped.0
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
            self.replace_body(Body::of([json.into()]));
            self.dropped.add(FOREIGN_REASONING);
        }
    }

    pub fn lacks_foreign_reasoning(&self) -> bool {
        self.dropped.0.iter().any(|what| what == FOREIGN_REASONING)
    }

    /// Reads the provider's buffered 200. `None` if the body is an error object, or is not an
    /// answer.
    pub fn summarise(&self, body: &[u8]) -> Option<Summary> {
        let codec = self.endpoint.codec();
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
            body,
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
            None if !self.caller_streams => Some(Box::new(StreamCollector::new(max_bytes))),
            None => None,
        };
        let frames = self.hosted.as_ref().and_then(Hosted::frame_decoder);
        let frames = frames.unwrap_or_else(|| from.codec().frame_decoder());
        StreamReader::new(
            self.endpoint.codec(),
            frames,
            render,
            self.without_usage.is_some(),
            self.choices as usize,
        )
    }
}
