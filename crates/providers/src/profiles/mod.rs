//! What Brama knows about each provider. Adding one is one entry in [`PROFILES`].

mod clouds;
mod compatible;
mod hooks;
mod quirks;

use brama_actors::{Class, Fault};
use brama_protocol::{
    Dialect,
    Endpoint::{
        self, BatchEmbedContents, Batches, Chat, Compact, Completions, Conversations, Converse,
        CountContent, CountTokens, EmbedContent, Embeddings, Files, GenerateContent, ImageEdits,
        ImageGenerations, ImageVariations, InputTokens, MessageBatches, MessageFiles, Messages,
        Moderations, Responses, Speech, Transcriptions, Translations,
    },
    Quirks,
};

use super::auth::{Authenticator, HeaderAuth};
use crate::{Cloud, cloud::foundation_id, oauth::KnownOAuth, parsed_error::ParsedError};

#[derive(Debug)]
pub struct Profile {
    pub name: &'static str,
    /// `None` where every deployment has its own address.
    pub base_url: Option<&'static str>,
    /// The cloud whose identities can call it.
    pub cloud: Option<Cloud>,
    /// What the provider's SDK puts between its base URL and an endpoint.
    pub(crate) path_prefix: &'static str,
    /// The same for Messages, if the provider serves that dialect at an address of its own.
    pub(crate) messages_prefix: Option<&'static str>,
    /// The dialect of the first one is the one that Brama translates into.
    pub endpoints: &'static [Endpoint],
    pub(crate) authenticator: &'static dyn Authenticator,
    pub needs_key: bool,
    /// With no config file, `<PREFIX>_API_KEY` and `<PREFIX>_BASE_URL` make an account.
    pub env_prefix: Option<&'static str>,
    pub oauth: KnownOAuth,
    /// The ids in the provider's model list can be used in requests.
    pub lists_models: bool,
    /// An empty model list means that the provider hid its models.
    pub(crate) always_has_models: bool,
    /// The model list needs no key, so a key is checked against the usage report instead.
    pub(crate) lists_models_to_anyone: bool,
    pub models_query: &'static [(&'static str, &'static str)],
    /// The query parameter that asks for the list's next page.
    pub page_cursor: &'static str,
    /// Its free usage report, relative to the base URL.
    pub usage_path: Option<&'static str>,
    /// For each dialect in which it differs from the defaults.
    quirks: &'static [Quirks],
    /// For the models whose ids begin so. The first that fits counts.
    family_quirks: &'static [(&'static str, Quirks)],
    /// Where the model table has its models, its own section first.
    pub(crate) table_sections: &'static [&'static str],
    /// The model in the example request that `brama serve` prints, until it has a successor.
    pub example_model: &'static str,
    /// Its hosted tools cost what OpenAI's do.
    pub has_openai_tools: bool,
    /// `gen_ai.provider.name`, where OpenTelemetry has its own.
    otel_name: Option<&'static str>,
    /// The provider answers a spent or bad key with the same plain 400 as a bad request.
    pub(crate) ambiguous_400: bool,
    /// Statuses that always mean a refused key or a spent balance, never a fault of one request.
    pub(crate) account_statuses: &'static [u16],
    /// Provider-specific error codes. They take precedence over the common ones.
    pub(crate) codes: &'static [(&'static str, Class)],
    /// Adjusts a fault after classification, for rules that the fields above cannot express.
    pub(crate) refine: fn(&ParsedError<'_>, &mut Fault),
}

const PLAIN: Profile = Profile {
    name: "openai-compatible",
    base_url: None,
    cloud: None,
    path_prefix: "",
    messages_prefix: None,
    endpoints: &[Chat],
    authenticator: &HeaderAuth::BEARER,
    needs_key: true,
    env_prefix: None,
    lists_models: true,
    always_has_models: false,
    lists_models_to_anyone: false,
    models_query: &[],
    page_cursor: "after",
    usage_path: None,
    quirks: &[],
    family_quirks: &[],
    table_sections: &[],
    oauth: KnownOAuth::NONE,
    example_model: "MODEL",
    has_openai_tools: false,
    otel_name: None,
    ambiguous_400: false,
    account_statuses: &[],
    codes: &[],
    refine: |_, _| {},
};

