//! Which tools are offered, and which of them the model may call.

use super::harness::*;

#[tokio::test]
async fn every_tool_choice_has_its_counterpart() {
    let bench = Bench::start().await;
    let choices = |dialect| match dialect {
        Chat => {
            json!(["auto", "none", "required", {"type": "function", "function": {"name": "clock"}}])
        }
        Messages => {
            json!([{"type": "auto"}, {"type": "none"}, {"type": "any"}, {"type": "tool", "name": "clock"}])
        }
        Responses => json!(["auto", "none", "required", {"type": "function", "name": "clock"}]),
    };
    for way in Direction::all() {
        for (given, expected) in list(&choices(way.caller))
            .iter()
            .zip(list(&choices(way.provider)))
        {
            let request = with(way.request_with_tools(), json!({"tool_choice": given}));
            assert_eq!(
                &bench.greet(way, &request).await.sent["tool_choice"],
                expected,
                "{way}"
            );
        }
    }
}

#[tokio::test]
async fn one_call_at_a_time_is_asked_for_even_without_a_tool_choice() {
    let bench = Bench::start().await;
    for way in Direction::to(Messages) {
        let request = with(
            way.request_with_tools(),
            json!({"parallel_tool_calls": false}),
        );
        let choice = json!({"type": "auto", "disable_parallel_tool_use": true});
        assert_eq!(bench.greet(way, &request).await.sent["tool_choice"], choice);

        let request = with(request, json!({"tool_choice": "none"}));
        assert_eq!(
            bench.greet(way, &request).await.sent["tool_choice"],
            json!({"type": "none"})
        );
    }
}

#[tokio::test]
async fn a_tool_with_an_empty_schema_is_offered_as_taking_an_object() {
    let bench = Bench::start().await;
    for way in Direction::to(Messages) {
        let request = with(
            way.request(),
            json!({"tools": [way.caller.wire().tool("clock", json!({}))]}),
        );
        assert_eq!(
            bench.greet(way, &request).await.sent["tools"][0]["input_schema"],
            json!({"type": "object"})
        );
    }
}

#[tokio::test]
async fn a_response_repeats_the_tools_of_its_request_however_that_was_laid_out() {
    let bench = Bench::start().await;
    let fields =
        json!({"tool_choice": {"type": "function", "name": "clock"}, "parallel_tool_calls": false});
    for way in Direction::from(Responses) {
        bench.says(way, &Turn::hello());
        let request = streamed(Responses, &with(way.request_with_tools(), fields.clone()));
        let body = format!("{request:#}").replace('\n', "\r\n");
        let answer = bench
            .gateway
            .post(Responses.path())
            .body(body)
            .answer()
            .await;
        let response = Responses.wire().fold(&answer.body);
        for key in ["tools", "tool_choice", "parallel_tool_calls"] {
            assert_eq!(response[key], request[key], "{way}");
        }
    }
}
