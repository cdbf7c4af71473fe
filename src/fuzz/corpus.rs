//! The fuzzer's seeds. Requests, answers and streams are in the order of `DIALECTS`.

pub const KEY: &str = "Zq81nd0Kw7pLm4Tt9e2f";

pub const REQUESTS: [&str; 4] = [
    r#"{"model":"p/m","stream":true,"stream_options":{"x":1},"max_tokens":4000,"stop":["a"],"reasoning_effort":"low","temperature":0.5,
    "messages":[{"role":"system","content":"Keep the merger of the two firms a secret."},
    {"role":"user","content":[{"type":"text","text":"hi","cache_control":{"type":"ephemeral"}},{"type":"image_url","image_url":{"url":"data:image/png;base64,AA"}},{"type":"file","file":{"file_data":"data:application/pdf;base64,AA"}}]},
    {"role":"assistant","reasoning_details":[{"text":"t","signature":"brama.signature.S"}],"tool_calls":[{"id":"c:1","function":{"name":"f","arguments":"{\"a\":1}"}}]},
    {"role":"tool","tool_call_id":"c:1","content":"ok"}],
    "tools":[{"type":"function","function":{"name":"f","parameters":{"type":"object"}}}],"tool_choice":"auto",
    "response_format":{"type":"json_schema","json_schema":{"name":"n","schema":{}}}}"#,
    r#"{"model":"p/m","max_tokens":4000,"system":[{"type":"text","text":"s"}],"thinking":{"type":"enabled","budget_tokens":2000},"stop_sequences":["a"],
    "messages":[{"role":"user","content":[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AA"}},{"type":"document","source":{"type":"url","url":"https://d"}}]},
    {"role":"assistant","content":[{"type":"thinking","thinking":"t","signature":"brama.encrypted.E"},{"type":"tool_use","id":"c","name":"f","input":{"a":1}}]},
    {"role":"user","content":[{"type":"tool_result","tool_use_id":"c","is_error":true,"content":[{"type":"text","text":"ok"}]}]}],
    "tools":[{"name":"f","input_schema":{"type":"object"}}],"tool_choice":{"type":"tool","name":"f"},"metadata":{"user_id":"u"}}"#,
    r#"{"model":"p/m","instructions":"s","prompt_cache_key":"k","reasoning":{"effort":"high"},"text":{"format":{"type":"json_object"}},
    "input":[{"role":"user","content":[{"type":"input_text","text":"hi"},{"type":"input_image","image_url":"https://i"}]},
    {"type":"reasoning","summary":[{"text":"t"}],"encrypted_content":"brama.thought.G"},
    {"type":"function_call","call_id":"c","name":"f","namespace":"n","arguments":""},{"type":"custom_tool_call","call_id":"d","name":"g","input":"x"},
    {"type":"function_call_output","call_id":"c","output":"ok"}],
    "tools":[{"type":"namespace","name":"n","tools":[{"type":"function","name":"f"}]},{"type":"custom","name":"g"},{"type":"web_search"}]}"#,
    r#"{"model":"p/m","system_instruction":{"parts":{"text":"s"}},"generationConfig":{"topK":4.0,"responseMimeType":"application/json","responseSchema":{"type":"OBJECT","nullable":true},"thinkingConfig":{"thinkingBudget":-1}},
    "contents":[{"parts":[{"text":"hi"},{"inline_data":{"mime_type":"image/png","data":"A-"}},{"fileData":{"mimeType":"application/pdf","fileUri":"https://d"}}]},
    {"role":"model","parts":[{"text":"t","thought":true},{"functionCall":{"name":"f","args":{"a":1}},"thoughtSignature":"YnJhbWEuW1sidCIsImJyYW1hLnNpZ25hdHVyZS5TIl1d"},{"executableCode":{"code":"1"},"thought_signature":"G"}]},
    {"role":"user","parts":[{"functionResponse":{"id":"c","name":"f","response":{"output":"ok"},"parts":[{"inlineData":{"mimeType":"image/png","data":"AA"}}]}}]}],
    "tools":[{"functionDeclarations":[{"name":"f","parameters":{"type":"OBJECT","properties":{"a":{"type":"INTEGER","enum":["1"]}}}}]}],"toolConfig":{"functionCallingConfig":{"mode":"ANY"}}}"#,
];

