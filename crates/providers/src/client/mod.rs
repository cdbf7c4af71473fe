//! The HTTP clients for calls that carry credentials.
//!
//! A provider's API is called through hyper itself, because reqwest's layers for redirects and retries
//! would be a tenth of a small request's work. Token endpoints, Weles and webhooks use reqwest.

mod address;
mod connector;
mod options;
mod response;

use std::{
    cell::Cell,
    convert::Infallible,
    sync::Arc,
    time::{Duration, Instant},
};

use brama_protocol::UpstreamRequest;
use futures_util::stream;
use http::{HeaderValue, Version, header, uri::InvalidUri};
use hyper_util::{
    client::legacy::Client,
    rt::{TokioExecutor, TokioTimer},
};
use reqwest::Body;
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tower::Service;
use tower_http::decompression::Decompression;
use url::Url;

pub use self::{
    address::{is_local, is_safe},
    options::SetupError,
    response::{BodyError, NetworkError, Response, ResponseBody, body, cause, json, request_id_in},
};
use self::{
    connector::{CONNECTED, Connector},
    options::Options,
};

const USER_AGENT: HeaderValue =
    HeaderValue::from_static(concat!("brama/", env!("CARGO_PKG_VERSION")));
const ANY_TYPE: HeaderValue = HeaderValue::from_static("*/*");
const POOL_IDLE_TIMEOUT: Duration = Duration::from_secs(50);
/// A stale pooled connection fails within a round trip. After a later failure, the provider may
/// have received the request.
const STALE_WITHIN: Duration = Duration::from_secs(2);
/// Copying a smaller body into one piece costs less than writing its pieces.
const MAX_JOINED_BODY: usize = 8 * 1024;

/// The calls that may use HTTP/2 at once. Past a server's own limit a call would wait for another to end,
/// and servers allow at least 100 (RFC 9113, 6.5.2).
const MAX_STREAMS: u32 = 64;
/// A larger upload would be slowed by the server's window, and would delay the calls beside it.
const MAX_MULTIPLEXED_BODY: u64 = 1024 * 1024;
const STREAM_WINDOW: u32 = 512 * 1024;
const MAX_HEADERS: u32 = 256 * 1024;
/// A silent connection is pinged after this time, and given up after as long again, since every new call
/// would go to it.
const PING_AFTER: Duration = Duration::from_secs(30);

pub type Certificate = rustls::pki_types::CertificateDer<'static>;
pub type Request = http::Request<Body>;

#[derive(Clone, Debug)]
pub struct Http {
    /// For what is not a provider's API.
    pub general: reqwest::Client,
    clients: Arc<Clients>,
    may_multiplex: bool,
}

#[derive(Debug)]
struct Clients {
    /// It speaks HTTP/1.1, with a connection for each call.
    pooled: Client<Connector, Body>,
    /// It has no connection pool.
    fresh: Client<Connector, Body>,
    /// It offers HTTP/2, and then has one connection to each host.
    multiplexed: Client<Connector, Body>,
    streams: Arc<Semaphore>,
}

pub struct SendError {
    pub error: NetworkError,
    /// False if no connection could be opened.
    pub may_have_arrived: bool,
    /// The call took a pooled connection that the provider had closed.
    pub was_stale: bool,
}

impl Http {
    /// Clients for `url`, which trust `roots` beside the system's. Calls may take `time_limit`.
    pub fn new(
        url: &Url,
        roots: Vec<Certificate>,
        time_limit: Duration,
    ) -> Result<Self, SetupError> {
        let options = Options::new(url, roots, time_limit)?;
        let http1 = Connector::new(&options, &["http/1.1"]);
        let mut builder = Client::builder(TokioExecutor::new());
        builder
            .timer(TokioTimer::new())
            .pool_timer(TokioTimer::new())
            .pool_idle_timeout(POOL_IDLE_TIMEOUT)
            .http2_initial_stream_window_size(STREAM_WINDOW)
            // Callers that read slowly can then never fill it.
            .http2_initial_connection_window_size(2 * MAX_STREAMS * STREAM_WINDOW)
            .http2_max_header_list_size(MAX_HEADERS)
            .http2_keep_alive_interval(PING_AFTER)
            .http2_keep_alive_timeout(PING_AFTER);
        let clients = Clients {
            pooled: builder.build(http1.clone()),
            multiplexed: builder.build(Connector::new(&options, &["h2", "http/1.1"])),
            fresh: builder.pool_max_idle_per_host(0).build(http1),
            streams: Arc::new(Semaphore::new(MAX_STREAMS as usize)),
        };
        Ok(Self {
            general: options.general_client()?,
            clients: Arc::new(clients),
            may_multiplex: !options.is_plain_http,
        })
    }

    pub fn without_http2(self) -> Self {
        Self {
            may_multiplex: false,
            ..self
        }
    }

    /// Not `async`, so that the future does not keep room for the request.
    pub fn send(
        &self,
        request: Request,
        fresh: bool,
    ) -> impl Future<Output = Result<Response, SendError>> + use<> {
        let stream = (!fresh).then(|| self.stream_for(&request)).flatten();
        let client = match &stream {
            Some(_) => &self.clients.multiplexed,
            None if fresh => &self.clients.fresh,
            None => &self.clients.pooled,
        };
        let sending = Decompression::new(client).call(request);
        let began = Instant::now();
        CONNECTED.scope(Cell::new(fresh), async move {
            let response = sending.await.map_err(|error| SendError {
                may_have_arrived: !error.is_connect(),
                was_stale: !CONNECTED.with(Cell::get) && began.elapsed() < STALE_WITHIN,
                error: NetworkError(cause(error)),
            })?;
            let (head, frames) = response.into_parts();
            Ok(Response {
                status: head.status,
                headers: head.headers,
                body: ResponseBody {
                    frames: Box::pin(frames),
                    _stream: stream.filter(|_| head.version == Version::HTTP_2),
                },
            })
        })
    }

    /// `None` for a call that is better off with a connection of its own.
    fn stream_for(&self, request: &Request) -> Option<OwnedSemaphorePermit> {
        let length = || {
            request
                .headers()
                .get(header::CONTENT_LENGTH)?
                .to_str()
                .ok()?
                .parse::<u64>()
                .ok()
        };
        let fits = self.may_multiplex && length().unwrap_or(0) <= MAX_MULTIPLEXED_BODY;
        fits.then(|| self.clients.streams.clone().try_acquire_owned().ok())?
    }
}

/// A large body is streamed from its pieces, and not copied.
pub(crate) fn to_http(request: UpstreamRequest) -> Result<Request, InvalidUri> {
    let mut headers = request.headers;
    headers.entry(header::ACCEPT).or_insert(ANY_TYPE);
    headers.entry(header::USER_AGENT).or_insert(USER_AGENT);
    let size = request.body.size();
    if size > 0 {
        headers.insert(header::CONTENT_LENGTH, size.into());
    }
    let mut converted = Request::new(if size <= MAX_JOINED_BODY {
        request.body.joined().into()
    } else {
        let pieces = request.body.into_pieces().into_iter();
        Body::wrap_stream(stream::iter(pieces.map(Ok::<_, Infallible>)))
    });
    *converted.uri_mut() = String::from(request.url).try_into()?;
    *converted.method_mut() = request.method;
    *converted.headers_mut() = headers;
    Ok(converted)
}

/// A client like [`Http::general`].
pub fn build(
    url: &Url,
    roots: Vec<Certificate>,
    time_limit: Duration,
) -> Result<reqwest::Client, SetupError> {
    Options::new(url, roots, time_limit)?.general_client()
}
