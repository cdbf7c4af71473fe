//! A provider that quotes the request tells its caller, and nobody else.

use crate::support::*;

const SCRIPT: &str = "export DB_PASS='tulip-88'\necho 'żółw'\nsay \"marigold\"";

#[tokio::test]
async fn no_word_of_a_request_is_logged_traced_stored_or_shown_to_another_caller() {
    let (provider, collector) = (Provider::start(), Collector::start());
    let setup = Setup::pool(&provider, "openai-compatible", &["a"]).traced(&collector);
    let mut gateway = setup.env("BRAMA_LOG", "trace").start().await;
    let mut shown_to_others = String::new();

    for (n, echo) in [
        r#"{'content': 'export DB_PASS=\'tulip-88\'\necho \'żółw\'\nsay "marigold"'}"#,
        r#""export DB_PASS='tulip-88'\\necho '\\u017c\\u00f3\\u0142w'""#,
        "export+DB_PASS%3D%27tulip-88%27%0Asay%20%22marigold%22",
        "DB_PASS=&#x27;tulip-88&#x27;",
        "input_value='export DB_...arigold\"'",
        "tulip",
    ]
    .into_iter()
    .enumerate()
    {
        let (model, said) = (
            format!("main/m{n}"),
            format!("A validation error in {echo}"),
        );
        for status in [400, 429] {
            let reply = Reply::error(status, "refused", &said).header("retry-after", 600);
            provider.once("a", reply);
            let answer = gateway.prompt(Chat, &model, SCRIPT).answer().await;
            let told = answer.json()["error"]["message"].clone();
            assert!(told.as_str().unwrap().starts_with("A validation error in "));
            assert!(echo.len() > 32 || told == said, "{told}");
        }
        let another = gateway
            .chat(&model)
            .await
            .refused("subscription_unavailable");
        shown_to_others += &another.says("A validation error in").message;
    }

    let words = ["tulip", "DB_PASS", "arigold", "żółw", "u017c"];
    gateway.stop_and_assert_nowhere(&words).await;
    for word in words {
        assert_absent(word, "a span", &collector.dump());
        assert_absent(word, "another caller's answer", &shown_to_others);
    }
}