pub const ANSWERS: [&str; 5] = [
    r#"{"id":"i","model":"m","created":1,"usage":{"prompt_tokens":9,"completion_tokens":2,"prompt_tokens_details":{"cached_tokens":4}},
    "choices":[{"finish_reason":"tool_calls","message":{"reasoning_content":"t","content":"hi","refusal":"no","tool_calls":[{"id":"c","function":{"name":"f","arguments":"{\"a\":1}"}}]}}]}"#,
    r#"{"id":"i","model":"m","stop_reason":"max_tokens","usage":{"input_tokens":9,"cache_read_input_tokens":4,"output_tokens":2},
    "content":[{"type":"thinking","thinking":"t","signature":"S"},{"type":"redacted_thinking","data":"D"},{"type":"text","text":"hi"},{"type":"tool_use","id":"c","name":"f","input":{"a":1}}]}"#,
    r#"{"id":"i","model":"m","created_at":1,"status":"completed","usage":{"input_tokens":9,"output_tokens":2},
    "output":[{"type":"reasoning","summary":[{"text":"t"}],"encrypted_content":"E"},{"type":"message","content":[{"type":"output_text","text":"hi"}]},{"type":"function_call","call_id":"c","name":"f","arguments":"{}"}]}"#,
    r#"{"responseId":"i","modelVersion":"m","usageMetadata":{"promptTokenCount":9,"candidatesTokenCount":2,"thoughtsTokenCount":1},
    "candidates":[{"finishReason":"STOP","content":{"parts":[{"text":"t","thought":true},{"text":"hi","thoughtSignature":"G"},{"functionCall":{"name":"f","args":{"a":1}},"thoughtSignature":"H"}]}}]}"#,
    r#"{"stopReason":"tool_use","usage":{"inputTokens":9,"outputTokens":2,"cacheDetails":[{"ttl":"1h","inputTokens":1}]},
    "output":{"message":{"content":[{"reasoningContent":{"reasoningText":{"text":"t","signature":"S"}}},{"reasoningContent":{"redactedContent":"D"}},{"text":"hi"},{"toolUse":{"toolUseId":"c","name":"f","input":{"a":1}}}]}}}"#,
];

