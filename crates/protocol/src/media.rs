//! OpenAI's images, speech and transcripts. They are never translated, so Brama reads only what they
//! used and how they ended.

use std::borrow::Cow;

use http::HeaderMap;
use serde::{Deserialize, de::IgnoredAny};

use crate::{
    Codec, Dialect, Endpoint, Expected, Medium, ScannedRequest, Summary, Units, Usage,
    codec::{EventKind, StreamInspector, Translator},
    estimate,
    frames::StreamEvent,
    hints::Hint,
    json,
    summary::{RawField, is_blank, parse},
};

/// A square image of high quality.
const TOKENS_PER_IMAGE: u64 = 4160;
/// Providers refuse a request for more.
const MAX_IMAGES: u32 = 16;
/// Ordinary speech, as text and as sound.
const CHARACTERS_PER_SECOND: f64 = 15.0;
const SOUND_TOKENS_PER_SECOND: f64 = 21.0;
/// Sound at 128 kbit/s.
const SOUND_BYTES_PER_SECOND: f64 = 16_000.0;

impl Medium {
    /// Whether its answer may be something other than JSON.
    pub fn may_be_raw(self) -> bool {
        self != Self::Image
    }

    /// The seconds of sound that subtitles cover, from the last cue in their `end`.
    pub fn seconds_in(self, end: &[u8]) -> Option<f64> {
        let end = (self == Self::Transcript).then(|| String::from_utf8_lossy(end))?;
        let time = end
            .rsplit_once(" --> ")?
            .1
            .split_whitespace()
            .next()?
            .replace(',', ".");
        let mut parts = time.split(':').map(|part| part.parse::<f64>().ok());
        parts
            .try_fold(0.0, |seconds, part| Some(seconds * 60.0 + part?))
            .filter(|seconds| (0.0..1e6).contains(seconds))
    }

    fn expected(self, request: &ScannedRequest) -> Expected {
        let text = estimate::tokens(request.bytes());
        let files = || request.form().into_iter().flat_map(|form| form.files());
        let mut units = Units::default();
        let (input, output) = match self {
            Self::Image => {
                let images = request.choices().min(MAX_IMAGES);
                units.images = Some(images);
                let attached = files().count() * estimate::TOKENS_PER_ATTACHMENT;
                (text + attached as u64, TOKENS_PER_IMAGE * u64::from(images))
            }
            Self::Speech => {
                let spoken = request
                    .input()
                    .and_then(|it| serde_json::from_slice::<String>(it).ok());
                let characters = spoken.unwrap_or_default().chars().count();
                let seconds = characters as f64 / CHARACTERS_PER_SECOND;
                units.characters = characters.try_into().ok();
                units.seconds = Some(seconds);
                (text, (seconds * SOUND_TOKENS_PER_SECOND) as u64)
            }
            Self::Transcript => {
                let bytes: usize = files().map(|file| file.len()).sum();
                return Expected::transcript(bytes as f64 / SOUND_BYTES_PER_SECOND);
            }
        };
        Expected {
            input,
            output,
            units,
        }
    }
}

impl Expected {
    /// A text's output is left at 0, since only its limit is known.
    pub fn of(endpoint: Endpoint, request: &ScannedRequest) -> Self {
        match endpoint.medium() {
            Some(medium) => medium.expected(request),
            None => Self {
                input: estimate::tokens(request.bytes()),
                ..Self::default()
            },
        }
    }

    /// Corrected by the length of the answer.
    pub fn after(self, endpoint: Endpoint, answer: &Summary) -> Self {
        let characters = answer.estimated_output as f64 * estimate::BYTES_PER_TOKEN;
        match endpoint.medium() {
            None => Self {
                output: answer.estimated_output.max(self.output),
                ..self
            },
            // The text says more of the sound's length than the size of a file in an unknown codec does.
            Some(Medium::Transcript) if characters > 0.0 => {
                Self::transcript(characters / CHARACTERS_PER_SECOND)
            }
            Some(_) => self,
        }
    }

    fn transcript(seconds: f64) -> Self {
        Self {
            input: (seconds * SOUND_TOKENS_PER_SECOND).ceil() as u64,
            output: (seconds * CHARACTERS_PER_SECOND / estimate::BYTES_PER_TOKEN).ceil() as u64,
            units: Units {
                seconds: Some(seconds),
                ..Units::default()
            },
        }
    }
}

