//! Reads the few fields of a request that Brama acts on, and leaves every other byte alone.

use std::{ops::Range, sync::Arc};

use brama_actors::{Kind, Refusal};
use bytes::Bytes;
use serde::Deserialize;
use serde_json::{Map, Value};

use crate::{Body, Parameters, form::Form, json};

/// The bytes in a model's name.
pub const MAX_MODEL: usize = 256;
/// The objects and arrays in a request that is translated or fitted.
pub const MAX_CONTAINERS: usize = 500_000;
/// Once read, each takes many times its few bytes of JSON.
const BYTES_PER_CONTAINER: usize = 1024;

#[derive(Clone)]
pub struct ScannedRequest {
    pub model: Arc<str>,
    pub stream: bool,
    /// True unless the request has `"store": false`.
    pub is_stored: bool,
    pub is_background: bool,
    pub offers_tools: bool,
    pub(crate) parameters: Parameters,
    /// A legacy completion may have several, and gets its choices for each.
    prompts: u32,
    best_of: u32,
    /// Of `body`, whose bytes never move.
    pub(crate) outline: json::Outline,
    /// For a form, its texts.
    body: Bytes,
    form: Option<Arc<Form>>,
    /// `None` where the URL names the model, and the body does not.
    model_at: Option<Range<usize>>,
    turns: Option<Range<usize>>,
    input: Option<Range<usize>>,
    cache_key: Option<Range<usize>>,
    stream_options: Option<Range<usize>>,
    previous_response: Option<Range<usize>>,
    conversation: Option<Range<usize>>,
    container: Option<Range<usize>>,
    user: Option<Range<usize>>,
    metadata: Option<Range<usize>>,
}

impl ScannedRequest {
    pub fn new(body: Bytes) -> Result<Self, Refusal> {
        Self::scan(body, None)
    }

    /// For a dialect whose URL names the model, and says whether to stream.
    pub fn for_model(body: Bytes, model: &str, stream: bool) -> Result<Self, Refusal> {
        Ok(Self {
            stream,
            ..Self::scan(body, Some(model))?
        })
    }

