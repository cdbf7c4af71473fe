//! Each key stays with the address that it had.

use super::{attempt, import, models};
use crate::support::*;

#[tokio::test]
async fn an_address_in_a_variable_is_read_now_or_its_deployment_is_left_out() {
    let proxied = (
        "own",
        "model: openai/m, api_base: os.environ/PROXY, api_key: os.environ/PROXY_KEY",
    );
    let yaml = models(&[proxied, ("other", "model: groq/m")]);

    let (config, output) = import(&Setup::bare(), &yaml).await;
    assert_eq!(config["aliases"], json!({"other": ["groq/m"]}));
    assert_absent("PROXY_KEY", "the config", &output.stdout);
    output
        .says("PROXY is not set")
        .says("model_list[0].litellm_params.api_base");

    let output = attempt(&Setup::bare(), &models(&[proxied])).await;
    assert!(!output.says("PROXY is not set").status.success() && output.stdout.is_empty());

    let setup = Setup::bare().env("PROXY", "https://llm.example.com/v1/");
    let (config, _) = import(&setup, &yaml).await;
    assert_eq!(
        config["providers"]["example"]["base_url"],
        "https://llm.example.com/v1"
    );
    assert_eq!(
        config["accounts"]["example"]["api_key"],
        json!({"env": "PROXY_KEY"})
    );
}

#[tokio::test]
async fn an_address_that_litellm_takes_from_elsewhere_is_kept() {
    let (yaml, url) = (models(&[("m", "model: gpt-4o")]), "http://10.0.0.5/v1");
    for (setup, rest) in [
        (Setup::bare().env("OPENAI_API_BASE", url), String::new()),
        (Setup::bare().env("OPENAI_BASE_URL", url), String::new()),
        (
            Setup::bare(),
            format!("environment_variables: {{ OPENAI_API_BASE: '{url}' }}"),
        ),
        (
            Setup::bare(),
            format!("litellm_settings: {{ api_base: '{url}' }}"),
        ),
        (
            Setup::bare(),
            format!("router_settings: {{ default_litellm_params: {{ api_base: '{url}' }} }}"),
        ),
    ] {
        let (config, _) = import(&setup, &format!("{yaml}{rest}")).await;
        assert_eq!(config["providers"]["local"]["base_url"], url, "{rest}");
    }
}

#[tokio::test]
async fn each_kind_of_server_gets_its_profile_and_its_form_of_address() {
    let old = "https://r.openai.azure.com/openai/deployments/d";
    for (params, profile, base_url) in [
        (
            "model: azure/d, api_base: 'https://r.openai.azure.com/'",
            "azure-openai",
            json!("https://r.openai.azure.com/openai/v1"),
        ),
        (
            &format!("model: azure/d, api_base: '{old}', api_version: 2024-10-21"),
            "azure-openai",
            json!(format!("{old}?api-version=2024-10-21")),
        ),
        (
            "model: ollama_chat/m, api_base: 'http://ollama:11434'",
            "ollama",
            json!("http://ollama:11434/v1"),
        ),
        (
            "model: hosted_vllm/org/m, base_url: 'http://gpu:8000/v1'",
            "vllm",
            json!("http://gpu:8000/v1"),
        ),
        (
            "model: m, custom_llm_provider: openai, api_base: 'https://openrouter.ai/api/v1'",
            "openrouter",
            Value::Null,
        ),
        (
            "model: dashscope/m",
            "dashscope",
            json!("https://dashscope.aliyuncs.com/compatible-mode/v1"),
        ),
        ("model: gemini/m", "gemini", Value::Null),
        (
            "model: llama, api_base: 'https://api.groq.com/openai/v1'",
            "groq",
            Value::Null,
        ),
    ] {
        let (config, _) = import(&Setup::bare(), &models(&[("m", params)])).await;
        let provider = &config["providers"][profile];
        assert_eq!(
            (&provider["profile"], &provider["base_url"]),
            (&json!(profile), &base_url)
        );
    }
}

#[tokio::test]
async fn a_deployment_that_brama_cannot_serve_costs_only_itself() {
    let yaml = models(&[
        ("good", "model: openai/m"),
        ("a", "model: openai/m, api_base: 'http://example.com/v1'"),
        ("b", "model: sagemaker/m"),
        ("c", "model: azure/m"),
        ("d", "model: openai/rerank-2"),
        ("e", "model: openai/m, litellm_credential_name: stored"),
    ]);
    let (config, output) = import(&Setup::bare(), &yaml).await;

    assert_eq!(config["aliases"], json!({"good": ["openai/m"]}));
    for (index, cause) in [
        "must use https",
        "no profile",
        "no api_base",
        "only conversations",
        "no such credential",
    ]
    .iter()
    .enumerate()
    {
        let paragraph = output.stderr.split("\n\n").find(|it| it.contains(cause));
        assert!(
            paragraph
                .expect(cause)
                .contains(&format!("model_list[{}]", index + 1))
        );
    }
}

#[tokio::test]
async fn clouds_get_their_regions_projects_and_identities() {
    let yaml = models(&[
        ("a", "model: bedrock/converse/us.amazon.nova-pro-v1:0, aws_region_name: us-east-2"),
        ("b", "model: bedrock/m, aws_region_name: eu-west-1, aws_profile_name: work"),
        ("c", "model: bedrock/m, aws_region_name: eu-west-2, aws_access_key_id: os.environ/ID, aws_secret_access_key: os.environ/KEY"),
        ("d", "model: vertex_ai/gemini-x, vertex_project: p1, vertex_credentials: /etc/google.json"),
        ("e", "model: azure/d, litellm_credential_name: entra"),
    ]) + "
credential_list:
  - credential_name: entra
    credential_values: { api_base: 'https://r.openai.azure.com', tenant_id: t, client_id: c, client_secret: os.environ/S }
";
    let (config, output) = import(&Setup::bare(), &yaml).await;

    let (providers, accounts) = (&config["providers"], &config["accounts"]);
    assert_eq!(
        config["aliases"]["a"],
        json!(["bedrock/us.amazon.nova-pro-v1:0"])
    );
    assert_eq!(providers["bedrock"]["region"], "us-east-2");
    assert_eq!(accounts["bedrock"]["aws"], json!({}));
    assert_eq!(accounts["bedrock-2"]["aws"], json!({"profile": "work"}));
    assert_eq!(
        accounts["bedrock-3"]["aws"],
        json!({"profile": "imported-1"})
    );
    output
        .says("profile imported-1")
        .says("aws_access_key_id set to the value of ID");
    assert_eq!(providers["vertex"]["project"], "p1");
    assert_eq!(providers["vertex"]["region"], "us-central1");
    assert_eq!(
        accounts["vertex"]["google"],
        json!({"file": "/etc/google.json"})
    );
    let entra = json!({"tenant_id": "t", "client_id": "c", "client_secret": {"env": "S"}});
    assert_eq!(accounts["azure-openai"]["azure"], entra);
}
