//! What providers send.

use std::sync::Arc;

use axum::http::{HeaderValue, StatusCode};
use serde::de::IgnoredAny;

use super::{DIALECTS, assert_json, corpus, mutate::fuzz};
use crate::{
    dialects::{
        Summary,
        sse::{Event, Frames},
    },
    providers::{Answer, PROFILES, Redactor},
    translate::{self, Render, Translation, answer::Wishes, stream_only::Gathering},
};

#[test]
fn a_translated_answer_is_one_that_its_dialect_reads() {
    fuzz(&corpus::ANSWERS, |from, body| {
        let Some(summary) = DIALECTS[from].summarise(body) else {
            return;
        };
        for to in DIALECTS {
            if let Ok(answer) =
                translate::answer(DIALECTS[from], to, body, &summary, &Wishes::default())
            {
                assert_json(&answer);
                assert!(to.summarise(&answer).is_some(), "{answer:?}");
            }
        }
    });
}

#[test]
fn a_gathered_stream_is_json() {
    fuzz(&corpus::STREAMS[2..], |_, stream| {
        let (mut gathering, summary) = (Gathering::new(1 << 20), Summary::default());
        events(stream, |event| {
            gathering.event(&event.data, &summary).is_ok()
        });
        let whole = gathering.take();
        if !whole.is_empty() {
            assert_json(&whole);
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
            request_tokens: 0,
        }
        .read(profile, &redactor, jiff::Timestamp::now());
        assert!(fault.message.chars().count() <= 2000 && !fault.message.contains(corpus::KEY));
    });
}
