//! A provider on loopback that answers by script and records what it was sent.
//!
//! Scripts and calls go by the name of the secret presented, which is the account's id unless a
//! test says otherwise. With no script, a call is served.

use std::collections::{HashMap, VecDeque};
use std::io::{self, Write};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use axum::body::{Body, to_bytes};
use axum::http::{HeaderMap, Method, Request, Response, Version};
use bytes::Bytes;
use flate2::{Compression, write::GzEncoder};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use serde_json::{Value, json};

use super::reply::{Reply, Step};
use super::{Dialect, eventually, secrets, sockets};

#[derive(Debug)]
pub struct Call {
    /// The name of the secret presented; empty without one.
    pub account: String,
    pub method: Method,
    pub version: Version,
    pub path: String,
    pub query: String,
    pub headers: HeaderMap,
    pub body: Bytes,
    sent: AtomicUsize,
    over: AtomicBool,
}

impl Call {
    pub fn json(&self) -> Value {
        serde_json::from_slice(&self.body).unwrap_or_default()
    }

    pub fn text(&self) -> &str {
        std::str::from_utf8(&self.body).unwrap()
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(|value| value.to_str().unwrap())
    }

    /// Bytes of the reply that the connection has taken so far.
    pub fn sent(&self) -> usize {
        self.sent.load(SeqCst)
    }

    /// Waits until the reply has ended or the gateway has closed the connection.
    pub async fn closed(&self) {
        eventually("the provider call to close", async || {
            self.over.load(SeqCst).then_some(())
        })
        .await;
    }

    /// A healthy answer in the dialect and manner that the call asked for.
    pub fn served(&self) -> Reply {
        let id = format!("id-of-{}", self.account);
        let dialect = Dialect::ALL
            .into_iter()
            .find(|dialect| self.path.ends_with(dialect.path()));
        match dialect {
            Some(dialect) if self.json()["stream"] == true => {
                Reply::stream(dialect.stream(&id, "Hello"))
            }
            Some(dialect) => Reply::json(200, &dialect.answer(&id, "Hello")),
            None => Reply::error(404, "unknown_url", "No such path."),
        }
    }
}

type Rule = Box<dyn Fn(&Call) -> Reply + Send>;

#[derive(Default)]
struct State {
    queued: HashMap<String, VecDeque<Reply>>,
    rules: HashMap<String, Rule>,
    /// Answers every request, in place of the scripts.
    service: Option<Rule>,
    /// By path.
    pages: HashMap<String, Rule>,
    calls: Vec<Arc<Call>>,
    reads: Vec<Arc<Call>>,
    /// By secret, the last answer if it was a 401: a dead key cannot list models either.
    refused: HashMap<String, Reply>,
}

#[derive(Clone)]
pub struct Provider {
    pub url: String,
    state: Arc<Mutex<State>>,
}

impl Provider {
    pub fn start() -> Self {
        let state = Arc::<Mutex<State>>::default();
        let shared = state.clone();
        let url = sockets::listen(move |socket| {
            let state = shared.clone();
            let service = service_fn(move |request| respond(state.clone(), request));
            http1::Builder::new().serve_connection(socket, service)
        });
        Self { url, state }
    }

    /// Any other service: `rule` answers every request, and each counts as a call.
    pub fn serving(rule: impl Fn(&Call) -> Reply + Send + 'static) -> Self {
        let server = Self::start();
        server.state.lock().unwrap().service = Some(Box::new(rule));
        server
    }

    /// For a test that serves this provider on a connection of its own.
    pub fn respond(
        &self,
        request: Request<Incoming>,
    ) -> impl Future<Output = io::Result<Response<Body>>> + use<> {
        respond(self.state.clone(), request)
    }

    /// The address as the SDK of `profile` takes it.
    pub fn base_url(&self, profile: &str) -> String {
        match profile {
            "anthropic" => self.url.clone(),
            _ => format!("{}/v1", self.url),
        }
    }

    /// Queues a reply for one call. Queued replies come before any rule.
    pub fn once(&self, account: &str, reply: Reply) {
        let mut state = self.state.lock().unwrap();
        state
            .queued
            .entry(account.to_owned())
            .or_default()
            .push_back(reply);
    }

    pub fn always(&self, account: &str, reply: Reply) {
        self.decide(account, move |_| reply.clone());
    }

    /// Refuses the key from now on, in reads too.
    pub fn revoke(&self, account: &str) {
        self.always(account, Reply::bad_key());
        let refused = &mut self.state.lock().unwrap().refused;
        refused.insert(account.to_owned(), Reply::bad_key());
    }

    pub fn decide(&self, account: &str, rule: impl Fn(&Call) -> Reply + Send + 'static) {
        self.state
            .lock()
            .unwrap()
            .rules
            .insert(account.to_owned(), Box::new(rule));
    }

    /// Answers each GET of `path`. Any other gets an empty list, or the 401 that its key last got.
    pub fn on_read(&self, path: &str, rule: impl Fn(&Call) -> Reply + Send + 'static) {
        let mut state = self.state.lock().unwrap();
        state.pages.insert(path.to_owned(), Box::new(rule));
    }

