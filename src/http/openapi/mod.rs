//! `/openapi.json`. Each handler describes its own route; this adds what all routes share.

pub mod inference;
pub mod stored;

use std::sync::LazyLock;

use axum::{http::header, response::IntoResponse};
use brama_protocol::{ErrorBody, Problem};
use utoipa::{
    OpenApi, PartialSchema, ToSchema,
    openapi::{
        self, Content, Header, HeaderBuilder, PathItem, Ref, RefOr, Response, ResponseBuilder,
        Schema,
        path::Operation,
        security::{
            ApiKey, ApiKeyValue, Http, HttpAuthScheme, SecurityRequirement, SecurityScheme,
        },
    },
};

use super::{
    routes::{self, Routes},
    scope,
};
use crate::clients::ClientLimits;

const REFUSAL: &str = "Refusal";

static DOCUMENT: LazyLock<String> = LazyLock::new(|| build().to_json().unwrap_or_default());

#[derive(OpenApi)]
#[openapi(
    info(title = "Brama"),
    paths(console),
    components(schemas(ErrorBody, Problem, inference::ModelRequest, inference::GenerationRequest)),
    tags(
        (name = "clients", description = "Model requests, with a client key"),
        (name = "operators", description = "Reports and actions, with the admin token"),
        (name = "public", description = "Open to anyone"),
    ),
)]
struct Skeleton;

/// This document
#[utoipa::path(get, path = "/openapi.json", responses((status = OK, body = Object)))]
pub async fn document() -> impl IntoResponse {
    (
        [(header::CONTENT_TYPE, "application/json")],
        DOCUMENT.as_str(),
    )
}

/// The operator's page, whose data needs the admin token
#[utoipa::path(
    get, path = "/console", tag = "public", security(),
    responses((status = OK, body = String, content_type = "text/html")),
)]
#[expect(dead_code, reason = "`crate::console` serves the page and its files")]
fn console() {}

#[derive(Clone, Copy)]
pub enum Audience {
    Anyone,
    Clients,
    Operators,
}

impl Audience {
    /// Documents who may call the routes. It enforces nothing: each handler checks its own caller.
    pub fn describe(self, mut routes: Routes) -> Routes {
        let (tag, key) = match self {
            Self::Anyone => ("public", None),
            Self::Clients => ("clients", Some("client_key")),
            Self::Operators => ("operators", Some("admin_token")),
        };
        let schemes = key.map(schemes).into_iter().flatten();
        let mut security = Vec::new();
        let api = routes.get_openapi_mut();
        for (name, scheme) in schemes {
            security.push(SecurityRequirement::new(&name, [""; 0]));
            api.components
                .get_or_insert_default()
                .add_security_scheme(name, scheme);
        }
        for (_, operation) in api.paths.paths.values_mut().flat_map(operations) {
            operation.tags = Some(vec![tag.into()]);
            operation.security = Some(security.clone());
        }
        routes
    }
}

/// Either key may be sent in either place.
fn schemes(key: &str) -> [(String, SecurityScheme); 2] {
    let in_header = ApiKey::Header(ApiKeyValue::new("x-api-key"));
    [
        (
            key.into(),
            SecurityScheme::Http(Http::new(HttpAuthScheme::Bearer)),
        ),
        (format!("{key}_header"), SecurityScheme::ApiKey(in_header)),
    ]
}

fn build() -> openapi::OpenApi {
    let mut api = Skeleton::openapi().merge_from(routes::all().into_openapi());
    api.info.license = None;
    for (path, item) in &mut api.paths.paths {
        for (method, operation) in operations(item) {
            operation.operation_id = Some(operation_id(method, path));
            let responses = &mut operation.responses.responses;
            for (status, response) in responses.iter_mut() {
                if let RefOr::T(response) = response {
                    complete(status, response);
                }
            }
            if !scope::is_probe(path) {
                responses.insert("default".into(), Ref::from_response_name(REFUSAL).into());
            }
        }
    }
    let components = api.components.get_or_insert_default();
    components
        .responses
        .insert(REFUSAL.into(), refusal().into());
    // `ClientLimits` appears only inside an `allOf`, where `additionalProperties: false` would
    // reject the other part's fields.
    if let Some(RefOr::T(Schema::Object(limits))) =
        components.schemas.get_mut(&*ClientLimits::name())
    {
        limits.additional_properties = None;
    }
    api
}

fn operations(item: &mut PathItem) -> impl Iterator<Item = (&'static str, &mut Operation)> {
    let by_method = [
        ("get", &mut item.get),
        ("post", &mut item.post),
        ("put", &mut item.put),
        ("patch", &mut item.patch),
        ("delete", &mut item.delete),
    ];
    by_method
        .into_iter()
        .filter_map(|(method, operation)| Some((method, operation.as_mut()?)))
}

/// Such as `post_admin_keys_revoke`, so that renaming a handler breaks no generated client.
fn operation_id(method: &str, path: &str) -> String {
    let words = path.split(|char: char| !char.is_ascii_alphanumeric());
    let words = words.filter(|word| !["", "v1"].contains(word));
    [method]
        .into_iter()
        .chain(words)
        .collect::<Vec<_>>()
        .join("_")
}

fn complete(status: &str, response: &mut Response) {
    if response.description.is_empty() {
        let status = status.parse::<axum::http::StatusCode>().ok();
        response.description = status
            .and_then(|status| status.canonical_reason())
            .unwrap_or(REFUSAL)
            .into();
    }
    for name in ["x-request-id", "request-id"] {
        let id = header::<String>("Names this request in the log and to `brama explain`.");
        response.headers.insert(name.into(), id.into());
    }
}

fn refusal() -> Response {
    let mut response = ResponseBuilder::new()
        .description("A refusal. Its `code` says why, and its headers say who acts and when.")
        .content("application/json", content::<ErrorBody>())
        .content(Problem::MEDIA_TYPE, content::<Problem>())
        .header(
            "x-brama-fixer",
            header::<String>("Who has to act: `caller`, `person` or `brama`."),
        )
        .header(
            "x-brama-recovery",
            header::<String>("The next step, in one sentence."),
        )
        .header(
            "x-should-retry",
            header::<bool>("Whether a client should repeat the request by itself."),
        )
        .header(
            "retry-after",
            header::<u64>("Seconds until the soonest return, if one is known."),
        )
        .header("retry-after-ms", header::<u64>("The same in milliseconds."))
        .header("x-brama-provider-request-id", providers_request_id())
        .header("www-authenticate", header::<String>("`Bearer`, on a 401."))
        .build();
    complete("default", &mut response);
    response
}

fn providers_request_id() -> Header {
    header::<String>("The provider's own id for the last call, if it gave one.")
}

fn content<T: ToSchema>() -> Content {
    Content::new(Some(Ref::from_schema_name(T::name())))
}

fn header<T: PartialSchema>(description: &str) -> Header {
    HeaderBuilder::new()
        .schema(Some(T::schema()))
        .description(Some(description))
        .build()
}
