//! From a Responses request to the neutral form.

use crate::neutral::{
    answer::{Echo, WrappedTool},
    read::{Dropped, Fields, Node, TranslateError},
    request::{Content, Format, Part, Request, Role, Tool, ToolChoice, arguments},
    seal::ReasoningSeal,
    write::{MAX_NAME, Text, object},
};

const FREEFORM_SCHEMA: &str =
    r#"{"type":"object","properties":{"input":{"type":"string"}},"required":["input"]}"#;

pub fn read<'a>(
    body: &mut Fields<'a>,
    dropped: &mut Dropped,
) -> Result<Request<'a>, TranslateError> {
    body.refuse(&[
        "previous_response_id",
        "conversation",
        "prompt",
        "background",
    ])?;
    let mut request = Request::with_common_fields(body);
    if let Some(instructions) = body.take("instructions").filter(|text| text.raw != "\"\"") {
        request.push_turn(Role::System, Part::list(Some(instructions), dropped, part)?);
    }
    match body.required("input")? {
        text if text.is_text() => {
            request.push_turn(Role::User, Part::list(Some(text), dropped, part)?)
        }
        items => {
            for item in items.items()? {
                let mut item = item.fields()?;
                match item.keyword("type") {
                    "additional_tools" => item
                        .objects("tools")?
                        .into_iter()
                        .try_for_each(|tool| read_tool(tool, None, &mut request, dropped))?,
                    kind => {
                        let (role, parts) = read_item(kind, item, dropped)?;
                        request.push_turn(role, parts);
                    }
                }
            }
        }
    }
    let tools = body.take("tools");
    let choice = body.take("tool_choice");
    for tool in tools.map(Node::items).transpose()?.into_iter().flatten() {
        read_tool(tool.fields()?, None, &mut request, dropped)?;
    }
    if let Some(choice) = choice {
        request.choose_tool(
            ToolChoice::read(choice, |mut choice| function_name(&mut choice))?,
            choice.path,
        )?;
    }

    let mut text = body.object("text")?;
    let mut reasoning = body.object("reasoning")?;
    let mut format = text.object("format")?;
    request.format = Format::read(format.keyword("type"), &mut format)?;
    request.effort = reasoning.parse("effort")?;
    request.shows_reasoning = reasoning.take("summary").is_some();
    text.finish(dropped);
    reasoning.finish(dropped);
    request.parallel_tools = body.parse("parallel_tool_calls")?;
    // SSE data must be one line. JSON has raw line breaks only between tokens, so this is safe.
    let one_line = |given: Node<'_>| given.raw.replace(['\n', '\r'], " ");
    request.response_options.echo = Echo {
        tools: tools.map(one_line),
        tool_choice: choice.map(one_line),
        parallel_tools: request.parallel_tools,
    };
    request.max_output = body.parse("max_output_tokens")?;
    request.cache_key = body.text("prompt_cache_key")?;
    request.user = body.text("safety_identifier")?.or(body.text("user")?);
    dropped.add_if_set("store", body.parse("store")?.filter(|store: &bool| *store));
    // Sealed reasoning is always included.
    let included: Vec<&str> = body.parse("include")?.unwrap_or_default();
    dropped.add_if_set(
        "include",
        included
            .iter()
            .find(|what| **what != "reasoning.encrypted_content"),
    );
    Ok(request)
}

