//! The HTTP client for calls that carry credentials, and which hosts may get them without TLS.

use std::{
    cell::Cell,
    convert::Infallible,
    net::IpAddr,
    sync::{Arc, OnceLock},
    time::{Duration, Instant},
};

use brama_protocol::UpstreamRequest;
use bytes::{Bytes, BytesMut};
use futures_util::stream;
use http::{HeaderMap, Version, header};
use reqwest::{Certificate, Client, ClientBuilder, Request, Response, redirect};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tower::util::MapRequestLayer;
use url::{Host, Url};

const USER_AGENT: &str = concat!("brama/", env!("CARGO_PKG_VERSION"));
const MAX_REQUEST_ID: usize = 128;
const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);
const PRIVATE_DOMAINS: &[&str] = &["localhost", "local", "internal", "lan", "home.arpa", "svc"];
/// A stale pooled connection fails within a round trip. After a later failure, the provider may
/// have received the request.
const STALE_WITHIN: Duration = Duration::from_secs(2);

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

tokio::task_local! {
    /// Whether the running call has opened a connection, and so did not take one from the pool.
    static CONNECTED: Cell<bool>;
}

#[derive(Clone, Debug)]
pub struct Http {
    /// It speaks HTTP/1.1, with a connection for each call.
    pub pooled: Client,
    shared: Arc<Shared>,
    may_multiplex: bool,
}

/// These clients are built on first use, because that loads certificates.
#[derive(Debug)]
struct Shared {
    options: ClientOptions,
    /// It has no connection pool.
    fresh: OnceLock<Option<Client>>,
    /// It offers HTTP/2, and then has one connection to each host.
    multiplexed: OnceLock<Option<Client>>,
    streams: Arc<Semaphore>,
}

#[derive(Debug)]
struct ClientOptions {
    is_plain_http: bool,
    roots: Vec<Certificate>,
    connect_timeout: Duration,
}

pub struct SendError {
    pub error: reqwest::Error,
    /// The call took a pooled connection that the provider had closed.
    pub was_stale: bool,
}

impl Http {
    /// A client for `url`. Connecting may take at most half of `time_limit`, so that an unreachable
    /// address is told apart from a provider that took the request and fell silent.
    pub fn new(url: &Url, roots: Vec<Certificate>, time_limit: Duration) -> reqwest::Result<Self> {
        let options = ClientOptions {
            is_plain_http: url.scheme() == "http",
            roots,
            connect_timeout: CONNECT_TIMEOUT.min(time_limit / 2),
        };
        Ok(Self {
            pooled: options.builder().http1_only().build()?,
            may_multiplex: !options.is_plain_http,
            shared: Arc::new(Shared {
                options,
                fresh: OnceLock::new(),
                multiplexed: OnceLock::new(),
                streams: Arc::new(Semaphore::new(MAX_STREAMS as usize)),
            }),
        })
    }

    pub fn without_http2(self) -> Self {
        Self {
            may_multiplex: false,
            ..self
        }
    }

    pub async fn send(&self, request: Request, fresh: bool) -> Result<Response, SendError> {
        let stream = (!fresh).then(|| self.stream_for(&request)).flatten();
        let client = match &stream {
            Some(_) => self.shared.multiplexed(),
            None if fresh => self.shared.fresh(),
            None => None,
        };
        let client = client.unwrap_or(&self.pooled);
        let began = Instant::now();
        let send = async {
            client.execute(request).await.map_err(|error| SendError {
                error,
                was_stale: !CONNECTED.with(Cell::get) && began.elapsed() < STALE_WITHIN,
            })
        };
        let mut response = CONNECTED.scope(Cell::new(fresh), send).await?;
        if let Some(stream) = stream.filter(|_| response.version() == Version::HTTP_2) {
            response.extensions_mut().insert(Arc::new(stream));
        }
        Ok(response)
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
        fits.then(|| self.shared.streams.clone().try_acquire_owned().ok())?
    }
}

impl Shared {
    fn fresh(&self) -> Option<&Client> {
        let build = || {
            self.options
                .builder()
                .http1_only()
                .pool_max_idle_per_host(0)
                .build()
                .ok()
        };
        self.fresh.get_or_init(build).as_ref()
    }

    fn multiplexed(&self) -> Option<&Client> {
        let build = || {
            let builder = self
                .options
                .builder()
                .http2_initial_stream_window_size(STREAM_WINDOW)
                // Callers that read slowly can then never fill it.
                .http2_initial_connection_window_size(2 * MAX_STREAMS * STREAM_WINDOW)
                .http2_max_header_list_size(MAX_HEADERS)
                .http2_keep_alive_interval(PING_AFTER)
                .http2_keep_alive_timeout(PING_AFTER);
            builder.build().ok()
        };
        self.multiplexed.get_or_init(build).as_ref()
    }
}

