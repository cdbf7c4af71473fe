//! What callers send.

use std::collections::BTreeMap;

use axum::http::HeaderMap;
use brama_protocol::{Dialect, Quirks, ScannedRequest, json, reasoning};
use brama_providers::{PROFILES, Profile};
use serde_json::{Value, value::RawValue};

use super::{DIALECTS, assert_json, exchange};
use crate::conversation::ConversationKey;

pub fn a_scanned_body_changes_only_in_its_model(from: usize, body: &[u8]) {
    let Ok(scanned) = ScannedRequest::new(body.to_vec().into()) else {
        return;
    };
    ConversationKey::of("client", &HeaderMap::new(), &scanned, true);
    reasoning::foreign(body, |_| false);
    let pass = |stream| {
        let exchange = exchange(
            DIALECTS[from],
            Quirks::of(DIALECTS[from]),
            body,
            stream,
            false,
        );
        exchange.unwrap().request.body.joined()
    };
    let name = if DIALECTS[from] == Dialect::Gemini {
        "models/claude-x"
    } else {
        "claude-x"
    };
    let sent = pass(false);
    assert_json(&sent);
    if let Ok(Value::Object(mut expected)) = serde_json::from_slice(scanned.bytes()) {
        expected
            .iter_mut()
            .filter(|(key, _)| key.eq_ignore_ascii_case("model"))
            .for_each(|(_, model)| *model = name.into());
        assert_eq!(
            serde_json::from_slice::<Value>(&sent).unwrap(),
            Value::Object(expected)
        );
    }
    assert_json(&pass(true));
}

pub fn an_object_taken_apart_agrees_with_serde_json(_: usize, body: &[u8]) {
    let Ok(text) = std::str::from_utf8(body) else {
        return;
    };
    let mut members = Vec::new();
    let read = json::members(text, |key, value| members.push((key.into_owned(), value)));
    let expected = serde_json::from_str::<BTreeMap<String, &RawValue>>(text);
    assert_eq!(read.is_ok(), expected.is_ok());
    let members = BTreeMap::from_iter(members);
    for (key, value) in expected.into_iter().flatten() {
        assert_eq!(members[&key], value.get());
        let items = serde_json::from_str::<Vec<&RawValue>>(value.get()).ok();
        assert_eq!(
            json::items(value.get()).map(Vec::from_iter),
            items.map(|items| items.into_iter().map(RawValue::get).collect())
        );
    }
}

pub fn a_fitted_request_is_json_and_always_the_same(from: usize, body: &[u8]) {
    let profile = &PROFILES[body.len() % PROFILES.len()];
    for to in DIALECTS {
        let translate = || {
            let exchange = exchange(DIALECTS[from], profile.quirks(to), body, true, true)?;
            Some(exchange.to_send().body.joined())
        };
        assert_eq!(translate().inspect(|sent| assert_json(sent)), translate());
    }
}

pub fn a_request_conformed_to_a_streaming_provider_needs_no_second_change(_: usize, body: &[u8]) {
    let quirks = Profile::named("chatgpt")
        .unwrap()
        .quirks(Dialect::Responses);
    let conform = |body: &[u8]| {
        let exchange = exchange(Dialect::Responses, quirks, body, true, false)?;
        Some(exchange.request.body.joined())
    };
    if let Some(conformed) = conform(body) {
        assert_json(&conformed);
        assert_eq!(conform(&conformed).unwrap(), conformed);
    }
}