fn read_item<'a>(
    kind: &str,
    mut item: Fields<'a>,
    dropped: &mut Dropped,
) -> Result<(Role, Vec<Part<'a>>), TranslateError> {
    let (role, content) = match kind {
        "" | "message" => {
            return Ok((
                Role::read(&mut item)?,
                Part::list(item.take("content"), dropped, part)?,
            ));
        }
        "reasoning" => {
            let pieces = item
                .objects("summary")?
                .into_iter()
                .chain(item.objects("content")?);
            let texts = pieces
                .map(|mut piece| piece.required("text")?.text())
                .collect::<Result<Vec<_>, _>>()?;
            let text = Text::join(texts, r"\n\n").unwrap_or_default();
            (
                Role::Assistant,
                Content::Reasoning {
                    text,
                    seal: ReasoningSeal::of_wrapped(item.text("encrypted_content")?),
                },
            )
        }
        kind @ ("function_call" | "custom_tool_call") => {
            let given = match kind {
                "function_call" => item.text("arguments")?.unwrap_or_default(),
                _ => Text::plain(&object! { "input": item.required("input")? }.to_string()),
            };
            let id = item.required("call_id")?.text()?;
            let name = function_name(&mut item)?;
            (
                Role::Assistant,
                Content::ToolCall {
                    id,
                    name,
                    arguments: arguments(given),
                },
            )
        }
        "function_call_output" | "custom_tool_call_output" => {
            let id = item.required("call_id")?.text()?;
            let parts = Part::list(item.take("output"), dropped, part)?;
            (
                Role::User,
                Content::ToolResult {
                    id,
                    parts,
                    failed: false,
                },
            )
        }
        _ => return Err(item.unsupported()),
    };
    Ok((
        role,
        vec![Part {
            cache: item.take("cache_control"),
            ..Part::new(content, item.path)
        }],
    ))
}

fn part<'a>(part: &mut Fields<'a>, _: &mut Dropped) -> Result<Content<'a>, TranslateError> {
    part.refuse(&["file_id"])?;
    part.ignore(&["parsed"]);
    Ok(match part.keyword("type") {
        "input_text" | "output_text" | "text" => Content::Text(part.required("text")?.text()?),
        "refusal" => Content::Text(part.required("refusal")?.text()?),
        "input_image" => Content::Image {
            url: part.required("image_url")?.text()?,
            detail: part.text("detail")?,
        },
        "input_file" => {
            let url = part
                .take("file_url")
                .map_or_else(|| part.required("file_data"), Ok)?
                .text()?;
            Content::Document {
                url,
                name: part.text("filename")?,
            }
        }
        _ => return Err(part.unsupported()),
    })
}

/// The other dialects have only function tools, so free-text and namespaced tools are sent as
/// functions.
fn read_tool<'a>(
    mut tool: Fields<'a>,
    namespace: Option<&Text<'a>>,
    request: &mut Request<'a>,
    dropped: &mut Dropped,
) -> Result<(), TranslateError> {
    let freeform = match tool.keyword("type") {
        "function" => false,
        "custom" => true,
        "namespace" if namespace.is_none() => {
            let name = tool.required("name")?.text()?;
            return tool
                .objects("tools")?
                .into_iter()
                .try_for_each(|tool| read_tool(tool, Some(&name), request, dropped));
        }
        hosted => {
            dropped.add(&format!("tools.{hosted}"));
            return Ok(());
        }
    };
    let mut function = Tool::read_function(&mut tool)?;
    if freeform || namespace.is_some() {
        let name = function.name.owned();
        function.name = qualified(namespace, function.name);
        function.schema = freeform.then_some(FREEFORM_SCHEMA).or(function.schema);
        let function = function.name.owned();
        let namespace = namespace.map(Text::owned);
        request.response_options.wrapped_tools.push(WrappedTool {
            function,
            name,
            namespace,
            freeform,
        });
    }
    request.tools.push(function);
    tool.finish(dropped);
    Ok(())
}

fn function_name<'a>(holder: &mut Fields<'a>) -> Result<Text<'a>, TranslateError> {
    Ok(qualified(
        holder.text("namespace")?.as_ref(),
        holder.required("name")?.text()?,
    ))
}

fn qualified<'a>(namespace: Option<&Text<'_>>, name: Text<'a>) -> Text<'a> {
    namespace.map_or(name.clone(), |namespace| {
        Text::escaped(format!("{}__{}", namespace.trim_end_matches('_'), &*name))
            .into_identifier(MAX_NAME)
    })
}
