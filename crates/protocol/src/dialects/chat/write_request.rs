//! From the neutral form to a Chat request.

use crate::{
    codec::Destination,
    neutral::{
        read::{Dropped, TranslateError, UNSUPPORTED},
        request::{Content, Part, Request, Role, Turn},
        seal::ReasoningSeal,
        write::{Json, Text, object},
    },
    quirks::Quirks,
};

/// OpenAI's own limits; other providers' are wider.
const MAX_STOPS: usize = 4;
const MAX_CALL_ID: usize = 40;

pub fn write<'a>(
    mut request: Request<'a>,
    target: &Destination<'_>,
    dropped: &mut Dropped,
) -> Result<Json<'a>, TranslateError> {
    let quirks = target.quirks;
    request.limit_cache_markers(0, dropped);
    if quirks.is_openai && request.stop.len() > MAX_STOPS {
        request.stop.truncate(MAX_STOPS);
        dropped.add("stop");
    }
    let mut messages = Vec::new();
    for Turn { role, parts } in request.turns {
        match role {
            Role::User => user(parts, &mut messages, quirks, dropped)?,
            Role::Assistant => messages.push(assistant(parts, quirks, dropped)?),
            Role::System | Role::Developer => {
                let role = if quirks.is_openai { role } else { Role::System };
                messages.push(object! { "role": role.name(), "content": Part::only_text(parts)? });
            }
        }
    }
    let has_tools = !request.tools.is_empty();
    let tools = request
        .tools
        .into_iter()
        .map(|tool| object! { "type": "function", "function": tool.function() });
    let named =
        |name: Text<'a>| object! { "type": "function", "function": object! { "name": name } };
    let nest_schema = |schema: Json<'a>| object! { "json_schema": schema };
    let asks_for_usage = target.stream && quirks.takes_stream_options;
    let cache_key = dropped.keep_if(quirks.is_openai, "prompt_cache_key", request.cache_key);
    let fits_user = quirks.is_openai && request.user.as_ref().is_some_and(|user| user.len() <= 64);
    Ok(object! {
        "model": Text::plain(target.model),
        "messages": messages,
        "tools": Json::list(tools.collect()),
        "tool_choice": request.tool_choice.map(|choice| choice.write(named)),
        "parallel_tool_calls": request.parallel_tools.filter(|_| has_tools),
        "response_format": request.format.map(|format| format.write(nest_schema)),
        "stop": Json::list(request.stop.into_iter().map(Json::from).collect()),
        "temperature": request.temperature,
        "top_p": request.top_p,
        (quirks.output_limit()): request.max_output,
        "reasoning_effort": request.effort,
        "prompt_cache_key": cache_key,
        "user": dropped.keep_if(fits_user, "user", request.user),
        "stream": target.stream.then_some(true),
        "stream_options": asks_for_usage.then(|| object! { "include_usage": true }),
    })
}

/// Tool results come first, each as its own message. A tool message holds only text, so a result's
/// images and documents go into the user message that follows.
fn user<'a>(
    parts: Vec<Part<'a>>,
    messages: &mut Vec<Json<'a>>,
    quirks: &Quirks,
    dropped: &mut Dropped,
) -> Result<(), TranslateError> {
    let mut user_parts = Vec::new();
    for part in parts {
        let Content::ToolResult { id, parts, failed } = part.content else {
            user_parts.push(part);
            continue;
        };
        dropped.add_if_set("is_error", failed.then_some(()));
        let (texts, attachments): (Vec<_>, Vec<_>) = parts
            .into_iter()
            .partition(|part| matches!(part.content, Content::Text(_)));
        messages.push(object! {
            "role": "tool",
            "tool_call_id": call_id(id, quirks),
            "content": Part::only_text(texts)?,
        });
        user_parts.extend(attachments);
    }
    let content = match &*user_parts {
        [] => return Ok(()),
        [
            Part {
                content: Content::Text(_),
                ..
            },
        ] => Part::only_text(user_parts)?.into(),
        _ => Json::Array(
            user_parts
                .into_iter()
                .map(user_part)
                .collect::<Result<_, _>>()?,
        ),
    };
    messages.push(object! { "role": "user", "content": content });
    Ok(())
}

fn user_part(part: Part<'_>) -> Result<Json<'_>, TranslateError> {
    Ok(match part.content {
        Content::Text(text) => object! { "type": "text", "text": text },
        Content::Image { url, detail } => {
            object! { "type": "image_url", "image_url": object! { "url": url, "detail": detail } }
        }
        Content::Document { url, name } if url.starts_with("data:") => {
            let file = object! {
                "filename": name.unwrap_or(Text::escaped("document.pdf")),
                "file_data": url,
            };
            object! { "type": "file", "file": file }
        }
        _ => return Err(part.path.error(UNSUPPORTED)),
    })
}

fn assistant<'a>(
    parts: Vec<Part<'a>>,
    quirks: &Quirks,
    dropped: &mut Dropped,
) -> Result<Json<'a>, TranslateError> {
    let mut texts = Vec::new();
    let mut thoughts = Vec::new();
    let mut calls = Vec::new();
    let mut signature = None;
    for part in parts {
        match part.content {
            Content::Text(text) => texts.push(text),
            Content::Reasoning { text, seal: None } if quirks.takes_reasoning => {
                thoughts.push(text)
            }
            Content::Reasoning {
                seal: Some(ReasoningSeal::Thought(thought)),
                ..
            } => signature = Some(thought),
            Content::Reasoning { .. } => dropped.add("reasoning"),
            Content::ToolCall {
                id,
                name,
                arguments,
            } => calls.push(object! {
                "id": call_id(id, quirks),
                "type": "function",
                "function": object! { "name": name, "arguments": arguments },
                "extra_content": signature.take().map(|thought| object! {
                    "google": object! { "thought_signature": thought },
                }),
            }),
            _ => return Err(part.path.error(UNSUPPORTED)),
        }
    }
    Ok(object! {
        "role": "assistant",
        "content": Text::join(texts, r"\n\n").or(calls.is_empty().then(Text::default)),
        "reasoning_content": Text::join(thoughts, r"\n\n"),
        "tool_calls": Json::list(calls),
    })
}

fn call_id<'a>(id: Text<'a>, quirks: &Quirks) -> Text<'a> {
    if quirks.is_openai {
        id.into_identifier(MAX_CALL_ID)
    } else {
        id
    }
}
