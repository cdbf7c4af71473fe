//! Lets a caller of one dialect use a provider of another, by way of the neutral form.

mod stream;
pub mod stream_only;

use bytes::Bytes;

pub use self::stream::{Render, Translation};
use crate::{
    Destination, Dialect, Misfit, Summary,
    neutral::{
        Sequence,
        answer::{Answer, Wishes},
        read::{Dropped, Node},
    },
};

pub struct Translated {
    pub body: Bytes,
    pub wishes: Wishes,
}

pub fn request(
    from: Dialect,
    body: &[u8],
    to: &Destination<'_>,
    dropped: &mut Dropped,
) -> Result<Translated, Misfit> {
    let mut fields = Node::root(body)?.fields()?;
    fields.ignore(&["model", "stream"]);
    let mut request = from.codec().read_request(&mut fields, dropped)?;
    fields.finish(dropped);
    let wishes = std::mem::take(&mut request.wishes);
    let json = to
        .endpoint
        .dialect()
        .codec()
        .write_request(request, to, dropped)?;
    Ok(Translated {
        body: json.to_bytes(body.len()),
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
    let mut blocks = Sequence::default();
    from.codec()
        .read_answer(Node::root(body)?.fields()?, &mut blocks)?;
    blocks.finish();
    let mut answer = Answer::default();
    for event in blocks.take() {
        answer.absorb(&event, summary, wishes);
    }
    Ok(to
        .codec()
        .write_answer(&answer, wishes)?
        .to_bytes(body.len()))
}
