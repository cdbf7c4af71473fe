//! A request that stays in the dialect. Its body keeps its bytes, but for any model that it names.

use url::Url;

use super::model_id;
use crate::{
    Body, Destination, Endpoint, ScannedRequest, UpstreamRequest,
    neutral::{
        read::{Fields, Node},
        write::{Json, object},
    },
};

const WHOLE_REQUEST: &str = "generateContentRequest";

pub fn body(request: &ScannedRequest, to: &Destination<'_>) -> Body {
    let name = format!("models/{}", model_id(to));
    let bytes = request.bytes();
    let fields = || {
        Node::root(bytes)
            .and_then(Node::fields)
            .ok()
            .map(Fields::in_camel_case)
    };
    let renamed = match to.endpoint {
        Endpoint::BatchEmbedContents => fields().and_then(|fields| batch(fields, &name)),
        Endpoint::CountContent => fields().and_then(|mut fields| {
            let whole = fields.take(WHOLE_REQUEST)?.fields().ok()?;
            Some(count(whole, &name, &to.api_url))
        }),
        _ => None,
    };
    renamed.map_or_else(
        || request.with_model(&name),
        |json| Body::of([json.to_bytes()]),
    )
}

pub fn counting(request: &UpstreamRequest) -> Option<UpstreamRequest> {
    let (model_path, _) = request.url.path().rsplit_once(':')?;
    let name = format!("models/{}", model_path.rsplit('/').next()?);
    let mut url = request.url.clone();
    url.set_path(&[model_path, Endpoint::CountContent.path()].concat());
    let others: Vec<_> = request
        .url
        .query_pairs()
        .filter(|(key, _)| key != "alt")
        .collect();
    url.set_query(None);
    if !others.is_empty() {
        url.query_pairs_mut().extend_pairs(others);
    }
    let body = request.body.joined();
    let json = count(Node::root(&body).ok()?.fields().ok()?, &name, &url);
    Some(UpstreamRequest {
        body: Body::of([json.to_bytes()]),
        url,
        ..request.clone()
    })
}

fn batch<'a>(mut batch: Fields<'a>, name: &str) -> Option<Json<'a>> {
    let requests = batch.objects("requests").ok()?.into_iter();
    let requests: Vec<_> = requests.map(|request| named(request, name)).collect();
    batch.ignore(&["model"]);
    Some(batch.into_json().and(object! { "requests": requests }))
}

/// Google AI counts a whole request inside a field, and Vertex takes its parts directly.
fn count<'a>(request: Fields<'a>, name: &str, url: &Url) -> Json<'a> {
    if url.path().contains("/publishers/") {
        let mut request = request.in_camel_case();
        request.keep_only(&["contents", "systemInstruction", "tools", "generationConfig"]);
        request.into_json()
    } else {
        object! { (WHOLE_REQUEST): named(request, name) }
    }
}

fn named<'a>(request: Fields<'a>, name: &str) -> Json<'a> {
    let mut json = request.into_json();
    json.set("model", name.into());
    json
}
