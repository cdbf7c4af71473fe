//! An authorization server on loopback. It holds clients to PKCE, and codes are single-use.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Instant;

use axum::body::{Body, to_bytes};
use axum::http::{Request, StatusCode};
use axum::response::{IntoResponse, Response};
use base64::{Engine, prelude::BASE64_URL_SAFE_NO_PAD as BASE64};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use sha2::{Digest, Sha256};
use url::{Url, form_urlencoded};

use crate::support::{SECRET_MARK, Value, json, listen, secret};

pub const USER_CODE: &str = "WXYZ-1234";
const DEVICE_GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";

pub type Fields = HashMap<String, String>;

pub struct Post {
    pub fields: Fields,
    pub is_json: bool,
    pub at: Instant,
}

#[derive(Default)]
pub struct Script {
    /// That of the next person to sign in, who always has the same e-mail address.
    pub organisation: &'static str,
    /// Answers for the token endpoint, before it behaves.
    pub answers: VecDeque<(u16, Value)>,
    /// Fields laid over the device offer, the token answer and the id token.
    pub offer: Value,
    pub tokens: Value,
    pub claims: Value,
    /// What the token endpoint was sent.
    pub posts: Vec<Post>,
    url: String,
    codes: HashMap<String, Fields>,
    issued: usize,
}

pub struct Authority {
    pub url: String,
    script: Arc<Mutex<Script>>,
}

impl Authority {
    pub fn start() -> Self {
        let script = Arc::<Mutex<Script>>::default();
        let shared = script.clone();
        let url = listen(move |socket| {
            let script = shared.clone();
            let service = service_fn(move |request| respond(script.clone(), request));
            http1::Builder::new().serve_connection(socket, service)
        });
        let authority = Self { url, script };
        authority.script().url = authority.url.clone();
        authority.script().organisation = "one";
        authority
    }

    pub fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().unwrap()
    }

    pub fn refuse_once(&self, status: u16, code: &str) {
        let answer = (status, json!({"error": code}));
        self.script().answers.push_back(answer);
    }

    /// Where a browser is sent after the person agrees at `address`.
    pub fn approve(&self, address: &Url) -> Url {
        assert!(address.as_str().starts_with(&self.url), "{address}");
        let mut asked = query(address);
        assert_eq!(asked["response_type"], "code");
        assert_eq!(asked["code_challenge_method"], "S256");
        let mut script = self.script();
        let code = secret(&format!("code-{}", asked["state"]));
        let mut redirect = redirect(address, &[("code", &code)]);
        if asked["client_id"] == "dynamic_agent_client" {
            let issued = format!("issued-to-{}", script.organisation);
            redirect.query_pairs_mut().append_pair("client_id", &issued);
            asked.insert("client_id".into(), issued);
        }
        script.codes.insert(code, asked);
        redirect
    }
}

pub fn query(url: &Url) -> Fields {
    url.query_pairs().into_owned().collect()
}

/// The redirect that answers the request at `address` with `fields`.
pub fn redirect(address: &Url, fields: &[(&str, &str)]) -> Url {
    let asked = query(address);
    let mut url = Url::parse_with_params(&asked["redirect_uri"], fields).unwrap();
    url.query_pairs_mut().append_pair("state", &asked["state"]);
    url
}

impl Script {
    fn answer(&mut self, path: &str, post: Post) -> (u16, Value) {
        let url = &self.url;
        match path {
            "/.well-known/openid-configuration" => (
                200,
                json!({
                    "issuer": url,
                    "authorization_endpoint": format!("{url}/discovered"),
                    "token_endpoint": format!("{url}/token"),
                }),
            ),
            "/device" => {
                let offer = json!({
                    "device_code": secret("device"),
                    "user_code": USER_CODE,
                    "verification_uri": format!("{url}/activate"),
                    "expires_in": 600,
                    "interval": 1,
                });
                (200, overlaid(offer, &self.offer))
            }
            "/token" => {
                let sent = post.fields.clone();
                self.posts.push(post);
                let scripted = self.answers.pop_front();
                scripted
                    .or_else(|| Some((200, self.exchange(&sent)?)))
                    .unwrap_or((400, json!({"error": "invalid_grant"})))
            }
            _ => (404, Value::Null),
        }
    }

    fn exchange(&mut self, sent: &Fields) -> Option<Value> {
        let asked = match sent["grant_type"].as_str() {
            "authorization_code" => {
                let asked = self.codes.remove(&sent["code"])?;
                let challenge = BASE64.encode(Sha256::digest(&sent["code_verifier"]));
                let same = |name: &str| asked.get(name) == sent.get(name);
                let same = ["client_id", "redirect_uri", "resource"].map(same);
                (challenge == asked["code_challenge"] && same == [true; 3]).then_some(asked)?
            }
            DEVICE_GRANT if sent["device_code"] == secret("device") => Fields::new(),
            "refresh_token" if sent["refresh_token"] == self.token("refresh") => Fields::new(),
            _ => return None,
        };
        self.issued += 1;
        let claims = json!({
            "iss": self.url,
            "aud": [sent["client_id"]],
            "nonce": asked.get("nonce"),
            "sub": "user-1",
            "email": "user@example.com",
            "https://api.openai.com/auth": {"chatgpt_account_id": self.organisation},
        });
        let claims = BASE64.encode(overlaid(claims, &self.claims).to_string());
        let mut tokens = json!({
            "access_token": self.token("access"),
            "refresh_token": self.token("refresh"),
            "id_token": format!("eyJhbGciOiJub25lIn0.{claims}.{SECRET_MARK}"),
            "token_type": "Bearer",
            "expires_in": 3600,
        });
        if let Some(scope) = asked.get("scope") {
            tokens["scope"] = scope.as_str().into();
        }
        Some(overlaid(tokens, &self.tokens))
    }

    /// The newest of its kind: `access-1`, `access-2` and so on.
    fn token(&self, kind: &str) -> String {
        secret(&format!("{kind}-{}", self.issued))
    }
}

/// A null in `changes` removes the field.
pub fn overlaid(mut base: Value, changes: &Value) -> Value {
    for (name, value) in changes.as_object().into_iter().flatten() {
        match value {
            Value::Null => drop(base.as_object_mut().unwrap().remove(name)),
            _ => base[name] = value.clone(),
        }
    }
    base
}

async fn respond(
    script: Arc<Mutex<Script>>,
    request: Request<Incoming>,
) -> Result<Response, axum::Error> {
    let (head, body) = request.into_parts();
    let body = to_bytes(Body::new(body), usize::MAX).await?;
    let kind = head.headers.get("content-type");
    let is_json = kind.is_some_and(|kind| kind == "application/json");
    let post = Post {
        fields: match is_json {
            true => serde_json::from_slice(&body).unwrap(),
            false => form_urlencoded::parse(&body).into_owned().collect(),
        },
        is_json,
        at: Instant::now(),
    };
    let (status, answer) = script.lock().unwrap().answer(head.uri.path(), post);
    Ok((StatusCode::from_u16(status).unwrap(), axum::Json(answer)).into_response())
}
