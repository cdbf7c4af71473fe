//! The log under a storm of refusals.

use futures_util::{StreamExt, stream};

use crate::support::*;

#[tokio::test]
async fn each_refusal_of_a_storm_is_either_logged_or_counted() {
    let provider = Provider::start();
    // A refusal names each account, so long names make long lines.
    let names = Vec::from_iter((0..30).map(|n| format!("{n}{}", "k".repeat(100))));
    let names = Vec::from_iter(names.iter().map(String::as_str));
    let mut gateway = Setup::pool(&provider, "openai", &names).start().await;
    for name in names {
        gateway.order("retire", name).await;
    }

    let mut sent = 0;
    while gateway.logged("log_lines_left_out").is_empty() {
        assert!(sent < 20_000, "no line was left out");
        let burst = stream::iter(0..500).map(|_| gateway.chat("main/m"));
        sent += burst.buffer_unordered(100).count().await as u64;
    }
    gateway.stop().await;

    let counts = gateway.logged("log_lines_left_out");
    assert!(counts.iter().all(|line| line["of"] == "dispatch_refused"));
    let left_out: u64 = counts
        .iter()
        .map(|line| line["lines"].as_u64().unwrap())
        .sum();
    assert_eq!(
        gateway.logged("dispatch_refused").len() as u64 + left_out,
        sent
    );
}
