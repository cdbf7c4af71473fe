//! Stand-ins for a provider that takes OAuth grants, its token endpoint, Weles and the vault.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;
use std::{fs, io};

use axum::body::Body;
use axum::extract::State;
use axum::http::{HeaderMap, StatusCode};
use axum::response::{IntoResponse, Response};
use axum::{Json, Router, routing::post};
use bytes::Bytes;
use serde_json::{Value, json};
use tokio::{net::TcpListener, sync::Mutex};

use crate::provider::{greeting, refusal};

const STAGES: [&str; 3] = ["browser_started", "google_2fa_check", "token_exchange"];
const STAGE_TAKES: Duration = Duration::from_millis(300);

/// The tokens that work now. A refresh token works once.
#[derive(Default)]
struct Tokens {
    issued: u32,
    access: Option<String>,
    refresh: Option<String>,
}

impl Tokens {
    fn issue(&mut self) -> Value {
        self.issued += 1;
        self.access = Some(format!("demo-access-token-{}", self.issued));
        self.refresh = Some(format!("demo-refresh-token-{}", self.issued));
        json!({"access_token": self.access, "refresh_token": self.refresh, "expires_in": 3600,
               "expires_at": jiff::Timestamp::now().as_second() + 3600})
    }
}

#[derive(Clone)]
pub struct Plan {
    tokens: Arc<Mutex<Tokens>>,
    item: PathBuf,
}

impl Plan {
    /// Puts the program `vault.sh` into `folder`, with a working grant in it.
    pub async fn new(folder: &Path) -> io::Result<Self> {
        let program = folder.join("vault.sh");
        fs::write(&program, include_str!("vault.sh"))?;
        #[cfg(unix)]
        fs::set_permissions(program, std::os::unix::fs::PermissionsExt::from_mode(0o700))?;
        let plan = Self {
            tokens: Arc::default(),
            item: folder.join("item.json"),
        };
        plan.deliver_grant().await?;
        Ok(plan)
    }

    /// Serves on loopback in the background and returns the URL.
    pub async fn serve(&self) -> io::Result<String> {
        let listener = TcpListener::bind("127.0.0.1:0").await?;
        let url = format!("http://{}", listener.local_addr()?);
        let router = Router::new()
            .route("/v1/chat/completions", post(complete))
            .route("/token", post(exchange))
            .route("/reauth/resolve", post(resolve))
            .route("/reauth", post(sign_in));
        tokio::spawn(axum::serve(listener, router.with_state(self.clone())).into_future());
        Ok(url)
    }

    pub async fn revoke_access_token(&self) {
        self.tokens.lock().await.access = None;
    }

    pub async fn revoke_grant(&self) {
        let mut tokens = self.tokens.lock().await;
        (tokens.access, tokens.refresh) = (None, None);
    }

    async fn deliver_grant(&self) -> io::Result<()> {
        let grant = self.tokens.lock().await.issue().to_string();
        let item = json!({"kind": "bundle", "fields": {"value": grant}, "context": {}});
        tokio::fs::write(&self.item, item.to_string()).await
    }
}

async fn complete(State(plan): State<Plan>, headers: HeaderMap) -> Response {
    let bearer = headers
        .get("authorization")
        .and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
    if bearer.is_some() && bearer == plan.tokens.lock().await.access.as_deref() {
        return greeting();
    }
    let body = refusal("token_revoked", "This token was revoked.");
    (StatusCode::UNAUTHORIZED, body).into_response()
}

async fn exchange(State(plan): State<Plan>, body: Bytes) -> Response {
    let form: HashMap<String, String> = url::form_urlencoded::parse(&body).into_owned().collect();
    let mut tokens = plan.tokens.lock().await;
    if tokens.refresh.is_some() && form.get("refresh_token") == tokens.refresh.as_ref() {
        return Json(tokens.issue()).into_response();
    }
    let body = refusal("invalid_grant", "This account was signed out.");
    (StatusCode::BAD_REQUEST, body).into_response()
}

async fn resolve(Json(request): Json<Value>) -> Json<Value> {
    Json(json!({
        "ok": true, "provider": request["provider"], "subscription_id": request["subscription_id"],
        "subscription_item": "demo-item", "login_item": "demo-login",
        "account_ref": "demo@example.com", "login_method": "google_sso",
        "account_revision": "1", "source_revision": "1",
    }))
}

async fn sign_in(State(plan): State<Plan>) -> Response {
    let line = |event: Value| io::Result::Ok(format!("{event}\n"));
    let events = async_stream::stream! {
        for stage in STAGES {
            yield line(json!({"event": "stage", "stage": stage}));
            tokio::time::sleep(STAGE_TAKES).await;
        }
        let ok = plan.deliver_grant().await.is_ok();
        yield line(json!({"event": "result", "ok": ok, "login_item": "demo-login"}));
    };
    let content_type = [("content-type", "application/x-ndjson")];
    (content_type, Body::from_stream(events)).into_response()
}
