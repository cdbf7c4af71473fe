//! From the neutral form to a Responses request.

use crate::{
    codec::Destination,
    neutral::{
        read::{Dropped, TranslateError, UNSUPPORTED},
        request::{Content, Part, Request, Role, Tool, Turn},
        seal::ReasoningSeal,
        write::{Json, MAX_NAME, Text, object},
    },
};

/// Responses refuses a smaller limit.
const MIN_OUTPUT_TOKENS: u32 = 16;

pub fn write<'a>(
    mut request: Request<'a>,
    target: &Destination<'_>,
    dropped: &mut Dropped,
) -> Result<Json<'a>, TranslateError> {
    request.limit_cache_markers(0, dropped);
    dropped.add_if_set("stop", request.stop.first());
    let mut turns = request.turns.into_iter().peekable();
    let opening = std::iter::from_fn(|| turns.next_if(|turn| turn.role == Role::System));
    let instructions = opening
        .map(|turn| Part::only_text(turn.parts))
        .collect::<Result<Vec<_>, _>>()?;
    let mut input = Vec::new();
    for turn in turns {
        items(turn, &mut input, dropped)?;
    }

    // A non-reasoning model refuses a request that asks for reasoning output.
    let uses_reasoning = request.effort.is_some_and(|effort| effort != "none");
    let wants_seals =
        uses_reasoning || request.shows_reasoning || target.quirks.streams_only.is_some();
    let summary = (uses_reasoning && request.shows_reasoning).then_some("auto");
    // Responses tools are strict by default, unlike those of the other dialects.
    let tool = |tool: Tool<'a>| {
        let schema = tool.schema.or(Some(r#"{"type":"object","properties":{}}"#));
        object! { "type": "function" }.and(
            Tool {
                strict: tool.strict.or(Some(false)),
                schema,
                ..tool
            }
            .function(),
        )
    };
    let named = |name: Text<'a>| object! { "type": "function", "name": name };
    let format = request.format.map(|format| format.write(|schema| schema));
    let has_tools = !request.tools.is_empty();
    let fits_user = request.user.as_ref().is_some_and(|user| user.len() <= 64);
    Ok(object! {
        "model": Text::plain(target.model),
        "instructions": Text::join(instructions, r"\n\n"),
        "input": input,
        "tools": Json::list(request.tools.into_iter().map(tool).collect()),
        "tool_choice": request.tool_choice.map(|choice| choice.write(named)),
        "parallel_tool_calls": request.parallel_tools.filter(|_| has_tools),
        "text": object! { "format": format }.if_any(),
        "temperature": request.temperature,
        "top_p": request.top_p,
        "max_output_tokens": request.max_output.map(|limit| limit.max(MIN_OUTPUT_TOKENS)),
        "reasoning": object! { "effort": request.effort, "summary": summary }.if_any(),
        "include": wants_seals.then(|| vec![Json::from("reasoning.encrypted_content")]),
        "prompt_cache_key": request.cache_key,
        "user": dropped.keep_if(fits_user, "user", request.user),
        // The caller's dialect stores no responses, so the caller would not expect one stored.
        "store": false,
        "stream": target.stream.then_some(true),
    })
}

fn items<'a>(
    Turn { role, parts }: Turn<'a>,
    input: &mut Vec<Json<'a>>,
    dropped: &mut Dropped,
) -> Result<(), TranslateError> {
    let mut pending_content = Vec::new();
    let message = |pending_content: &mut Vec<_>| {
        if pending_content.is_empty() {
            Json::Absent
        } else {
            object! {
                "type": "message",
                "role": role.name(),
                "content": std::mem::take(pending_content),
            }
        }
    };
    for part in parts {
        let item = match part.content {
            Content::Reasoning {
                text,
                seal: Some(ReasoningSeal::Encrypted(sealed)),
            } => {
                let summary =
                    (!text.is_empty()).then(|| object! { "type": "summary_text", "text": text });
                object! {
                    "type": "reasoning",
                    "summary": vec![Json::from(summary)],
                    "encrypted_content": sealed,
                }
            }
            Content::Reasoning { .. } => {
                dropped.add("reasoning");
                continue;
            }
            Content::ToolCall {
                id,
                name,
                arguments,
            } => {
                object! {
                    "type": "function_call",
                    "call_id": id.into_identifier(MAX_NAME),
                    "name": name,
                    "arguments": arguments,
                }
            }
            Content::ToolResult { id, parts, failed } => {
                dropped.add_if_set("is_error", failed.then_some(()));
                let output: Json<'_> = if parts
                    .iter()
                    .all(|part| matches!(part.content, Content::Text(_)))
                {
                    Part::only_text(parts)?.into()
                } else {
                    parts
                        .into_iter()
                        .map(|part| content(part, role))
                        .collect::<Result<Vec<_>, _>>()?
                        .into()
                };
                object! {
                    "type": "function_call_output",
                    "call_id": id.into_identifier(MAX_NAME),
                    "output": output,
                }
            }
            Content::Text(ref text) if text.is_empty() && role == Role::Assistant => continue,
            _ => {
                pending_content.push(content(part, role)?);
                continue;
            }
        };
        input.extend([message(&mut pending_content), item]);
    }
    input.push(message(&mut pending_content));
    Ok(())
}

fn content(part: Part<'_>, role: Role) -> Result<Json<'_>, TranslateError> {
    Ok(match (part.content, role) {
        (Content::Text(text), Role::Assistant) => object! { "type": "output_text", "text": text },
        (Content::Text(text), _) => object! { "type": "input_text", "text": text },
        (Content::Image { url, detail }, Role::User) => {
            object! { "type": "input_image", "image_url": url, "detail": detail }
        }
        (Content::Document { url, .. }, Role::User) if url.starts_with("http") => {
            object! { "type": "input_file", "file_url": url }
        }
        (Content::Document { url, name }, Role::User) => {
            object! {
                "type": "input_file",
                "filename": name.unwrap_or(Text::escaped("document.pdf")),
                "file_data": url,
            }
        }
        _ => return Err(part.path.error(UNSUPPORTED)),
    })
}
