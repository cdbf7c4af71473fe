//! The routes for usage, runway, the request log and latency.

use std::{collections::BTreeMap, sync::Arc};

use axum::{
    Json,
    body::Body,
    extract::State,
    http::{HeaderMap, Uri, header},
    response::{IntoResponse, Response},
};
use brama_actors::Refusal;
use brama_store::Store;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{
    body::{self, AdminQuery, NoQuery},
    refusal::Refused,
    scope::RequestScope,
};
use crate::{
    catalog::{Catalog, RouteShare, Selector},
    clients::Client,
    dispatch::Recorder,
    report::{
        Format, LatencyReport, Reporter, RequestLog, RequestQuery, RunwayReport, UsageQuery,
        UsageReport, UsageRequest,
    },
};

/// Calls, tokens and cost by client, team, tag, model, account and time
#[utoipa::path(
    get,
    path = "/v1/admin/usage",
    params(UsageQuery),
    responses((status = OK, content((UsageReport = "application/json"), (String = "text/csv")))),
)]
pub async fn usage(
    State(store): State<Arc<Store>>,
    State(catalog): State<Arc<Catalog>>,
    scope: RequestScope,
    AdminQuery(query): AdminQuery<UsageQuery>,
) -> Result<Response, Refused> {
    let operator = Client::operator();
    let selector = Selector::for_report(&catalog, &scope.snapshot, &operator);
    send_usage(store, query.check()?, selector.splits().await).await
}

/// This key's own calls, tokens and cost
#[utoipa::path(
    get,
    path = "/v1/key/usage",
    params(UsageQuery),
    responses((status = OK, content((UsageReport = "application/json"), (String = "text/csv")))),
)]
pub async fn own_usage(
    State(store): State<Arc<Store>>,
    scope: RequestScope,
    headers: HeaderMap,
    uri: Uri,
) -> Result<Response, Refused> {
    let client = scope.snapshot.keys.client(&headers)?;
    let mut query: UsageQuery = body::query(&uri)?;
    if query
        .client
        .replace(client.name.to_string())
        .is_some_and(|asked| *asked != *client.name)
    {
        return Err(Refusal::forbidden(
            "admin_token_required",
            "a client key reads only its own usage",
        )
        .into());
    }
    let mut request = query.check()?;
    if let Some(at) = scope.snapshot.keys.namesake_revoked_at(&client.name) {
        request.begin_after(at);
    }
    send_usage(store, request, BTreeMap::new()).await
}

async fn send_usage(
    store: Arc<Store>,
    request: UsageRequest,
    splits: BTreeMap<String, Vec<RouteShare>>,
) -> Result<Response, Refused> {
    let media_type = match request.format {
        Format::Json => "application/json",
        Format::Csv => "text/csv; charset=utf-8",
    };
    let mut pieces = request.body(store, splits).boxed();
    // A read that fails later cuts the connection, so that no part passes for the whole.
    let first = pieces.try_next().await?;
    let body = Body::from_stream(stream::iter(first.map(Ok)).chain(pieces));
    Ok(([(header::CONTENT_TYPE, media_type)], body).into_response())
}

/// When each budget and each pool's plan windows will run out
#[utoipa::path(get, path = "/v1/admin/runway", responses((status = OK, body = RunwayReport)))]
pub async fn runway(
    State(reporter): State<Arc<Reporter>>,
    _: AdminQuery<NoQuery>,
) -> Result<Json<RunwayReport>, Refused> {
    Ok(Json(RunwayReport::new(&reporter).await?))
}

/// Search the log of every request
#[utoipa::path(
    get,
    path = "/v1/admin/request-log",
    params(RequestQuery),
    responses((status = OK, body = RequestLog)),
)]
pub async fn request_log(
    State(store): State<Arc<Store>>,
    State(recorder): State<Arc<Recorder>>,
    AdminQuery(query): AdminQuery<RequestQuery>,
) -> Result<Json<RequestLog>, Refused> {
    let limit = query.limit();
    let filter = query.filter()?;
    let mut running = recorder.running(&filter);
    // One more than is shown tells whether there is another page.
    let mut ended = store.requests(&filter, limit + 1).await?;
    running.retain(|entry| ended.iter().all(|it| it.figures.id != entry.figures.id));
    let has_more = ended.len() > limit;
    ended.truncate(limit);
    Ok(Json(RequestLog {
        ok: true,
        next_cursor: ended
            .last()
            .map(|it| it.figures.ended_at)
            .filter(|_| has_more),
        running_count: running.len(),
        running: running.into_iter().take(limit).map(Into::into).collect(),
        requests: ended.into_iter().map(Into::into).collect(),
    }))
}

/// Time to the first token by route and account, from the newest 10,000 requests that match
#[utoipa::path(
    get,
    path = "/v1/admin/latency",
    params(RequestQuery),
    responses((status = OK, body = LatencyReport)),
)]
pub async fn latency(
    State(store): State<Arc<Store>>,
    AdminQuery(mut query): AdminQuery<RequestQuery>,
) -> Result<Json<LatencyReport>, Refused> {
    let limit = *query.limit.get_or_insert(RequestQuery::MAX_LIMIT);
    let mut entries = store.requests(&query.filter()?, limit + 1).await?;
    let has_more = entries.len() > limit;
    entries.truncate(limit);
    Ok(Json(LatencyReport::new(&entries, has_more)))
}
