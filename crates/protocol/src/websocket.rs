//! Responses over a WebSocket, where a caller sends only what is new since an earlier response. Each
//! of its messages becomes a whole streamed request, which any provider can serve.

use brama_actors::{Kind, Refusal, RequestId};
use bytes::Bytes;
use serde_json::{Value, json};

use crate::{
    TranslateError,
    frames::sse,
    items,
    neutral::{
        read::{Fields, Node},
        write::{Json, object},
    },
};

const MAX_LANE: usize = 256;

/// A caller's message, which should be a `response.create`.
pub struct Create {
    /// Its `stream_id`. The responses of one lane run in order, and their events name it.
    pub lane: Option<String>,
    pub previous: Option<String>,
    /// False for a warm-up, which only sets the history.
    pub generates: bool,
    is_stored: bool,
    message: Bytes,
}

/// A conversation up to the end of one response.
#[derive(Clone, Default)]
pub struct History {
    /// A response that a provider has stored, and that these items follow.
    after: Option<String>,
    /// JSON, with commas between.
    items: String,
}

/// Turns one response's stream into messages, and gathers its history.
pub struct Transcript {
    lane: Option<String>,
    is_stored: bool,
    /// `None` once it is forgotten.
    history: Option<History>,
    frames: sse::Decoder,
    output: Vec<String>,
    output_size: usize,
    /// The response's id, once it has ended well.
    ended: Option<String>,
}

impl Create {
    pub fn read(message: Bytes) -> Result<Self, Refusal> {
        let mut fields = fields_of(&message)?;
        let lane: Option<String> = fields.parse("stream_id").map_err(invalid)?;
        if lane.as_ref().is_some_and(|lane| lane.len() > MAX_LANE) {
            return Err(Refusal::bad_field(
                "stream_id",
                "`stream_id` is longer than 256 bytes",
            ));
        }
        Ok(Self {
            lane,
            previous: fields.parse("previous_response_id").map_err(invalid)?,
            generates: fields.peek("generate") != Some("false"),
            is_stored: fields.peek("store") != Some("false"),
            message: message.clone(),
        })
    }

    /// Whether it continues a response that no provider can look up.
    pub fn needs_history(&self) -> bool {
        (self.previous.as_deref()).is_some_and(|id| !self.is_stored || items::is_own_id(id))
    }

    /// The body to send. `earlier` is the history of the response that it continues, if that is at hand.
    pub fn request(&self, earlier: Option<&History>) -> Result<(Bytes, Transcript), Refusal> {
        let mut fields = fields_of(&self.message)?;
        if fields.keyword("type") != "response.create" {
            return Err(Refusal::bad_field(
                "type",
                "Brama takes only `response.create` messages",
            ));
        }
        let mut history = earlier.cloned().unwrap_or_else(|| History {
            after: self.previous.clone(),
            items: String::new(),
        });
        match fields.take("input") {
            Some(text) if text.is_text() => {
                history.push(&object! { "role": "user", "content": text }.to_string())
            }
            Some(list) => list
                .items()
                .map_err(invalid)?
                .iter()
                .for_each(|item| history.push(item.raw)),
            None => {}
        }
        fields.ignore(&[
            "stream_id",
            "generate",
            "previous_response_id",
            "stream",
            "background",
        ]);
        let body = fields.into_json().and(object! {
            "input": vec![Json::Raw(history.items.as_str().into())],
            "previous_response_id": history.after.as_deref(),
            "stream": true,
        });
        let body = body.to_bytes();
        let transcript = Transcript {
            lane: self.lane.clone(),
            is_stored: self.is_stored,
            history: Some(history),
            output_size: 0,
            frames: sse::Decoder::default(),
            output: Vec::new(),
            ended: None,
        };
        Ok((body, transcript))
    }

    /// The code is the one on which clients send their whole history again.
    pub fn history_is_gone(&self) -> String {
        let error = json!({
            "message": "this connection no longer has that response; send the whole input, without `previous_response_id`",
            "type": Kind::InvalidRequest.family(),
            "code": "previous_response_not_found",
            "param": "previous_response_id",
            "retryable": false,
        });
        error_message(self.lane.as_deref(), Kind::InvalidRequest.status(), error)
    }
}

