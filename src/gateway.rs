//! Puts a gateway together, and takes it apart in the opposite order.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
    time::Duration,
};

use axum::Router;
use brama_actors::{
    Actors,
    ports::{Ports, WallClock},
};
use brama_credentials::{Keyring, Seal, SealError};
use brama_store::{
    Lost, Store, StoreError, Writer,
    state_dir::{self, Lock, StateDir, StateError},
};
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::{Semaphore, watch},
    task::JoinHandle,
};
use tokio_util::task::{AbortOnDropHandle, TaskTracker};

use crate::{
    Config, ConfigError,
    admission::Admission,
    alerts,
    app::App,
    catalog::{Catalog, Scores},
    clients::Allowances,
    conversation::Conversations,
    dispatch::{ALL_KEPT_REQUESTS, WaitingRoom},
    fleet, http,
    quota::UsageReports,
    resources::Resources,
    roster::{Live, Roster, RosterError},
    telemetry::{LogObserver, Metrics, RenewalLog, TelemetryError},
};

const ACCEPT_BACKLOG: u32 = 4096;
const LONGEST_WAIT_FOR_ACTIONS: Duration = Duration::from_secs(10);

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
    Roster(#[from] RosterError),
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
    app: Arc<App>,
    url: String,
    closing: watch::Sender<()>,
    server: JoinHandle<()>,
    writer: Writer,
    upkeep: AbortOnDropHandle<((), (), ())>,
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
        let (address, limits) = (resources.config.listen, resources.config.limits);
        let unheard = |source| StartError::Listen { address, source };
        let (listener, url) = listen(address).map_err(unheard)?;
        let app = Arc::new(assemble(resources, store, &state).await?);

        let (closing, closed) = watch::channel(());
        let server = tokio::spawn(http::server::serve(
            listener,
            http::router(app.clone()),
            limits,
            closed,
        ));
        app.metrics.observe(&app);
        let upkeep = futures_util::future::join3(
            app.clone().upkeep(),
            alerts::watch(app.clone()),
            fleet::follow(app.clone()),
        );
        let upkeep = AbortOnDropHandle::new(tokio::spawn(upkeep));
        if let Err(error) = lock.announce(&url) {
            // A full disk must not stop the start. Commands then need `--url`.
            tracing::warn!(detail = error.to_string(), "address_not_stored");
        }
        Ok(Self {
            app,
            url,
            closing,
            server,
            writer,
            upkeep,
            state,
            _lock: lock,
        })
    }

    pub fn url(&self) -> &str {
        &self.url
    }

    /// The routes without a socket. Each request needs a `ConnectInfo<SocketAddr>` extension.
    pub fn router(&self) -> Router {
        http::router(self.app.clone())
    }

    pub fn actors(&self) -> &Actors {
        &self.app.actors
    }

    pub(crate) fn live(&self) -> Arc<Live> {
        self.app.live()
    }

    /// Reads the config again. A bad one is logged, and the old one keeps running.
    pub async fn reload(&self) {
        let _logged = self.app.roster.reload(&self.app).await;
    }

    /// Where the generated client key is, when the config names no client.
    pub fn client_key_file(&self) -> PathBuf {
        self.state.file(state_dir::CLIENT_KEY)
    }

    /// Turns readiness off and lets running requests end, for `limits.drain` at most.
    pub async fn drain(&self) {
        let patience = self.app.live().config.limits.drain;
        let _ = tokio::time::timeout(patience, self.app.admission.drain()).await;
    }

    /// Cuts what is still running, and writes the ledger out. What is lost is logged too.
    pub async fn stop(self) -> Result<(), Lost> {
        self.upkeep.abort();
        self.app.admission.cut();
        self.closing.send_replace(());
        let _ = self.server.await;
        self.app.actions.close();
        let _ = tokio::time::timeout(LONGEST_WAIT_FOR_ACTIONS, self.app.actions.wait()).await;
        self.app.roster.keyring.finish().await;
        self.app.actors.stop().await;
        let written = self.writer.finish().await;
        let _ = tokio::task::spawn_blocking(move || self.app.metrics.finish()).await;
        written
    }

    pub async fn shutdown(self) {
        self.drain().await;
        let _logged = self.stop().await;
    }
}

async fn assemble(
    resources: Resources,
    store: Arc<Store>,
    state: &StateDir,
) -> Result<App, StartError> {
    let seal = Seal::for_ledger(resources.ledger.master_key.as_ref(), state, &store).await?;
    let roster = Roster::open(
        resources,
        store.clone(),
        state.clone(),
        Keyring::new(
            brama_credentials::ports::Ports {
                clock: Arc::new(WallClock),
                ledger: store.clone(),
                observer: Arc::new(RenewalLog),
            },
            seal,
        ),
    )
    .await?;
    let catalog = Catalog::new(Scores::load(&store).await.map_err(StoreError::from)?);
    let conversations = Conversations::load(store.clone())
        .await
        .map_err(StoreError::from)?;
    let live = roster.live();
    let ports = Ports {
        clock: Arc::new(WallClock),
        ledger: store.clone(),
        credentials: roster.keyring.clone(),
        observer: Arc::new(LogObserver(store.clone())),
    };
    Ok(App {
        actors: Actors::start(live.specs(), live.config.settings(), ports).await?,
        admission: Admission::new(live.config.limits),
        waiting: WaitingRoom::new(&live.config.limits),
        usage: UsageReports::default(),
        allowances: Allowances::default(),
        metrics: Metrics::new()?,
        kept_requests: Arc::new(Semaphore::new(ALL_KEPT_REQUESTS)),
        actions: TaskTracker::new(),
        store,
        roster,
        catalog,
        conversations,
    })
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
