//! What Weles sends, and grants.

use std::sync::{Arc, LazyLock};

use axum::http::StatusCode;
use brama_credentials::{Grant, Weles};
use serde_json::Value;

use super::corpus;

pub fn a_line_from_weles_keeps_neither_its_token_nor_its_output(_: usize, line: &[u8]) {
    static WELES: LazyLock<Weles> = LazyLock::new(|| Weles {
        api_token: None,
        url: "http://127.0.0.1".parse().unwrap(),
        token: Arc::new(corpus::KEY.into()),
        http: reqwest::Client::builder()
            .tls_certs_only([])
            .build()
            .unwrap(),
        timeout: std::time::Duration::ZERO,
    });
    let Ok(result) = serde_json::from_slice::<Value>(line) else {
        return;
    };
    let told = WELES
        .failure_of_run(StatusCode::OK, &result, "weles_response")
        .detail;
    let only_in_output = result.to_string().matches("OUTPUT").count()
        == result["stdout_tail"].to_string().matches("OUTPUT").count();
    assert!(
        !(told.contains(corpus::KEY) || only_in_output && told.contains("OUTPUT")),
        "{told}"
    );
}

pub fn a_refreshed_grant_reads_back_with_its_new_tokens(_: usize, document: &[u8]) {
    let answer =
        serde_json::json!({ "access_token": "T2", "refresh_token": "R2", "expires_in": 60 });
    let Ok(grant) = Grant::parse(&String::from_utf8_lossy(document)) else {
        return;
    };
    let stored = Grant::parse(&grant.refreshed(&answer, jiff::Timestamp::now()).to_json()).unwrap();
    assert_eq!(
        (stored.access_token(), stored.refresh_token()),
        (Some("T2"), Some("R2"))
    );
}
