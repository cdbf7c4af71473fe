//! From a Messages request to the neutral form.

use super::effort;
use crate::neutral::{
    read::{Dropped, Fields, Node, TranslateError},
    request::{Content, Format, Part, Request, Role, Tool, ToolChoice},
    seal::ReasoningSeal,
    write::Text,
};

pub fn read<'a>(
    body: &mut Fields<'a>,
    dropped: &mut Dropped,
) -> Result<Request<'a>, TranslateError> {
    body.refuse(&["container", "mcp_servers"])?;
    let mut request = Request::with_common_fields(body);
    let system = Part::list(body.take("system"), dropped, block)?;
    if !system.is_empty() {
        request.push_turn(Role::System, system);
    }
    for message in body.required("messages")?.items()? {
        let mut message = message.fields()?;
        request.push_turn(
            Role::read(&mut message)?,
            Part::list(message.take("content"), dropped, block)?,
        );
        message.finish(dropped);
    }
    for mut tool in body.objects("tools")? {
        match tool.keyword("type") {
            "" | "custom" => {
                let function = Tool::read_function(&mut tool)?;
                request.tools.push(Tool {
                    schema: tool.take("input_schema").map(|schema| schema.raw),
                    ..function
                });
                tool.finish(dropped);
            }
            hosted => dropped.add(&format!("tools.{hosted}")),
        }
    }
    if let Some(choice) = body.take("tool_choice") {
        let mut choice = choice.fields()?;
        request.parallel_tools = choice
            .parse("disable_parallel_tool_use")?
            .map(|disabled: bool| !disabled);
        let chosen = match choice.keyword("type") {
            "auto" => ToolChoice::Auto,
            "none" => ToolChoice::None,
            "any" => ToolChoice::Required,
            _ => ToolChoice::Named(choice.required("name")?.text()?),
        };
        request.choose_tool(chosen, choice.path)?;
    }

    let mut output = body.object("output_config")?;
    let mut thinking = body.object("thinking")?;
    if let Some(format) = output.take("format").or(body.take("output_format")) {
        let mut format = format.fields()?;
        request.format = Format::read(format.keyword("type"), &mut format)?;
    }
    request.shows_reasoning = !matches!(thinking.keyword("type"), "" | "disabled");
    let named = output
        .parse("effort")?
        .map(|named| if named == "max" { "xhigh" } else { named });
    request.effort = named.or(thinking.parse("budget_tokens")?.map(effort::of_budget));
    dropped.add_if_set(
        "thinking",
        (request.shows_reasoning && request.effort.is_none()).then_some(()),
    );
    output.finish(dropped);
    let stop = body.take("stop_sequences").map(Node::items).transpose()?;
    request.stop = stop
        .into_iter()
        .flatten()
        .map(Node::text)
        .collect::<Result<_, _>>()?;
    request.max_output = body.parse("max_tokens")?;
    request.user = body.object("metadata")?.text("user_id")?;
    Ok(request)
}

fn block<'a>(block: &mut Fields<'a>, dropped: &mut Dropped) -> Result<Content<'a>, TranslateError> {
    Ok(match block.keyword("type") {
        "thinking" => Content::Reasoning {
            text: block.required("thinking")?.text()?,
            seal: ReasoningSeal::of_wrapped(block.text("signature")?),
        },
        "redacted_thinking" => Content::Reasoning {
            text: Text::default(),
            seal: ReasoningSeal::of_wrapped(block.text("data")?),
        },
        "tool_use" => Content::ToolCall {
            id: block.required("id")?.text()?,
            name: block.required("name")?.text()?,
            arguments: Text::plain(block.take("input").map_or("{}", |input| input.raw)),
        },
        "tool_result" => Content::ToolResult {
            id: block.required("tool_use_id")?.text()?,
            parts: Part::list(block.take("content"), dropped, |part, _| {
                basic_block(part.keyword("type"), part)
            })?,
            failed: block.parse("is_error")? == Some(true),
        },
        kind => basic_block(kind, block)?,
    })
}

/// The block types that are also allowed inside a tool result.
fn basic_block<'a>(kind: &str, block: &mut Fields<'a>) -> Result<Content<'a>, TranslateError> {
    if kind == "text" {
        block.ignore(&["parsed_output"]);
        return Ok(Content::Text(block.required("text")?.text()?));
    }
    // Translation sends all deferred tools up front, so a reference needs only the tool's name.
    if kind == "tool_reference" {
        return Ok(Content::Text(block.required("tool_name")?.text()?));
    }
    let mut source = block.object("source")?;
    let url = match (kind, source.keyword("type")) {
        ("document", "text") => return Ok(Content::Text(source.required("data")?.text()?)),
        ("image" | "document", "url") => source.required("url")?.text()?,
        ("image" | "document", "base64") => {
            let media_type = source.required("media_type")?.text()?;
            let data = source.required("data")?.text()?;
            Text::escaped(format!("data:{};base64,{}", &*media_type, &*data))
        }
        _ => return Err(block.unsupported()),
    };
    Ok(match kind {
        "image" => Content::Image { url, detail: None },
        _ => Content::Document {
            url,
            name: block.text("title")?,
        },
    })
}
