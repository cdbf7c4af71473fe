//! From the neutral form to a Messages request.

use super::effort;
use crate::{
    codec::Destination,
    neutral::{
        read::{Dropped, Path, TranslateError, UNSUPPORTED},
        request::{Content, Format, Part, Request, Role, Tool, ToolChoice, Turn},
        seal::ReasoningSeal,
        write::{Json, MAX_NAME, Text, object},
    },
};

/// Messages requires `max_tokens`, while the other dialects default to the model's maximum.
const DEFAULT_MAX_TOKENS: u32 = 32_000;
const MAX_CACHE_MARKERS: usize = 4;

pub fn write<'a>(
    mut request: Request<'a>,
    target: &Destination<'_>,
    dropped: &mut Dropped,
) -> Result<Json<'a>, TranslateError> {
    let limit = request.max_output.unwrap_or(DEFAULT_MAX_TOKENS);
    let (thinking, effort) = thinking(&request, target.model, limit, dropped);
    // With thinking on, Messages refuses sampling parameters. Its temperature is at most 1.
    let allows_sampling = thinking.is_none();
    let in_range = request
        .temperature
        .is_none_or(|given| given.parse::<f64>().is_ok_and(|given| given <= 1.0));
    let temperature = dropped.keep_if(
        allows_sampling && in_range,
        "temperature",
        request.temperature,
    );
    // Claude accepts `temperature` or `top_p`, not both.
    let takes_top_p =
        allows_sampling && !(temperature.is_some() && target.model.starts_with("claude-"));
    let blank_stops = request.stop.extract_if(.., |stop| stop.is_blank());
    dropped.add_if_set("stop", blank_stops.last());
    request.limit_cache_markers(MAX_CACHE_MARKERS, dropped);
    let format = match request.format.take() {
        Some(Format::Schema { schema, .. }) => {
            Some(object! { "type": "json_schema", "schema": schema })
        }
        any_json => {
            dropped.add_if_set("response_format", any_json);
            None
        }
    };
    dropped.add_if_set("prompt_cache_key", request.cache_key.take());

    let mut system = Vec::new();
    let mut turns = Vec::<(Role, Vec<Json<'a>>)>::new();
    for Turn { role, parts } in std::mem::take(&mut request.turns) {
        let blocks = blocks(parts, dropped)?;
        match (role, turns.last_mut()) {
            _ if blocks.is_empty() => {}
            (Role::System | Role::Developer, _) => system.extend(blocks),
            (_, Some((last_role, earlier_blocks))) if *last_role == role => {
                earlier_blocks.extend(blocks)
            }
            _ => turns.push((role, blocks)),
        }
    }
    let messages = turns
        .into_iter()
        .map(|(role, blocks)| object! { "role": role.name(), "content": blocks });
    Ok(object! {
        "model": Text::plain(target.model),
        "max_tokens": limit,
        "system": Json::list(system),
        "messages": messages.collect::<Vec<_>>(),
        "tool_choice": tool_choice(&mut request),
        "tools": Json::list(request.tools.into_iter().map(tool).collect()),
        "stop_sequences": Json::list(request.stop.into_iter().map(Json::from).collect()),
        "temperature": temperature,
        "top_p": dropped.keep_if(takes_top_p, "top_p", request.top_p),
        "thinking": thinking,
        "output_config": object! { "effort": effort, "format": format }.if_any(),
        "cache_control": request.cache,
        "metadata": object! { "user_id": request.user }.if_any(),
        "stream": target.stream.then_some(true),
    })
}

/// `thinking`, and the effort for `output_config`.
fn thinking(
    request: &Request<'_>,
    model: &str,
    limit: u32,
    dropped: &mut Dropped,
) -> (Option<Json<'static>>, Option<&'static str>) {
    let Some(effort) = request.effort.filter(|effort| *effort != "none") else {
        return (None, None);
    };
    let forced = matches!(
        request.tool_choice,
        Some(ToolChoice::Required | ToolChoice::Named(_))
    );
    if effort::is_adaptive(model) {
        let level = match effort {
            "minimal" | "low" => "low",
            "medium" => "medium",
            _ => "high",
        };
        return (
            (!forced).then(|| object! { "type": "adaptive" }),
            Some(level),
        );
    }
    let budget = effort::budget(effort).map(|budget| budget.min(limit - limit / 4));
    match budget
        .filter(|budget| *budget >= effort::MIN_BUDGET && !forced && !loop_lacks_thinking(request))
    {
        Some(budget) => (
            Some(object! { "type": "enabled", "budget_tokens": budget }),
            None,
        ),
        None => {
            dropped.add("reasoning_effort");
            (None, None)
        }
    }
}

