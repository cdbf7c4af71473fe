//! Tools that only one dialect knows: custom, namespaced and hosted ones.

use super::harness::*;

const PATCH: &str = "*** Begin Patch\n+say \"é\" \\ done\n*** End Patch";

/// The name and schema of each function that the provider was offered.
fn offered(sent: &Value) -> Vec<(&str, &Value)> {
    let tools = list(&sent["tools"])
        .iter()
        .map(|tool| tool.get("function").unwrap_or(tool));
    tools
        .map(|tool| {
            (
                string(&tool["name"]),
                tool.get("input_schema").unwrap_or(&tool["parameters"]),
            )
        })
        .collect()
}

#[tokio::test]
async fn a_custom_tool_is_called_as_a_function_and_answered_as_itself() {
    let bench = Bench::start().await;
    for way in Direction::from(Responses) {
        let tool = json!({"type": "custom", "name": "apply_patch", "description": "Edits files.",
                          "format": {"type": "grammar", "syntax": "lark", "definition": "start: PATCH"}});
        let request = with(way.request(), json!({"tools": [tool]}));
        let sent = bench.greet(way, &request).await.sent;
        let [("apply_patch", schema)] = offered(&sent)[..] else {
            panic!("{sent}")
        };
        let field = string(&schema["required"][0]);
        assert_eq!(schema["properties"][field]["type"], "string");

        let arguments = json!({field: PATCH});
        let said = Turn::of([Part::call("call_1", "apply_patch", &arguments.to_string())]);
        let wire = way.provider.wire();
        let events = wire.events(&said, &mut |text| text.chars().map(String::from).collect());
        bench.replies(way, &wire.answer(&said), &events);
        for trip in bench.trips(way, &request).await {
            let [call] = list(&trip.document["output"]) else {
                panic!("{trip:?}")
            };
            let fields = ["type", "call_id", "name", "input"].map(|key| string(&call[key]));
            assert_eq!(fields, ["custom_tool_call", "call_1", "apply_patch", PATCH]);

            let history = &bench.greet(way, &trip.next(&request)).await.sent["messages"];
            match way.provider {
                Messages => assert_eq!(history[1]["content"][0]["input"], arguments),
                _ => assert_eq!(found(history, "arguments"), [&arguments.to_string()]),
            }
        }
    }
}

#[tokio::test]
async fn tools_of_one_name_in_two_namespaces_stay_apart() {
    let bench = Bench::start().await;
    let search = Responses
        .wire()
        .tool("search", json!({"type": "object", "properties": {}}));
    let long = "mcp__a_server_with_a_name_so_long_that_nothing_fits_after_it__";
    let namespaces = ["mcp__docs__", long];
    let mut tools = namespaces
        .map(|name| json!({"type": "namespace", "name": name, "description": "Tools.", "tools": [search]}))
        .to_vec();
    tools.push(search);
    for way in Direction::from(Responses) {
        let request = with(way.request(), json!({"tools": tools}));
        let sent = bench.greet(way, &request).await.sent;
        let names: Vec<_> = offered(&sent).into_iter().map(|(name, _)| name).collect();
        let calls = names
            .iter()
            .zip(1..)
            .map(|(name, n)| Part::call(&format!("call_{n}"), name, "{}"));
        bench.says(way, &Turn::of(calls.collect::<Vec<_>>()));

        for trip in bench.trips(way, &request).await {
            let called = list(&trip.document["output"])
                .iter()
                .map(|call| (call["namespace"].as_str(), string(&call["name"])));
            let expected =
                [Some(namespaces[0]), Some(long), None].map(|namespace| (namespace, "search"));
            assert_eq!(called.collect::<Vec<_>>(), expected, "{way}");

            let next = bench.greet(way, &trip.next(&request)).await.sent;
            assert_eq!(found(&next["messages"], "name"), names, "{way}");
        }
    }
}

#[tokio::test]
async fn a_hosted_tool_is_dropped_and_named_and_leaves_no_choice_behind() {
    let bench = Bench::start().await;
    for way in Direction::all() {
        let fields = match way.caller {
            Chat => json!({"web_search_options": {"search_context_size": "low"}}),
            Messages => json!({"tools": [{"type": "web_search_20250305", "name": "web_search"}],
                               "tool_choice": {"type": "auto", "disable_parallel_tool_use": true}}),
            Responses => {
                json!({"tools": [{"type": "web_search"}], "tool_choice": "auto", "parallel_tool_calls": false})
            }
        };
        let trip = bench.greet(way, &with(way.request(), fields)).await;
        trip.names_as_dropped("web_search");
        assert_eq!(trip.sent.get("tools"), None, "{way}");
    }
}

#[tokio::test]
async fn a_providers_own_tool_run_is_not_offered_to_the_caller_as_a_call() {
    let bench = Bench::start().await;
    let said = Turn::of([
        Part::call("srvtoolu_1", "web_search", r#"{"query":"Oslo"}"#),
        Part::text("Cold."),
    ])
    .stopped(Stop::Done);
    let hosted = |value: Value| -> Value {
        serde_json::from_str(
            &value
                .to_string()
                .replace(r#""type":"tool_use""#, r#""type":"server_tool_use""#),
        )
        .unwrap()
    };
    let wire = Messages.wire();
    let events = hosted(json!(wire.events(&said, &mut whole)));
    for way in Direction::to(Messages) {
        bench.replies(way, &hosted(wire.answer(&said)), list(&events));
        for trip in bench.trips(way, &way.request()).await {
            assert_eq!(trip.turn(), Turn::of([Part::text("Cold.")]), "{way}");
        }
    }
}
