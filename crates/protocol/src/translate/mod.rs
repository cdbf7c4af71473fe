//! Lets a caller of one dialect use a provider of another, by way of the neutral form.

mod stream;
pub mod stream_only;

use bytes::Bytes;

pub use self::stream::{Render, Translation};
use crate::{
    Destination, Dialect, Summary, TranslateError,
    neutral::{
        Sequence,
        answer::{Answer, ResponseOptions},
        read::{Dropped, Node},
    },
};

pub struct Translated {
    pub body: Bytes,
    pub response_options: ResponseOptions,
}

pub fn request(
    from: Dialect,
    body: &[u8],
    to: &Destination<'_>,
    dropped: &mut Dropped,
) -> Result<Translated, TranslateError> {
    let mut fields = Node::root(body)?.fields()?;
    fields.ignore(&["model", "stream"]);
    let mut request = (from.codec().translator().read_request)(&mut fields, dropped)?;
    fields.finish(dropped);
    let response_options = std::mem::take(&mut request.response_options);
    let json = (to.endpoint.dialect().codec().translator().write_request)(request, to, dropped)?;
    Ok(Translated {
        body: json.to_bytes(body.len()),
        response_options,
    })
}

/// A provider's whole answer, in the caller's dialect.
pub fn answer(
    from: Dialect,
    to: Dialect,
    body: &[u8],
    summary: &Summary,
    response_options: &ResponseOptions,
) -> Result<Bytes, TranslateError> {
    let mut blocks = Sequence::default();
    (from.codec().translator().read_answer)(Node::root(body)?.fields()?, &mut blocks)?;
    blocks.finish();
    let mut answer = Answer::default();
    for event in blocks.take() {
        answer.apply(&event, summary, response_options);
    }
    Ok((to.codec().translator().write_answer)(&answer, response_options)?.to_bytes(body.len()))
}
