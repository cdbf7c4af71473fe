//! A model's capabilities: from the provider's model list, or else guessed from its name.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

const NON_CHAT_MARKERS: &[&str] = &[
    "embed",
    "rerank",
    "moderation",
    "guard",
    "whisper",
    "transcribe",
    "tts",
    "audio",
    "realtime",
    "dall-e",
    "image",
    "sora",
    "veo-",
    "babbage",
    "davinci",
    "turbo-instruct",
    "minilm",
    "bge-",
    "-ocr",
];
const VISION_MARKERS: &[&str] = &[
    "vision",
    "-vl",
    "llava",
    "pixtral",
    "gpt-4o",
    "gpt-4.1",
    "gpt-4-turbo",
    "gpt-5",
    "claude-",
    "gemini",
    "gemma3",
    "grok-4",
];

/// Also the stored form of a discovered model.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Model {
    pub id: Arc<str>,
    /// The model serves chat requests.
    pub chats: bool,
    /// The model accepts images.
    pub sees: bool,
}

impl Model {
    pub fn named(id: &str) -> Self {
        let lower = id.to_ascii_lowercase();
        let mentions = |words: &[&str]| words.iter().any(|word| lower.contains(word));
        Self {
            id: id.into(),
            chats: !mentions(NON_CHAT_MARKERS),
            sees: mentions(VISION_MARKERS),
        }
    }

    /// `None` for a row that is hidden, retired or nameless.
    pub(crate) fn listed(row: &Value) -> Option<Self> {
        let id = ["id", "slug", "name"]
            .iter()
            .find_map(|field| row[field].as_str())?;
        let id = id.strip_prefix("models/").unwrap_or(id);
        let hidden = row["visibility"]
            .as_str()
            .is_some_and(|visibility| visibility != "list");
        if hidden
            || row["lifecycle"] == "retired"
            || !(1..=200).contains(&id.len())
            || id.contains(char::is_control)
        {
            return None;
        }
        let flag = |places: &[&str]| places.iter().find_map(|at| row.pointer(at)?.as_bool());
        let lists = |places: &[&str], wanted: &str| {
            let list = places.iter().find_map(|at| row.pointer(at)?.as_array())?;
            Some(list.iter().any(|entry| entry == wanted))
        };
        let by_name = Self::named(id);
        Some(Self {
            chats: flag(&[
                "/capabilities/completion_chat",
                "/capabilities/chat_completion",
            ])
            .or(lists(&["/architecture/output_modalities"], "text").filter(|writes| !writes))
            .unwrap_or(by_name.chats),
            sees: flag(&[
                "/capabilities/vision",
                "/capabilities/image_input/supported",
                "/supports_image_in",
            ])
            .or(lists(
                &["/architecture/input_modalities", "/input_modalities"],
                "image",
            ))
            .unwrap_or(by_name.sees),
            ..by_name
        })
    }
}
