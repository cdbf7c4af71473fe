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
    let mut request = Request::sampled(body);
    let system = Part::list(body.take("system"), dropped, block)?;
    if !system.is_empty() {
        request.say(Role::System, system);
    }
    for message in body.need("messages")?.items()? {
        let mut message = message.fields()?;
        request.say(
            Role::read(&mut message)?,
            Part::list(message.take("content"), dropped, block)?,
        );
        message.finish(dropped);
    }
    for mut tool in body.objects("tools")? {
        match tool.word("type") {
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
        let chosen = match choice.word("type") {
            "auto" => ToolChoice::Auto,
            "none" => ToolChoice::None,
            "any" => ToolChoice::Required,
            _ => ToolChoice::Named(choice.need("name")?.text()?),
        };
        request.choose_tool(chosen, choice.path)?;
    }

    let mut output = body.within("output_config")?;
    let mut thinking = body.within("thinking")?;
    if let Some(format) = output.take("format").or(body.take("output_format")) {
        let mut format = format.fields()?;
        request.format = Format::read(format.word("type"), &mut format)?;
    }
    request.shows_reasoning = !matches!(thinking.word("type"), "" | "disabled");
    let named = output
        .parse("effort")?
        .map(|named| if named == "max" { "xhigh" } else { named });
    request.effort = named.or(thinking.parse("budget_tokens")?.map(effort::of_budget));
    dropped.unless(
        false,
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
    request.user = body.within("metadata")?.text("user_id")?;
    Ok(request)
}

fn block<'a>(block: &mut Fields<'a>, dropped: &mut Dropped) -> Result<Content<'a>, TranslateError> {
    Ok(match block.word("type") {
        "thinking" => Content::Reasoning {
            text: block.need("thinking")?.text()?,
            seal: ReasoningSeal::of_wrapped(block.text("signature")?),
        },
        "redacted_thinking" => Content::Reasoning {
            text: Text::default(),
            seal: ReasoningSeal::of_wrapped(block.text("data")?),
        },
        "tool_use" => Content::ToolCall {
            id: block.need("id")?.text()?,
            name: block.need("name")?.text()?,
            arguments: Text::plain(block.take("input").map_or("{}", |input| input.raw)),
        },
        "tool_result" => Content::ToolResult {
            id: block.need("tool_use_id")?.text()?,
            parts: Part::list(block.take("content"), dropped, |part, _| {
                plain(part.word("type"), part)
            })?,
            failed: block.parse("is_error")? == Some(true),
        },
        kind => plain(kind, block)?,
    })
}

/// What a tool result may hold too.
fn plain<'a>(kind: &str, block: &mut Fields<'a>) -> Result<Content<'a>, TranslateError> {
    if kind == "text" {
        block.ignore(&["parsed_output"]);
        return Ok(Content::Text(block.need("text")?.text()?));
    }
    // Deferred tools are all sent at once, so only the finding is left to tell.
    if kind == "tool_reference" {
        return Ok(Content::Text(block.need("tool_name")?.text()?));
    }
    let mut source = block.within("source")?;
    let url = match (kind, source.word("type")) {
        ("document", "text") => return Ok(Content::Text(source.need("data")?.text()?)),
        ("image" | "document", "url") => source.need("url")?.text()?,
        ("image" | "document", "base64") => {
            let media_type = source.need("media_type")?.text()?;
            let data = source.need("data")?.text()?;
            Text::escaped(format!("data:{};base64,{}", &*media_type, &*data))
        }
        _ => return Err(block.uncarried()),
    };
    Ok(match kind {
        "image" => Content::Image { url, detail: None },
        _ => Content::Document {
            url,
            name: block.text("title")?,
        },
    })
}
