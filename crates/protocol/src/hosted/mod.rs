//! Messages as Bedrock and Vertex serve it: the same body, but the model is in the URL, the version
//! is in the body, and not every beta exists.

mod beta_fields;
mod betas;
mod blocks;

use base64::{Engine, prelude::BASE64_STANDARD};
use bytes::Bytes;
use http::HeaderValue;
use url::Url;

use self::betas::{Betas, undated};
use crate::{
    codec::Destination,
    endpoint::Endpoint,
    frames::{FrameDecoder, event_stream, sse},
    hints::{SentHint, shown},
    neutral::{
        read::{Dropped, Node, TranslateError},
        write::{Json, object},
    },
    quirks::Wrapping,
    upstream::{Body, UpstreamRequest, segment, url_below},
};

pub const BETAS: &str = "anthropic-beta";

pub struct Hosted {
    wrapping: Wrapping,
    api_url: Url,
    model: String,
    stream: bool,
    betas: Betas,
}

impl Hosted {
    /// Takes out of `request` what the cloud refuses. `None` for a provider that is no such cloud.
    pub fn adapt(
        request: &mut UpstreamRequest,
        to: &Destination<'_>,
        dropped: &mut Dropped,
    ) -> Result<Option<Self>, TranslateError> {
        let Some(host) = to.quirks.host else {
            return Ok(None);
        };
        let body = request.body.joined();
        let mut fields = Node::root(&body)?.fields()?;
        fields.refuse(
            &["mcp_servers", "container"],
            "works only at Anthropic itself; leave it out, or choose that provider",
        )?;
        let in_body: Vec<String> = fields.parse("anthropic_beta")?.unwrap_or_default();
        let betas = Betas::of(&request.headers, &in_body, host, dropped);
        request.headers.remove(BETAS);
        request.headers.remove("anthropic-version");
        if let Some(json) = blocks::adapt(fields, host.wrapping, dropped)? {
            request.body = Body::of([json]);
        }
        Ok(Some(Self {
            wrapping: host.wrapping,
            api_url: to.api_url.clone().into_owned(),
            model: segment(to.model),
            stream: to.stream,
            betas,
        }))
    }

    /// A cloud gets Anthropic's features late, so its refusal is likeliest to be about a new one.
    pub fn add_hints(&self, sent: &mut Vec<SentHint>) {
        for hint in sent.iter_mut() {
            hint.is_likeliest = hint.field == "context_management";
        }
        sent.extend(self.betas.untried.iter().map(|beta| SentHint {
            field: BETAS,
            label: label(beta),
            must_be_named: false,
            is_likeliest: true,
        }));
    }

    /// Leaves out the betas among `hints`, and the fields that are refused without them.
    pub fn leave_out(
        &mut self,
        hints: &[SentHint],
        request: &mut UpstreamRequest,
        dropped: &mut Dropped,
    ) {
        let is_left_out = |beta: &mut String| hints.iter().any(|hint| hint.label == label(beta));
        let left_out: Vec<_> = self.betas.untried.extract_if(.., is_left_out).collect();
        for beta in &left_out {
            dropped.add(&format!("{BETAS}.{}", undated(beta)));
        }
        if !left_out.is_empty()
            && let Ok(json) = beta_fields::without(&request.body.joined(), &self.betas, dropped)
        {
            request.body = Body::of([json]);
        }
    }

    pub fn wrap(&self, endpoint: Endpoint, mut request: UpstreamRequest) -> UpstreamRequest {
        request.url = url_below(&self.api_url, &self.path(endpoint));
        let betas: Vec<_> = self.betas.all().collect();
        let (moved, added): (&[&str], _) = match self.wrapping {
            Wrapping::Bedrock => {
                let betas = Json::list(betas.into_iter().map(Json::from).collect());
                let added =
                    object! { "anthropic_version": "bedrock-2023-05-31", "anthropic_beta": betas };
                (&["model", "stream"], added)
            }
            Wrapping::Vertex => {
                let header = HeaderValue::try_from(betas.join(","))
                    .ok()
                    .filter(|it| !it.is_empty());
                if let Some(header) = header {
                    request.headers.insert(BETAS, header);
                }
                // A count has one URL for all models.
                let moved: &[&str] = if endpoint.counts() { &[] } else { &["model"] };
                (moved, object! { "anthropic_version": "vertex-2023-10-16" })
            }
        };
        let body = request.body.joined();
        if let Ok(mut fields) = Node::root(&body).and_then(Node::fields) {
            fields.ignore(moved);
            fields.ignore(&["anthropic_version", "anthropic_beta"]);
            request.body = Body::of([added.and(fields.into_json()).to_bytes()]);
        }
        request
    }

    fn path(&self, endpoint: Endpoint) -> String {
        let model = &self.model;
        match (self.wrapping, self.stream) {
            (Wrapping::Bedrock, false) => format!("/model/{model}/invoke"),
            (Wrapping::Bedrock, true) => format!("/model/{model}/invoke-with-response-stream"),
            (Wrapping::Vertex, _) if endpoint.counts() => "/models/count-tokens:rawPredict".into(),
            (Wrapping::Vertex, false) => format!("/models/{model}:rawPredict"),
            (Wrapping::Vertex, true) => format!("/models/{model}:streamRawPredict"),
        }
    }

    /// `None` if its stream is framed as the dialect's own.
    pub fn frame_decoder(&self) -> Option<Box<dyn FrameDecoder>> {
        (self.wrapping == Wrapping::Bedrock)
            .then(|| Box::new(event_stream::Decoder::new(chunk)) as _)
    }
}

/// Each of Bedrock's chunks holds one Messages event, in base64.
fn chunk(kind: &str, payload: &str) -> Option<Bytes> {
    if kind != "chunk" {
        return Some(Bytes::new());
    }
    let encoded: String = Node::of(payload).fields().ok()?.parse("bytes").ok()??;
    let event = BASE64_STANDARD.decode(encoded).ok()?;
    let event = Node::root(&event).ok()?;
    let name = event.fields().ok()?.keyword("type");
    Some(sse::encode(Some(name), &Json::from(event).on_one_line()))
}

fn label(beta: &str) -> String {
    format!("{BETAS}={}", shown(beta))
}
