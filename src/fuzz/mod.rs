//! What must hold for any input to the parsers written here. `cargo test` tries seeded mutations, and
//! `tests/fuzz` lets libFuzzer choose the inputs.
#![allow(
    clippy::panic,
    clippy::unwrap_used,
    reason = "a panic is how a target reports a find"
)]

mod answers;
mod corpus;
mod credentials;
mod import;
#[cfg(test)]
mod mutate;
mod requests;
mod stored;

use axum::http::HeaderMap;
use brama_actors::RequestId;
use brama_protocol::{CallerRequest, Destination, Dialect, Exchange, Quirks, ScannedRequest};
use serde::de::IgnoredAny;

const CALLERS: [Dialect; 4] = [
    Dialect::Chat,
    Dialect::Messages,
    Dialect::Responses,
    Dialect::Gemini,
];
const DIALECTS: [Dialect; 5] = [
    Dialect::Chat,
    Dialect::Messages,
    Dialect::Responses,
    Dialect::Gemini,
    Dialect::Converse,
];

#[cfg(fuzzing)]
pub struct Target {
    pub name: &'static str,
    pub seeds: &'static [&'static str],
    /// It gets the index of the seed that the input came from, which says its dialect.
    pub check: fn(usize, &[u8]),
}

macro_rules! targets {
    ($($name:ident: $seeds:expr => $check:path,)*) => {
        #[cfg(fuzzing)]
        pub const TARGETS: &[Target] = &[$(Target { name: stringify!($name), seeds: $seeds, check: $check }),*];
        $(
            #[test]
            fn $name() {
                mutate::fuzz($seeds, $check);
            }
        )*
    };
}

targets! {
    json: &corpus::REQUESTS => requests::an_object_taken_apart_agrees_with_serde_json,
    passed_request: &corpus::REQUESTS => requests::a_scanned_body_changes_only_in_its_model,
    fitted_request: &corpus::REQUESTS => requests::a_fitted_request_is_json_and_always_the_same,
    conformed_request: &[corpus::REQUESTS[2]] => requests::a_request_conformed_to_a_streaming_provider_needs_no_second_change,
    answer: &corpus::ANSWERS => answers::a_translated_answer_is_one_that_its_dialect_reads,
    stream: &corpus::STREAMS => answers::a_translated_stream_holds_only_json_events,
    aws_stream: &corpus::AWS_STREAMS => answers::an_aws_stream_holds_only_json_events,
    gathered_stream: &[corpus::STREAMS[2]] => answers::a_gathered_stream_is_json,
    refusal: &corpus::REFUSALS => answers::a_providers_refusal_is_bounded_and_keeps_no_key,
    stored_things: &corpus::STORED => stored::every_file_and_container_that_a_request_names_is_found,
    websocket: &corpus::WEBSOCKET_TURNS => stored::a_websockets_messages_and_history_are_json,
    form: &corpus::FORMS => stored::a_form_reads_as_json,
    litellm: &corpus::LITELLM_CONFIGS => import::an_imported_config_is_one_that_brama_takes,
    weles: &corpus::WELES_RESULTS => credentials::a_line_from_weles_keeps_neither_its_token_nor_its_output,
    grant: &corpus::GRANTS => credentials::a_refreshed_grant_reads_back_with_its_new_tokens,
}

fn assert_json(bytes: &[u8]) {
    assert!(
        serde_json::from_slice::<IgnoredAny>(bytes).is_ok(),
        "{}",
        String::from_utf8_lossy(bytes)
    );
}

/// A request in the dialect `from`, as a provider with these quirks is sent it.
fn exchange(
    from: Dialect,
    quirks: &Quirks,
    body: &[u8],
    stream: bool,
    is_chosen: bool,
) -> Option<Exchange> {
    let caller = CallerRequest {
        id: RequestId::random(),
        now: jiff::Timestamp::UNIX_EPOCH,
        endpoint: from.endpoint(),
        stream,
        headers: &HeaderMap::new(),
        body: &ScannedRequest::new(body.to_vec().into()).ok()?,
    };
    let destination = Destination {
        api_url: std::borrow::Cow::Owned("http://127.0.0.1".parse().unwrap()),
        endpoint: quirks.dialect.endpoint(),
        model: "claude-x",
        stream,
        is_chosen,
        quirks,
        facts: &brama_providers::Profile::named("anthropic")?.guess("claude-opus-9"),
    };
    Exchange::new(&caller, &destination).ok()
}
