//! `/openapi.json` against the routes that are really served.

use std::collections::BTreeSet;

use reqwest::Method;

use crate::support::*;

async fn documented() -> (Gateway, Value) {
    let gateway = Setup::new().start().await;
    let answer = gateway.probe("/openapi.json").await;
    assert_eq!(answer.status, 200, "{answer:?}");
    assert_eq!(answer.header("content-type"), Some("application/json"));
    (gateway, answer.json())
}

fn entries(object: &Value) -> impl Iterator<Item = (&String, &Value)> {
    object.as_object().unwrap().iter()
}

fn operations(document: &Value) -> impl Iterator<Item = (Method, &String, &Value)> {
    entries(&document["paths"]).flat_map(|(path, item)| {
        entries(item).map(move |(method, operation)| {
            (method.to_uppercase().parse().unwrap(), path, operation)
        })
    })
}

fn references(value: &Value) -> Vec<&str> {
    match value {
        Value::Array(items) => items.iter().flat_map(references).collect(),
        Value::Object(fields) => fields
            .values()
            .flat_map(references)
            .chain(value["$ref"].as_str())
            .collect(),
        _ => Vec::new(),
    }
}

#[tokio::test]
async fn the_document_is_whole_and_names_the_routes_that_callers_rely_on() {
    let (_gateway, document) = documented().await;
    assert_eq!(document["openapi"], "3.1.0");
    assert_eq!(document["info"]["version"], env!("CARGO_PKG_VERSION"));
    for (path, method, scheme) in [
        ("/v1/chat/completions", "post", Some("client_key")),
        ("/v1/messages/count_tokens", "post", Some("client_key")),
        ("/v1/models", "get", Some("client_key")),
        ("/v1/subscription-pool", "get", Some("admin_token")),
        (
            "/v1/admin/subscription-pool/retire",
            "post",
            Some("admin_token"),
        ),
        ("/v1/admin/requests/{id}", "get", Some("admin_token")),
        ("/metrics", "get", Some("admin_token")),
        ("/readyz", "get", None),
        ("/console", "get", None),
        ("/openapi.json", "get", None),
    ] {
        let security = document["paths"][path][method]["security"]
            .as_array()
            .expect(path);
        let first = security.iter().flat_map(entries).next();
        assert_eq!(first.map(|(name, _)| &**name), scheme, "{path}");
    }

    let mut ids = BTreeSet::new();
    for (method, path, operation) in operations(&document) {
        assert!(operation["summary"].is_string(), "{method} {path}");
        let responses = &operation["responses"];
        assert!(
            responses["200"]["content"].is_object() || responses["101"].is_object(),
            "{method} {path}"
        );
        assert!(
            ids.insert(operation["operationId"].as_str().unwrap()),
            "{method} {path}"
        );
    }
    for reference in references(&document) {
        let target = document.pointer(reference.trim_start_matches('#'));
        assert!(target.is_some(), "{reference} leads nowhere");
    }
}

#[tokio::test]
async fn every_operation_is_served_and_takes_exactly_the_keys_that_it_declares() {
    let (gateway, document) = documented().await;
    let schemes = &document["components"]["securitySchemes"];
    assert_eq!(entries(schemes).count(), 4);

    let check = async |(method, path, operation): (Method, &String, &Value)| {
        let request = || gateway.anonymous(method.clone(), &path.replace(['{', '}'], ""));
        let security = operation["security"].as_array().unwrap();
        let anonymous = request().answer().await;
        assert_eq!(
            anonymous.status == 401,
            !security.is_empty(),
            "{method} {path}"
        );

        for (name, scheme) in entries(schemes) {
            let key = secret(if name.starts_with("admin") {
                ADMIN
            } else {
                CLIENT
            });
            let answer = match scheme["name"].as_str() {
                Some(header) => request().header(header, key),
                None => request().bearer_auth(key),
            };
            let answer = answer.answer().await;
            let declared = security.is_empty() || security.contains(&json!({ name: [] }));
            let admitted = ![401, 403].contains(&answer.status);
            assert_eq!(
                admitted, declared,
                "{method} {path} with {name}: {answer:?}"
            );
            assert!(
                answer.status != 405 && !answer.body.contains("Brama has no route"),
                "{answer:?}"
            );
        }
    };
    // All at once, since the refusals of repeated wrong keys are delayed.
    futures_util::future::join_all(operations(&document).map(&check)).await;
}

#[tokio::test]
async fn a_documented_path_serves_no_other_method() {
    let (gateway, document) = documented().await;
    for (path, item) in entries(&document["paths"]) {
        for method in [
            Method::GET,
            Method::POST,
            Method::PUT,
            Method::PATCH,
            Method::DELETE,
        ] {
            if item.get(method.as_str().to_lowercase()).is_none() {
                let request = gateway.admin(method.clone(), &path.replace(['{', '}'], ""));
                assert_eq!(request.answer().await.status, 405, "{method} {path}");
            }
        }
    }
}
