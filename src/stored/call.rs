//! One call about something that a provider stores.

use std::time::Duration;

use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use brama_actors::{AccountId, Class, Credential, Fault, Kind, Refusal, time};
use brama_protocol::{Body, Endpoint, UpstreamRequest};
use brama_providers::{
    ErrorAnswer, Provider, Redactor,
    client::{BodyError, Request, Response, ResponseBody},
};
use bytes::Bytes;
use jiff::Timestamp;
use tokio::time::timeout;

use super::{
    Stored,
    spool::{self, Piece},
};
use crate::{
    config::Limits,
    dispatch::{outage, oversized, silence},
    registry::ConfigSnapshot,
};

const MAX_ERROR_BODY: usize = 1024 * 1024;
/// For a call that only reads, cancels or deletes.
const MAX_WAIT: Duration = Duration::from_secs(60);

pub struct Call<'a> {
    pub method: Method,
    pub endpoint: Endpoint,
    /// The path below the endpoint's, escaped.
    pub rest: &'a str,
    pub query: &'a [(String, String)],
    pub callers_headers: &'a HeaderMap,
}

pub struct Payload {
    pub content_type: HeaderValue,
    pub pieces: Vec<Piece>,
}

/// An account that can be called, whatever blocks it has: what it stores can be read although its
/// models are limited or its balance is spent.
pub struct Holder<'a> {
    pub provider: &'a Provider,
    pub credential: Credential,
    pub limits: &'a Limits,
}

impl Payload {
    pub fn json(pieces: Vec<Piece>) -> Self {
        Self {
            content_type: HeaderValue::from_static("application/json"),
            pieces,
        }
    }
}

impl Stored {
    pub(super) async fn holder<'a>(
        &self,
        snapshot: &'a ConfigSnapshot,
        account: &AccountId,
    ) -> Result<Holder<'a>, Refusal> {
        let Some(provider) = snapshot.provider_for(account) else {
            let message = format!("account '{account}', which stored it, has been removed");
            return Err(Refusal::new(Kind::UnknownRecord, message));
        };
        let credential = self.actors.credential(account).await;
        let credential = credential.map_err(|refusal| {
            refusal.reworded(|why| format!("only account '{account}' has it: {why}"))
        })?;
        Ok(Holder {
            provider,
            credential,
            limits: &snapshot.config.limits,
        })
    }
}

impl Holder<'_> {
    /// Brama's own call to a path below `endpoint`.
    pub async fn ask(
        &self,
        method: Method,
        endpoint: Endpoint,
        rest: &str,
    ) -> Result<Response, Fault> {
        let call = Call {
            method,
            endpoint,
            rest,
            query: &[],
            callers_headers: &HeaderMap::new(),
        };
        self.send(&call, || None).await
    }

    /// A response of status 2xx. `payload` is asked again if a pooled connection turns out closed.
    pub async fn send(
        &self,
        call: &Call<'_>,
        payload: impl Fn() -> Option<Payload>,
    ) -> Result<Response, Fault> {
        let time_limit = if call.method == Method::POST {
            self.limits.buffered_answer
        } else {
            MAX_WAIT
        };
        let sending = async {
            let http = &self.provider.http;
            // A batch is too dear to send twice, so it never risks a connection that may be closed.
            let begins_batch =
                call.endpoint.is_batch() && call.method == Method::POST && call.rest.is_empty();
            let sent = match http
                .send(self.request(call, payload())?, begins_batch)
                .await
            {
                Err(failure) if failure.was_stale => {
                    http.send(self.request(call, payload())?, true).await
                }
                sent => sent,
            };
            let response =
                sent.map_err(|failure| match begins_batch && failure.may_have_arrived {
                    true => outage(
                        "the provider may have begun the batch, but did not answer",
                        failure.error,
                    )
                    .billed(),
                    false => outage("the provider could not be reached", failure.error),
                })?;
            match response.status.is_success() {
                true => Ok(response),
                false => Err(self.fault(response).await),
            }
        };
        timeout(time_limit, sending)
            .await
            .map_err(|_| silence(time_limit))?
    }

    pub async fn document(&self, body: ResponseBody) -> Result<Bytes, Fault> {
        let body = timeout(MAX_WAIT, body.whole(self.limits.max_body)).await;
        body.map_err(|_| silence(MAX_WAIT))?
            .map_err(|error| match error {
                BodyError::TooLarge => oversized(self.limits.max_body),
                BodyError::Cut(cause) => Fault::new(
                    Class::Outage,
                    format!("the provider's answer was cut: {cause}"),
                ),
            })
    }

    fn request(&self, call: &Call<'_>, payload: Option<Payload>) -> Result<Request, Fault> {
        // Both vendors have `/files`, and the account decides whose this is.
        let is_anthropics = call.endpoint == Endpoint::Files
            && self.provider.endpoints.contains(&Endpoint::MessageFiles);
        let endpoint = if is_anthropics {
            Endpoint::MessageFiles
        } else {
            call.endpoint
        };
        let mut url = self.provider.stored_url(endpoint, call.rest);
        if !call.query.is_empty() {
            url.query_pairs_mut().extend_pairs(call.query);
        }
        let request = UpstreamRequest {
            dialect: endpoint.dialect(),
            method: call.method.clone(),
            url,
            headers: endpoint.codec().headers(call.callers_headers),
            body: Body::default(),
        };
        let mut request = self.provider.authenticate(request, &self.credential)?;
        let length = payload
            .iter()
            .flat_map(|it| &it.pieces)
            .map(Piece::len)
            .sum::<u64>();
        if call.method == Method::POST {
            request
                .headers_mut()
                .insert(header::CONTENT_LENGTH, length.into());
        }
        if let Some(payload) = payload {
            request
                .headers_mut()
                .insert(header::CONTENT_TYPE, payload.content_type);
            *request.body_mut() = spool::body(payload.pieces);
        }
        Ok(request)
    }

    /// The provider may quote what it stores, which only the caller may read.
    async fn fault(&self, response: Response) -> Fault {
        let Response {
            status,
            headers,
            body,
        } = response;
        let body = body.whole(MAX_ERROR_BODY).await.unwrap_or_default();
        let answer = ErrorAnswer {
            status,
            headers: &headers,
            body: &body,
            request_tokens: 0,
        };
        let fault = answer.read(
            self.provider.profile,
            &self.provider.redactor(&self.credential),
            Timestamp::now(),
        );
        let unseen = Redactor {
            request_freed: true,
            ..Redactor::default()
        };
        Fault {
            message: format!(
                "HTTP {}: {}",
                status.as_u16(),
                unseen.for_record(&fault.message)
            )
            .into(),
            for_caller: Some(fault.message.clone()),
            ..fault
        }
    }
}

/// For a call that no other account could have served.
pub fn refusal(fault: Fault) -> Refusal {
    let kind = match fault.class {
        Class::NotFound => Kind::UnknownRecord,
        Class::ContextTooLong => Kind::RequestTooLarge,
        class => class.kind(),
    };
    // The SDKs retry a conflict, such as a conversation that another request has locked.
    let soon = (fault.status == Some(StatusCode::CONFLICT.as_u16())).then_some(Duration::ZERO);
    Refusal {
        attempts: Some(1),
        retry_after: fault
            .reset
            .map(|reset| time::until(reset, Timestamp::now()))
            .or(soon),
        ..fault.refusal(kind)
    }
}

pub fn unreadable(what: &str) -> Fault {
    Fault::new(
        Class::Unreadable,
        format!("the provider's answer is not {what}"),
    )
}
