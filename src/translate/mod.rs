//! Lets a caller of one dialect use a provider of another.
//!
//! Each dialect reads into, and writes from, one neutral form, so no dialect knows another. Text
//! and schemas stay the JSON that they came as, which keeps key order and costs no unescaping.

pub mod answer;
pub mod estimate;
mod manners;
pub mod read;
pub mod request;
pub mod seal;
mod sequence;
mod stream;
pub mod stream_only;
pub mod write;

use bytes::Bytes;

use self::{
    answer::{Answer, Event, Wishes},
    read::{Dropped, Fields, Misfit, Node},
    request::Request,
    write::Json,
};
pub use self::{
    manners::Manners,
    sequence::Sequence,
    stream::{Render, Translation},
};
use crate::dialects::{Dialect, Summary, sse};

/// What a dialect must be able to do.
pub struct Codec {
    pub read_request: for<'a> fn(&mut Fields<'a>, &mut Dropped) -> Result<Request<'a>, Misfit>,
    /// It leaves `model` out.
    pub write_request:
        for<'a> fn(Request<'a>, &Target<'_>, &mut Dropped) -> Result<Json<'a>, Misfit>,
    pub read_answer: fn(Fields<'_>, &mut Sequence) -> Result<(), Misfit>,
    pub read_event: fn(Fields<'_>, &mut Sequence) -> Result<(), Misfit>,
    pub write_answer: for<'a> fn(&'a Answer, &'a Wishes) -> Result<Json<'a>, Misfit>,
    /// The answer already holds the event.
    pub write_event: fn(&Event, &Answer, &Wishes, &mut Events),
}

/// Where a translated request goes.
pub struct Target<'a> {
    pub dialect: Dialect,
    pub model: &'a str,
    pub stream: bool,
    pub manners: &'a Manners,
}

/// A caller's stream as it is being written.
#[derive(Default)]
pub struct Events {
    bytes: Vec<u8>,
    pub count: u64,
}

pub struct Translated {
    pub around_model: [Bytes; 2],
    pub wishes: Wishes,
}

pub fn request(
    from: Dialect,
    body: &[u8],
    target: &Target<'_>,
    dropped: &mut Dropped,
) -> Result<Translated, Misfit> {
    let mut fields = Node::root(body)?.fields()?;
    fields.ignore(&["model", "stream"]);
    let mut request = (from.codec().read_request)(&mut fields, dropped)?;
    fields.finish(dropped);
    let wishes = std::mem::take(&mut request.wishes);
    let json = (target.dialect.codec().write_request)(request, target, dropped)?;
    // Every request has a field, so a comma can take the opening brace's place.
    let mut rest = Vec::from(json.to_bytes(body.len()));
    rest[0] = b',';
    Ok(Translated {
        around_model: [Bytes::from_static(b"{\"model\":"), rest.into()],
        wishes,
    })
}

/// A provider's whole answer, in the caller's dialect.
pub fn answer(
    from: Dialect,
    to: Dialect,
    body: &[u8],
    summary: &Summary,
    wishes: &Wishes,
) -> Result<Bytes, Misfit> {
    let (mut blocks, mut answer) = (Sequence::default(), Answer::default());
    (from.codec().read_answer)(Node::root(body)?.fields()?, &mut blocks)?;
    blocks.finish();
    for event in blocks.take() {
        answer.absorb(&event, summary, wishes);
    }
    Ok((to.codec().write_answer)(&answer, wishes)?.to_bytes(body.len()))
}

impl Events {
    pub fn push(&mut self, name: Option<&str>, data: Json<'_>) {
        self.bytes.extend_from_slice(&sse::encode(name, &data));
        self.count += 1;
    }

    /// An event that is named after its `type`.
    pub fn push_typed(&mut self, kind: &str, fields: Json<'_>) {
        self.push(Some(kind), crate::object! { "type": kind }.and(fields));
    }
}
