//! Lets a caller of one dialect use a provider of another: read, fit, write.

mod collect;
mod conform;
pub mod in_place;
mod stream;

use bytes::Bytes;

pub use self::{
    collect::StreamCollector,
    conform::conform,
    stream::{Render, Translation},
};
use crate::{
    Destination, Dialect, ScannedRequest, Summary, TranslateError,
    fit::Fit,
    neutral::{
        answer::ResponseOptions,
        read::{Dropped, Node},
        request::Request,
        stops,
    },
};

pub struct Translated {
    pub body: Bytes,
    pub response_options: ResponseOptions,
}

pub fn request(
    from: Dialect,
    body: &ScannedRequest,
    to: &Destination<'_>,
    dropped: &mut Dropped,
) -> Result<Translated, TranslateError> {
    let mut request = read(from, body, dropped)?;
    request.untranslatable.take().map_or(Ok(()), Err)?;
    request
        .turns
        .iter()
        .for_each(|turn| dropped.extend(&turn.unread));
    let mut fit = Fit {
        quirks: to.quirks,
        facts: to.facts,
        in_place: false,
        dropped,
    };
    fit.request(&mut request)?;
    let response_options = std::mem::take(&mut request.response_options);
    let json = (to.endpoint.dialect().codec().translator().write_request)(request, to)?;
    Ok(Translated {
        body: json.to_bytes(),
        response_options,
    })
}

/// For an answer that is rewritten although its request was not. `None` if that would lose what the caller
/// asked for.
pub fn response_options(dialect: Dialect, body: &ScannedRequest) -> Option<ResponseOptions> {
    let request = read(dialect, body, &mut Dropped::default()).ok()?;
    (request.untranslatable.is_none() && !request.extends_tools).then_some(request.response_options)
}

fn read<'a>(
    dialect: Dialect,
    body: &'a ScannedRequest,
    dropped: &mut Dropped,
) -> Result<Request<'a>, TranslateError> {
    let mut fields = Node::request(body)?.fields()?;
    fields.ignore(&["model", "stream"]);
    let mut request = (dialect.caller_codec().translator().read_request)(&mut fields, dropped)?;
    request.response_options.stops = stops::decode(&request.stop);
    fields.finish(dropped);
    Ok(request)
}

/// A provider's whole answer, in the caller's dialect.
pub fn answer(
    from: Dialect,
    to: Dialect,
    body: &[u8],
    summary: &Summary,
    response_options: &ResponseOptions,
) -> Result<Bytes, TranslateError> {
    let mut translation = Translation::new(from, to, false, response_options.clone(), usize::MAX);
    translation.whole(Node::root(body)?.fields()?)?;
    translation.finish(summary)?;
    Ok(translation.take())
}
