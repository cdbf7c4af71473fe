//! What providers send.

use std::sync::Arc;

use axum::http::{HeaderValue, StatusCode};
use brama_protocol::{Dialect, Exchange, Quirks, Summary, frames::Frame};
use brama_providers::{ErrorAnswer, PROFILES, Redactor};
use bytes::Bytes;

use super::{CALLERS, DIALECTS, assert_json, corpus, exchange};

/// For a caller of the dialect `caller`, whose provider answers in the dialect `provider`.
fn expecting(caller: Dialect, provider: Dialect, stream: bool) -> Exchange {
    // More stop sequences than some providers take, so that Brama looks for them in the answer.
    let request =
        br#"{"model":"m","messages":[{"role":"user","content":"hi"}],"input":"hi","contents":[],
        "stop_sequences":["1!","2!","3!","4!","5!","i\u00e9","\n\nz"]}"#;
    exchange(caller, Quirks::of(provider), request, stream, false).unwrap()
}

pub fn a_translated_answer_is_one_that_its_dialect_reads(from: usize, body: &[u8]) {
    for to in CALLERS {
        let exchange = expecting(to, DIALECTS[from], false);
        if let Some(summary) = exchange.summarise(body)
            && let Ok(answer) = exchange.answer(body.to_vec().into(), &summary)
        {
            assert_json(&answer);
            let read = to.codec().summarise(std::str::from_utf8(&answer).unwrap());
            assert!(read.is_some(), "{answer:?}");
        }
    }
}

pub fn a_gathered_stream_is_json(_: usize, stream: &[u8]) {
    let exchange = expecting(Dialect::Responses, Dialect::Responses, false);
    if let Some(whole) = read(&exchange, stream).filter(|whole| !whole.is_empty()) {
        assert_json(&whole);
    }
}

pub fn a_translated_stream_holds_only_json_events(from: usize, stream: &[u8]) {
    assert_translates(DIALECTS[from], stream);
}

fn assert_translates(from: Dialect, stream: &[u8]) {
    for to in CALLERS.into_iter().filter(|to| *to != from) {
        if let Some(whole) = read(&expecting(to, from, false), stream) {
            assert_json(&whole);
        }
        let mut frames = to.codec().frame_decoder();
        frames.push(&read(&expecting(to, from, true), stream).unwrap_or_default());
        while let Some(frame) = frames.next_frame() {
            if let Frame::Event(event) = frame
                && event.data != "[DONE]"
            {
                assert_json(event.data.as_bytes());
            }
            frames.accept();
        }
    }
}

/// Each line of the input is an event's name, a space and its payload. A mutation of whole frames would
/// only ever break their checksums.
pub fn an_aws_stream_holds_only_json_events(_: usize, lines: &[u8]) {
    let frames = lines.split(|byte| *byte == b'\n').flat_map(|line| {
        let at = line.iter().position(|byte| *byte == b' ').unwrap_or(0);
        aws_frame(&line[..at], &line[at..])
    });
    for stream in [&Vec::from_iter(frames), lines] {
        assert_translates(Dialect::Converse, stream);
    }
}

fn aws_frame(name: &[u8], payload: &[u8]) -> Vec<u8> {
    const STRING: u8 = 7;
    let header = |key: &str, value: &[u8]| {
        [
            &[key.len() as u8],
            key.as_bytes(),
            &[STRING],
            &(value.len() as u16).to_be_bytes(),
            value,
        ]
        .concat()
    };
    let with_checksum = |bytes: Vec<u8>| {
        let mut crc = flate2::Crc::new();
        crc.update(&bytes);
        [&bytes[..], &crc.sum().to_be_bytes()].concat()
    };
    let headers = [
        header(":message-type", b"event"),
        header(":event-type", name),
    ]
    .concat();
    let lengths = [16 + headers.len() + payload.len(), headers.len()]
        .map(|length| (length as u32).to_be_bytes());
    with_checksum([&with_checksum(lengths.concat()), &headers, payload].concat())
}

/// What the caller gets, if the provider's stream is a complete one.
fn read(exchange: &Exchange, stream: &[u8]) -> Option<Bytes> {
    let mut reader = exchange.stream_reader(1 << 20);
    reader.push(stream);
    reader.close();
    let mut summary = Summary::default();
    let is_complete = reader.read_all(&mut summary).ok()?
        || reader.end_early() && reader.read_all(&mut summary).ok()?;
    is_complete.then(|| reader.take())
}

pub fn a_providers_refusal_is_bounded_and_keeps_no_key(_: usize, body: &[u8]) {
    let redactor = Redactor {
        request: vec![corpus::REQUESTS[0].into()],
        ..Redactor::of(vec![Arc::new(corpus::KEY.into())])
    };
    let reset = HeaderValue::from_bytes(body.rchunks(12).next().unwrap_or_default());
    let headers = reset
        .into_iter()
        .map(|reset| (axum::http::header::RETRY_AFTER, reset))
        .collect();
    let status = StatusCode::from_u16([200, 400, 403, 429][body.len() % 4]).unwrap();
    let profile = &PROFILES[body.len() % PROFILES.len()];
    let fault = ErrorAnswer {
        status,
        headers: &headers,
        body,
        request_tokens: 0,
    }
    .read(profile, &redactor, jiff::Timestamp::now());
    assert!(fault.message.chars().count() <= 2000 && !fault.message.contains(corpus::KEY));
}
