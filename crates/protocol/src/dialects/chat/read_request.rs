//! From a Chat request to the neutral form.

use crate::neutral::{
    read::{Dropped, Fields, Node, TranslateError, UNSUPPORTED},
    request::{Content, Format, Part, Request, Role, Tool, ToolChoice, arguments},
    seal::ReasoningSeal,
};

pub fn read<'a>(
    body: &mut Fields<'a>,
    dropped: &mut Dropped,
) -> Result<Request<'a>, TranslateError> {
    body.refuse(&["audio", "functions"])?;
    if let Some(choices) = body.take("n").filter(|choices| choices.raw != "1") {
        return Err(choices.path.error(UNSUPPORTED));
    }
    let mut request = Request::with_common_fields(body);
    for message in body.required("messages")?.items()? {
        let (role, parts) = read_message(message.fields()?, dropped)?;
        request.push_turn(role, parts);
    }
    for mut tool in body.objects("tools")? {
        match tool.keyword("type") {
            "function" => {
                let function = Tool::read_function(&mut tool.object("function")?)?;
                request.tools.push(Tool {
                    cache: tool.take("cache_control").or(function.cache),
                    ..function
                });
            }
            _ => return Err(tool.unsupported()),
        }
    }
    if let Some(choice) = body.take("tool_choice") {
        let named = |mut choice: Fields<'a>| choice.object("function")?.required("name")?.text();
        request.choose_tool(ToolChoice::read(choice, named)?, choice.path)?;
    }
    let mut format = body.object("response_format")?;
    request.format = Format::read(format.keyword("type"), &mut format.object("json_schema")?)?;
    request.stop = match body.take("stop") {
        Some(one) if one.is_text() => vec![one.text()?],
        Some(several) => several
            .items()?
            .into_iter()
            .map(Node::text)
            .collect::<Result<_, _>>()?,
        None => Vec::new(),
    };
    request.parallel_tools = body.parse("parallel_tool_calls")?;
    request.max_output = body
        .parse("max_completion_tokens")?
        .or(body.parse("max_tokens")?);
    request.effort = body.parse("reasoning_effort")?;
    request.cache_key = body.text("prompt_cache_key")?;
    request.user = body.text("safety_identifier")?.or(body.text("user")?);
    request.response_options.usage_chunk =
        body.object("stream_options")?.parse("include_usage")? == Some(true);
    dropped.add_if_set("store", body.parse("store")?.filter(|store: &bool| *store));
    Ok(request)
}

fn read_message<'a>(
    mut message: Fields<'a>,
    dropped: &mut Dropped,
) -> Result<(Role, Vec<Part<'a>>), TranslateError> {
    message.refuse(&["audio", "function_call"])?;
    let role = Role::read(&mut message)?;
    let path = message.path;
    let mut parts = reasoning(&mut message)?;
    parts.extend(Part::list(message.take("content"), dropped, part)?);
    parts.extend(
        message
            .text("refusal")?
            .map(|text| Part::new(Content::Text(text), path)),
    );
    for mut call in message.objects("tool_calls")? {
        let mut function = call.required("function")?.fields()?;
        let id = call.required("id")?.text()?;
        let name = function.required("name")?.text()?;
        let content = Content::ToolCall {
            id,
            name,
            arguments: arguments(function.text("arguments")?.unwrap_or_default()),
        };
        parts.push(Part {
            cache: call.take("cache_control"),
            ..Part::new(content, function.path)
        });
    }
    if let Some(id) = message.text("tool_call_id")? {
        let cache = parts.iter_mut().filter_map(|part| part.cache.take()).last();
        parts = vec![Part {
            cache,
            ..Part::new(
                Content::ToolResult {
                    id,
                    parts,
                    failed: false,
                },
                path,
            )
        }];
    }
    if let Some((marker, last)) = message.take("cache_control").zip(parts.last_mut()) {
        last.cache = Some(marker);
    }
    // The SDK's helpers add these to messages, and callers send them back as history.
    message.ignore(&["annotations", "parsed"]);
    message.finish(dropped);
    Ok((role, parts))
}

fn reasoning<'a>(message: &mut Fields<'a>) -> Result<Vec<Part<'a>>, TranslateError> {
    let plain = message.text("reasoning_content")?;
    let mut parts = Vec::new();
    for mut detail in message.objects("reasoning_details")? {
        let text = detail.text("text")?.unwrap_or_default();
        let seal = ReasoningSeal::of_wrapped(detail.text("signature")?);
        parts.push(Part::new(Content::Reasoning { text, seal }, detail.path));
    }
    if let Some(text) = plain.filter(|text| parts.is_empty() && !text.is_empty()) {
        parts.push(Part::new(
            Content::Reasoning { text, seal: None },
            message.path,
        ));
    }
    Ok(parts)
}

fn part<'a>(part: &mut Fields<'a>, _: &mut Dropped) -> Result<Content<'a>, TranslateError> {
    Ok(match part.keyword("type") {
        "text" => Content::Text(part.required("text")?.text()?),
        "refusal" => Content::Text(part.required("refusal")?.text()?),
        "image_url" => {
            let mut image = part.object("image_url")?;
            Content::Image {
                url: image.required("url")?.text()?,
                detail: image.text("detail")?,
            }
        }
        "file" => {
            let mut file = part.object("file")?;
            file.refuse(&["file_id"])?;
            Content::Document {
                url: file.required("file_data")?.text()?,
                name: file.text("filename")?,
            }
        }
        _ => return Err(part.unsupported()),
    })
}