/// The body is streamed from its pieces, so that it is not copied.
pub fn to_reqwest(request: UpstreamRequest) -> Request {
    let mut converted = Request::new(request.method, request.url);
    *converted.headers_mut() = request.headers;
    let size = request.body.size();
    if size > 0 {
        converted
            .headers_mut()
            .insert(header::CONTENT_LENGTH, size.into());
        let pieces = request
            .body
            .into_pieces()
            .into_iter()
            .map(Ok::<_, Infallible>);
        *converted.body_mut() = Some(reqwest::Body::wrap_stream(stream::iter(pieces)));
    }
    converted
}

/// A plain pooled client, for calls other than model requests.
pub fn build(url: &Url, roots: Vec<Certificate>, time_limit: Duration) -> reqwest::Result<Client> {
    Ok(Http::new(url, roots, time_limit)?.pooled)
}

impl ClientOptions {
    fn builder(&self) -> ClientBuilder {
        let note_connecting = MapRequestLayer::new(|address| {
            let _ = CONNECTED.try_with(|connected| connected.set(true));
            address
        });
        let builder = Client::builder()
            .connector_layer(note_connecting)
            .user_agent(USER_AGENT)
            .redirect(redirect::Policy::none())
            .retry(reqwest::retry::never())
            .connect_timeout(self.connect_timeout)
            .pool_idle_timeout(Duration::from_secs(50));
        if self.is_plain_http {
            builder.no_proxy().tls_certs_only([])
        } else {
            builder.tls_certs_merge(self.roots.clone())
        }
    }
}

/// HTTPS, or plain HTTP to a loopback or private address.
pub fn is_safe(url: &Url) -> bool {
    match url.scheme() {
        "https" => url.has_host(),
        "http" => is_local(url),
        _ => false,
    }
}

/// On this machine, or on a private network.
pub fn is_local(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(ip)) => is_private(ip.into()),
        Some(Host::Ipv6(ip)) => is_private(ip.to_canonical()),
        Some(Host::Domain(name)) => {
            let under = |domain: &&str| name.strip_suffix(domain).is_some_and(|s| s.ends_with('.'));
            !name.contains('.') || PRIVATE_DOMAINS.iter().any(under)
        }
        None => false,
    }
}

fn is_private(ip: IpAddr) -> bool {
    match ip {
        IpAddr::V4(ip) => {
            let mesh = matches!(ip.octets(), [100, 64..128, ..]);
            ip.is_loopback() || ip.is_unspecified() || ip.is_private() || mesh
        }
        IpAddr::V6(ip) => ip.is_loopback() || ip.is_unique_local(),
    }
}

/// The id that a provider's support asks for.
pub fn request_id_in(headers: &HeaderMap) -> Option<&str> {
    const NAMES: [&str; 4] = [
        "x-request-id",
        "request-id",
        "x-amzn-requestid",
        "apim-request-id",
    ];
    let id = NAMES.iter().find_map(|name| headers.get(*name))?;
    id.to_str().ok().filter(|id| id.len() <= MAX_REQUEST_ID)
}

/// Why a call failed, without its URL, which may hold a secret.
pub fn cause(error: reqwest::Error) -> String {
    let error = error.without_url();
    let causes = std::iter::successors(Some(&error as &dyn std::error::Error), |e| e.source());
    causes.last().unwrap_or(&error).to_string()
}

#[derive(Debug, thiserror::Error)]
pub enum BodyError {
    #[error("the body is too large")]
    TooLarge,
    #[error("{0}")]
    Cut(String),
}

/// Reads a whole body of at most `limit` bytes.
pub async fn body(mut response: Response, limit: usize) -> Result<Bytes, BodyError> {
    let mut body = BytesMut::new();
    let cut = |error| BodyError::Cut(cause(error));
    while let Some(chunk) = response.chunk().await.map_err(cut)? {
        if body.len() + chunk.len() > limit {
            return Err(BodyError::TooLarge);
        }
        body.extend_from_slice(&chunk);
    }
    Ok(body.freeze())
}

/// `None` for a body that is cut, longer than `limit`, or not JSON.
pub async fn json(response: Response, limit: usize) -> Option<serde_json::Value> {
    serde_json::from_slice(&body(response, limit).await.ok()?).ok()
}