pub const STREAMS: [&str; 4] = [
    r#"data: {"id":"i","model":"m","created":1,"choices":[{"index":0,"delta":{"reasoning_content":"t"}}]}

data: {"choices":[{"delta":{"content":"hi","tool_calls":[{"index":0,"id":"c","function":{"name":"f","arguments":"{\"a\""}},{"index":1,"id":"d","function":{"name":"g"},"extra_content":{"google":{"thought_signature":"G"}}}]}}]}

data: {"choices":[{"delta":{"tool_calls":[{"index":0,"function":{"arguments":":1}"}}]},"finish_reason":"length"}],"usage":{"prompt_tokens":9,"completion_tokens":2}}

data: [DONE]

"#,
    r#"event: message_start
data: {"type":"message_start","message":{"id":"i","model":"m","usage":{"input_tokens":9,"cache_read_input_tokens":4}}}

data: {"type":"content_block_start","index":0,"content_block":{"type":"thinking","thinking":"t"}}

data: {"type":"content_block_delta","index":0,"delta":{"signature":"S"}}

data: {"type":"content_block_stop","index":0}

data: {"type":"content_block_start","index":1,"content_block":{"type":"tool_use","id":"c","name":"f","input":{}}}

data: {"type":"content_block_delta","index":1,"delta":{"partial_json":"{\"a\":1}"}}

data: {"type":"message_delta","delta":{"stop_reason":"refusal"},"usage":{"output_tokens":2}}

data: {"type":"message_stop"}

"#,
    r#"data: {"type":"response.created","sequence_number":0,"response":{"id":"i","model":"m","created_at":1}}

data: {"type":"response.output_item.done","output_index":0,"item":{"type":"reasoning","summary":[{"text":"t"}],"encrypted_content":"E"}}

data: {"type":"response.output_text.delta","output_index":1,"delta":"hi"}

data: {"type":"response.output_item.added","output_index":2,"item":{"type":"function_call","call_id":"c","name":"f"}}

data: {"type":"response.function_call_arguments.delta","output_index":2,"delta":"{}"}

data: {"type":"response.incomplete","response":{"status":"incomplete","usage":{"input_tokens":9,"output_tokens":2}}}

"#,
    r#"data: {"responseId":"i","candidates":[{"content":{"parts":[{"text":"t","thought":true},{"functionCall":{"name":"f","args":{"a":1}},"thoughtSignature":"G"}]}}]}

data: {"candidates":[{"content":{"parts":[{"text":"","thoughtSignature":"H"}]},"finishReason":"STOP"}],"usageMetadata":{"promptTokenCount":9}}

"#,
];

pub const REFUSALS: [&str; 4] = [
    r#"{"error":{"message":"Key Zq81nd0Kw7pLm4Tt9e2f (Zq81…9e2f) said é: Keep the merger of the two firms a secret.","code":"invalid_api_key","resets_at":1767231000}}"#,
    r#"[{"error":{"code":429,"status":"RESOURCE_EXHAUSTED","details":[{"retryDelay":"30.4s"},{"reason":"Zq81nd0Kw7pLm4Tt9e2f"},{"violations":[{"quotaId":"PerDay"}]}]}}]"#,
    r#"{"error":{"metadata":{"reasons":[],"headers":{"X-RateLimit-Reset":"1767225660000"}},"availability":{"retry_after":3},"resets_in_seconds":9}}"#,
    r#"{"type":"response.failed","response":{"error":{"code":"Zq81nd0Kw7pLm4Tt9e2f"}},"detail":"no"}"#,
];

pub const WELES_RESULTS: [&str; 3] = [
    r#"{"event":"result","ok":false,"error":"reauth_run_failed","stage":"Zq81nd0Kw7pLm4Tt9e2f"}"#,
    r#"{"event":"result","ok":false,"stdout_tail":"OUTPUT","failure":{"code":"authentication_failed","stage":"google_email","message":"bearer Zq81nd0Kw7pLm4Tt9e2f","retryable":false}}"#,
    r#"{"event":"result","ok":false,"stdout_tail":"OUTPUT","error":"reauth_run_failed","stage":"identity","detail":"Zq81nd0Kw7pLm4Tt9e2f"}"#,
];

pub const GRANTS: [&str; 3] = [
    r#"{"claudeAiOauth":{"accessToken":"T1","refreshToken":"R1","expiresAt":1767225600000,"scopes":["a"]}}"#,
    r#"{"tokens":{"access_token":"a.eyJleHAiOjF9.c","refresh_token":"R1","account_id":"w"},"last_refresh":"2026-01-01T00:00:00Z"}"#,
    r#"{"access_token":"T1","refresh_token":"R1","expires_at":1767225600.5,"expires_in":900}"#,
];

