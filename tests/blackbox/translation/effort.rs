//! Reasoning effort is asked for in the terms that the target takes.

use super::harness::*;

#[tokio::test]
async fn more_effort_asks_for_more_reasoning_in_every_direction() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        let mut asked = Vec::new();
        for (effort, budget) in [("low", 1024), ("high", 30000)] {
            let fields = match way.caller {
                Chat => json!({"reasoning_effort": effort}),
                Messages => {
                    json!({"max_tokens": 32000, "thinking": {"type": "enabled", "budget_tokens": budget}})
                }
                Responses => json!({"reasoning": {"effort": effort}}),
            };
            let sent = bench.greet(way, &with(way.request(), fields)).await.sent;
            let levels = ["budget_tokens", "effort", "reasoning_effort"]
                .map(|key| found(&sent, key))
                .concat();
            asked.push(levels[0].clone());
        }
        match asked[0].as_u64() {
            Some(low) => assert!(Some(low) < asked[1].as_u64(), "{way}: {asked:?}"),
            None => assert_eq!(asked, ["low", "high"], "{way}"),
        }
    }
}

#[tokio::test]
async fn thinking_is_never_asked_for_together_with_what_it_forbids() {
    let bench = Bench::start().await;
    for way in Direction::to(Messages) {
        let limit = if way.caller == Chat {
            "max_tokens"
        } else {
            "max_output_tokens"
        };
        for (fields, key, kept) in [
            (json!({limit: 200}), "max_tokens", json!(200)),
            (json!({limit: 2000}), "max_tokens", json!(2000)),
            (
                json!({"tool_choice": "required"}),
                "tool_choice",
                json!({"type": "any"}),
            ),
        ] {
            let trip = bench
                .greet(way, &with(way.request_with_reasoning(), fields))
                .await;
            assert_eq!(trip.sent[key], kept, "{way}");
            assert_eq!(
                trip.sent["thinking"].is_object(),
                trip.dropped().is_empty(),
                "{trip:?}"
            );
        }
        let sampled = with(
            way.request_with_reasoning(),
            json!({"temperature": 0.2, "top_p": 0.5}),
        );
        assert_ne!(bench.greet(way, &sampled).await.dropped(), "");
    }
}

#[tokio::test]
async fn a_newer_claude_is_given_an_effort_and_an_older_one_a_budget() {
    let bench = Bench::start().await;
    for way in Direction::to(Messages) {
        for (model, kind, effort) in [
            ("claude-opus-4-6", "adaptive", Some("high")),
            ("claude-opus-4-20250514", "enabled", None),
            ("claude-3-7-sonnet-latest", "enabled", None),
        ] {
            let request = with(
                way.request_with_reasoning(),
                json!({"model": format!("messages/{model}")}),
            );
            let sent = bench.greet(way, &request).await.sent;
            assert_eq!(sent["thinking"]["type"], kind, "{model}");
            assert_eq!(sent["output_config"]["effort"].as_str(), effort, "{model}");
        }
    }
}
