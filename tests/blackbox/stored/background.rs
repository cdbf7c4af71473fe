//! A background response is counted once, however its caller goes on.

use super::*;

fn one_answer() -> Value {
    json!({"requests": 1, "answered": 1, "input_tokens": 1000, "output_tokens": 40, "unmeasured_calls": 0, "cost_usd": 0.01})
}

async fn begin(gateway: &Gateway) -> Answer {
    gateway
        .respond(CLIENT, json!({"background": true}))
        .answer()
        .await
}

#[tokio::test]
async fn it_is_counted_once_however_often_it_is_fetched() {
    let (vendor, gateway) = start().await;
    let begun = begin(&gateway).await;
    let (id, line) = (begun.id(), format!("GET /v1/responses/{}", begun.id()));
    assert_eq!(begun.header("x-brama-cost-usd"), None);
    assert_eq!(gateway.call(&line).await.json()["status"], "queued");
    assert_fields(
        &gateway.totals("").await,
        json!({"unfinished": 1, "output_tokens": 1024}),
    );

    vendor.finish(&id);
    for fetched in futures_util::future::join_all([(); 4].map(|()| gateway.call(&line))).await {
        assert_eq!(fetched.json()["status"], "completed");
    }

    assert_fields(&gateway.settled().await, one_answer());
    gateway.until_logged("job_settled", 1).await;
    let [settled, served] = &gateway.logged_requests("").await[..] else {
        panic!("not two entries")
    };
    assert_fields(
        served,
        json!({"result": "served", "cost_usd": null, "output_tokens": 0}),
    );
    assert_fields(
        settled,
        json!({"result": "settled", "cost_usd": 0.01, "request_id": begun.request_id()}),
    );
    assert_eq!(
        gateway.report().await.account("a")["measured"]["output_tokens"],
        40
    );
}

#[tokio::test]
async fn it_is_counted_after_a_crash_although_nobody_fetches_it() {
    let vendor = Vendor::start();
    let mut gateway = setup(&vendor).set("clients.ci.budget_usd", 5).start().await;
    let id = begin(&gateway).await.id();
    gateway.kill();
    vendor.finish(&id);
    gateway.restart().await;

    assert_fields(&gateway.settled().await, one_answer());
    gateway.until_logged("job_settled", 1).await;
    assert_eq!(gateway.own_key(&secret(CLIENT)).await["spent_usd"], 0.01);
}

#[tokio::test]
async fn a_stream_shows_its_id_at_once_and_is_counted_after_its_caller_leaves() {
    let (vendor, gateway) = start().await;
    let mut stream = gateway
        .respond(CLIENT, json!({"background": true, "stream": true}))
        .open()
        .await;
    stream.read_until("\n\n").await;
    let id = events(&stream.text())[0].json()["response"]["id"]
        .as_str()
        .unwrap()
        .to_owned();
    drop(stream);
    gateway.until_logged("request_abandoned", 1).await;

    let resumed = format!(
        "data: {}\n\n",
        json!({"type": "response.output_item.added", "item": {"id": "msg_resumed"}})
    );
    vendor.finish(&id);
    assert_fields(&gateway.settled().await, one_answer());
    vendor.once("a", Reply::stream(resumed.clone()));
    let answer = gateway
        .call(&format!(
            "GET /v1/responses/{id}?stream=true&starting_after=0"
        ))
        .await;
    assert_eq!(
        (answer.header("content-type"), &answer.body),
        (Some("text/event-stream"), &resumed)
    );
    gateway
        .respond(OTHER, json!({"input": [{"id": "msg_resumed"}]}))
        .answer()
        .await
        .not_found();
    assert_fields(&gateway.totals("").await, one_answer());
}

#[tokio::test]
async fn deleting_it_does_not_make_it_free() {
    let (vendor, gateway) = start().await;
    let id = begin(&gateway).await.id();
    vendor.finish(&id);

    gateway
        .call(&format!("DELETE /v1/responses/{id}"))
        .await
        .served_by("a");

    assert_fields(&gateway.totals("").await, one_answer());
}

#[tokio::test]
async fn one_that_is_cancelled_without_usage_keeps_its_estimate() {
    let (_vendor, gateway) = start().await;
    let id = begin(&gateway).await.id();

    gateway
        .call(&format!("POST /v1/responses/{id}/cancel"))
        .await
        .served_by("a");

    assert_fields(
        &gateway.settled().await,
        json!({"requests": 1, "unmeasured_calls": 1, "output_tokens": 1024}),
    );
}

#[tokio::test]
async fn one_that_is_deleted_while_it_runs_is_cancelled_and_settled_first() {
    let (vendor, gateway) = start().await;
    let id = begin(&gateway).await.id();

    gateway
        .call(&format!("DELETE /v1/responses/{id}"))
        .await
        .served_by("a");

    assert!(vendor.posts()[1].path.ends_with("/cancel"));
    assert_fields(
        &gateway.totals("").await,
        json!({"requests": 1, "unfinished": 0}),
    );
}

#[tokio::test]
async fn it_holds_its_output_limit_of_a_budget_until_it_ends() {
    let vendor = Vendor::start();
    let gateway = setup(&vendor).set("clients.ci.budget_usd", 1).start().await;
    let long = json!({"background": true, "max_output_tokens": 8000});
    let id = gateway.respond(CLIENT, long).answer().await.id();

    let next = gateway.respond(CLIENT, json!({})).in_background();
    until("the job to be checked", async || {
        !vendor.provider.reads().is_empty() || vendor.provider.calls().len() > 1
    })
    .await;
    assert_eq!(vendor.posts().len(), 1);
    vendor.finish(&id);

    assert_eq!(next.await.unwrap().status, 200);
    assert_eq!(gateway.own_key(&secret(CLIENT)).await["spent_usd"], 0.02);
}