/// Whether the request is in a tool loop that has no signed thinking block. Messages refuses a
/// thinking budget in that case.
fn loop_lacks_thinking(request: &Request<'_>) -> bool {
    let in_loop =
        |turn: &&Turn<'_>| turn.role != Role::User || turn.parts.iter().any(Part::is_tool_result);
    let parts: Vec<_> = request
        .turns
        .iter()
        .rev()
        .take_while(in_loop)
        .flat_map(|turn| &turn.parts)
        .collect();
    let is_signed = |part: &&Part<'_>| {
        matches!(
            part.content,
            Content::Reasoning {
                seal: Some(ReasoningSeal::Signature(_) | ReasoningSeal::Redacted(_)),
                ..
            }
        )
    };
    parts.iter().any(|part| part.is_tool_result()) && !parts.iter().any(is_signed)
}

fn tool_choice<'a>(request: &mut Request<'a>) -> Json<'a> {
    let serial =
        (request.parallel_tools == Some(false) && !request.tools.is_empty()).then_some(true);
    let choice = match request.tool_choice.take() {
        Some(ToolChoice::None) => return object! { "type": "none" },
        None if serial.is_none() => return Json::Absent,
        None | Some(ToolChoice::Auto) => object! { "type": "auto" },
        Some(ToolChoice::Required) => object! { "type": "any" },
        Some(ToolChoice::Named(name)) => object! { "type": "tool", "name": name },
    };
    choice.and(object! { "disable_parallel_tool_use": serial })
}

fn tool(tool: Tool<'_>) -> Json<'_> {
    let schema = tool.schema.filter(|schema| *schema != "{}");
    object! {
        "name": tool.name,
        "description": tool.description,
        "input_schema": Json::Raw(schema.unwrap_or(r#"{"type":"object"}"#).into()),
        "strict": tool.strict.filter(|strict| *strict),
        "cache_control": tool.cache,
    }
}

fn blocks<'a>(
    parts: Vec<Part<'a>>,
    dropped: &mut Dropped,
) -> Result<Vec<Json<'a>>, TranslateError> {
    let mut written = Vec::new();
    for Part {
        content,
        cache,
        path,
    } in parts
    {
        let block = match content {
            // Messages refuses a blank text.
            Content::Text(text) if text.is_blank() => continue,
            Content::Text(text) => object! { "type": "text", "text": text },
            Content::Image { url, detail } => {
                dropped.add_if_set("detail", detail.filter(|detail| **detail != *"auto"));
                object! { "type": "image", "source": source(url, path)? }
            }
            Content::Document { url, name } => {
                object! { "type": "document", "source": source(url, path)?, "title": name }
            }
            Content::Reasoning {
                text,
                seal: Some(ReasoningSeal::Signature(signature)),
            } => {
                object! { "type": "thinking", "thinking": text, "signature": signature }
            }
            Content::Reasoning {
                seal: Some(ReasoningSeal::Redacted(data)),
                ..
            } => object! { "type": "redacted_thinking", "data": data },
            Content::Reasoning { .. } => {
                dropped.add("reasoning");
                continue;
            }
            Content::ToolCall {
                id,
                name,
                arguments,
            } => {
                let input = arguments
                    .as_object()
                    .ok_or_else(|| path.error("has `arguments` that are not a JSON object"))?;
                object! {
                    "type": "tool_use",
                    "id": id.into_identifier(MAX_NAME),
                    "name": name,
                    "input": input,
                }
            }
            Content::ToolResult { id, parts, failed } => object! {
                "type": "tool_result",
                "tool_use_id": id.into_identifier(MAX_NAME),
                "content": Json::list(blocks(parts, dropped)?),
                "is_error": failed.then_some(true),
            },
        };
        written.push(block.and(object! { "cache_control": cache }));
    }
    Ok(written)
}

fn source(url: Text<'_>, path: Path) -> Result<Json<'_>, TranslateError> {
    if url.starts_with("http") {
        return Ok(object! { "type": "url", "url": url });
    }
    let parts = url
        .strip_prefix("data:")
        .and_then(|data| data.split_once(";base64,"));
    let (media_type, data) = parts.ok_or_else(|| path.error(UNSUPPORTED))?;
    Ok(object! {
        "type": "base64",
        "media_type": Text::escaped(media_type.to_owned()),
        "data": Text::escaped(data.to_owned()),
    })
}