    /// For a URL that names the model, whatever the body says. Providers need it in the body.
    pub fn for_deployment(body: Bytes, model: &str) -> Result<Self, Refusal> {
        let request = Self::scan(body, Some(model))?;
        if request.model_at.is_some() {
            return Ok(request);
        }
        let members = request.body.trim_ascii_start().get(1..).unwrap_or_default();
        let comma = if members.trim_ascii() == b"}" {
            ""
        } else {
            ","
        };
        let start = format!(r#"{{"model":{}{comma}"#, Value::from(model));
        Self::new([start.as_bytes(), members].concat().into())
    }

    /// `deployment` is the model that the URL names, if it names one.
    pub fn of_form(form: Form, deployment: Option<&str>) -> Result<Self, Refusal> {
        let texts = Self::scan(form.to_json(), deployment)?;
        Ok(Self {
            form: Some(form.into()),
            ..texts
        })
    }

    /// The same request, after a change to its body.
    pub fn with_body(&self, body: Bytes) -> Result<Self, Refusal> {
        Self::for_model(body, &self.model, self.stream)
    }

    fn scan(mut body: Bytes, model: Option<&str>) -> Result<Self, Refusal> {
        if body.starts_with("\u{feff}".as_bytes()) {
            body = body.slice(3..);
        }
        let text = simdutf8::compat::from_utf8(&body).map_err(|error| {
            let at = error.valid_up_to();
            malformed(format!("the body is not UTF-8 (byte {at})"))
        })?;
        if !text.trim_start().starts_with('{') {
            return Err(malformed("the body must be a JSON object".into()));
        }
        // Syntax errors name a position and never quote the text.
        let mut fields = KnownFields::default();
        let outline = json::outline(text, |key, value| fields.note(&key, value))
            .map_err(|error| malformed(format!("the body is not valid JSON: {error}")))?;
        if let Some(field) = fields.duplicate {
            let message = format!("`{field}` appears more than once");
            return Err(Refusal::bad_field(field, message));
        }
        let model = match model {
            Some(given) => checked_name(given.into())?,
            None => model_name(fields.model.unwrap_or("null"))?,
        };
        let stream = match fields.stream {
            None | Some("null" | "false") => false,
            Some("true") => true,
            Some(_) => {
                return Err(Refusal::bad_field(
                    "stream",
                    "`stream` must be true or false",
                ));
            }
        };
        let range_of = |raw: &str| json::range_of(text, raw);
        let given = |field: Option<&str>| {
            field
                .filter(|raw| !matches!(*raw, "null" | "\"\""))
                .map(range_of)
        };
        Ok(Self {
            model: model.into(),
            stream: stream || fields.stream_format == Some("\"sse\""),
            form: None,
            outline,
            input: given(fields.input),
            is_stored: fields.store != Some("false"),
            offers_tools: fields.tools.is_some_and(|tools| tools.contains('{')),
            model_at: fields.model.map(range_of),
            parameters: fields.parameters,
            prompts: fields.prompt.map_or(1, count_prompts),
            best_of: fields.best_of.and_then(|raw| raw.parse().ok()).unwrap_or(1),
            user: given(fields.user).or(given(fields.safety_identifier)),
            metadata: given(fields.metadata),
            turns: given(fields.turns.or(fields.input)),
            cache_key: given(fields.cache_key),
            stream_options: fields.stream_options.map(range_of),
            previous_response: given(fields.previous_response),
            conversation: given(fields.conversation),
            container: given(fields.container),
            is_background: fields
                .background
                .is_some_and(|it| !matches!(it, "false" | "null")),
            body,
        })
    }

    pub const fn bytes(&self) -> &Bytes {
        &self.body
    }

    pub fn form(&self) -> Option<&Form> {
        self.form.as_deref()
    }

    /// The memory that it takes.
    pub fn size(&self) -> usize {
        let files = self.form().into_iter().flat_map(Form::files);
        self.body.len() + files.map(Bytes::len).sum::<usize>()
    }

    /// The memory that it takes besides, for as long as it is being translated or fitted.
    pub fn parsed_size(&self) -> usize {
        match self.outline.containers {
            count @ ..=MAX_CONTAINERS => count * BYTES_PER_CONTAINER,
            _ => 0,
        }
    }

    /// The most output tokens that the caller allows.
    pub fn max_output(&self) -> Option<u32> {
        self.parameters.max_output?.try_into().ok()
    }

    /// How many answers it asks for, each of that length.
    pub fn choices(&self) -> u32 {
        let asked = self.parameters.choices.and_then(|n| n.try_into().ok());
        self.prompts.saturating_mul(asked.unwrap_or(1).max(1))
    }

    /// The same, with those that `best_of` has the model write and the provider discard.
    pub fn billed_choices(&self) -> u32 {
        self.choices()
            .max(self.prompts.saturating_mul(self.best_of))
    }

    /// The JSON of `messages`, `input` or `contents`.
    pub fn turns(&self) -> Option<&[u8]> {
        self.body.get(self.turns.clone()?)
    }

    pub fn input(&self) -> Option<&[u8]> {
        self.body.get(self.input.clone()?)
    }

    pub fn cache_key(&self) -> Option<&[u8]> {
        self.body.get(self.cache_key.clone()?)
    }

    pub fn previous_response(&self) -> Option<&[u8]> {
        self.body.get(self.previous_response.clone()?)
    }

    pub(crate) fn conversation(&self) -> Option<&[u8]> {
        self.body.get(self.conversation.clone()?)
    }

    pub(crate) fn container(&self) -> Option<&[u8]> {
        self.body.get(self.container.clone()?)
    }

    /// Where the model's name is in the body, with its quotes.
    pub(crate) fn model_at(&self) -> Option<Range<usize>> {
        self.model_at.clone()
    }

    /// The caller's name for its own user: `user`, `safety_identifier` or `metadata.user_id`.
    pub fn user(&self) -> Option<String> {
        #[derive(Deserialize)]
        struct Metadata {
            user_id: String,
        }
        let json = |at: &Option<Range<usize>>| self.body.get(at.clone()?);
        match json(&self.user) {
            Some(user) => serde_json::from_slice(user).ok(),
            None => Some(
                serde_json::from_slice::<Metadata>(json(&self.metadata)?)
                    .ok()?
                    .user_id,
            ),
        }
    }

    /// The body with another model's name, without a copy.
    pub(crate) fn with_model(&self, model: &str) -> Body {
        match self.form() {
            Some(form) => form.with_model(model),
            None => self.splice_model(model, ""),
        }
    }

    /// Like `with_model`, and sets `include_usage`. `None` if the caller has already set it, or has
    /// sent malformed options, which are left for the provider to refuse. The body is copied only
    /// if it has other stream options.
    pub(crate) fn asking_for_usage(&self, model: &str) -> Option<Body> {
        let Some(at) = self.stream_options.clone() else {
            return Some(self.splice_model(model, r#","stream_options":{"include_usage":true}"#));
        };
        let options: Option<Map<String, Value>> =
            serde_json::from_slice(&self.body[at.clone()]).ok()?;
        let mut options = options.unwrap_or_default();
        if options.insert("include_usage".into(), true.into()) == Some(true.into()) {
            return None;
        }
        let body = [
            &self.body[..at.start],
            &serde_json::to_vec(&options).ok()?,
            &self.body[at.end..],
        ]
        .concat();
        Some(Self::new(body.into()).ok()?.with_model(model))
    }

    fn splice_model(&self, model: &str, added_fields: &str) -> Body {
        let Some(Range { start, end }) = self.model_at else {
            return Body::of([self.body.clone()]);
        };
        let mut spliced = serde_json::to_vec(model).unwrap_or_default();
        spliced.extend_from_slice(added_fields.as_bytes());
        Body::of([
            self.body.slice(..start),
            spliced.into(),
            self.body.slice(end..),
        ])
    }
}

/// The body without its model name, which need not be redacted from a provider's errors.
pub fn without_model(body: &Body) -> Vec<Bytes> {
    let json = body.joined();
    match ScannedRequest::new(json.clone()) {
        Ok(ScannedRequest {
            body,
            model_at: Some(model_at),
            ..
        }) => {
            vec![body.slice(..model_at.start), body.slice(model_at.end..)]
        }
        _ => vec![json],
    }
}

/// A list of numbers is one prompt, in tokens.
fn count_prompts(raw: &str) -> u32 {
    let items = json::items(raw).into_iter().flatten();
    let count = items
        .take_while(|item| item.starts_with(['"', '[']))
        .count();
    count.max(1).try_into().unwrap_or(u32::MAX)
}

fn malformed(message: String) -> Refusal {
    Refusal::new(Kind::InvalidRequest, message)
}

fn model_name(raw: &str) -> Result<String, Refusal> {
    let problem = match serde_json::from_str::<Option<String>>(raw) {
        Ok(Some(name)) => return checked_name(name),
        Ok(None) => "`model` is required, written as provider/model",
        Err(_) => "`model` must be a string",
    };
    Err(Refusal::bad_field("model", problem))
}

/// The name goes into headers and logs, so it is short and holds no control character.
fn checked_name(name: String) -> Result<String, Refusal> {
    let problem = if name.len() > MAX_MODEL {
        "`model` is longer than 256 bytes"
    } else if name.contains(char::is_control) {
        "`model` holds a control character"
    } else {
        return Ok(name);
    };
    Err(Refusal::bad_field("model", problem))
}

#[derive(Default)]
struct KnownFields<'a> {
    model: Option<&'a str>,
    stream: Option<&'a str>,
    store: Option<&'a str>,
    tools: Option<&'a str>,
    turns: Option<&'a str>,
    input: Option<&'a str>,
    stream_format: Option<&'a str>,
    cache_key: Option<&'a str>,
    stream_options: Option<&'a str>,
    previous_response: Option<&'a str>,
    conversation: Option<&'a str>,
    container: Option<&'a str>,
    background: Option<&'a str>,
    user: Option<&'a str>,
    safety_identifier: Option<&'a str>,
    metadata: Option<&'a str>,
    prompt: Option<&'a str>,
    best_of: Option<&'a str>,
    parameters: Parameters,
    duplicate: Option<&'static str>,
}

impl<'a> KnownFields<'a> {
    fn note(&mut self, key: &str, value: &'a str) {
        let (must_be_unique, slot) = match key {
            // Servers written in Go match keys in any case, so `Model` would override `model`.
            key if key.eq_ignore_ascii_case("model") => (Some("model"), &mut self.model),
            "stream" => (Some("stream"), &mut self.stream),
            "stream_options" => (Some("stream_options"), &mut self.stream_options),
            "stream_format" => (None, &mut self.stream_format),
            "messages" | "contents" => (None, &mut self.turns),
            "input" => (None, &mut self.input),
            "tools" => (None, &mut self.tools),
            "store" => (None, &mut self.store),
            "prompt_cache_key" => (None, &mut self.cache_key),
            "previous_response_id" => (Some("previous_response_id"), &mut self.previous_response),
            "conversation" => (Some("conversation"), &mut self.conversation),
            "container" => (Some("container"), &mut self.container),
            "background" => (Some("background"), &mut self.background),
            "user" => (None, &mut self.user),
            "safety_identifier" => (None, &mut self.safety_identifier),
            "metadata" => (None, &mut self.metadata),
            "prompt" => (None, &mut self.prompt),
            "best_of" => (None, &mut self.best_of),
            _ => return self.parameters.note(key, value),
        };
        if slot.replace(value).is_some() {
            self.duplicate = self.duplicate.or(must_be_unique);
        }
    }
}
