//! What Brama reads of every Responses answer, translated or not: its end, errors and usage.

use std::borrow::Cow;

use serde::{Deserialize, de::IgnoredAny};

use crate::{
    codec::{EventKind, StreamInspector},
    frames, json,
    summary::{RawField, Summary, ToolUses, Usage, is_blank, label, parse},
};

/// Far more than the longest research answers have.
const MAX_ITEM_IDS: usize = 4096;

#[derive(Deserialize)]
struct Response<'a> {
    #[serde(borrow)]
    id: RawField<'a>,
    model: RawField<'a>,
    error: RawField<'a>,
    status: RawField<'a>,
    output: RawField<'a>,
    service_tier: RawField<'a>,
    tool_usage: RawField<'a>,
    usage: RawField<'a>,
}

#[derive(Deserialize)]
struct Item<'a> {
    id: Option<String>,
    #[serde(rename = "type")]
    kind: Option<String>,
    action: Option<Action>,
    #[serde(borrow)]
    container_id: RawField<'a>,
    environment: RawField<'a>,
}

/// Where a shell ran.
#[derive(Deserialize)]
struct Environment {
    container_id: String,
}

#[derive(Deserialize)]
struct ToolUsage {
    web_search: Searches,
}

#[derive(Deserialize)]
struct Searches {
    num_requests: u32,
}

/// Of a web search's actions only `search` is charged, and not opening or reading a page.
#[derive(Deserialize)]
#[serde(untagged)]
enum Action {
    Typed {
        #[serde(rename = "type")]
        kind: String,
    },
    Other(IgnoredAny),
}

impl Item<'_> {
    fn container(&self) -> Option<String> {
        let of_shell = || parse::<Environment>(self.environment).map(|it| it.container_id);
        label(self.container_id).or_else(of_shell)
    }

    fn add_to(self, summary: &mut Summary) {
        summary.note_container(self.container());
        let known = &mut summary.item_ids;
        known.extend(
            self.id
                .filter(|id| known.len() < MAX_ITEM_IDS && !known.contains(id)),
        );
    }

    fn is_search(&self) -> bool {
        self.kind.as_deref() == Some("web_search_call")
            && !matches!(&self.action, Some(Action::Typed { kind }) if kind != "search")
    }
}

#[derive(Deserialize)]
struct WireEvent<'a> {
    #[serde(rename = "type", borrow, default)]
    kind: Cow<'a, str>,
    sequence_number: Option<u64>,
    response: Option<Response<'a>>,
    item: RawField<'a>,
    error: RawField<'a>,
}

#[derive(Deserialize)]
struct Tokens {
    input_tokens: Option<u32>,
    output_tokens: Option<u32>,
    total_tokens: Option<u32>,
    input_tokens_details: Option<Details>,
    output_tokens_details: Option<Details>,
}

#[derive(Clone, Copy, Deserialize)]
struct Details {
    cached_tokens: Option<u32>,
    cache_write_tokens: Option<u32>,
    reasoning_tokens: Option<u32>,
    cache_write_tokens_details: Option<Lifetimes>,
}

#[derive(Clone, Copy, Deserialize)]
struct Lifetimes {
    ttl_12h_tokens: Option<u32>,
}

impl Response<'_> {
    fn add_to(&self, summary: &mut Summary) {
        summary.identify(self.id, self.model);
        summary.finish_reason = label(self.status).filter(|status| status != "in_progress");
        let items = parse::<Vec<Item>>(self.output).unwrap_or_default();
        summary.has_output = !items.is_empty();
        let billing = &mut summary.billing;
        billing.note_tier(self.service_tier);
        billing.note_stated_cost(self.usage);
        billing.web_searches = match parse::<ToolUsage>(self.tool_usage) {
            Some(stated) => stated.web_search.num_requests,
            None => items.iter().filter(|item| item.is_search()).count() as u32,
        };
        let uses = |kind| {
            items
                .iter()
                .filter(|it| it.kind.as_deref() == Some(kind))
                .count() as u32
        };
        billing.tools = ToolUses {
            file_searches: uses("file_search_call"),
            images: uses("image_generation_call"),
            runs_code: items.iter().any(|item| item.container().is_some()),
        };
        items.into_iter().for_each(|item| item.add_to(summary));
        if let Some(tokens) = parse::<Tokens>(self.usage) {
            let input = tokens.input_tokens_details;
            summary.usage = Usage {
                input: tokens.input_tokens,
                cache_read: input.and_then(|details| details.cached_tokens),
                cache_write: input.and_then(|details| details.cache_write_tokens),
                output: tokens.output_tokens,
                reasoning: tokens
                    .output_tokens_details
                    .and_then(|d| d.reasoning_tokens),
                cache_write_long: input
                    .and_then(|details| details.cache_write_tokens_details?.ttl_12h_tokens),
                ..Usage::default()
            }
            .with_total(tokens.total_tokens);
        }
    }
}

pub fn summarise(json: &str) -> Option<Summary> {
    let response =
        json::parse_object::<Response>(json).filter(|response| is_blank(response.error))?;
    let mut summary = Summary::default();
    response.add_to(&mut summary);
    let is_unfinished = label(response.status).is_some_and(|status| status != "completed");
    summary.has_output |= is_unfinished || summary.usage.output > Some(0);
    (summary.finish_reason.as_deref() != Some("failed")).then_some(summary)
}

#[derive(Default)]
pub struct Inspector {
    next_sequence: u64,
}

impl StreamInspector for Inspector {
    fn inspect(&mut self, event: &frames::StreamEvent<'_>, summary: &mut Summary) -> EventKind {
        let data = match json::parse_object::<WireEvent>(&event.data) {
            _ if event.name == "error" => return EventKind::Error,
            Some(data) => data,
            None => return EventKind::Unrecognized,
        };
        if let Some(response) = &data.response {
            response.add_to(summary);
        }
        // A stream that breaks never lists its items again.
        if let Some(item) = parse::<Item>(data.item) {
            item.add_to(summary);
        }
        let kind = match &*data.kind {
            _ if !is_blank(data.error) => return EventKind::Error,
            "error" | "response.failed" => return EventKind::Error,
            "response.completed" | "response.incomplete" => EventKind::End,
            "response.created" | "response.queued" | "response.in_progress" => EventKind::NoOutput,
            // An item or part is announced empty; its content comes in deltas.
            added if added.ends_with(".added") => EventKind::NoOutput,
            output if output.starts_with("response.") => EventKind::Output,
            "" => EventKind::Unrecognized,
            _ => EventKind::NoOutput,
        };
        let sequence = data.sequence_number.unwrap_or(self.next_sequence);
        self.next_sequence = sequence.saturating_add(1);
        kind
    }

    fn next_sequence(&self) -> u64 {
        self.next_sequence
    }
}
