//! Describes the routes of what providers store.

use axum::{http::Method, routing::MethodRouter};
use utoipa::{
    PartialSchema,
    openapi::{
        Content, HttpMethod, Object, Paths, Required, ResponseBuilder,
        path::{OperationBuilder, ParameterBuilder, ParameterIn},
        request_body::RequestBodyBuilder,
    },
};
use utoipa_axum::router::UtoipaMethodRouter;

use super::{header, providers_request_id};

pub fn route<S>(
    method: &Method,
    path: &str,
    summary: &str,
    handler: MethodRouter<S>,
) -> UtoipaMethodRouter<S> {
    let any = || Content::new(Some(Object::new()));
    let served = ResponseBuilder::new()
        .description("The provider's answer, as its own API defines it.")
        .content("*/*", any())
        .header(
            "x-brama-account",
            header::<String>("The account that has it."),
        )
        .header("x-brama-provider-request-id", providers_request_id());
    let mut operation = OperationBuilder::new()
        .summary(Some(summary))
        .response("200", served);
    for name in path
        .split('/')
        .filter_map(|step| step.strip_prefix('{')?.strip_suffix('}'))
    {
        let parameter = ParameterBuilder::new()
            .name(name)
            .parameter_in(ParameterIn::Path);
        operation = operation.parameter(
            parameter
                .required(Required::True)
                .schema(Some(String::schema()))
                .build(),
        );
    }
    let method = match *method {
        Method::GET => HttpMethod::Get,
        Method::DELETE => HttpMethod::Delete,
        _ => HttpMethod::Post,
    };
    if method == HttpMethod::Post && !path.ends_with("/cancel") {
        let kind = if path.ends_with("/files") {
            brama_protocol::form::MEDIA_TYPE
        } else {
            "application/json"
        };
        operation =
            operation.request_body(Some(RequestBodyBuilder::new().content(kind, any()).build()));
    }
    let mut paths = Paths::new();
    paths.add_path_operation(path, vec![method], operation);
    (Vec::new(), paths, handler)
}
