//! The containers in which providers run code. The shapes are those of the SDKs' types.

use super::*;

/// Each way in which an answer names the container `id`.
fn answers(dialect: Dialect) -> Vec<(String, Reply)> {
    let event = |data: Value| {
        format!(
            "event: {}\ndata: {data}\n\n",
            data["type"].as_str().unwrap()
        )
    };
    let whole = |member: &str, value: Value| {
        let mut answer = dialect.answer("answer_1", "Done");
        answer[member] = value;
        Reply::json(200, &answer)
    };
    let begun = dialect.opening("answer_2") + &dialect.text("Running");
    let replies = match dialect {
        Messages => vec![
            whole("container", json!({"id": "cntr_0"})),
            Reply::stream(
                begun
                    + &event(
                        json!({"type": "message_delta", "delta": {"stop_reason": "end_turn", "container": {"id": "cntr_1"}}}),
                    )
                    + &event(json!({"type": "message_stop"})),
            ),
        ],
        _ => vec![
            whole(
                "output",
                json!([{"type": "code_interpreter_call", "container_id": "cntr_0"}]),
            ),
            // This stream breaks.
            Reply::stream(
                begun
                    + &event(
                        json!({"type": "response.output_item.added", "item": {"type": "code_interpreter_call", "container_id": "cntr_1"}}),
                    ),
            ),
            whole(
                "output",
                json!([{"type": "shell_call", "environment": {"type": "container_reference", "container_id": "cntr_2"}}]),
            ),
        ],
    };
    (0..).map(|n| format!("cntr_{n}")).zip(replies).collect()
}

/// Each way in which a request runs code in the container `id`.
fn uses(dialect: Dialect, id: &str) -> [(&'static str, Value); 2] {
    match dialect {
        Messages => [
            ("container", json!(id)),
            ("container", json!({"id": id, "skills": []})),
        ],
        _ => [
            (
                "tools",
                json!([{"type": "code_interpreter", "container": id}]),
            ),
            (
                "tools",
                json!([{"type": "shell", "environment": {"type": "container_reference", "container_id": id}}]),
            ),
        ],
    }
}

#[tokio::test]
async fn a_container_is_its_clients_and_stays_on_its_account() {
    for (dialect, model, holder) in [(Responses, "main/m", "b"), (Messages, "claude/m", "d")] {
        let (vendor, mut gateway) = start().await;
        let line = format!("POST {}", dialect.path());
        let request = |(member, value): (&str, Value)| {
            let mut request = dialect.request(model, "Plot it");
            request["store"] = false.into();
            request[member] = value;
            request
        };
        let mut ids = Vec::new();
        let other_account = if holder == "b" { "a" } else { "c" };
        gateway.order("retire", other_account).await;
        for (id, reply) in answers(dialect) {
            vendor.once(holder, reply);
            let asking = request(("stream", (id == "cntr_1").into()));
            gateway
                .call_as(CLIENT, &line)
                .json(&asking)
                .answer()
                .await
                .served_by(holder);
            ids.push(id);
        }
        gateway.order("reinstate", other_account).await;
        gateway.stop().await;
        gateway.restart().await;

        for naming in ids.iter().flat_map(|id| uses(dialect, id)).map(request) {
            let calls = vendor.posts().len();
            gateway
                .call_as(OTHER, &line)
                .json(&naming)
                .answer()
                .await
                .not_found();
            assert_eq!(vendor.posts().len(), calls);
            gateway
                .call_as(CLIENT, &line)
                .json(&naming)
                .answer()
                .await
                .served_by(holder);
        }
    }
}

#[tokio::test]
async fn a_history_that_names_a_container_is_its_clients_but_may_move() {
    let (vendor, gateway) = start().await;
    vendor.once("a", answers(Responses).remove(0).1);
    gateway
        .respond(CLIENT, json!({}))
        .answer()
        .await
        .served_by("a");
    let history = json!({"input": [{"type": "code_interpreter_call", "container_id": "cntr_0"}]});

    gateway
        .respond(OTHER, history.clone())
        .answer()
        .await
        .not_found();
    gateway.order("retire", "a").await;
    gateway
        .respond(CLIENT, history)
        .answer()
        .await
        .served_by("b");
}

#[tokio::test]
async fn a_tools_argument_names_no_container_and_a_second_container_is_refused() {
    let (vendor, gateway) = start().await;
    vendor.once("c", answers(Messages).remove(0).1);
    gateway.ask(Messages, "claude/m").await.served_by("c");
    let mut request = Messages.request("claude/m", "Hi");
    request["messages"][0]["content"] =
        json!([{"type": "tool_use", "input": {"container": "cntr_0"}}]);
    let send = |body: String| {
        gateway
            .call_as(OTHER, "POST /v1/messages")
            .body(body)
            .answer()
    };

    assert_eq!(send(request.to_string()).await.status, 200);
    let twice = request
        .to_string()
        .replacen('{', r#"{"container":"cntr_0","container":null,"#, 1);
    send(twice)
        .await
        .refused("invalid_request")
        .says("more than once");
}

fn running_in(id: &str) -> Value {
    json!({"type": "code_interpreter_call", "id": "ci_1", "container_id": id})
}

async fn used_by_other(gateway: &Gateway, id: &str) -> Answer {
    let tools = json!({"tools": [{"type": "code_interpreter", "container": id}]});
    gateway.respond(OTHER, tools).answer().await
}

#[tokio::test]
async fn it_has_its_owner_while_the_code_still_runs_but_a_placeholder_has_none() {
    let (vendor, gateway) = start().await;
    let added = |id| {
        format!(
            "data: {}\n\n",
            json!({"type": "response.output_item.added", "item": running_in(id)})
        )
    };
    vendor.once(
        "a",
        Reply::stream(added("auto") + &added("cntr_1") + &Responses.text("Running")).stall(),
    );
    let mut running = gateway.stream(Responses, "main/m").open().await;
    running.read_until("Running").await;

    used_by_other(&gateway, "cntr_1").await.not_found();
    assert_eq!(used_by_other(&gateway, "auto").await.status, 200);
}

#[tokio::test]
async fn a_background_responses_container_is_its_clients() {
    let (vendor, gateway) = start().await;
    let id = gateway
        .respond(CLIENT, json!({"background": true}))
        .answer()
        .await
        .id();
    let mut finished = Responses.answer(&id, "Done");
    finished["output"] = json!([running_in("cntr_1")]);
    vendor.once("a", Reply::json(200, &finished));
    gateway.settled().await;

    used_by_other(&gateway, "cntr_1").await.not_found();
}
