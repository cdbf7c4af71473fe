//! What Brama reads of a stored thing: how far a job has come, and which items a document holds.

use serde::Deserialize;
use serde_json::{Value, json};

use crate::{Endpoint, Summary, estimate, frames::StreamEvent, json, segment, summary::RawField};

#[derive(Deserialize)]
pub struct Progress<'a> {
    #[serde(alias = "processing_status")]
    status: String,
    pub output_file_id: Option<String>,
    pub error_file_id: Option<String>,
    #[serde(borrow)]
    usage: RawField<'a>,
    output: RawField<'a>,
}

impl<'a> Progress<'a> {
    pub fn read(document: &'a [u8]) -> Option<Self> {
        json::parse_object(std::str::from_utf8(document).ok()?)
    }

    /// Whether a job with this status will use no more tokens.
    pub fn is_final(status: &str) -> bool {
        matches!(
            status,
            "completed" | "incomplete" | "failed" | "cancelled" | "expired" | "ended"
        )
    }

    pub fn is_over(&self) -> bool {
        Self::is_final(&self.status)
    }

    pub fn has_failed(&self) -> bool {
        self.status == "failed"
    }

    /// Of a response, which may have used tokens although it failed.
    pub fn summary(&self, document: &[u8]) -> Summary {
        let read = |json: &str| Endpoint::Responses.codec().summarise(json);
        let whole = std::str::from_utf8(document).ok().and_then(read);
        let summary = whole.or_else(|| read(&json!({ "usage": self.usage }).to_string()));
        let output = self.output.map_or(0, |output| output.get().len());
        Summary {
            estimated_output: estimate::text_tokens(output) as u64,
            ..summary.unwrap_or_default()
        }
    }
}

/// Anthropic's SDKs send their key to a batch's `results_url`, so it must lead to Brama. They resolve
/// a path against their own base URL, which is right behind any proxy.
pub fn with_own_results_url(batch: &mut Value) {
    if let Some(id) = batch["id"]
        .as_str()
        .filter(|_| batch["results_url"].is_string())
    {
        batch["results_url"] = format!(
            "{}/{}/results",
            Endpoint::MessageBatches.route(),
            segment(id)
        )
        .into();
    }
}

/// The item and the container that an event of a Responses stream names.
pub fn ids_in_event(data: &str) -> Vec<String> {
    let event = StreamEvent {
        data: data.into(),
        ..StreamEvent::default()
    };
    let mut summary = Summary::default();
    Endpoint::Responses
        .codec()
        .inspector()
        .inspect(&event, &mut summary);
    [summary.item_ids, summary.container_ids].concat()
}

/// The ids in a list of items, or of one item.
pub fn item_ids(json: &str) -> Vec<String> {
    #[derive(Deserialize)]
    struct Item {
        id: Option<String>,
    }
    #[derive(Deserialize)]
    struct Items {
        id: Option<String>,

        data: Option<Vec<Item>>,
    }
    let Some(Items { id, data }) = json::parse_object(json) else {
        return Vec::new();
    };
    let items = data.into_iter().flatten();
    items.filter_map(|item| item.id).chain(id).collect()
}
