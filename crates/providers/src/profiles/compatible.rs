//! Providers and servers that speak OpenAI's Chat, and need nothing but data.

use brama_actors::{Class, Fault, Scope};
use brama_protocol::{
    Documents,
    Effort::{High, Low, Max, Medium, Off},
    Endpoint::{
        Chat, Completions, Embeddings, ImageGenerations, Speech, Transcriptions, Translations,
    },
    PlainReasoning, Quirks,
};

use super::{PLAIN, Profile, quirks};
use crate::parsed_error::ParsedError;

/// None of these takes a document, and each names a turn's reasoning `reasoning_content` unless its
/// row says otherwise.
const OPEN_MODELS: Quirks = Quirks {
    reasoning_forms: &["reasoning_content"],
    documents: Documents::None,
    audio: false,
    ..Quirks::CHAT
};

pub const TOGETHER: Profile = Profile {
    name: "together",
    base_url: Some("https://api.together.ai/v1"),
    endpoints: &[
        Chat,
        Completions,
        Embeddings,
        ImageGenerations,
        Speech,
        Transcriptions,
        Translations,
    ],
    env_prefix: Some("TOGETHER"),
    quirks: &[Quirks {
        refused_fields: &["max_completion_tokens"],
        reasoning_forms: &["reasoning", "reasoning_content"],
        efforts: Some(&[Low, Medium, High]),
        ..OPEN_MODELS
    }],
    table_sections: &["together"],
    example_model: "zai-org/GLM-5.3-Flash",
    account_statuses: &[401, 402],
    // A 400 for a model that needs a dedicated endpoint.
    codes: &[("model_not_available", Class::NotFound)],
    refine: together,
    ..PLAIN
};

pub const FIREWORKS: Profile = Profile {
    name: "fireworks",
    base_url: Some("https://api.fireworks.ai/inference/v1"),
    endpoints: &[Chat, Completions, Embeddings],
    env_prefix: Some("FIREWORKS"),
    quirks: &[Quirks {
        refused_fields: &["safety_identifier", "store", "verbosity"],
        message_fields: Some(&[
            "role",
            "content",
            "reasoning_content",
            "tool_calls",
            "tool_call_id",
        ]),
        efforts: Some(&[Off, Low, Medium, High]),
        max_stops: 4,
        takes_ids: true,
        ..OPEN_MODELS
    }],
    table_sections: &["fireworks"],
    example_model: "accounts/fireworks/models/glm-5p3-flash",
    // A 412 for an account that is suspended over its bill. The code is too general to block on.
    codes: &[("PRECONDITION_FAILED", Class::SpentBalance)],
    refine: |parsed, fault| narrow_to_model(parsed, fault, "PRECONDITION_FAILED"),
    ..PLAIN
};

pub const CEREBRAS: Profile = Profile {
    name: "cerebras",
    base_url: Some("https://api.cerebras.ai/v1"),
    endpoints: &[Chat, Completions],
    env_prefix: Some("CEREBRAS"),
    quirks: &[Quirks {
        refused_fields: &["metadata", "safety_identifier", "store", "verbosity"],
        message_fields: Some(&[
            "role",
            "content",
            "name",
            "reasoning",
            "tool_calls",
            "tool_call_id",
        ]),
        reasoning_forms: &["reasoning"],
        plain_reasoning: PlainReasoning::Refused,
        efforts: Some(&[Off, Low, Medium, High, Max]),
        max_stops: 4,
        output_limit: "max_completion_tokens",
        takes_ids: true,
        ..OPEN_MODELS
    }],
    table_sections: &["cerebras"],
    example_model: "gpt-oss-120b",
    account_statuses: &[401, 402],
    ..PLAIN
};

