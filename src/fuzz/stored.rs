//! What names or holds stored things: requests, batches, jobs and WebSocket messages. Also forms.

use axum::http::{HeaderMap, header::CONTENT_TYPE};
use brama_protocol::{
    Endpoint, Expected, ScannedRequest,
    stored::{self, BatchRequest, BatchResult, Progress},
    websocket::Create,
};
use futures_util::FutureExt;
use serde_json::Value;

use super::{assert_json, corpus};

pub fn every_file_and_container_that_a_request_names_is_found(_: usize, document: &[u8]) {
    let Ok(text) = std::str::from_utf8(document) else {
        return;
    };
    for batched in [BatchRequest::of_line(text), BatchRequest::of_message(text)]
        .into_iter()
        .flatten()
    {
        let model: String = serde_json::from_slice(&document[batched.model_at]).unwrap();
        assert_eq!(model, *batched.body.model);
        let found = stored::references(Endpoint::Responses, &batched.body);
        for id in ids_in(&serde_json::from_slice(batched.body.bytes()).unwrap_or_default()) {
            assert!(id.len() > 256 || found.iter().any(|it| it.id == id), "{id}");
        }
        Expected::of(batched.endpoint, &batched.body);
    }
    for endpoint in Endpoint::V1 {
        let _ = BatchResult::read(text, endpoint);
    }
    Progress::read(document).map(|progress| progress.summary(document));
    stored::item_ids(text);
    stored::ids_in_event(text);
}

fn ids_in(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(ids_in).collect(),
        Value::Object(members) => {
            let own = ["file_id", "container", "container_id"].map(|key| value[key].as_str());
            members
                .values()
                .flat_map(ids_in)
                .chain(own.into_iter().flatten())
                .collect()
        }
        _ => Vec::new(),
    }
}

/// The input's first line is a caller's message, and the rest is the stream that answers it.
pub fn a_websockets_messages_and_history_are_json(_: usize, turn: &[u8]) {
    let at = turn
        .iter()
        .position(|byte| *byte == b'\n')
        .unwrap_or(turn.len());
    let Ok(create) = Create::read(turn[..at].to_vec().into()) else {
        return;
    };
    let mut history = None;
    for _ in 0..2 {
        let Ok((request, mut transcript)) = create.request(history.as_ref()) else {
            return;
        };
        assert_json(&request);
        for message in transcript.read(&turn[at..]) {
            assert_json(message.as_bytes());
        }
        history = transcript.take_history().map(|(_, history)| history);
    }
}

pub fn a_form_reads_as_json(_: usize, body: &[u8]) {
    let headers = HeaderMap::from_iter([(CONTENT_TYPE, corpus::FORM_TYPE.parse().unwrap())]);
    if let Some(Ok(form)) = crate::http::form::read(&headers, body.to_vec().into()).now_or_never() {
        assert_json(&form.to_json());
        if let Ok(request) = ScannedRequest::of_form(form, None) {
            for endpoint in Endpoint::V1.into_iter().filter(|it| it.takes_forms()) {
                Expected::of(endpoint, &request);
            }
        }
    }
}
