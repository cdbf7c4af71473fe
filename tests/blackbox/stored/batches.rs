//! Both vendors' batches. Their tokens cost half, so each answer here costs half a cent.

use super::*;

fn line(custom_id: &str, model: &str) -> String {
    let mut body = Chat.request(model, "Hi");
    body["max_tokens"] = 400.into();
    json!({"custom_id": custom_id, "method": "POST", "url": "/v1/chat/completions", "body": body})
        .to_string()
}

fn begin(gateway: &Gateway, client: &str, file: &str) -> RequestBuilder {
    let request = json!({"input_file_id": file, "endpoint": "/v1/chat/completions", "completion_window": "24h"});
    gateway.call_as(client, "POST /v1/batches").json(&request)
}

async fn input(gateway: &Gateway, lines: &[String]) -> Answer {
    gateway
        .upload(CLIENT, "batch", lines.join("\n"))
        .answer()
        .await
}

fn messages(gateway: &Gateway, requests: &[(&str, &str)]) -> RequestBuilder {
    let entry = |(id, model): &(&str, &str)| json!({"custom_id": id, "params": Messages.request(model, "Hi \"}\"")});
    let body = json!({"requests": Vec::from_iter(requests.iter().map(entry))});
    gateway
        .post("/v1/messages/batches")
        .header(ANTHROPIC.0, ANTHROPIC.1)
        .body(format!("\u{feff}{body:#}"))
}

#[tokio::test]
async fn a_batch_runs_on_the_account_of_its_file_and_is_counted_once() {
    let vendor = Vendor::start();
    let mut gateway = setup(&vendor)
        .set("aliases.smart", json!(["claude/m", "main/m"]))
        .start()
        .await;
    vendor.once("a", Reply::throttled());
    let saved = |model| {
        format!(
            "{}\r\n{}\r\n\r\n{}\r\n",
            line("1", model),
            line("bad", model),
            line("2", model)
        )
    };
    let file = gateway
        .upload(CLIENT, "batch", format!("\u{feff}{}", saved("smart")))
        .answer()
        .await
        .served_by("b")
        .id();
    assert_eq!(vendor.content(&file), saved("m"));

    begin(&gateway, OTHER, &file).answer().await.not_found();
    let id = begin(&gateway, CLIENT, &file)
        .header("x-brama-tags", "nightly")
        .answer()
        .await
        .served_by("b")
        .id();
    assert_fields(
        &gateway.totals("").await,
        json!({"unfinished": 3, "output_tokens": 1200, "cost_usd": 0.15}),
    );
    gateway.kill();
    vendor.finish(&id);
    gateway.restart().await;

    let used = json!({"requests": 3, "answered": 2, "failures": 1, "input_tokens": 2000, "output_tokens": 80, "cost_usd": 0.01});
    assert_fields(&gateway.settled().await, used.clone());
    let batch = gateway.call(&format!("GET /v1/batches/{id}")).await.json();
    let output = format!(
        "GET /v1/files/{}/content",
        batch["output_file_id"].as_str().unwrap()
    );
    assert_eq!(gateway.call(&output).await.body.lines().count(), 3);
    gateway.call_as(OTHER, &output).answer().await.not_found();
    assert_eq!(gateway.listed(gateway.get("/v1/batches")).await, [id]);
    assert_eq!(
        gateway
            .listed(gateway.call_as(OTHER, "GET /v1/batches"))
            .await,
        [""; 0]
    );
    assert_fields(
        &gateway.totals("tag=nightly&model=main/m&account=b").await,
        used,
    );
}

