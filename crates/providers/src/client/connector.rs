//! Opens a connection to a provider: TCP, a proxy's tunnel if there is one, and TLS.

use std::{
    cell::Cell,
    io,
    sync::Arc,
    task::{Context, Poll},
    time::Duration,
};

use futures_util::future::BoxFuture;
use http::{HeaderMap, Uri, header, uri::Scheme};
use hyper_rustls::{HttpsConnector, MaybeHttpsStream};
use hyper_util::{
    client::{
        legacy::connect::{HttpConnector, proxy::Tunnel},
        proxy::matcher::Matcher,
    },
    rt::TokioIo,
};
use rustls::ClientConfig;
use tokio::{net::TcpStream, time::timeout};
use tower::{BoxError, Service, ServiceExt, service_fn};

use super::{Options, USER_AGENT};

/// With these, a host that has vanished is noticed within a minute, however long a model may think.
const KEEPALIVE: Duration = Duration::from_secs(15);
const KEEPALIVE_RETRIES: u32 = 3;

tokio::task_local! {
    /// Whether the running call has opened a connection, and so did not take one from the pool.
    pub(super) static CONNECTED: Cell<bool>;
}

/// To the provider, or to a proxy, which may have TLS of its own.
type Socket = MaybeHttpsStream<TokioIo<TcpStream>>;

/// It is cloned for every call, so it is one pointer.
#[derive(Clone)]
pub(super) struct Connector(Arc<Settings>);

struct Settings {
    tcp: HttpConnector,
    proxies: Matcher,
    proxy_tls: Arc<ClientConfig>,
    tls: Arc<ClientConfig>,
    timeout: Duration,
}

impl Connector {
    pub fn new(options: &Options, protocols: &[&str]) -> Self {
        let mut tcp = HttpConnector::new();
        tcp.enforce_http(false);
        tcp.set_nodelay(true);
        // It shares this among a host's addresses, so that a dead one leaves time for the next.
        tcp.set_connect_timeout(Some(options.connect_timeout));
        tcp.set_keepalive(Some(KEEPALIVE));
        tcp.set_keepalive_interval(Some(KEEPALIVE));
        tcp.set_keepalive_retries(Some(KEEPALIVE_RETRIES));
        #[cfg(target_os = "linux")]
        tcp.set_tcp_user_timeout(Some(2 * KEEPALIVE));
        Self(Arc::new(Settings {
            tcp,
            proxies: Matcher::from_env(),
            proxy_tls: options.tls(&[]).into(),
            tls: options.tls(protocols).into(),
            timeout: options.connect_timeout,
        }))
    }

    async fn socket(self, address: Uri) -> Result<Socket, BoxError> {
        let tcp = self.0.tcp.clone();
        // A proxy would see a plain call's credential.
        let proxy = (self.0.proxies.intercept(&address))
            .filter(|_| address.scheme() == Some(&Scheme::HTTPS));
        let Some(proxy) = proxy else {
            return Ok(Socket::Http(tcp.oneshot(address).await?));
        };
        let to_proxy = HttpsConnector::from((tcp, self.0.proxy_tls.clone()));
        let mut headers = HeaderMap::from_iter([(header::USER_AGENT, USER_AGENT)]);
        if let Some(credential) = proxy.basic_auth() {
            headers.insert(header::PROXY_AUTHORIZATION, credential.clone());
        }
        let tunnel = Tunnel::new(proxy.uri().clone(), to_proxy).with_headers(headers);
        Ok(tunnel.oneshot(address).await?)
    }
}

impl Service<Uri> for Connector {
    type Response = MaybeHttpsStream<Socket>;
    type Error = BoxError;
    type Future = BoxFuture<'static, Result<Self::Response, BoxError>>;

    fn poll_ready(&mut self, _: &mut Context<'_>) -> Poll<Result<(), BoxError>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, address: Uri) -> Self::Future {
        let _ = CONNECTED.try_with(|connected| connected.set(true));
        let connector = self.clone();
        let socket = service_fn(move |address| connector.clone().socket(address));
        let connecting = HttpsConnector::from((socket, self.0.tls.clone())).call(address);
        let connecting = timeout(self.0.timeout, connecting);
        let too_slow = |_| io::Error::new(io::ErrorKind::TimedOut, "connecting took too long");
        Box::pin(async move { connecting.await.map_err(too_slow)? })
    }
}
