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
        read::{Dropped, Node, Path},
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

/// For a request that stays in its dialect, and whose answer Brama must end at its stop sequences.
pub fn options_for_stops(
    dialect: Dialect,
    body: &ScannedRequest,
    dropped: &mut Dropped,
) -> Result<ResponseOptions, TranslateError> {
    let mut unread = Dropped::default();
    let request = read(dialect, body, &mut unread)?;
    if request.untranslatable.is_some() || request.extends_tools {
        let why = "cannot be sent to this model, and Brama cannot apply it to such an answer; leave it out";
        return Err(Path::of("stop").error(why));
    }
    // A stream is rewritten from its start, and keeps only what a translation would.
    let is_of_answer = |name: &&String| {
        ["logprobs", "Logprobs", "citations", "tools"]
            .iter()
            .any(|it| name.contains(it))
    };
    for name in unread.0.iter().filter(is_of_answer).filter(|_| body.stream) {
        dropped.add(name);
    }
    Ok(ResponseOptions {
        is_only_for_stops: true,
        ..request.response_options
    })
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
    body: Bytes,
    summary: &Summary,
    response_options: &ResponseOptions,
) -> Result<Bytes, TranslateError> {
    let mut translation = Translation::new(from, to, false, response_options.clone(), usize::MAX);
    let read = Node::root(&body).and_then(Node::fields);
    let finished = read
        .and_then(|answer| translation.whole(answer))
        .and_then(|()| translation.finish(summary));
    if response_options.is_only_for_stops && !translation.has_met_stop() {
        return Ok(body);
    }
    finished.map(|()| translation.take())
}
