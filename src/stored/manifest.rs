//! Reads a batch once, to learn its models, its size and the stored things that it names.

use std::{
    cell::Cell,
    fmt,
    io::{self, BufRead, Read},
    ops::Range,
    sync::Arc,
};

use brama_actors::{Kind, Refusal};
use brama_protocol::{
    Endpoint, Expected,
    stored::{self, BatchRequest, Reference},
};
use bytesize::ByteSize;
use serde::{
    Deserialize, Deserializer, Serialize,
    de::{self, DeserializeSeed, IgnoredAny, MapAccess, SeqAccess, Visitor},
};
use serde_json::{Value, value::RawValue};

use super::spool::{self, Piece, Spooled};
use crate::{
    ownership::MAX_REFERENCES,
    tariff::{JOB_OUTPUT, UNSTATED_MAX_OUTPUT},
};

/// Anthropic's limit, which is above OpenAI's.
const MAX_REQUESTS: usize = 100_000;
const MAX_MODELS: usize = 64;
/// Providers refuse more, so an estimate counts no more.
const MAX_CHOICES: u32 = 128;
/// No model writes more in one answer.
const MAX_OUTPUT: u64 = 1 << 20;
const BOM: &[u8] = "\u{feff}".as_bytes();

/// What a batch asks for. The ledger keeps it with an input file, so it is a stored format.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// The path of its requests' endpoint.
    pub endpoint: String,
    pub parts: Vec<Part>,
}

/// The requests for one model.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Part {
    /// As the caller wrote it.
    pub name: Arc<str>,
    /// As the provider knows it, once the provider is chosen.
    pub model: Arc<str>,
    pub requests: u64,
    /// Estimated tokens.
    pub input: u64,
    pub output: u64,
    /// The output if each request reaches its limit.
    #[serde(default)]
    pub max_output: u64,
}

#[derive(Default)]
pub struct BatchInput {
    pub manifest: Manifest,
    pub references: Vec<Reference>,
    /// Where the JSON begins.
    start: u64,
    /// Where each request names its model, and that model's part.
    names: Vec<(Range<u64>, usize)>,
}

impl Manifest {
    pub fn endpoint(&self) -> Endpoint {
        endpoint_at(&self.endpoint)
    }
}

pub fn endpoint_at(path: &str) -> Endpoint {
    Endpoint::V1
        .into_iter()
        .find(|it| it.path() == path)
        .unwrap_or(Endpoint::Chat)
}

impl BatchInput {
    /// OpenAI's input file, which has a request on each line.
    pub async fn of_lines(upload: &Spooled, max_request: usize) -> Result<Self, Refusal> {
        let read = upload.read(move |mut file| {
            let mut input = Self::after_bom(&mut file)?;
            let mut at = input.start;
            let mut line = Vec::new();
            for number in 1.. {
                line.clear();
                let read = (&mut file)
                    .take(max_request as u64 + 1)
                    .read_until(b'\n', &mut line);
                let added = match (read.map_err(spool::unusable)?, std::str::from_utf8(&line)) {
                    (0, _) => break,
                    (length, _) if length > max_request => Err(too_large(max_request)),
                    (_, Err(_)) => Err(invalid("it is not UTF-8")),
                    (_, Ok(text)) if text.trim_ascii().is_empty() => Ok(()),
                    (_, Ok(text)) => {
                        BatchRequest::of_line(text).and_then(|request| input.add(request, at))
                    }
                };
                added.map_err(|refusal| {
                    refusal.reworded(|why| format!("line {number} of the batch file: {why}"))
                })?;
                at += line.len() as u64;
            }
            Ok(input)
        });
        read.await?.unless_empty()
    }

    /// Anthropic's batch, which is one JSON document.
    pub async fn of_messages(upload: &Spooled, max_request: usize) -> Result<Self, Refusal> {
        let read = upload.read(move |mut file| {
            let mut input = Self::after_bom(&mut file)?;
            let place = Place {
                at: input.start.into(),
                entry_start: 0.into(),
                max_request,
            };
            let mut requests = Requests {
                input: &mut input,
                place: &place,
                refusal: None,
            };
            let mut reader = serde_json::Deserializer::from_reader(Counted {
                file,
                place: &place,
            });
            let read = reader
                .deserialize_map(&mut requests)
                .and_then(|()| reader.end());
            match (requests.refusal, read) {
                (Some(refusal), _) => Err(refusal),
                (None, Ok(())) => Ok(input),
                (None, Err(_)) if place.is_past_limit() => Err(too_large(max_request)),
                (None, Err(error)) if error.is_io() => Err(spool::unusable(error.into())),
                // These may quote the text.
                (None, Err(error)) if error.is_data() => Err(invalid(
                    "the body must be an object with a list of `requests`",
                )),
                (None, Err(error)) => Err(invalid(format!("the body is not valid JSON: {error}"))),
            }
        });
        read.await?.unless_empty()
    }

