//! Describes the model routes, which share one handler. Their bodies belong to their dialects, so
//! only the fields that Brama reads are named.

use axum::routing::MethodRouter;
use brama_protocol::{Endpoint, Medium, form};
use utoipa::{
    IntoParams, PartialSchema, ToSchema,
    openapi::{
        Content, HttpMethod, Object, Paths, Required, Response, ResponseBuilder,
        path::OperationBuilder, request_body::RequestBodyBuilder,
    },
};
use utoipa_axum::router::UtoipaMethodRouter;

use super::{content, header, providers_request_id};

/// Every other field is the dialect's own.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
pub struct ModelRequest {
    /// `provider/model`, an alias, a selector, or a bare name that exactly one provider offers.
    #[schema(example = "openai/gpt-6-luna")]
    model: String,
}

/// Every other field is the dialect's own.
#[derive(ToSchema)]
#[expect(dead_code, reason = "it only describes a body")]
pub struct GenerationRequest {
    #[serde(flatten)]
    request: ModelRequest,
    /// Answer with server-sent events.
    stream: Option<bool>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Header)]
#[expect(dead_code, reason = "it only describes headers")]
struct Hints {
    /// `wait=N` holds the request up to N seconds for an account to return, instead of refusing it.
    #[param(nullable = false, example = "wait=30")]
    prefer: Option<String>,
    /// The caller's own labels for usage and the request log, with commas between.
    #[param(rename = "x-brama-tags", nullable = false, example = "nightly,eval")]
    tags: Option<String>,
    /// The W3C trace that the request's spans join.
    #[param(nullable = false)]
    traceparent: Option<String>,
}

#[derive(IntoParams)]
#[into_params(parameter_in = Path)]
#[expect(dead_code, reason = "it only describes a path")]
struct GeminiPath {
    /// `provider/model`, an alias, a selector, or a bare name that exactly one provider offers.
    model: String,
}

pub const GEMINI_STREAM: &str = ":streamGenerateContent";

pub fn route<S>(endpoint: Endpoint, handler: MethodRouter<S>) -> UtoipaMethodRouter<S> {
    let request = if endpoint.streams() {
        content::<GenerationRequest>()
    } else {
        content::<ModelRequest>()
    };
    let mut paths = Paths::new();
    paths.add_path_operation(
        endpoint.route(),
        vec![HttpMethod::Post],
        operation(endpoint, request),
    );
    (Vec::new(), paths, handler)
}

pub fn gemini_paths() -> Paths {
    let mut paths = Paths::new();
    let streamed = Endpoint::GenerateContent
        .route()
        .replace(Endpoint::GenerateContent.path(), GEMINI_STREAM);
    let others = Endpoint::GEMINI.map(|endpoint| (endpoint, endpoint.route()));
    for (endpoint, route) in others
        .into_iter()
        .chain([(Endpoint::GenerateContent, streamed)])
    {
        let mut operation = operation(endpoint, Content::new(Some(Object::new())))
            .parameters(Some(GeminiPath::into_params(|| None)));
        if route.ends_with(GEMINI_STREAM) {
            operation = operation.summary(Some(
                "The same as a stream: a JSON array, or with `alt=sse` server-sent events",
            ));
        }
        paths.add_path_operation(route, vec![HttpMethod::Post], operation);
    }
    paths
}

fn operation(endpoint: Endpoint, request: Content) -> OperationBuilder {
    let mut body = RequestBodyBuilder::new().required(Some(Required::True));
    if endpoint.takes_forms() {
        body = body.content(form::MEDIA_TYPE, request.clone());
    }
    let request = body.content("application/json", request);
    let mut operation = OperationBuilder::new()
        .summary(Some(summary(endpoint)))
        .request_body(Some(request.build()))
        .response("200", served(endpoint));
    for hint in Hints::into_params(|| None) {
        operation = operation.parameter(hint);
    }
    operation
}

const fn summary(endpoint: Endpoint) -> &'static str {
    match endpoint {
        Endpoint::Chat => "Generate, in OpenAI's Chat Completions dialect",
        Endpoint::Messages => "Generate, in Anthropic's Messages dialect",
        Endpoint::CountTokens => "Count the input tokens of a Messages request",
        Endpoint::Responses => "Generate, in OpenAI's Responses dialect",
        Endpoint::Completions => "Complete a prompt, in OpenAI's legacy dialect",
        Endpoint::InputTokens => "Count the input tokens of a Responses request",
        Endpoint::Compact => "Compact a Responses conversation",
        Endpoint::Embeddings => "Embed text, in OpenAI's dialect",
        Endpoint::Moderations => "Moderate content, in OpenAI's dialect",
        Endpoint::ImageGenerations => "Make images",
        Endpoint::ImageEdits => "Edit images",
        Endpoint::ImageVariations => "Make variations of an image",
        Endpoint::Speech => "Turn text into speech",
        Endpoint::Transcriptions => "Transcribe sound",
        Endpoint::Translations => "Transcribe sound into English",
        Endpoint::GenerateContent => "Generate, in Gemini's dialect",
        Endpoint::CountContent => "Count the input tokens of a Gemini request",
        Endpoint::EmbedContent => "Embed one content, in Gemini's dialect",
        Endpoint::BatchEmbedContents => "Embed several contents, in Gemini's dialect",
        // These are not a caller's model routes.
        Endpoint::Converse
        | Endpoint::Conversations
        | Endpoint::Files
        | Endpoint::MessageFiles
        | Endpoint::Batches
        | Endpoint::MessageBatches => "",
    }
}

fn served(endpoint: Endpoint) -> Response {
    let mut response = ResponseBuilder::new()
        .description("The provider's answer, in the dialect of the request.")
        .content("application/json", Content::new(Some(Object::new())))
        .header(
            "x-brama-route",
            header::<String>("The `provider/model` that served."),
        )
        .header(
            "x-brama-account",
            header::<String>("The account that served."),
        )
        .header("x-brama-attempts", header::<u32>("Provider calls made."))
        .header("x-brama-provider-request-id", providers_request_id())
        .header(
            "x-brama-cost-usd",
            header::<f64>("What a buffered answer cost, if its price is known."),
        )
        .header(
            "x-brama-plan-value-usd",
            header::<f64>("What a buffered answer from a plan would have cost by the token."),
        )
        .header(
            "x-brama-dropped",
            header::<String>("The hints that the provider was not sent, if any."),
        );
    if endpoint.medium().is_some_and(Medium::may_be_raw) {
        response = response.content("*/*", Content::new(Some(String::schema())));
    }
    if !endpoint.streams() {
        return response.build();
    }
    response
        .description(
            "The provider's answer, in the dialect of the request. A stream that fails ends with the \
             dialect's error event, which holds an `ErrorObject`, and without its success terminator.",
        )
        .content("text/event-stream", Content::new(Some(String::schema())))
        .build()
}
