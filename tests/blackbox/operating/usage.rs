//! Usage by client, model and account: JSON, a table and CSV.

use super::admin::assert_fields;
use crate::support::*;

#[track_caller]
fn row<'a>(rows: &'a [Value], field: &str, value: &str) -> &'a Value {
    let mut matching = rows.iter().filter(|row| row[field] == value);
    match (matching.next(), matching.next()) {
        (Some(row), None) => row,
        _ => panic!("not one row with {field} {value}: {rows:?}"),
    }
}

fn answers(count: u64) -> Value {
    json!({"requests": count, "failures": 0, "input_tokens": 1000 * count,
           "cached_tokens": 900 * count, "output_tokens": 40 * count, "unmeasured_calls": 0})
}

/// The rows of a CSV text, each as an object by the header's names.
fn records(text: &str) -> Vec<Value> {
    let mut reader = csv::Reader::from_reader(text.as_bytes());
    let header = reader.headers().unwrap().clone();
    (reader.records())
        .map(|record| header.iter().zip(&record.unwrap()).collect())
        .collect()
}

#[tokio::test]
async fn usage_adds_up_the_same_by_each_dimension_and_in_each_format() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["a", "b"]);
    let (mut gateway, since) = (setup.start().await, now_ms());
    let key = json!({"name": "app", "accounts": ["b"]});
    let key = gateway.create_key(key).await;
    for model in ["main/m", "main/m", "main/n"] {
        gateway.chat(model).await.served_by("a");
    }
    gateway.chat_as(&key, "main/n").await.served_by("b");
    gateway.stop().await;
    gateway.restart().await;

    for (by, groups) in [
        ("client", [("ci", 3), ("app", 1)]),
        ("model", [("main/m", 2), ("main/n", 2)]),
        ("account", [("a", 3), ("b", 1)]),
    ] {
        let rows = gateway.usage_by(by, 4).await;
        assert_eq!(rows.len(), 2, "{rows:?}");
        for (name, count) in groups {
            assert_fields(row(&rows, by, name), answers(count));
        }
    }
    for row in gateway.usage_by("hour", 4).await {
        let hour = row["at_ms"].as_i64().unwrap();
        assert!(hour % 3_600_000 == 0 && (since - 3_600_000..now_ms()).contains(&hour));
    }

    let usage = ["keys", "usage", "--by", "client,model,account"];
    let with = |flag| [&usage[..], &[flag]].concat();
    let rows = gateway.usage_by(usage[3], 4).await;
    let printed = gateway.printed_json(&with("--json")).await;
    assert_eq!((rows.len(), &printed["rows"]), (3, &json!(rows)));
    assert_fields(
        row(
            &records(&gateway.printed(&with("--csv")).await),
            "client",
            "app",
        ),
        json!({"model": "main/n", "account": "b", "requests": "1",
               "input_tokens": "1000", "cached_tokens": "900", "output_tokens": "40"}),
    );
    let table = gateway.printed(&usage).await.replace(',', "");
    let line = table.lines().find(|line| line.contains("app")).unwrap();
    for cell in ["main/n", "b", "1000", "900", "40"] {
        assert!(line.split_whitespace().any(|word| word == cell), "{table}");
    }
}

#[tokio::test]
async fn a_failure_adds_no_tokens_and_an_unknown_usage_only_an_estimate_to_its_row() {
    let provider = Provider::start();
    provider.once("a", Reply::outage());
    let mut unmeasured = Chat.answer("id", "Hello");
    unmeasured.as_object_mut().unwrap().remove("usage");
    provider.once("b", Reply::json(200, &unmeasured));
    let gateway = Setup::pool(&provider, "openai", &["a", "b"]).start().await;

    gateway.chat("main/m").await.served_by("b");
    let rows = gateway.usage_by("account", 2).await;
    for (account, failures, unmeasured) in [("a", 1, 0), ("b", 0, 1)] {
        let expected = json!({"requests": 1, "failures": failures, "input_tokens": 0,
                              "output_tokens": 0, "unmeasured_calls": unmeasured});
        let row = row(&rows, "account", account);
        assert_eq!(row["unmeasured_calls"], unmeasured);
        for tokens in ["input_tokens", "output_tokens"] {
            assert_eq!(row[tokens].as_u64().unwrap().min(1), unmeasured, "{row}");
        }
        assert_fields(&gateway.measured(account, "requests", 1).await, expected);
    }
}

#[tokio::test]
async fn a_name_that_looks_like_a_formula_stays_one_cell_of_text() {
    let provider = Provider::start();
    let setup = Setup::pool(&provider, "openai", &["-1-1"]);
    let gateway = setup.start().await;
    let models = ["=1+1", "@SUM(A1)", "+1", "x\",=2+2,\"y"];
    for model in models {
        let answer = gateway.chat(&format!("main/{model}")).await;
        answer.served_by("-1-1");
    }
    gateway.usage_by("model", 4).await;

    let usage = ["keys", "usage", "--by", "model,account", "--csv"];
    let text = gateway.printed(&usage).await;
    let rows = records(&text);
    for model in models {
        let holds = |row: &Value| row["model"].as_str().unwrap().ends_with(model);
        assert!(rows.iter().any(holds), "{model} in {text}");
    }
    assert_eq!(rows.len(), 4, "{text}");
    for cell in rows
        .iter()
        .flat_map(|row| row.as_object().unwrap().values())
    {
        let formula = cell.as_str().unwrap().starts_with(['=', '+', '-', '@']);
        assert!(!formula, "{text}");
    }
}