#[tokio::test]
async fn a_batch_of_messages_is_priced_by_model_and_its_results_come_through_brama() {
    let vendor = Vendor::start();
    let gateway = setup(&vendor)
        .set(
            "models.claude/m-large.price",
            json!({"input": 0, "output": 2500}),
        )
        .start()
        .await;
    vendor.once("c", Reply::outage());
    let requests = [
        ("1", "claude/m"),
        ("2", "claude/m-large"),
        ("bad", "claude/m"),
    ];
    let id = messages(&gateway, &requests)
        .answer()
        .await
        .served_by("d")
        .id();
    vendor.finish(&id);

    let batch = gateway
        .call(&format!("GET /v1/messages/batches/{id}"))
        .await
        .json();

    let results = format!("/v1/messages/batches/{id}/results");
    assert_eq!(batch["results_url"], results);
    assert_eq!(
        gateway.call("GET /v1/messages/batches").await.json()["data"][0]["results_url"],
        results
    );
    assert_eq!(
        gateway
            .call(&format!("GET {results}"))
            .await
            .body
            .lines()
            .count(),
        3
    );
    gateway
        .call_as(OTHER, &format!("GET {results}"))
        .answer()
        .await
        .not_found();
    assert_eq!(gateway.settled().await["cost_usd"], 0.055);
    assert_fields(
        &gateway.totals("model=claude/m&account=d").await,
        json!({"answered": 1, "failures": 1, "cost_usd": 0.005}),
    );
    assert_fields(
        &gateway.totals("account=c").await,
        json!({"answered": 0, "output_tokens": 0}),
    );
}

