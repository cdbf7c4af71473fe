//! Puts a gateway together, and takes it apart in the opposite order.

mod assembly;
mod caps;
mod readings;

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use axum::Router;
use brama_actors::Actors;
use brama_credentials::SealError;
use brama_store::{
    Lost, Store, StoreError, Writer,
    state_dir::{self, Lock, StateDir, StateError},
};
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::watch,
    task::{JoinHandle, JoinSet},
};
use tokio_util::task::TaskTracker;

use crate::{
    Config, ConfigError,
    admission::Admission,
    http,
    registry::{ConfigSnapshot, Registry, RegistryError},
    resources::Resources,
    telemetry::{Metrics, TelemetryError},
};

const ACCEPT_BACKLOG: u32 = 4096;
const MAX_WAIT_FOR_ACTIONS: Duration = Duration::from_secs(10);

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    Config(#[from] ConfigError),
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Seal(#[from] SealError),
    #[error(transparent)]
    Registry(#[from] RegistryError),
    #[error(transparent)]
    Telemetry(#[from] TelemetryError),
    #[error(transparent)]
    Actors(#[from] brama_actors::StartError),
    #[error("cannot listen on {address}: {source}; choose another address with --listen")]
    Listen {
        address: SocketAddr,
        source: io::Error,
    },
}

pub struct Gateway {
    registry: Arc<Registry>,
    actors: Actors,
    admission: Arc<Admission>,
    metrics: Arc<Metrics>,
    actions: TaskTracker,
    router: Router,
    url: String,
    closing: watch::Sender<()>,
    server: JoinHandle<()>,
    writer: Writer,
    background: JoinSet<()>,
    state: StateDir,
    _lock: Lock,
}

impl Gateway {
    /// Returns once the gateway is serving.
    pub async fn start(config: Config, state_dir: &Path) -> Result<Self, StartError> {
        Self::start_with(Resources::build(config)?, state_dir).await
    }

    pub(crate) async fn start_with(
        resources: Resources,
        state_dir: &Path,
    ) -> Result<Self, StartError> {
        let (state, lock) = StateDir::claim(state_dir)?;
        let (store, writer) = Store::open(&resources.ledger.location(state_dir), &state).await?;
        let address = resources.config.listen;
        let cannot_listen = |source| StartError::Listen { address, source };
        let (listener, url) = listen(address).map_err(cannot_listen)?;
        let (parts, background) = assembly::assemble(resources, store, &state).await?;
        let registry = parts.registry.clone();
        let actors = parts.actors.clone();
        let admission = parts.admission.clone();
        let metrics = parts.metrics.clone();
        let actions = parts.actions.clone();
        let router = http::router(parts);

        let (closing, closed) = watch::channel(());
        let server = tokio::spawn(http::server::serve(
            listener,
            router.clone(),
            registry.clone(),
            closed,
        ));
        if let Err(error) = lock.announce(&url) {
            // A full disk must not stop the start. Commands then need `--url`.
            tracing::warn!(detail = error.to_string(), "address_not_stored");
        }
        Ok(Self {
            registry,
            actors,
            admission,
            metrics,
            actions,
            router,
            url,
            closing,
            server,
            writer,
            background,
            state,
            _lock: lock,
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The routes without a socket. Each request needs a `ConnectInfo<SocketAddr>` extension.
    pub fn router(&self) -> Router {
        self.router.clone()
    }

    pub fn actors(&self) -> &Actors {
        &self.actors
    }

    pub(crate) fn snapshot(&self) -> Arc<ConfigSnapshot> {
        self.registry.snapshot()
    }

    /// Reads the config again. A bad one is logged, and the old one keeps running.
    pub async fn reload(&self) {
        let _logged = self.registry.reload().await;
    }

    /// Where the generated client key is, when the config names no client.
    pub fn client_key_file(&self) -> PathBuf {
        self.state.file(state_dir::CLIENT_KEY)
    }

    /// Where the admin token is, unless the config names one.
    pub fn admin_token_file(&self) -> PathBuf {
        self.state.file(state_dir::ADMIN_TOKEN)
    }

    /// Turns readiness off and lets running requests end, for `limits.drain` at most.
    pub async fn drain(&self) {
        let time_limit = self.registry.snapshot().config.limits.drain;
        let _ = tokio::time::timeout(time_limit, self.admission.drain()).await;
    }

    /// Cancels the running requests and flushes the ledger. Anything lost is logged as well as
    /// returned.
    pub async fn stop(mut self) -> Result<(), Lost> {
        self.background.abort_all();
        self.admission.cut();
        self.closing.send_replace(());
        let _ = self.server.await;
        self.actions.close();
        let _ = tokio::time::timeout(MAX_WAIT_FOR_ACTIONS, self.actions.wait()).await;
        self.registry.credentials.finish().await;
        self.actors.stop().await;
        let written = self.writer.finish().await;
        let _ = tokio::task::spawn_blocking(move || self.metrics.finish()).await;
        written
    }

    pub async fn shutdown(self) {
        self.drain().await;
        let _logged = self.stop().await;
    }
}

/// The listener, and the URL at which this machine reaches it.
fn listen(address: SocketAddr) -> io::Result<(TcpListener, String)> {
    let socket = match address {
        SocketAddr::V4(_) => TcpSocket::new_v4()?,
        SocketAddr::V6(_) => TcpSocket::new_v6()?,
    };
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    let listener = socket.listen(ACCEPT_BACKLOG)?;
    let mut local = listener.local_addr()?;
    if local.ip().is_unspecified() {
        local.set_ip(Ipv4Addr::LOCALHOST.into());
    }
    Ok((listener, format!("http://{local}")))
}
