//! Puts a gateway together, and takes it apart in the opposite order.

use std::{
    io,
    net::{Ipv4Addr, SocketAddr},
    path::{Path, PathBuf},
    sync::Arc,
};

use axum::Router;
use brama_actors::{
    Actors, Settings,
    ports::{Ports, WallClock},
};
use tokio::{
    net::{TcpListener, TcpSocket},
    sync::watch,
    task::JoinHandle,
};

use crate::{
    Config,
    credentials::{Keyring, Seal, SealError},
    dispatch::Dispatcher,
    http::{self, Admission, App, Client, Keys},
    roster::{Roster, RosterError},
    state_dir::{self, StateDir, StateError},
    store::{Store, StoreError, Writer},
    telemetry::LogObserver,
};

const ACCEPT_BACKLOG: u32 = 4096;

#[derive(Debug, thiserror::Error)]
pub enum StartError {
    #[error(transparent)]
    State(#[from] StateError),
    #[error(transparent)]
    Store(#[from] StoreError),
    #[error(transparent)]
    Seal(#[from] SealError),
    #[error(transparent)]
    Roster(#[from] RosterError),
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
    state: StateDir,
}

impl Gateway {
    /// Returns once the gateway is serving.
    pub async fn start(config: Config, state_dir: &Path) -> Result<Self, StartError> {
        let state = StateDir::claim(state_dir)?;
        let (store, writer) = Store::open(&state).await?;
        let seal = Seal::for_ledger(config.master_key.as_ref(), &state, &store).await?;
        let keys = keys(&config, &state)?;
        let address = config.listen;
        let (listener, url) =
            listen(address).map_err(|source| StartError::Listen { address, source })?;

        let limits = config.limits;
        let settings = Settings {
            max_attempts: limits.max_attempts.get(),
            queue_wait: limits.queue_wait,
            maintenance_interval: config.maintenance_interval,
            sign_in_cooldown: config.sign_in_cooldown,
        };
        let trusted_peers = config.trusted_peers.clone();
        let roster = Roster::new(config, store.clone(), Keyring::new(store.clone(), seal));
        let ports = Ports {
            clock: Arc::new(WallClock),
            ledger: store.clone(),
            credentials: roster.keyring.clone(),
            observer: Arc::new(LogObserver(store.clone())),
        };
        let actors = Actors::start(roster.muster().await?, settings, ports).await?;

        let app = Arc::new(App {
            dispatcher: Dispatcher::new(actors, store, limits),
            roster,
            keys,
            trusted_peers,
            admission: Admission::new(limits),
        });
        let (closing, closed) = watch::channel(());
        let server = tokio::spawn(http::server::serve(
            listener,
            http::router(app.clone()),
            limits,
            closed,
        ));
        state.announce(&url)?;
        Ok(Self {
            app,
            url,
            closing,
            server,
            writer,
            state,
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
        &self.app.dispatcher.actors
    }

    pub(crate) fn providers(&self) -> Arc<crate::roster::Providers> {
        self.app.roster.providers.load_full()
    }

    /// Where the generated client key is, when the config names no client.
    pub fn client_key_file(&self) -> PathBuf {
        self.state.file(state_dir::CLIENT_KEY)
    }

    /// Turns readiness off and lets running requests end, for `limits.drain` at most.
    pub async fn drain(&self) {
        let patience = self.app.dispatcher.limits.drain;
        let _ = tokio::time::timeout(patience, self.app.admission.drain()).await;
    }

    /// Cuts what is still running, and writes the ledger out.
    pub async fn stop(self) {
        self.closing.send_replace(());
        let _ = self.server.await;
        self.app.roster.keyring.finish().await;
        self.app.dispatcher.actors.stop().await;
        self.writer.finish().await;
    }

    pub async fn shutdown(self) {
        self.drain().await;
        self.stop().await;
    }
}

fn keys(config: &Config, state: &StateDir) -> Result<Keys, StateError> {
    let admin = match &config.admin_token {
        Some(token) => token.clone(),
        None => state.secret(state_dir::ADMIN_TOKEN, "brama-admin-")?,
    };
    let configured = config.clients.iter();
    let mut clients: Vec<_> = configured
        .map(|client| Client::new(&client.name, &client.key.value, client.models.clone()))
        .collect();
    if clients.is_empty() {
        let key = state.secret(state_dir::CLIENT_KEY, "brama-")?;
        clients.push(Client::new("default", &key, None));
    }
    Ok(Keys::new(&admin, clients))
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
