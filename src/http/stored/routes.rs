//! The routes of what providers store. Their bodies are their vendors' own.

use axum::{
    extract::{Path, Request, State, rejection::PathRejection},
    http::Method,
    routing::{MethodFilter, MethodRouter, on},
};
use brama_protocol::Endpoint::{self, Batches, Conversations, Files, MessageBatches, Responses};

use super::StoredApi;
use crate::http::{openapi, routes::Routes, state::RouterState};

/// The endpoint that makes the thing, the method, the path below the endpoint's, and a summary.
#[rustfmt::skip]
const ROUTES: [(Endpoint, Method, &str, &str); 27] = [
    (Responses,      Method::GET,    "/{id}",              "Read a stored response, or resume its stream"),
    (Responses,      Method::DELETE, "/{id}",              "Delete a stored response"),
    (Responses,      Method::POST,   "/{id}/cancel",       "Cancel a background response"),
    (Responses,      Method::GET,    "/{id}/input_items",  "List a stored response's input"),
    (Conversations,  Method::POST,   "",                   "Begin a stored conversation"),
    (Conversations,  Method::GET,    "/{id}",              "Read a conversation"),
    (Conversations,  Method::POST,   "/{id}",              "Change a conversation's metadata"),
    (Conversations,  Method::DELETE, "/{id}",              "Delete a conversation"),
    (Conversations,  Method::GET,    "/{id}/items",        "List a conversation's items"),
    (Conversations,  Method::POST,   "/{id}/items",        "Add items to a conversation"),
    (Conversations,  Method::GET,    "/{id}/items/{item}", "Read a conversation's item"),
    (Conversations,  Method::DELETE, "/{id}/items/{item}", "Delete a conversation's item"),
    (Files,          Method::POST,   "",                   "Upload a file; with `anthropic-version`, to Anthropic"),
    (Files,          Method::GET,    "",                   "List the client's files; with `anthropic-version`, those at Anthropic"),
    (Files,          Method::GET,    "/{id}",              "Describe a file"),
    (Files,          Method::DELETE, "/{id}",              "Delete a file"),
    (Files,          Method::GET,    "/{id}/content",      "Download a file"),
    (Batches,        Method::POST,   "",                   "Begin a batch, in OpenAI's form"),
    (Batches,        Method::GET,    "",                   "List the client's batches"),
    (Batches,        Method::GET,    "/{id}",              "Read a batch"),
    (Batches,        Method::POST,   "/{id}/cancel",       "Cancel a batch"),
    (MessageBatches, Method::POST,   "",                   "Begin a batch, in Anthropic's form"),
    (MessageBatches, Method::GET,    "",                   "List the client's batches of messages"),
    (MessageBatches, Method::GET,    "/{id}",              "Read a batch of messages"),
    (MessageBatches, Method::DELETE, "/{id}",              "Delete a batch of messages"),
    (MessageBatches, Method::POST,   "/{id}/cancel",       "Cancel a batch of messages"),
    (MessageBatches, Method::GET,    "/{id}/results",      "Download the results of a batch of messages"),
];

pub fn routes() -> Routes {
    ROUTES.into_iter().fold(
        Routes::default(),
        |routes, (endpoint, method, below, summary)| {
            let path = endpoint.route() + below;
            let handler = handler(endpoint, &method, below);
            routes.routes(openapi::stored::route(&method, &path, summary, handler))
        },
    )
}

fn handler(endpoint: Endpoint, method: &Method, below: &'static str) -> MethodRouter<RouterState> {
    let filter = MethodFilter::try_from(method.clone()).unwrap_or(MethodFilter::GET);
    match (below.strip_prefix("/{id}"), method) {
        (None, &Method::GET) => on(
            filter,
            move |State(api): State<StoredApi>, scope, request| api.list(endpoint, scope, request),
        ),
        (None, _) => on(
            filter,
            move |State(api): State<StoredApi>, scope, request| {
                api.create(endpoint, scope, request)
            },
        ),
        (Some(below), _) => on(
            filter,
            move |State(api): State<StoredApi>,
                  scope,
                  ids: Result<Path<Vec<String>>, PathRejection>,
                  request: Request| {
                let ids = ids.map(|Path(ids)| ids).unwrap_or_default();
                api.forward(endpoint, (ids, below), scope, request)
            },
        ),
    }
}