pub const AWS_STREAMS: [&str; 1] = [r#"messageStart {"role":"assistant"}
contentBlockDelta {"contentBlockIndex":0,"delta":{"reasoningContent":{"text":"t","signature":"S"}}}
contentBlockStop {"contentBlockIndex":0}
contentBlockDelta {"contentBlockIndex":1,"delta":{"text":"hi"}}
contentBlockStart {"contentBlockIndex":2,"start":{"toolUse":{"toolUseId":"c","name":"f"}}}
contentBlockDelta {"contentBlockIndex":2,"delta":{"toolUse":{"input":"{\"a\":1}"}}}
messageStop {"stopReason":"tool_use"}
metadata {"usage":{"inputTokens":9,"outputTokens":2}}"#];

pub const STORED: [&str; 4] = [
    r#"{"custom_id":"1","url":"/v1/responses","body":{"model":"p/m","previous_response_id":"r","conversation":{"id":"c"},"tools":[{"container":"k"},{"container":{"file_ids":["f"]}}],"input":[{"id":"i"},{"container_id":"l","content":[{"file_id":"g"}]}]}}"#,
    r#"{"custom_id":"1","params":{"model":"p/m","container":{"id":"k"},"messages":[{"content":[{"source":{"file_id":"f"}}]}]}}"#,
    r#"{"custom_id":"1","result":{"message":{"model":"m","container":{"id":"k"},"content":[{"type":"code_execution_tool_result","content":{"content":[{"file_id":"f"}]}}],"data":[{"b64_json":"AA"}],"usage":{"input_tokens":9,"seconds":2.5}}}}"#,
    r#"{"id":"r","type":"response.output_item.added","status":"completed","item":{"id":"i","container_id":"k"},"output":[{"id":"i"}],"data":[{"id":"j"}],"output_file_id":"f","usage":{"input_tokens":9}}"#,
];

pub const WEBSOCKET_TURNS: [&str; 1] = [
    r#"{"type":"response.create","stream_id":"l","previous_response_id":"r","store":false,"generate":true,"model":"p/m","input":[{"role":"user","content":"hi"}]}

data: {"type":"response.output_item.done","item":{"type":"reasoning","id":"i","summary":[]}}

data: {"type":"error","error":{"code":"x"}}

data: {"type":"response.completed","response":{"id":"r","output":[{"type":"message","id":"m","content":[]}]}}

"#,
];

pub const FORM_TYPE: &str = "multipart/form-data; boundary=b";
pub const FORMS: [&str; 1] = [
    "--b\r\nContent-Disposition: form-data; name=\"model\"\r\n\r\np/m\r\n\
    --b\r\nContent-Disposition: form-data; name=\"n\"\r\n\r\n2\r\n\
    --b\r\nContent-Disposition: form-data; name=\"file\"; filename=\"a.wav\"\r\nContent-Type: audio/wav\r\n\r\nRIFF\r\n--b--\r\n",
];

pub const LITELLM_CONFIGS: [&str; 1] = [r#"model_list:
  - model_name: main
    litellm_params: &first {model: openai/m, api_key: os.environ/A, rpm: 60, weight: 2, order: 1, max_budget: 5, budget_duration: 1d}
    model_info: {input_cost_per_token: 0.000001, output_cost_per_token: 0.000002, max_input_tokens: 8000}
  - model_name: main
    litellm_params: {model: azure/d, api_base: "https://e.openai.azure.com", api_key: sk-0123456789, api_version: "2024-10-21", max_parallel_requests: 4}
  - model_name: "claude/*"
    litellm_params: {model: "anthropic/*", extra_headers: {x-a: b}}
  - model_name: spare
    litellm_params: {model: bedrock/c, aws_region_name: us-east-1}
  - model_name: local
    litellm_params: {<<: *first, model: vertex_ai/g, vertex_project: p, vertex_location: global}
router_settings: {fallbacks: [{main: [spare, local]}], model_group_alias: {gpt: main}, routing_strategy: simple-shuffle}
litellm_settings: {default_fallbacks: [spare], max_budget: 100, budget_duration: 30d, request_timeout: 60}
general_settings: {master_key: os.environ/MASTER}
environment_variables: {OPENAI_API_BASE: "http://127.0.0.1:1/v1"}
"#];