impl History {
    const fn size(&self) -> usize {
        self.items.len()
    }

    fn push(&mut self, item: &str) {
        let comma = if self.items.is_empty() { "" } else { "," };
        self.items.extend([comma, item]);
    }
}

impl Transcript {
    /// The messages for the events that `piece` completes.
    pub fn read(&mut self, piece: &[u8]) -> Vec<String> {
        let mut frames = std::mem::take(&mut self.frames);
        let mut messages = Vec::new();
        frames.read_data(piece, |data| messages.extend(self.message(data)));
        self.frames = frames;
        messages
    }

    /// The bytes that it holds for the history.
    pub fn size(&self) -> usize {
        self.history
            .as_ref()
            .map_or(0, |it| it.size() + self.output_size)
    }

    /// The response goes on, but cannot be continued.
    pub fn forget_history(&mut self) {
        self.history = None;
        self.output = Vec::new();
    }

    /// The response's id and history, once it has ended well.
    pub fn take_history(&mut self) -> Option<(String, History)> {
        let id = self.ended.take()?;
        let mut history = self.history.take()?;
        // Reasoning that is only an id is lost, and the ids beside it would make a provider look for it.
        let has_lost_reasoning = !self.is_stored
            && self
                .output
                .iter()
                .any(|item| items::without_id(item).is_none());
        for item in &std::mem::take(&mut self.output) {
            if !has_lost_reasoning {
                history.push(item);
            } else if let Some(item) = items::without_id(item) {
                history.push(&item.to_string());
            }
        }
        Some((id, history))
    }

    fn message(&mut self, data: &str) -> Option<String> {
        let event = Node::of(data).fields().ok()?;
        let mut message = event.clone().into_json();
        if let Some(status) = self.note(event) {
            // Codex overlooks an error that has no status.
            message.set("status", u32::from(status).into());
        }
        message.set("stream_id", self.lane.as_deref().into());
        Some(message.to_string())
    }

    fn keep(&mut self, item: &str) {
        if self.history.is_some() {
            self.output_size += item.len();
            self.output.push(item.into());
        }
    }

    /// Returns the HTTP status that an error event stands for.
    fn note(&mut self, mut event: Fields<'_>) -> Option<u16> {
        match event.keyword("type") {
            "response.output_item.done" => self.keep(event.take("item")?.raw),
            "response.completed" | "response.incomplete" => {
                let mut response = event.object("response").ok()?;
                self.ended = response.parse("id").ok()?;
                if self.output.is_empty() {
                    let output = response.take("output")?.items().ok()?;
                    output.iter().for_each(|item| self.keep(item.raw));
                }
            }
            "error" => {
                let code = event.keyword("code");
                return Kind::ALL
                    .into_iter()
                    .find(|kind| kind.code() == code)
                    .map(Kind::status);
            }
            _ => {}
        }
        None
    }
}

/// The stream of a warm-up, for which no provider is called.
pub fn warm_up(id: RequestId, model: &str) -> Bytes {
    let event = |number: u8, kind: &str, status: &str| {
        let response = json!({
            "id": format!("resp_{id}"),
            "object": "response",
            "created_at": jiff::Timestamp::now().as_second(),
            "status": status,
            "model": model,
            "output": [],
            "parallel_tool_calls": true,
            "tool_choice": "auto",
            "tools": [],
        });
        sse::encode(
            Some(kind),
            &json!({ "type": kind, "sequence_number": number, "response": response }),
        )
    };
    [
        event(0, "response.created", "in_progress"),
        event(1, "response.completed", "completed"),
    ]
    .concat()
    .into()
}

pub fn error_message(lane: Option<&str>, status: u16, error: Value) -> String {
    let error = Json::Raw(error.to_string().into());
    object! { "type": "error", "status": u32::from(status), "error": error, "stream_id": lane }
        .to_string()
}

fn fields_of(message: &[u8]) -> Result<Fields<'_>, Refusal> {
    Node::root(message).and_then(Node::fields).map_err(invalid)
}

fn invalid(error: TranslateError) -> Refusal {
    Refusal::bad_field(error.path(), error.to_string())
}
