//! Seeded mutation fuzzing of the parsers written here. `BRAMA_FUZZ_ROUNDS` sets how long.

mod corpus;
mod mutate;

use std::{collections::BTreeMap, sync::Arc};

use axum::http::{HeaderMap, HeaderValue, StatusCode};
use serde::de::IgnoredAny;
use serde_json::{Value, value::RawValue};

use self::mutate::fuzz;
use crate::{
    conversation::{Thread, reasoning},
    credentials::{Grant, Weles},
    dialects::{
        Dialect, Scanned, Summary,
        sse::{Event, Frames},
    },
    json,
    providers::{Answer, PROFILES, Redactor},
    translate::{self, Manners, Render, Target, Translation, answer::Wishes, read::Dropped},
};

const DIALECTS: [Dialect; 3] = [Dialect::Chat, Dialect::Messages, Dialect::Responses];

fn assert_json(bytes: &[u8]) {
    assert!(
        serde_json::from_slice::<IgnoredAny>(bytes).is_ok(),
        "{}",
        String::from_utf8_lossy(bytes)
    );
}

#[test]
fn a_scanned_body_changes_only_in_its_model() {
    fuzz(&corpus::REQUESTS, |_, body| {
        let Ok(scanned) = Scanned::new(body.to_vec().into()) else {
            return;
        };
        Thread::of(&HeaderMap::new(), &scanned);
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
fn a_translated_stream_holds_only_json_events() {
    fuzz(&corpus::STREAMS, |from, stream| {
        for (to, streams) in DIALECTS
            .into_iter()
            .flat_map(|to| [(to, true), (to, false)])
        {
            let mut translation =
                Translation::new(DIALECTS[from], to, streams, Wishes::default(), 1 << 20);
            let (mut watch, mut summary) = (DIALECTS[from].watch(), Summary::default());
            let read = events(stream, |event| {
                watch.see(event, &mut summary);
                translation.event(&event.data, &summary).is_ok()
            });
            if read && translation.finish(&summary).is_ok() {
                let written = translation.take();
                let is_json = |event: &Event<'_>| {
                    event.data == "[DONE]"
                        || serde_json::from_str::<IgnoredAny>(&event.data).is_ok()
                };
                match streams {
                    true => assert!(events(&written, is_json), "{written:?}"),
                    false => assert_json(&written),
                }
            }
        }
    });
}

/// Whether `accepts` took every event.
fn events(stream: &[u8], mut accepts: impl FnMut(&Event<'_>) -> bool) -> bool {
    let mut frames = Frames::default();
    frames.push(stream);
    while let Some(frame) = frames.next_frame() {
        if Event::parse(&String::from_utf8_lossy(frame)).is_some_and(|event| !accepts(&event)) {
            return false;
        }
        frames.accept();
    }
    true
}

#[test]
fn a_providers_refusal_is_bounded_and_keeps_no_key() {
    let redactor = Redactor {
        request: vec![corpus::REQUESTS[0].into()],
        ..Redactor::of(vec![Arc::new(corpus::KEY.into())])
    };
    fuzz(&corpus::REFUSALS, |_, body| {
        let reset = HeaderValue::from_bytes(body.rchunks(12).next().unwrap_or_default());
        let headers = reset
            .into_iter()
            .map(|reset| (axum::http::header::RETRY_AFTER, reset))
            .collect();
        let status = StatusCode::from_u16([200, 400, 403, 429][body.len() % 4]).unwrap();
        let profile = &PROFILES[body.len() % PROFILES.len()];
        let fault = Answer {
            status,
            headers: &headers,
            body,
        }
        .read(profile, &redactor, jiff::Timestamp::now());
        assert!(fault.message.chars().count() <= 2000 && !fault.message.contains(corpus::KEY));
    });
}

#[test]
fn a_line_from_weles_keeps_neither_its_token_nor_its_output() {
    let weles = Weles {
        url: "http://127.0.0.1".parse().unwrap(),
        token: Arc::new(corpus::KEY.into()),
        http: reqwest::Client::builder()
            .tls_certs_only([])
            .build()
            .unwrap(),
        timeout: std::time::Duration::ZERO,
    };
    fuzz(&corpus::WELES_RESULTS, |_, line| {
        let Ok(result) = serde_json::from_slice::<Value>(line) else {
            return;
        };
        let told = weles.failure_of_run(StatusCode::OK, &result, None).detail;
        let only_in_output = result.to_string().matches("OUTPUT").count()
            == result["stdout_tail"].to_string().matches("OUTPUT").count();
        assert!(
            !(told.contains(corpus::KEY) || only_in_output && told.contains("OUTPUT")),
            "{told}"
        );
    });
}

#[test]
fn a_refreshed_grant_reads_back_with_its_new_tokens() {
    let answer =
        serde_json::json!({ "access_token": "T2", "refresh_token": "R2", "expires_in": 60 });
    fuzz(&corpus::GRANTS, |_, document| {
        let Ok(grant) = Grant::parse(&String::from_utf8_lossy(document)) else {
            return;
        };
        let stored =
            Grant::parse(&grant.refreshed(&answer, jiff::Timestamp::now()).to_json()).unwrap();
        assert_eq!(
            (stored.access_token(), stored.refresh_token()),
            (Some("T2"), Some("R2"))
        );
    });
}
