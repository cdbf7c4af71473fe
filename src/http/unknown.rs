//! The refusals for what no route serves.

use axum::extract::Request;
use brama_actors::{Kind, Refusal};
use brama_protocol::Endpoint;

use super::{Refused, scope};

pub async fn path(request: Request) -> Refused {
    let endpoint = scope::endpoint(request.method(), request.uri());
    let why = base_url_mistake(request.uri().path())
        .unwrap_or("it does not serve this part of the API, and /openapi.json lists what it does");
    Refusal::new(
        Kind::UnknownPath,
        format!("Brama has no route {endpoint}; {why}"),
    )
    .into()
}

pub async fn method(request: Request) -> Refused {
    let endpoint = scope::endpoint(request.method(), request.uri());
    Refusal::new(
        Kind::WrongMethod,
        format!("{endpoint} uses the wrong method"),
    )
    .into()
}

/// For a path that Brama would serve, had it begun otherwise.
fn base_url_mistake(path: &str) -> Option<&'static str> {
    let is_served = Endpoint::V1.iter().any(|it| path.ends_with(it.path()))
        || path
            .split('/')
            .any(|step| ["models", "files", "batches", "conversations"].contains(&step));
    let after_version = ["/v1", "/v1beta"]
        .iter()
        .find_map(|it| path.strip_prefix(it).filter(|rest| rest.starts_with('/')));
    match after_version {
        _ if !is_served => None,
        None => Some(
            "an OpenAI client's base URL is Brama's address and /v1, and an Anthropic or Gemini client's is the address alone",
        ),
        Some(rest)
            if ["/v1/", "/v1beta/", "/openai/"]
                .iter()
                .any(|it| rest.contains(it)) =>
        {
            Some(
                "this client adds the rest itself, so its base URL must be Brama's address alone, with no /v1",
            )
        }
        Some(_) => None,
    }
}