pub const MOONSHOT: Profile = Profile {
    name: "moonshot",
    base_url: Some("https://api.moonshot.ai/v1"),
    env_prefix: Some("MOONSHOT"),
    quirks: quirks::KIMI,
    table_sections: &["moonshot"],
    example_model: "kimi-k3",
    otel_name: Some("moonshot_ai"),
    account_statuses: &[401],
    // Both come with a 429.
    codes: &[
        ("exceeded_current_quota_error", Class::SpentBalance),
        ("engine_overloaded_error", Class::Outage),
    ],
    ..PLAIN
};

pub const ZAI: Profile = Profile {
    name: "zai",
    base_url: Some("https://api.z.ai/api/paas/v4"),
    env_prefix: Some("ZAI"),
    quirks: &[Quirks {
        refused_fields: &["max_completion_tokens"],
        needs_user: true,
        output_schemas: false,
        max_temperature: 1.0,
        thinking_switch: true,
        max_stops: 1,
        ..OPEN_MODELS
    }],
    table_sections: &["zai"],
    example_model: "glm-5.3-flash",
    account_statuses: &[401],
    // What is wrong with an account comes with a 429, and the rest with a 400.
    codes: &[
        ("1110", Class::CredentialRefused),
        ("1111", Class::CredentialRefused),
        ("1112", Class::CredentialRefused),
        ("1121", Class::CredentialRefused),
        ("1113", Class::SpentBalance),
        ("1211", Class::NotFound),
        ("1261", Class::ContextTooLong),
        ("1301", Class::BadRequest),
    ],
    ..PLAIN
};

pub const DASHSCOPE: Profile = Profile {
    name: "dashscope",
    base_url: Some("https://dashscope-intl.aliyuncs.com/compatible-mode/v1"),
    endpoints: &[Chat, Embeddings],
    env_prefix: Some("DASHSCOPE"),
    quirks: &[Quirks {
        needs_user: true,
        audio: true,
        ..OPEN_MODELS
    }],
    table_sections: &["dashscope"],
    example_model: "qwen3.8-flash",
    codes: &[
        // Here it is the limit on tokens a minute, and not a spent balance as at OpenAI.
        ("insufficient_quota", Class::RateLimit),
        ("Arrearage", Class::SpentBalance),
        ("AllocationQuota.FreeTierOnly", Class::SpentBalance),
        ("data_inspection_failed", Class::BadRequest),
    ],
    // Each model has a free quota of its own.
    refine: |parsed, fault| narrow_to_model(parsed, fault, "AllocationQuota.FreeTierOnly"),
    ..PLAIN
};

pub const VLLM: Profile = Profile {
    name: "vllm",
    base_url: Some("http://127.0.0.1:8000/v1"),
    endpoints: &[Chat, Completions, Embeddings, Transcriptions, Translations],
    needs_key: false,
    env_prefix: Some("VLLM"),
    quirks: &[Quirks {
        is_lenient: true,
        reasoning_forms: &["reasoning", "reasoning_content"],
        audio: true,
        ..OPEN_MODELS
    }],
    account_statuses: &[401],
    ..PLAIN
};

/// It has no default address, because its own default port is Brama's too.
pub const LLAMA_CPP: Profile = Profile {
    name: "llama-cpp",
    endpoints: &[Chat, Completions, Embeddings, Transcriptions],
    needs_key: false,
    env_prefix: Some("LLAMA_CPP"),
    lists_models_to_anyone: true,
    quirks: &[Quirks {
        is_lenient: true,
        audio: true,
        ..OPEN_MODELS
    }],
    account_statuses: &[401],
    ..PLAIN
};

/// Together documents a 403 for a prompt and output limit that exceed the model's window.
fn together(parsed: &ParsedError<'_>, fault: &mut Fault) {
    if fault.class == Class::Forbidden && parsed.error["param"] == "max_tokens" {
        fault.class = Class::ContextTooLong;
    }
}

fn narrow_to_model(parsed: &ParsedError<'_>, fault: &mut Fault, code: &str) {
    if parsed.has_code(code) {
        fault.scope = Scope::Target;
    }
}