/// A whole answer or an event.
#[derive(Deserialize)]
struct Wire<'a> {
    #[serde(rename = "type", borrow)]
    kind: Option<Cow<'a, str>>,
    id: RawField<'a>,
    model: RawField<'a>,
    error: RawField<'a>,
    data: RawField<'a>,
    duration: RawField<'a>,
    usage: RawField<'a>,
}

#[derive(Deserialize)]
struct WireUsage {
    #[serde(alias = "prompt_tokens")]
    input_tokens: Option<u32>,
    #[serde(alias = "completion_tokens")]
    output_tokens: Option<u32>,
    #[serde(alias = "input_token_details")]
    input_tokens_details: Option<Kinds>,
    output_tokens_details: Option<Kinds>,
    #[serde(alias = "prompt_audio_seconds")]
    seconds: Option<f64>,
}

#[derive(Clone, Copy, Default, Deserialize)]
struct Kinds {
    image_tokens: Option<u32>,
    audio_tokens: Option<u32>,
}

impl Wire<'_> {
    fn add_to(&self, medium: Medium, summary: &mut Summary) {
        summary.identify(self.id, self.model);
        summary.billing.note_stated_cost(self.usage);
        let stated = parse::<WireUsage>(self.usage);
        let seconds = stated
            .as_ref()
            .and_then(|it| it.seconds)
            .or_else(|| parse(self.duration));
        let units = &mut summary.billing.units;
        units.seconds = seconds.filter(|seconds| *seconds >= 0.0).or(units.seconds);
        let Some(stated) = stated else {
            return;
        };
        let input = stated.input_tokens_details.unwrap_or_default();
        let output = stated.output_tokens_details.unwrap_or_default();
        let all_if = |tokens: Option<u32>, wanted| tokens.filter(|_| medium == wanted);
        summary.usage = Usage {
            input: stated.input_tokens,
            image_input: input.image_tokens,
            audio_input: input
                .audio_tokens
                .or(all_if(stated.input_tokens, Medium::Transcript)),
            output: stated.output_tokens,
            image_output: output
                .image_tokens
                .or(all_if(stated.output_tokens, Medium::Image)),
            audio_output: all_if(stated.output_tokens, Medium::Speech),
            ..Usage::default()
        };
    }
}

impl Codec for Medium {
    fn headers(&self, callers_headers: &HeaderMap) -> HeaderMap {
        Dialect::Chat.codec().headers(callers_headers)
    }

    fn summarise(&self, json: &str) -> Option<Summary> {
        let answer = json::parse_object::<Wire>(json).filter(|answer| is_blank(answer.error))?;
        let mut summary = Summary::default();
        answer.add_to(*self, &mut summary);
        summary.has_output = match self {
            Self::Image => {
                let images = parse::<Vec<IgnoredAny>>(answer.data)
                    .unwrap_or_default()
                    .len();
                summary.billing.units.images = images.try_into().ok().filter(|images| *images > 0);
                images > 0
            }
            Self::Speech | Self::Transcript => json.contains('"'),
        };
        Some(summary)
    }

    fn translator(&self) -> &'static Translator {
        Dialect::Chat.codec().translator()
    }

    fn hints(&self) -> &'static [Hint] {
        &[]
    }

    fn inspector(&self) -> Box<dyn StreamInspector> {
        Box::new(Inspector {
            medium: *self,
            finished: 0,
        })
    }

    fn seals_reasoning(&self) -> bool {
        false
    }
}

struct Inspector {
    medium: Medium,
    /// The images, or the one sound or transcript, that are whole.
    finished: usize,
}

impl StreamInspector for Inspector {
    fn inspect(&mut self, event: &StreamEvent<'_>, summary: &mut Summary) -> EventKind {
        if event.data.trim() == "[DONE]" {
            return EventKind::End;
        }
        let data = match json::parse_object::<Wire>(&event.data) {
            _ if event.name == "error" => return EventKind::Error,
            Some(data) => data,
            None => return EventKind::Unrecognized,
        };
        let kind = data.kind.as_deref().unwrap_or_default();
        if kind == "error" || !is_blank(data.error) {
            return EventKind::Error;
        }
        data.add_to(self.medium, summary);
        self.finished += usize::from(kind.ends_with(".completed") || kind.ends_with(".done"));
        EventKind::Output
    }

    fn may_end_here(&self, choices: usize) -> bool {
        self.finished >= choices
    }
}
