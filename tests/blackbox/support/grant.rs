//! Grant documents. The tokens of the chain `a` are the secrets named `a-T1` and `a-R1`, which a
//! refresh turns into `a-T2` and `a-R2`.

use base64::{Engine, engine::general_purpose::URL_SAFE_NO_PAD};
use serde_json::{Value, json};

use super::{SECRET_MARK, now_ms, secret};

pub struct Grant {
    access: String,
    refresh: String,
    pub expires_at_ms: i64,
}

impl Grant {
    pub fn lasting(chain: &str, seconds: i64) -> Self {
        Self {
            access: secret(&format!("{chain}-T1")),
            refresh: secret(&format!("{chain}-R1")),
            expires_at_ms: (now_ms() / 1000 + seconds) * 1000,
        }
    }

    /// Far from its refresh.
    pub fn fresh(chain: &str) -> Self {
        Self::lasting(chain, 3600)
    }

    /// Due for its refresh, with an access token that still works.
    pub fn due(chain: &str) -> Self {
        Self::lasting(chain, 240)
    }

    pub fn expired(chain: &str) -> Self {
        Self::lasting(chain, -60)
    }

    /// A token endpoint's answer with `expires_at` added.
    pub fn flat(&self) -> Value {
        json!({"access_token": self.access, "refresh_token": self.refresh, "token_type": "Bearer",
               "expires_in": 3600, "expires_at": self.expires_at_ms as f64 / 1000.0})
    }

    pub fn claude(&self) -> Value {
        json!({"claudeAiOauth": {"accessToken": self.access, "refreshToken": self.refresh,
                                 "expiresAt": self.expires_at_ms, "scopes": ["user:inference"]}})
    }

    /// States no expiry but the one inside its access token.
    pub fn codex(&self) -> Value {
        let identity = json!({"https://api.openai.com/auth": {"chatgpt_account_id": "org-1"}});
        let mut claims = identity.clone();
        claims["exp"] = json!(self.expires_at_ms / 1000);
        json!({"auth_mode": "chatgpt", "last_refresh": "2020-01-01T00:00:00.000Z",
               "tokens": {"access_token": jwt(&claims), "refresh_token": self.refresh,
                          "id_token": jwt(&identity)}})
    }
}

/// Its signature is the mark that every secret carries.
pub fn jwt(claims: &Value) -> String {
    let encode = |part: &Value| URL_SAFE_NO_PAD.encode(part.to_string());
    let header = encode(&json!({"alg": "RS256"}));
    format!("{header}.{}.{SECRET_MARK}", encode(claims))
}
