//! What callers send.

use std::collections::BTreeMap;

use axum::http::HeaderMap;
use serde_json::{Value, value::RawValue};

use super::{DIALECTS, assert_json, corpus, mutate::fuzz};
use crate::{
    conversation::{Thread, reasoning},
    dialects::Scanned,
    json,
    translate::{self, Manners, Target, read::Dropped, stream_only},
};

#[test]
fn a_scanned_body_changes_only_in_its_model() {
    fuzz(&corpus::REQUESTS, |_, body| {
        let Ok(scanned) = Scanned::new(body.to_vec().into()) else {
            return;
        };
        Thread::of("client", &HeaderMap::new(), &scanned, true);
        reasoning::foreign(body, |_| false);
        let sent = scanned.around_model().join(&b"\"other\""[..]);
        assert_json(&sent);
        if let Ok(Value::Object(mut expected)) = serde_json::from_slice(scanned.bytes()) {
            expected
                .iter_mut()
                .filter(|(key, _)| key.eq_ignore_ascii_case("model"))
                .for_each(|(_, model)| *model = "other".into());
            assert_eq!(
                serde_json::from_slice::<Value>(&sent).unwrap(),
                Value::Object(expected)
            );
        }
        if let Some((pieces, added)) = scanned.asking_for_usage() {
            assert_json(&pieces.join(format!("\"other\"{added}").as_bytes()));
        }
    });
}

#[test]
fn an_object_taken_apart_agrees_with_serde_json() {
    fuzz(&corpus::REQUESTS, |_, body| {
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
    });
}

#[test]
fn a_translated_request_is_json_and_always_the_same() {
    fuzz(&corpus::REQUESTS, |from, body| {
        if Scanned::new(body.to_vec().into()).is_err() {
            return;
        }
        for dialect in DIALECTS {
            let target = Target {
                dialect,
                model: "claude-x",
                stream: true,
                manners: &Manners::PLAIN,
            };
            let translate = || {
                let translated =
                    translate::request(DIALECTS[from], body, &target, &mut Dropped::default());
                Some(translated.ok()?.around_model.join(&b"\"m\""[..]))
            };
            assert_eq!(translate().inspect(|sent| assert_json(sent)), translate());
        }
    });
}

#[test]
fn a_request_conformed_to_a_streaming_provider_needs_no_second_change() {
    let manners = Manners {
        streams_only: Some(&["instructions"]),
        is_stateless: true,
        ..Manners::PLAIN
    };
    let conform = |body: &[u8]| stream_only::conform(body, &manners, &mut Dropped::default());
    fuzz(&corpus::REQUESTS[2..], |_, body| {
        if let Ok(Some(conformed)) = conform(body) {
            assert_json(&conformed);
            let again = conform(&conformed).unwrap();
            assert_eq!(again.unwrap_or(conformed.clone()), conformed);
        }
    });
}
