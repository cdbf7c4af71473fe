//! The cause of a 403 and the fields of a 400, in a problem document.

use reqwest::RequestBuilder;

use super::admin::assert_fields;
use crate::support::*;

const PROBLEM: &str = "application/problem+json";

async fn problem(request: RequestBuilder, status: u16) -> Value {
    let answer = request.header("accept", PROBLEM).answer().await;
    let found = (answer.status, answer.header("content-type"));
    assert_eq!(found, (status, Some(PROBLEM)), "{answer:?}");
    let expected = json!({
        "status": status, "request_id": answer.request_id(),
        "fixer": answer.header("x-brama-fixer"), "recovery": answer.header("x-brama-recovery"),
    });
    assert_fields(&answer.json(), expected);
    answer.json()
}

#[tokio::test]
async fn each_403_has_its_own_reason() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a"])
        .provider("spare", &provider, "openai", &["b"])
        .set("clients.ci.models", json!(["main/m", "spare/*"]))
        .set("clients.ci.accounts", json!(["a"]));
    let gateway = setup.start().await;

    for (request, reason) in [
        (gateway.request(Chat, "main/n"), "model_not_allowed"),
        (gateway.request(Chat, "spare/m"), "account_not_allowed"),
        (gateway.get("/v1/admin/keys"), "admin_token_required"),
    ] {
        let expected = json!({"code": "forbidden", "reason": reason, "retryable": false});
        assert_fields(&problem(request, 403).await, expected);
    }
    assert!(provider.calls().is_empty());
}

#[tokio::test]
async fn a_bad_admin_request_names_its_field() {
    let setup = Setup::pool(&Provider::start(), "openai", &["a"]);
    let gateway = setup.start().await;
    let key_with = |field: &str, value: Value| {
        let mut body = json!({"name": "app"});
        body[field] = value;
        gateway.new_key(&body)
    };

    let mut requests = Vec::from(
        [
            ("name", json!("")),
            ("models", json!("main/m")),
            ("accounts", json!(["nobody"])),
            ("requests_per_minute", json!(0)),
            ("token_budget", json!(-1)),
            ("budget_period", json!("fortnight")),
            ("token_budgit", json!(5)),
        ]
        .map(|(field, value)| (field, key_with(field, value))),
    );
    let uncounted = gateway.action("retire", &json!({"provider": "main"}));
    requests.push(("revision", uncounted));
    for (field, request) in requests {
        let problem = problem(request, 400).await;
        let error = &problem["errors"][0];
        let path = error["path"].as_str().unwrap_or_default();
        assert!(path.contains(field), "{field} in {problem}");
        assert!(error["message"].is_string(), "{problem}");
        assert_eq!(problem.get("reason"), None);
    }
    gateway.create_key(json!({"name": "app"})).await;
}

#[tokio::test]
async fn a_bad_query_is_refused_in_the_usual_shape() {
    let gateway = Setup::new().start().await;

    for query in [
        "usage?by=colour",
        "usage?by=hour,day",
        "usage?by=client;DROP%20TABLE%20usage",
        "usage?since=yesterday",
        "requests?limit=-1",
        "explain",
    ] {
        let request = gateway.admin(reqwest::Method::GET, &format!("/v1/admin/{query}"));
        request.answer().await.refused("invalid_request");
    }
}