    /// The upload with the models of `manifest` in place of the caller's names.
    pub fn pieces(&self, upload: &Spooled, manifest: &Manifest) -> Vec<Piece> {
        let quoted = manifest
            .parts
            .iter()
            .map(|part| Value::from(&*part.model).to_string().into());
        let models: Vec<bytes::Bytes> = quoted.collect();
        let mut pieces = Vec::new();
        let mut at = self.start;
        for (name, part) in &self.names {
            pieces.push(upload.piece(at..name.start));
            pieces.extend(models.get(*part).cloned().map(Piece::Bytes));
            at = name.end;
        }
        pieces.push(upload.piece(at..upload.length));
        pieces
    }

    fn after_bom(file: &mut impl BufRead) -> Result<Self, Refusal> {
        let start = if file.fill_buf().map_err(spool::unusable)?.starts_with(BOM) {
            BOM.len()
        } else {
            0
        };
        file.consume(start);
        Ok(Self {
            start: start as u64,
            ..Self::default()
        })
    }

    /// `at` is where its entry begins.
    fn add(&mut self, request: BatchRequest, at: u64) -> Result<(), Refusal> {
        let BatchRequest {
            endpoint,
            body,
            model_at,
        } = request;
        let Manifest {
            endpoint: path,
            parts,
        } = &mut self.manifest;
        if self.names.is_empty() {
            *path = endpoint.path().into();
        } else if path != endpoint.path() {
            return Err(invalid("its `url` is not that of the lines before it"));
        }
        let index = parts
            .iter()
            .position(|part| part.name == body.model)
            .unwrap_or(parts.len());
        if index == parts.len() {
            parts.push(Part {
                name: body.model.clone(),
                ..Part::default()
            });
        }
        let expected = Expected::of(endpoint, &body);
        let limit = u64::from(body.max_output().unwrap_or(UNSTATED_MAX_OUTPUT));
        let choices = u64::from(body.billed_choices().min(MAX_CHOICES));
        let part = &mut parts[index];
        part.requests += 1;
        part.input += expected.input;
        if endpoint.writes() {
            part.output += limit.min(JOB_OUTPUT) * choices;
            part.max_output += limit.min(MAX_OUTPUT) * choices;
        } else {
            part.output += expected.output;
        }
        self.names
            .push((at + model_at.start as u64..at + model_at.end as u64, index));
        self.references.extend(stored::references(endpoint, &body));
        for (count, limit, what) in [
            (self.names.len(), MAX_REQUESTS, "requests"),
            (parts.len(), MAX_MODELS, "models"),
            (self.references.len(), MAX_REFERENCES, "stored ids"),
        ] {
            if count > limit {
                return Err(invalid(format!("a batch may have {limit} {what} at most")));
            }
        }
        Ok(())
    }

    fn unless_empty(self) -> Result<Self, Refusal> {
        match self.names.is_empty() {
            true => Err(invalid("the batch has no request")),
            false => Ok(self),
        }
    }
}

/// How far a document has been read, and where its current entry began.
struct Place {
    at: Cell<u64>,
    entry_start: Cell<u64>,
    max_request: usize,
}

impl Place {
    fn is_past_limit(&self) -> bool {
        self.at.get() - self.entry_start.get() > self.max_request as u64
    }
}

struct Counted<'a, R> {
    file: R,
    place: &'a Place,
}

impl<R: Read> Read for Counted<'_, R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.place.is_past_limit() {
            return Err(io::ErrorKind::FileTooLarge.into());
        }
        let length = self.file.read(buffer)?;
        self.place.at.update(|at| at + length as u64);
        Ok(length)
    }
}

/// Visits a document and its list of `requests`, with only one of them in memory at a time.
struct Requests<'a> {
    input: &'a mut BatchInput,
    place: &'a Place,
    refusal: Option<Refusal>,
}

impl<'de> Visitor<'de> for &mut Requests<'_> {
    type Value = ();

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a batch of messages")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<(), A::Error> {
        while let Some(key) = map.next_key::<String>()? {
            if key.eq_ignore_ascii_case("requests") {
                map.next_value_seed(&mut *self)?;
            } else {
                map.next_value::<IgnoredAny>()?;
            }
        }
        Ok(())
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut list: A) -> Result<(), A::Error> {
        while let Some(entry) = list.next_element::<Box<RawValue>>()? {
            // The parser reads nothing beyond an object's closing brace.
            let end = self.place.at.get();
            self.place.entry_start.set(end);
            let index = self.input.names.len();
            let request = BatchRequest::of_message(entry.get());
            if let Err(refusal) =
                request.and_then(|it| self.input.add(it, end - entry.get().len() as u64))
            {
                self.refusal = Some(refusal.reworded(|why| format!("requests[{index}]: {why}")));
                return Err(de::Error::custom("refused"));
            }
        }
        Ok(())
    }
}

impl<'de> DeserializeSeed<'de> for &mut Requests<'_> {
    type Value = ();

    fn deserialize<D: Deserializer<'de>>(self, list: D) -> Result<(), D::Error> {
        list.deserialize_seq(self)
    }
}

fn too_large(limit: usize) -> Refusal {
    let message = format!(
        "one request is larger than {} (limits.max_body)",
        ByteSize(limit as u64)
    );
    Refusal::new(Kind::RequestTooLarge, message)
}

fn invalid(message: impl Into<String>) -> Refusal {
    Refusal::new(Kind::InvalidRequest, message)
}