#[tokio::test]
async fn every_request_of_a_batch_obeys_the_allowlist_however_the_batch_is_made() {
    let vendor = Vendor::start();
    let mut gateway = setup(&vendor).start().await;
    let earlier = input(&gateway, &[line("1", "main/large")]).await.id();
    gateway
        .reconfigure(|setup| setup.set("clients.ci.models", json!(["*/m"])))
        .await;
    let disguised = gateway
        .upload(CLIENT, "user_data", line("1", "large"))
        .answer()
        .await
        .id();
    let twice = line("1", "main/m").replacen('{', r#"{"Body":{"model":"large"},"#, 1);

    input(&gateway, &[line("1", "main/m"), line("2", "main/large")])
        .await
        .refused("forbidden");
    messages(&gateway, &[("1", "claude/m"), ("2", "claude/m-large")])
        .answer()
        .await
        .refused("forbidden");
    begin(&gateway, CLIENT, &earlier)
        .answer()
        .await
        .refused("forbidden");
    begin(&gateway, CLIENT, &disguised)
        .answer()
        .await
        .refused("invalid_request")
        .says("purpose `batch`");
    input(&gateway, &[twice])
        .await
        .refused("invalid_request")
        .says("`body` appears more than once");
    assert_eq!(vendor.posts().len(), 2);
}

#[tokio::test]
async fn a_batch_cannot_reach_another_clients_things() {
    let (_vendor, gateway) = start().await;
    let others = gateway.respond(OTHER, json!({})).answer().await.id();
    let body = json!({"model": "main/m", "previous_response_id": others});

    input(
        &gateway,
        &[json!({"url": "/v1/responses", "body": body}).to_string()],
    )
    .await
    .not_found();
}

#[tokio::test]
async fn a_faulty_batch_is_refused_with_its_place_and_nothing_of_its_text() {
    let (vendor, mut gateway) = start().await;
    let good = line("1", "main/m");
    for (second, words) in [
        (
            r#"{"tuliptree"#.into(),
            "line 2 of the batch file: it is not valid JSON",
        ),
        (
            r#""tuliptree""#.into(),
            "line 2 of the batch file: it is not a JSON object",
        ),
        (
            good.replace("/chat/completions", "/videos"),
            "`url` is not a model endpoint",
        ),
        (
            good.replace("/chat/completions", "/embeddings"),
            "not that of the lines before it",
        ),
        (line("2", "claude/m"), "a batch is not translated"),
    ] {
        input(&gateway, &[good.clone(), second])
            .await
            .refused("invalid_request")
            .says(words);
    }
    input(&gateway, &[])
        .await
        .refused("invalid_request")
        .says("no request");
    for (body, words) in [
        (r#"{"requests": "tuliptree"}"#, "a list of `requests`"),
        (
            r#"{"requests": [{"params": {}}]}"#,
            "requests[0]: `model` is required",
        ),
        (
            r#"{"requests": [7]}"#,
            "requests[0]: it is not a JSON object",
        ),
        (r#"{"requests": ["#, "not valid JSON"),
    ] {
        gateway
            .post("/v1/messages/batches")
            .body(body)
            .answer()
            .await
            .refused("invalid_request")
            .says(words);
    }
    assert!(vendor.posts().is_empty());
    gateway.stop_and_assert_nowhere(&["tuliptree"]).await;
}

#[tokio::test]
async fn running_batches_hold_a_budget_and_give_back_what_they_did_not_use() {
    let vendor = Vendor::start();
    let gateway = setup(&vendor)
        .set("clients.ci.budget_usd", 0.15)
        .start()
        .await;
    let file = input(&gateway, &[line("1", "main/m"), line("2", "main/m")])
        .await
        .id();

    let answers =
        futures_util::future::join_all([(); 4].map(|()| begin(&gateway, CLIENT, &file).answer()))
            .await;

    let (begun, refused): (Vec<_>, Vec<_>) =
        answers.iter().partition(|answer| answer.status == 200);
    assert_eq!(begun.len(), 1);
    refused[0]
        .refused("budget_exhausted")
        .says("has $0.05 left, and the batch may take $0.10");
    vendor.finish(&begun[0].id());
    gateway.until_logged("job_settled", 1).await;
    assert_eq!(gateway.own_key(&secret(CLIENT)).await["spent_usd"], 0.01);
    begin(&gateway, CLIENT, &file).answer().await.id();
    input(&gateway, &[line("1", "main/large")])
        .await
        .refused("forbidden")
        .says("price");
}

#[tokio::test]
async fn a_batch_whose_caller_left_is_still_its_own_and_counted() {
    let (vendor, gateway) = start().await;
    let answered = Gate::default();
    let batch = json!({"id": "msgbatch_1", "processing_status": "in_progress"});
    vendor.once("c", Reply::json(200, &batch).after(&answered));
    let request = messages(&gateway, &[("1", "claude/m")]).in_background();
    vendor.provider.call(1).await;

    request.abort();
    gateway.round_trips().await;
    answered.open();

    until("the batch to be followed", async || {
        vendor.provider.last_call().path.ends_with("/msgbatch_1")
    })
    .await;
    assert_eq!(gateway.totals("").await["unfinished"], 1);
}

#[tokio::test]
async fn a_batch_that_may_have_been_made_is_not_made_again() {
    for (reply, code) in [
        (
            Reply::status(200).send(r#"{"id": "msgb"#),
            "provider_failure",
        ),
        (Reply::hang_up(), "dependency_unavailable"),
    ] {
        let (vendor, gateway) = start().await;
        vendor.once("c", reply);

        let answer = messages(&gateway, &[("1", "claude/m")]).answer().await;

        answer.refused_with_retry(code, false).after_attempts(1);
        assert_eq!(gateway.totals("").await["unfinished"], 1);
    }
}

#[tokio::test]
async fn no_number_of_choices_makes_an_estimate_overflow_the_ledger() {
    let (_vendor, gateway) = start().await;
    let greedy = line("1", "main/m").replace("\"max_tokens\"", "\"n\":4294967295,\"max_tokens\"");
    let file = input(&gateway, &[greedy]).await.id();

    begin(&gateway, CLIENT, &file).answer().await.id();

    assert_eq!(gateway.totals("").await["output_tokens"], 128 * 400);
}

#[tokio::test]
async fn a_batch_must_fit_its_budget_even_if_each_answer_reaches_its_limit() {
    let vendor = Vendor::start();
    let gateway = setup(&vendor).set("clients.ci.budget_usd", 1).start().await;
    for (limit, needed) in [("10000", "$1.25"), ("null", "$4.")] {
        let long = line("1", "main/m").replace("400", limit);
        let file = input(&gateway, &[long]).await.id();

        let answer = begin(&gateway, CLIENT, &file).answer().await;

        answer.refused("budget_exhausted").says(needed);
    }
}