    /// Model calls, in order of arrival.
    pub fn calls(&self) -> Vec<Arc<Call>> {
        self.state.lock().unwrap().calls.clone()
    }

    /// GET requests, such as model lists. They consume no script.
    pub fn reads(&self) -> Vec<Arc<Call>> {
        self.state.lock().unwrap().reads.clone()
    }

    /// The account behind each model call, in order of arrival.
    pub fn callers(&self) -> Vec<String> {
        self.calls()
            .iter()
            .map(|call| call.account.clone())
            .collect()
    }

    pub fn count(&self, account: &str) -> usize {
        self.calls()
            .iter()
            .filter(|call| call.account == account)
            .count()
    }

    pub fn last_call(&self) -> Arc<Call> {
        self.calls().pop().expect("the provider was never called")
    }

    /// Waits for the `nth` model call, counted from one.
    pub async fn call(&self, nth: usize) -> Arc<Call> {
        eventually("a provider call", async || {
            self.calls().get(nth - 1).cloned()
        })
        .await
    }
}

impl State {
    fn reply_to(&mut self, method: &Method, call: &Arc<Call>) -> Reply {
        if let Some(service) = &self.service {
            self.calls.push(call.clone());
            return service(call);
        }
        if method == Method::GET {
            self.reads.push(call.clone());
            if let Some(rule) = self.pages.get(&call.path) {
                return rule(call);
            }
            if let Some(refusal) = self.refused.get(&call.account) {
                return refusal.clone();
            }
            return Reply::json(
                200,
                &json!({"object": "list", "data": [], "has_more": false}),
            );
        }
        self.calls.push(call.clone());
        let queued = self
            .queued
            .get_mut(&call.account)
            .and_then(VecDeque::pop_front);
        let reply = queued
            .or_else(|| self.rules.get(&call.account).map(|rule| rule(call)))
            .unwrap_or_else(|| call.served());
        match reply.status {
            Some(401) => self.refused.insert(call.account.clone(), reply.clone()),
            _ => self.refused.remove(&call.account),
        };
        reply
    }
}

/// Dropped with the reply, which hyper abandons when the peer closes the connection.
struct InFlight(Arc<Call>);

impl Drop for InFlight {
    fn drop(&mut self) {
        self.0.over.store(true, SeqCst);
    }
}

async fn respond(
    state: Arc<Mutex<State>>,
    request: Request<Incoming>,
) -> io::Result<Response<Body>> {
    let (head, body) = request.into_parts();
    let call = Arc::new(Call {
        account: presented(&head.headers).to_owned(),
        method: head.method.clone(),
        version: head.version,
        path: head.uri.path().to_owned(),
        query: head.uri.query().unwrap_or_default().to_owned(),
        body: to_bytes(Body::new(body), usize::MAX)
            .await
            .map_err(io::Error::other)?,
        headers: head.headers,
        sent: AtomicUsize::new(0),
        over: AtomicBool::new(false),
    });
    let reply = state.lock().unwrap().reply_to(&head.method, &call);
    let in_flight = InFlight(call);
    if let Some(gate) = &reply.gate {
        gate.opened().await;
    }
    let mut response =
        Response::builder().status(reply.status.ok_or(io::ErrorKind::ConnectionAborted)?);
    for (name, value) in &reply.headers {
        response = response.header(name, value);
    }
    Ok(response.body(play(reply, in_flight)).unwrap())
}

fn presented(headers: &HeaderMap) -> &str {
    let value = ["authorization", "x-api-key", "api-key", "x-goog-api-key"]
        .into_iter()
        .find_map(|name| headers.get(name)?.to_str().ok())
        .unwrap_or_default();
    secrets::name_of(value.strip_prefix("Bearer ").unwrap_or(value))
}

fn play(reply: Reply, in_flight: InFlight) -> Body {
    let mut encoder = reply
        .gzip
        .then(|| GzEncoder::new(Vec::new(), Compression::fast()));
    Body::from_stream(async_stream::stream! {
        let in_flight = in_flight;
        for step in reply.steps {
            match step {
                Step::Send(mut bytes) => {
                    if let Some(encoder) = &mut encoder {
                        encoder.write_all(&bytes).and_then(|()| encoder.flush()).unwrap();
                        bytes = std::mem::take(encoder.get_mut()).into();
                    }
                    in_flight.0.sent.fetch_add(bytes.len(), SeqCst);
                    yield Ok(bytes);
                }
                Step::Wait(gate) => gate.opened().await,
                Step::Do(action) => action(),
                Step::Cut => yield Err(io::Error::from(io::ErrorKind::ConnectionAborted)),
            }
            // Lets hyper flush, so that each step is its own write.
            tokio::task::yield_now().await;
        }
        if let Some(encoder) = encoder {
            yield encoder.finish().map(Bytes::from);
        }
    })
}
