//! `brama tasks measure`, and the order that its scores give to `task:`.

use crate::support::*;

const PROMPT: &str = "Name the capital of France, in one word and no more.";

/// Only models whose name begins with `good` know the answer.
async fn examined(provider: &Provider, models: &[&str]) -> Gateway {
    provider.decide("a", |call| {
        let knows = call.json()["model"].as_str().unwrap().starts_with("good");
        let text = if knows { "It is Paris." } else { "Lyon." };
        Reply::json(200, &Chat.answer("id", text))
    });
    let routes: Vec<_> = models.iter().map(|name| format!("main/{name}")).collect();
    let setup = Setup::pool(provider, "openai", &["a"]).set("tasks.quiz", json!(routes));
    setup.set("tasks.other", json!(routes)).start().await
}

async fn measure(gateway: &Gateway, flags: &str) -> Output {
    let mut args = vec!["tasks", "measure", "quiz"];
    args.extend(["--prompt", PROMPT, "--expect", "Paris"]);
    args.extend(flags.split_whitespace());
    gateway.setup.run(&args).await
}

/// The models that a request for `task` tries when none of them serves.
async fn ranking(provider: &Provider, gateway: &Gateway, task: &str) -> Vec<String> {
    let before = provider.calls().len();
    provider.always("a", Reply::too_long());
    gateway.chat(task).await.refused("context_length_exceeded");
    provider.models_called().split_off(before)
}

#[tokio::test]
async fn unconfirmed_it_states_the_cost_and_calls_nothing() {
    let provider = Provider::start();
    let gateway = examined(&provider, &["bad", "good"]).await;

    let output = measure(&gateway, "").await;
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    output.says("main/bad").says("main/good").says("--yes");
    assert_eq!(provider.calls().len(), 0);
}

#[tokio::test]
async fn each_model_gets_the_prompt_once_and_its_score_is_journalled_without_it() {
    let provider = Provider::start();
    let mut gateway = examined(&provider, &["bad", "good"]).await;

    let output = measure(&gateway, "--yes").await;
    assert!(output.status.success(), "{output:?}");
    assert_eq!(provider.calls().len(), 2);
    for call in provider.calls() {
        assert_eq!(call.json()["messages"][0]["content"], PROMPT);
    }
    let lines = gateway.journal("task_score", 2).await;
    for (route, score) in [("main/bad", 0.0), ("main/good", 1.0)] {
        let line = lines.iter().find(|line| line.to_string().contains(route));
        assert_eq!(line.unwrap()["score"].as_f64(), Some(score), "{lines:?}");
        output.says(route);
    }
    gateway.stop_and_assert_nowhere(&[PROMPT]).await;
}

#[tokio::test]
async fn a_task_ranks_passed_then_unmeasured_then_failed_also_after_a_restart() {
    let provider = Provider::start();
    let models = ["bad-2", "new-2", "good-2", "bad-1", "new-1", "good-1"];
    let mut gateway = examined(&provider, &models).await;
    let flags = ["good-1", "bad-1", "good-2", "bad-2"].map(|name| format!("--model main/{name}"));
    measure(&gateway, &format!("--yes {}", flags.join(" "))).await;
    assert_eq!(provider.calls().len(), 4);

    let ranked = ["good-2", "good-1", "new-2", "new-1", "bad-2", "bad-1"];
    assert_eq!(ranking(&provider, &gateway, "task:quiz").await, ranked);
    assert_eq!(ranking(&provider, &gateway, "task:other").await, models);
    gateway.stop().await;
    gateway.restart().await;
    assert_eq!(ranking(&provider, &gateway, "task:quiz").await, ranked);
}

#[tokio::test]
async fn a_new_score_replaces_the_old() {
    let provider = Provider::start();
    let gateway = examined(&provider, &["bad", "good"]).await;
    measure(&gateway, "--yes").await;
    gateway.chat("task:quiz").await.routed_to("main/good");

    provider.once("a", Reply::json(200, &Chat.answer("id", "Paris")));
    measure(&gateway, "--yes --model main/bad").await;
    gateway.chat("task:quiz").await.routed_to("main/bad");
}

#[tokio::test]
async fn the_number_of_models_is_bounded_with_or_without_max_models() {
    let provider = Provider::start();
    let models: Vec<_> = (0..100).map(|n| format!("good-{n}")).collect();
    let models: Vec<_> = models.iter().map(String::as_str).collect();
    let gateway = examined(&provider, &models).await;

    measure(&gateway, "--yes --max-models 2").await;
    assert_eq!(provider.calls().len(), 2);
    measure(&gateway, "--yes").await;
    assert!((3..50).contains(&provider.calls().len()));
}

#[tokio::test]
async fn a_model_that_could_not_be_asked_gets_no_score_and_fails_the_command() {
    let provider = Provider::start();
    let gateway = examined(&provider, &["busy", "new"]).await;
    provider.once("a", Reply::outage());

    let output = measure(&gateway, "--yes --model main/busy").await;
    assert_eq!(output.status.code(), Some(1), "{output:?}");
    output.says("Busy right now.");
    gateway.forgive("a").await;
    let ranked = ranking(&provider, &gateway, "task:quiz").await;
    assert_eq!(ranked, ["busy", "new"]);
}
