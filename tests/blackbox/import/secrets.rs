//! No secret is printed, wherever it was written. `attempt` looks for them in each run.

use super::{attempt, import, models};
use crate::support::*;

#[tokio::test]
async fn a_written_key_becomes_a_variable_that_works_once_it_is_set() {
    let (provider, setup) = (Provider::start(), Setup::bare());
    let params = format!(
        "model: openai/m, api_base: '{}/v1', api_key: {}, extra_headers: {{ X-Gate: {}, X-Title: app }}",
        provider.url,
        secret("a"),
        secret("gate"),
    );
    let yaml = models(&[("main", &params)])
        + &format!("general_settings: {{ master_key: {} }}", secret(CLIENT));
    let (_, output) = import(&setup, &yaml).await;

    output
        .says("Set IMPORTED_LOCAL_KEY to the value at model_list[0].litellm_params.api_key")
        .says("Set IMPORTED_LOCAL_X_GATE to the value at model_list[0].litellm_params.extra_headers.X-Gate")
        .says("Set IMPORTED_MASTER_KEY to the value at general_settings.master_key");
    let setup = setup
        .env("IMPORTED_LOCAL_KEY", secret("a"))
        .env("IMPORTED_LOCAL_X_GATE", secret("gate"))
        .env("IMPORTED_MASTER_KEY", secret(CLIENT));
    setup.start().await.chat("main").await.served_by("local");
    assert_eq!(provider.callers(), ["a"]);
    assert_eq!(
        provider.last_call().header("x-gate"),
        Some(&*secret("gate"))
    );
    assert_eq!(provider.last_call().header("x-title"), Some("app"));
}

#[tokio::test]
async fn a_secret_in_any_other_place_is_named_by_that_place() {
    let key = secret("a");
    for (params, told) in [
        (
            "model: openai/m, api_base: 'https://u:KEY@h.example/v1'",
            "user:password in model_list[1].litellm_params.api_base",
        ),
        (
            "model: openai/m, api_base: 'https://h.example/v1?key=KEY'",
            "the key in the address at model_list[1]",
        ),
        (
            "model: openai/m, api_base: 'https://h.example/v1?x=KEY#KEY'",
            "without its query",
        ),
        (
            "model: openai/m, api_base: 'https://h.example/KEY/v1'",
            "seems to hold a secret",
        ),
        (
            "model: openai/m, api_base: os.environ/LEAKY",
            "seems to hold a secret",
        ),
        ("model: openai/m, api_base: KEY", "not a whole URL"),
        (
            "model: openai/m, api_key: os.environ/KEY",
            "Set IMPORTED_OPENAI_KEY",
        ),
        ("model: openai/m, api_key:KEY : 1", "litellm_params.(key 2)"),
        (
            "model: openai/m, extra_headers: { X-Title: KEY }",
            "Set IMPORTED_OPENAI_X_TITLE",
        ),
        (
            "model: openai/m, extra_body: { token: KEY }",
            "litellm_params.extra_body",
        ),
        ("model: openai/KEY", "seems to hold a secret"),
        (
            "model: bedrock/m, aws_access_key_id: KEY, aws_secret_access_key: KEY2",
            "Set AWS_SECRET_ACCESS_KEY to the value at",
        ),
        (
            r#"model: vertex_ai/m, vertex_project: p, vertex_credentials: '{"private_key": "KEY"}'"#,
            "as google-credentials-1.json",
        ),
        (
            "model: vertex_ai/m, vertex_project: p, vertex_credentials: { private_key: KEY }",
            "as google-credentials-1.json",
        ),
    ] {
        let setup = Setup::bare().env("LEAKY", format!("https://h.example/{key}"));
        let yaml = models(&[
            ("good", "model: groq/m"),
            ("m", &params.replace("KEY", &key)),
        ]);
        attempt(&setup, &yaml).await.succeeded().says(told);
    }
}

#[tokio::test]
async fn an_address_that_repeats_an_exported_key_is_left_out_and_one_that_repeats_a_header_is_not()
{
    let setup = Setup::bare().env("TOKEN", "plain-words-only");
    let yaml = models(&[
        (
            "a",
            "model: openai/m, api_base: 'https://h.example/plain-words-only', api_key: os.environ/TOKEN",
        ),
        (
            "b",
            "model: openai/m, api_base: 'https://llm.example.com', extra_headers: { X-Site: llm.example.com }",
        ),
        ("c", "model: openai/m, api_base: 'https://llm.example.com'"),
    ]);
    let (config, output) = import(&setup, &yaml).await;

    assert_absent("plain-words-only", "the output", &output.text());
    assert_eq!(
        config["aliases"],
        json!({"b": ["example/m"], "c": ["example-2/m"]})
    );
}

#[tokio::test]
async fn a_key_in_the_files_variables_keeps_its_name_unless_the_shell_has_another() {
    let variables = format!(
        "environment_variables: {{ GROQ_API_KEY: {0}, OTHER: {0} }}",
        secret("a")
    );
    let yaml = models(&[("m", "model: groq/m")]) + &variables;
    for (setup, variable) in [
        (Setup::bare(), "GROQ_API_KEY"),
        (
            Setup::bare().env("GROQ_API_KEY", secret("b")),
            "IMPORTED_GROQ_KEY",
        ),
    ] {
        let (config, output) = import(&setup, &yaml).await;
        assert_eq!(config["accounts"]["groq"]["api_key"]["env"], variable);
        output.says(&format!(
            "Set {variable} to the value at environment_variables.GROQ_API_KEY"
        ));
        output.says("environment_variables.OTHER");
    }
}

#[tokio::test]
async fn a_yaml_error_gives_its_line_and_cause_without_quoting_it() {
    for (line, cause) in [
        ("api_key: \"KEY", "not valid YAML"),
        ("api_key: KEY: x", "not valid YAML"),
        ("api_key: *KEY", "no anchor"),
        ("api_key: !KEY x", "no such tag"),
        ("<<: KEY", "takes a mapping"),
        ("api_key: {{ KEY }}", "{{ NAME }}"),
    ] {
        let yaml = format!("model_list: []\n{}\n", line.replace("KEY", &secret("a")));
        let output = attempt(&Setup::bare(), &yaml).await;
        assert!(!output.says("litellm.yaml:2").says(cause).status.success());
        assert_eq!(output.stdout, "");
    }
}

#[tokio::test]
async fn a_master_key_from_the_shell_is_carried_and_a_uuid_in_an_address_is_not_printed() {
    let uuid = "3f2b8c1e-9d4a-4c6b-8e21-7a5f0c9d1b34";
    let hidden = format!("model: openai/m, api_base: 'http://127.0.0.1:9/{uuid}/v1'");
    let setup = Setup::bare().env("LITELLM_MASTER_KEY", secret(CLIENT));

    let (config, output) =
        import(&setup, &models(&[("a", "model: openai/m"), ("b", &hidden)])).await;

    assert_eq!(
        config["clients"]["litellm"]["key"],
        json!({"env": "LITELLM_MASTER_KEY"})
    );
    assert_absent(
        uuid,
        "the output",
        &output.says("seems to hold a secret").text(),
    );
}
