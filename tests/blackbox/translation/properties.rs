//! Seeded random answers, through the real gateway in every direction.

use fastrand::Rng;

use super::harness::*;

const SEEDS: std::ops::Range<u64> = 0..24;

/// What tends to break framing, escaping or a cut inside a character.
const WORDS: [&str; 14] = [
    "plain",
    " ",
    "\n",
    "\n\n",
    "\r\n",
    "\"",
    "\\",
    "é",
    "日本",
    "🦀",
    "\u{2028}",
    "\u{1}",
    "data: [DONE]",
    "{",
];

fn text(rng: &mut Rng) -> String {
    (0..rng.usize(1..7))
        .map(|_| WORDS[rng.usize(..WORDS.len())])
        .collect()
}

fn turn(rng: &mut Rng, provider: Dialect) -> Turn {
    let mut parts = Vec::new();
    for index in 0..rng.usize(0..6) {
        parts.push(match rng.u8(..3) {
            0 if provider == Chat => Part::thought(&text(rng), None),
            0 => {
                let shown = if rng.u8(..4) == 0 {
                    String::new()
                } else {
                    text(rng)
                };
                Part::thought(&shown, Some(&format!("seal+{index}/==")))
            }
            1 => Part::Text(text(rng)),
            _ => {
                let arguments = match rng.u8(..4) {
                    0 => json!({}),
                    _ => json!({"z": text(rng), "a": [rng.i64(..), null, {"b": 0.5}]}),
                };
                let name = if rng.bool() { "weather" } else { "clock" };
                Part::call(&format!("call_{index}"), name, &arguments.to_string())
            }
        });
    }
    if provider == Chat {
        // A buffered Chat message has one place for each kind.
        parts.sort_by_key(|part| match part {
            Part::Thought { .. } => 0,
            Part::Text(_) => 1,
            Part::Call { .. } => 2,
        });
    }
    let mut turn = Turn::of(parts);
    if rng.u8(..4) == 0 {
        turn.stop = if rng.bool() {
            Stop::Limit
        } else {
            Stop::Filtered
        };
    }
    let (input, output) = (rng.u64(1..200_000), rng.u64(1..9000));
    turn.usage = Usage {
        input,
        cached: rng.u64(..=input),
        output,
        reasoning: rng.u64(..=output),
    };
    turn
}

/// Cuts anywhere between characters, and now and then adds an empty piece.
fn fragments(rng: &mut Rng, text: &str) -> Vec<String> {
    let mut pieces = vec![String::new()];
    for character in text.chars() {
        while rng.u8(..5) == 0 {
            pieces.push(String::new());
        }
        pieces.last_mut().unwrap().push(character);
    }
    pieces
}

fn random_exchange(rng: &mut Rng, way: Direction) -> (Turn, Vec<Value>) {
    let turn = turn(rng, way.provider);
    let events = way
        .provider
        .wire()
        .events(&turn, &mut |text| fragments(rng, text));
    (turn, events)
}

/// `Bench::trips` holds each stream to its grammar while it folds it.
#[tokio::test]
async fn every_stream_obeys_its_grammar_and_folds_to_the_buffered_answer() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        for seed in SEEDS {
            println!("{way}, seed {seed}");
            let (said, events) = random_exchange(&mut Rng::with_seed(seed), way);
            bench.replies(way, &way.provider.wire().answer(&said), &events);
            let [buffered, stream] = bench.trips(way, &way.request_with_tools()).await;

            let heard = buffered.turn();
            assert_eq!(stream.turn(), heard);
            assert_eq!((heard.text(), heard.calls()), (said.text(), said.calls()));
            assert_eq!(heard.thinking(), said.thinking());
            assert_eq!((heard.stop, heard.usage), (said.stop, said.usage));
            assert_eq!(heard.seals().len(), said.seals().len());
            for (wrapped, seal) in heard.seals().iter().zip(said.seals()) {
                assert!(
                    wrapped.starts_with("brama.") && wrapped.ends_with(seal),
                    "{wrapped}"
                );
            }
        }
    }
}

#[tokio::test]
async fn any_split_of_a_streams_bytes_gives_the_same_events() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        let request = streamed(way.caller, &way.request_with_tools());
        let heard = async |reply| {
            bench.provider.once(way.name, reply);
            let trip = bench.trip(way, &request).await;
            events(&trip.comparable(&trip.answer.body))
        };
        for seed in SEEDS {
            println!("{way}, seed {seed}");
            let rng = &mut Rng::with_seed(seed);
            let stream = way.provider.framed(&random_exchange(rng, way).1);
            let expected = heard(Reply::stream(stream.clone())).await;

            let respelled = match seed % 3 {
                0 => stream,
                1 => stream.replace('\n', "\r\n"),
                _ => stream
                    .replace("\n\n", "\n\n: busy\n\n")
                    .replace("data: {", "data:{"),
            };
            let longest = [3, 40, 40, 700][rng.usize(..4)];
            let (mut reply, mut rest) = (Reply::stream(""), bytes::Bytes::from(respelled));
            while !rest.is_empty() {
                reply = reply.send(rest.split_to(rng.usize(1..=longest).min(rest.len())));
            }
            assert_eq!(heard(reply).await, expected);
        }
    }
}

#[tokio::test]
async fn any_answer_can_be_sent_back_as_history() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        for seed in SEEDS {
            println!("{way}, seed {seed}");
            let (said, events) = random_exchange(&mut Rng::with_seed(seed), way);
            bench.replies(way, &way.provider.wire().answer(&said), &events);
            let request = streamed(way.caller, &way.request_with_tools());
            let first = bench.trip(way, &request).await;

            let sent = bench.greet(way, &first.next(&request)).await.sent;
            let seals = [found(&sent, "signature"), found(&sent, "encrypted_content")].concat();
            assert_eq!(seals, said.seals(), "{sent}");
            let results = sent.to_string().matches("Sunny").count();
            assert_eq!(results, said.calls().len(), "{sent}");
        }
    }
}

#[tokio::test]
async fn a_stream_cut_at_any_byte_before_its_stop_reason_never_claims_success() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        bench.provider.always(&way.spare(), Reply::outage());
        for seed in SEEDS {
            println!("{way}, seed {seed}");
            let rng = &mut Rng::with_seed(seed);
            let (_, events) = random_exchange(rng, way);
            let closing = if way.provider == Responses { 1 } else { 2 };
            let mut stream = way
                .provider
                .unfinished(&events[..events.len() - closing])
                .into_bytes();
            stream.truncate(rng.usize(1..=stream.len()));
            bench.provider.always(way.name, Reply::stream(stream));

            let answer = bench
                .send(way.caller, &streamed(way.caller, &way.request_with_tools()))
                .await;
            if answer.status != 200 {
                answer.refused("dependency_unavailable");
                continue;
            }
            let mut events: Vec<_> = answer.events().iter().map(|event| event.json()).collect();
            assert_eq!(
                events.pop().unwrap()["error"]["code"],
                "dependency_unavailable",
                "{answer:?}"
            );
            let events = json!(events);
            for key in ["finish_reason", "stop_reason"] {
                assert!(
                    found(&events, key).iter().all(|reason| reason.is_null()),
                    "{answer:?}"
                );
            }
            let statuses = found(&events, "response")
                .into_iter()
                .map(|response| &response["status"]);
            assert!(
                statuses.into_iter().all(|status| status == "in_progress"),
                "{answer:?}"
            );
        }
    }
}