pub static PROFILES: &[Profile] = &[
    Profile {
        name: "openai",
        base_url: Some("https://api.openai.com/v1"),
        endpoints: &[
            Responses,
            Chat,
            Completions,
            InputTokens,
            Compact,
            Embeddings,
            Moderations,
            ImageGenerations,
            ImageEdits,
            ImageVariations,
            Speech,
            Transcriptions,
            Translations,
            Conversations,
            Files,
            Batches,
        ],
        env_prefix: Some("OPENAI"),
        quirks: quirks::OPENAI,
        table_sections: &["openai"],
        example_model: "gpt-6-luna",
        has_openai_tools: true,
        ..PLAIN
    },
    Profile {
        name: "anthropic",
        base_url: Some("https://api.anthropic.com"),
        path_prefix: "/v1",
        endpoints: &[Messages, CountTokens, MessageFiles, MessageBatches],
        authenticator: &HeaderAuth::key_in("x-api-key"),
        env_prefix: Some("ANTHROPIC"),
        models_query: &[("limit", "1000")],
        page_cursor: "after_id",
        quirks: quirks::ANTHROPIC,
        table_sections: &["anthropic"],
        example_model: "claude-haiku-4-5",
        account_statuses: &[401, 402],
        ambiguous_400: true,
        codes: &[
            ("organization_on_hold", Class::CredentialRefused),
            ("enforced_spend_limit_reached", Class::SpentBalance),
            ("contract_spend_limit_reached", Class::SpentBalance),
        ],
        refine: hooks::anthropic,
        ..PLAIN
    },
    Profile {
        name: "gemini",
        base_url: Some("https://generativelanguage.googleapis.com/v1beta"),
        endpoints: &[
            GenerateContent,
            CountContent,
            EmbedContent,
            BatchEmbedContents,
            Embeddings,
            ImageGenerations,
        ],
        authenticator: &clouds::GoogleAiAuth,
        env_prefix: Some("GEMINI"),
        quirks: quirks::GEMINI,
        table_sections: &["gemini"],
        example_model: "gemini-flash-latest",
        account_statuses: &[401, 402],
        otel_name: Some("gcp.gemini"),
        ambiguous_400: true,
        codes: &[
            ("API_KEY_INVALID", Class::CredentialRefused),
            ("FAILED_PRECONDITION", Class::Forbidden),
        ],
        refine: hooks::gemini,
        ..PLAIN
    },
    Profile {
        name: "openrouter",
        base_url: Some("https://openrouter.ai/api/v1"),
        endpoints: &[Chat, Responses, Messages, Completions, Embeddings],
        env_prefix: Some("OPENROUTER"),
        usage_path: Some("key"),
        lists_models_to_anyone: true,
        quirks: quirks::OPENROUTER,
        table_sections: &["openrouter"],
        example_model: "openrouter/auto",
        account_statuses: &[401],
        codes: &[
            ("openrouter_in_flight_budget", Class::RateLimit),
            ("openrouter_credits", Class::SpentBalance),
            ("openrouter_key_limit", Class::SpentBalance),
            ("no_endpoints", Class::NotFound),
            ("model_deprecated", Class::NotFound),
            ("capacity_exhausted", Class::Outage),
            ("region_restricted", Class::Forbidden),
        ],
        refine: hooks::openrouter,
        ..PLAIN
    },
    Profile {
        name: "deepseek",
        base_url: Some("https://api.deepseek.com"),
        messages_prefix: Some("/anthropic/v1"),
        endpoints: &[Chat, Responses, Messages],
        env_prefix: Some("DEEPSEEK"),
        usage_path: Some("user/balance"),
        quirks: quirks::DEEPSEEK,
        table_sections: &["deepseek"],
        example_model: "deepseek-flash",
        account_statuses: &[401, 402],
        ..PLAIN
    },
    Profile {
        name: "groq",
        base_url: Some("https://api.groq.com/openai/v1"),
        endpoints: &[Chat, Speech, Transcriptions, Translations, Files, Batches],
        env_prefix: Some("GROQ"),
        quirks: quirks::GROQ,
        table_sections: &["groq"],
        example_model: "openai/gpt-oss-20b",
        account_statuses: &[401],
        codes: &[
            ("blocked_api_access", Class::SpentBalance),
            ("model_decommissioned", Class::NotFound),
        ],
        ..PLAIN
    },
    Profile {
        name: "mistral",
        base_url: Some("https://api.mistral.ai/v1"),
        endpoints: &[Chat, Embeddings, Moderations, Transcriptions],
        env_prefix: Some("MISTRAL"),
        quirks: quirks::MISTRAL,
        table_sections: &["mistral"],
        example_model: "mistral-small-latest",
        account_statuses: &[401],
        codes: &[
            ("3059", Class::ContextTooLong),
            ("invalid_request_prompt_too_long", Class::ContextTooLong),
            ("invalid_model", Class::NotFound),
            ("service_tier_capacity_exceeded", Class::Outage),
        ],
        ..PLAIN
    },
    Profile {
        name: "xai",
        base_url: Some("https://api.x.ai/v1"),
        endpoints: &[Responses, Chat, ImageGenerations, ImageEdits, Files],
        env_prefix: Some("XAI"),
        quirks: quirks::XAI,
        table_sections: &["xai"],
        example_model: "grok-4.7",
        otel_name: Some("x_ai"),
        ambiguous_400: true,
        ..PLAIN
    },
    Profile {
        name: "azure-openai",
        cloud: Some(Cloud::Azure),
        endpoints: &[
            Responses,
            Chat,
            Completions,
            Compact,
            Embeddings,
            ImageGenerations,
            ImageEdits,
            Speech,
            Transcriptions,
            Translations,
            Conversations,
            Files,
            Batches,
        ],
        authenticator: &HeaderAuth::key_in("api-key"),
        env_prefix: Some("AZURE_OPENAI"),
        // Azure lists base models, but a request must name a deployment.
        lists_models: false,
        quirks: quirks::OPENAI,
        table_sections: &["azure", "openai"],
        example_model: "DEPLOYMENT",
        has_openai_tools: true,
        otel_name: Some("azure.ai.openai"),
        codes: &[
            ("RateLimitReached", Class::RateLimit),
            ("DeploymentNotFound", Class::NotFound),
            ("no_capacity", Class::Outage),
        ],
        ..PLAIN
    },
    Profile {
        name: "bedrock",
        cloud: Some(Cloud::Aws),
        endpoints: &[Messages, Converse],
        lists_models: false,
        quirks: clouds::BEDROCK,
        family_quirks: clouds::CONVERSE_FAMILIES,
        table_sections: &["bedrock", "anthropic"],
        example_model: "global.anthropic.claude-haiku-4-5-20251001-v1:0",
        otel_name: Some("aws.bedrock"),
        // A model that a region lacks is refused like any bad request.
        ambiguous_400: true,
        codes: clouds::BEDROCK_CODES,
        refine: hooks::bedrock,
        ..PLAIN
    },
    Profile {
        name: "vertex",
        cloud: Some(Cloud::Google),
        endpoints: &[GenerateContent, Messages, Chat, CountContent, CountTokens],
        authenticator: &HeaderAuth::VERTEX,
        lists_models: false,
        quirks: clouds::VERTEX,
        table_sections: &["vertex", "gemini", "anthropic"],
        example_model: "gemini-3.5-flash",
        otel_name: Some("gcp.vertex_ai"),
        codes: clouds::VERTEX_CODES,
        refine: hooks::gemini,
        ..PLAIN
    },
    Profile {
        name: "chatgpt",
        base_url: Some("https://api.openai.com/v1"),
        endpoints: &[Responses],
        quirks: quirks::CHATGPT,
        table_sections: &["chatgpt", "openai"],
        example_model: "gpt-6.1-terra",
        oauth: KnownOAuth {
            token_url: Some("https://auth.openai.com/api/accounts/oauth/token"),
            // OpenAI's documented id for a first sign-in, which then issues the account its own.
            client_id: Some("dynamic_agent_client"),
            issuer: Some("https://auth.openai.com"),
            scopes: &[
                "openid",
                "profile",
                "email",
                "offline_access",
                "resource.invoke",
                "chatgpt.tokens.use.direct",
            ],
            resource: Some("https://api.openai.com/v1"),
            ..KnownOAuth::NONE
        },
        ..PLAIN
    },
    Profile {
        name: "codex",
        base_url: Some("https://chatgpt.com/backend-api/codex"),
        endpoints: &[Responses, Compact],
        authenticator: &HeaderAuth {
            tenant_header: Some("chatgpt-account-id"),
            ..HeaderAuth::BEARER
        },
        // The list is filtered by the version of Codex CLI, and Brama has none to state.
        models_query: &[("client_version", "0.0.0")],
        always_has_models: true,
        usage_path: Some("../wham/usage"),
        quirks: quirks::CODEX,
        table_sections: &["chatgpt", "openai"],
        example_model: "gpt-6.1-terra",
        oauth: KnownOAuth {
            token_url: Some("https://auth.openai.com/oauth/token"),
            authorize_url: Some("https://auth.openai.com/oauth/authorize"),
            scopes: &["openid", "profile", "email", "offline_access"],
            ..KnownOAuth::NONE
        },
        ..PLAIN
    },
    Profile {
        name: "kimi",
        base_url: Some("https://api.kimi.com/coding/v1"),
        endpoints: &[Chat, Messages],
        quirks: quirks::KIMI,
        table_sections: &["kimi", "moonshot"],
        example_model: "kimi-for-coding",
        usage_path: Some("usages"),
        oauth: KnownOAuth {
            token_url: Some("https://auth.kimi.com/api/oauth/token"),
            device_url: Some("https://auth.kimi.com/api/oauth/device_authorization"),
            forbidden_is_final: true,
            ..KnownOAuth::NONE
        },

        ..PLAIN
    },
    Profile {
        name: "ollama",
        base_url: Some("http://127.0.0.1:11434/v1"),
        endpoints: &[Chat, Responses, Messages, Completions, Embeddings],
        needs_key: false,
        env_prefix: Some("OLLAMA"),
        example_model: "llama3.2",
        ..PLAIN
    },
    compatible::TOGETHER,
    compatible::FIREWORKS,
    compatible::CEREBRAS,
    compatible::MOONSHOT,
    compatible::ZAI,
    compatible::DASHSCOPE,
    compatible::VLLM,
    compatible::LLAMA_CPP,
    Profile {
        endpoints: &[
            Chat,
            Completions,
            Embeddings,
            Moderations,
            ImageGenerations,
            ImageEdits,
            ImageVariations,
            Speech,
            Transcriptions,
            Translations,
            Conversations,
            Files,
            Batches,
        ],
        needs_key: false,
        env_prefix: Some("OPENAI_COMPATIBLE"),
        ..PLAIN
    },
];

impl Profile {
    pub fn named(name: &str) -> Option<&'static Self> {
        PROFILES.iter().find(|profile| profile.name == name)
    }

    pub fn otel_name(&self) -> &'static str {
        self.otel_name.unwrap_or(self.name)
    }

    pub fn quirks(&self, dialect: Dialect) -> &'static Quirks {
        let own = self.quirks.iter().find(|quirks| quirks.dialect == dialect);
        own.unwrap_or(Quirks::of(dialect))
    }

    pub(crate) fn quirks_for(&self, dialect: Dialect, model: &str) -> &'static Quirks {
        let mut families = self.family_quirks.iter();
        let family = families.find(|(start, quirks)| {
            quirks.dialect == dialect && foundation_id(model).starts_with(start)
        });
        family.map_or_else(|| self.quirks(dialect), |(_, quirks)| quirks)
    }

    /// The provider's preferred dialect: that of its first endpoint.
    pub fn native(&self) -> Dialect {
        self.endpoints
            .first()
            .map_or(Dialect::Chat, |endpoint| endpoint.dialect())
    }
}
