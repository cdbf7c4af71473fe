//! A token endpoint whose refresh tokens are strictly single-use: one that is presented again
//! revokes its whole chain.

use std::collections::{HashMap, HashSet, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};

use serde_json::{Value, json};

use super::{Call, Gate, Provider, Reply, secret, secrets, until};

enum Script {
    /// Answers without looking at the token, which stays unspent.
    Instead(Reply),
    /// Spends the token and holds the answer back.
    Hold(Gate),
    /// Spends the token and overwrites fields of the answer.
    Amend(Value),
}

#[derive(Default)]
struct State {
    /// How many of each chain's tokens are spent.
    spent: HashMap<String, u32>,
    revoked: HashSet<String>,
    queued: VecDeque<Script>,
    presented: Vec<String>,
}

#[derive(Clone)]
pub struct TokenEndpoint {
    pub server: Provider,
    state: Arc<Mutex<State>>,
}

impl TokenEndpoint {
    pub const CLIENT_ID: &str = "the-operators-client";
    /// The endpoint's words for a revoked chain.
    pub const DISOWNED: &str = "This grant was withdrawn.";

    pub fn start() -> Self {
        let (server, state) = (Provider::start(), Arc::<Mutex<State>>::default());
        let shared = state.clone();
        server.decide("", move |call| shared.lock().unwrap().reply_to(call));
        Self { server, state }
    }

    /// A provider's `oauth` table.
    pub fn config(&self) -> Value {
        json!({"token_url": format!("{}/token", self.server.url), "client_id": Self::CLIENT_ID})
    }

    pub fn revoke(&self, chain: &str) {
        self.state().revoked.insert(chain.to_owned());
    }

    /// The next exchange gets `reply`, and its token stays unspent.
    pub fn once(&self, reply: Reply) {
        self.state().queued.push_back(Script::Instead(reply));
    }

    /// The next exchange spends its token, and is answered when the gate opens.
    pub fn hold_once(&self) -> Gate {
        let gate = Gate::default();
        self.state().queued.push_back(Script::Hold(gate.clone()));
        gate
    }

    /// The next exchange is answered with these fields changed.
    pub fn amend_once(&self, fields: Value) {
        self.state().queued.push_back(Script::Amend(fields));
    }

    /// The name of each refresh token presented, in order of arrival.
    pub fn presented(&self) -> Vec<String> {
        self.state().presented.clone()
    }

    pub async fn until_presented(&self, count: usize) {
        until("a token exchange", async || self.presented().len() >= count).await;
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }
}

impl State {
    fn reply_to(&mut self, call: &Call) -> Reply {
        let fields = fields(call);
        let name = secrets::name_of(fields["refresh_token"].as_str().unwrap_or_default());
        self.presented.push(name.to_owned());
        if fields["grant_type"] != "refresh_token"
            || fields["client_id"] != TokenEndpoint::CLIENT_ID
        {
            return Reply::json(400, &json!({"error": "invalid_request"}));
        }
        match self.queued.pop_front() {
            Some(Script::Instead(reply)) => reply,
            Some(Script::Hold(gate)) => self.exchange(name, &json!({})).after(&gate),
            Some(Script::Amend(changes)) => self.exchange(name, &changes),
            None => self.exchange(name, &json!({})),
        }
    }

    fn exchange(&mut self, name: &str, changes: &Value) -> Reply {
        let (chain, number) = name.rsplit_once("-R").unwrap_or_default();
        let spent = self.spent.entry(chain.to_owned()).or_default();
        if number.parse() != Ok(*spent + 1) {
            self.revoked.insert(chain.to_owned());
        }
        if self.revoked.contains(chain) {
            let words = TokenEndpoint::DISOWNED;
            return Reply::json(
                400,
                &json!({"error": "invalid_grant", "error_description": words}),
            );
        }
        *spent += 1;
        let token = |kind| secret(&format!("{chain}-{kind}{}", *spent + 1));
        let mut answer = json!({"access_token": token('T'), "refresh_token": token('R'),
                                "token_type": "Bearer", "expires_in": 3600});
        for (key, value) in changes.as_object().unwrap() {
            answer[key] = value.clone();
        }
        Reply::json(200, &answer)
    }
}

/// Reads the body as its content type says.
fn fields(call: &Call) -> Value {
    match call.header("content-type") {
        Some("application/x-www-form-urlencoded") => url::form_urlencoded::parse(&call.body)
            .into_owned()
            .collect(),
        Some("application/json") => call.json(),
        _ => Value::Null,
    }
}
