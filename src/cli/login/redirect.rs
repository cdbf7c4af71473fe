//! Waits for the provider's redirect, which arrives at a loopback port or is pasted on stdin.

use std::{
    collections::HashMap,
    convert::Infallible,
    io::{self, BufRead, Read},
    net::Ipv4Addr,
    sync::{Arc, OnceLock},
    time::Duration,
};

use axum::{
    http::{Method, StatusCode, header},
    response::{IntoResponse, Response},
};
use hyper::{Request, body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use oauth2::{AuthorizationCode, CsrfToken};
use subtle::ConstantTimeEq;
use tokio::{
    net::{TcpListener, TcpStream},
    sync::mpsc,
    task::JoinSet,
    time::timeout,
};
use url::{Url, form_urlencoded};

use super::LoginError;

const MAX_CONNECTIONS: usize = 32;
const CONNECTION_TIMEOUT: Duration = Duration::from_secs(10);
/// Bounds a pasted line or a request's head, which carries the cookies of every local site.
const MAX_BYTES: usize = 64 * 1024;

pub struct Approval {
    pub code: AuthorizationCode,
    pub client_id: Option<String>,
}

type CallbackResult = Result<Approval, LoginError>;

pub struct Listener {
    socket: TcpListener,
    url: Url,
}

impl Listener {
    pub async fn bind(port: u16, path: &str) -> Result<Self, LoginError> {
        let bound = async {
            let socket = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await?;
            let url = Url::parse(&format!("http://{}{path}", socket.local_addr()?));
            let url = url.map_err(io::Error::other)?;
            Ok(Self { socket, url })
        };
        let failed = |source| LoginError::Listen { port, source };
        bound.await.map_err(failed)
    }

    pub fn url(&self) -> &Url {
        &self.url
    }

    /// A request without the right `state` is refused and the wait goes on, since any web page can
    /// send one.
    pub async fn wait(self, state: CsrfToken) -> CallbackResult {
        let expected = Arc::new(Expected {
            path: self.url.path().to_owned(),
            state,
        });
        let mut lines = pasted_lines();
        let mut connections = JoinSet::new();
        loop {
            let result = tokio::select! {
                Some(line) = lines.recv() => expected.pasted(line.trim()),
                Some(ended) = connections.join_next() => ended.ok().flatten(),
                accepted = self.socket.accept(), if connections.len() < MAX_CONNECTIONS => {
                    if let Ok((socket, _)) = accepted {
                        connections.spawn(serve_connection(socket, expected.clone()));
                    }
                    None
                }
            };
            if let Some(result) = result {
                return result;
            }
        }
    }
}

struct Expected {
    path: String,
    state: CsrfToken,
}

impl Expected {
    /// `None` unless the query answers this sign-in.
    fn parse_callback(&self, query: &str) -> Option<CallbackResult> {
        let mut fields: HashMap<_, _> = form_urlencoded::parse(query.as_bytes()).collect();
        let mut take = |name: &str| fields.remove(name).map(String::from);
        let state = self.state.secret().as_bytes();
        if !bool::from(take("state")?.as_bytes().ct_eq(state)) {
            return None;
        }
        Some(match take("error") {
            Some(code) => Err(LoginError::refusal(
                &code,
                take("error_description").as_deref(),
            )),
            None => Ok(Approval {
                code: AuthorizationCode::new(take("code")?),
                client_id: take("client_id"),
            }),
        })
    }

    fn pasted(&self, line: &str) -> Option<CallbackResult> {
        // Address bars hide the scheme, so only the query is relied on.
        let query = line.split(['?', '#']).nth(1);
        let result = query.and_then(|query| self.parse_callback(query));
        if result.is_none() && !line.is_empty() {
            eprintln!(
                "That is not the end of this sign-in. Paste the whole address of the page that \
                 did not load, with its code and state."
            );
        }
        result
    }

    fn requested(&self, request: &Request<Incoming>) -> Option<CallbackResult> {
        let uri = request.uri();
        let is_callback = request.method() == Method::GET && uri.path() == self.path;
        self.parse_callback(uri.query().filter(|_| is_callback)?)
    }
}

/// Returns only after the browser has its page, since the process may exit right after.
async fn serve_connection(socket: TcpStream, expected: Arc<Expected>) -> Option<CallbackResult> {
    let received = OnceLock::new();
    let service = service_fn(|request| {
        let result = expected.requested(&request);
        let page = page(result.as_ref());
        if let Some(result) = result {
            let _ = received.set(result);
        }
        std::future::ready(Ok::<_, Infallible>(page))
    });
    let connection = http1::Builder::new()
        .keep_alive(false)
        .max_buf_size(MAX_BYTES)
        .serve_connection(TokioIo::new(socket), service);
    let _ = timeout(CONNECTION_TIMEOUT, connection).await;
    received.into_inner()
}

/// Fixed plain text: nothing from the request is echoed.
fn page(result: Option<&CallbackResult>) -> Response {
    let (status, text) = match result {
        Some(Ok(_)) => (
            StatusCode::OK,
            "Brama has the provider's answer. The result is in your terminal.\n",
        ),
        Some(Err(_)) => (
            StatusCode::OK,
            "The sign-in did not succeed. The reason is in your terminal.\n",
        ),
        None => (
            StatusCode::BAD_REQUEST,
            "This is not the sign-in that Brama is waiting for.\n",
        ),
    };
    (status, [(header::CACHE_CONTROL, "no-store")], text).into_response()
}

/// On a thread of its own, because a read of stdin cannot be cancelled.
fn pasted_lines() -> mpsc::Receiver<String> {
    let (sender, lines) = mpsc::channel(1);
    std::thread::spawn(move || {
        let mut stdin = io::stdin().lock();
        loop {
            let mut line = Vec::new();
            let mut bounded = stdin.by_ref().take(MAX_BYTES as u64);
            let ended = !matches!(bounded.read_until(b'\n', &mut line), Ok(1..));
            let line = String::from_utf8_lossy(&line).into_owned();
            if ended || sender.blocking_send(line).is_err() {
                return;
            }
        }
    });
    lines
}
