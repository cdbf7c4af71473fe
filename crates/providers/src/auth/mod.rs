//! How a credential is presented to a provider.

mod crypto;
pub mod sigv4;

use brama_actors::{Class, Credential, Fault, Scope};
use brama_protocol::UpstreamRequest;
use http::HeaderValue;
use secrecy::ExposeSecret;

pub use self::crypto::Crypto;

/// Gets the whole request, since a signature may also cover the URL and the body.
pub trait Authenticator: std::fmt::Debug + Sync {
    fn authenticate(
        &self,
        request: &mut UpstreamRequest,
        credential: &Credential,
    ) -> Result<(), Fault>;
}

/// Puts the secret in a header. An access token is always a bearer token.
#[derive(Debug)]
pub struct HeaderAuth {
    /// The header that carries an API key, if it is not a bearer token.
    pub key_header: Option<&'static str>,
    /// The header that names a grant's workspace, or Google's quota project, on each call.
    pub tenant_header: Option<&'static str>,
}

impl HeaderAuth {
    pub const BEARER: Self = Self {
        key_header: None,
        tenant_header: None,
    };

    pub const VERTEX: Self = Self {
        key_header: Some("x-goog-api-key"),
        tenant_header: Some("x-goog-user-project"),
    };

    pub const fn key_in(header: &'static str) -> Self {
        Self {
            key_header: Some(header),
            ..Self::BEARER
        }
    }
}

impl Authenticator for HeaderAuth {
    fn authenticate(
        &self,
        request: &mut UpstreamRequest,
        credential: &Credential,
    ) -> Result<(), Fault> {
        let unusable = |_| Fault {
            scope: Scope::Account,
            ..Fault::new(Class::CredentialRefused, "the credential fits in no header")
        };
        if let Some(secret) = &credential.secret {
            let secret = secret.expose_secret();
            let (name, value) = match self.key_header.filter(|_| !credential.is_grant) {
                Some(name) => (name, secret.to_owned()),
                None => ("authorization", ["Bearer ", secret].concat()),
            };
            let mut value = HeaderValue::try_from(value).map_err(unusable)?;
            value.set_sensitive(true);
            request.headers.insert(name, value);
        }
        if let Some((name, tenant)) = self.tenant_header.zip(credential.tenant.as_ref()) {
            let value = HeaderValue::try_from(&**tenant).map_err(unusable)?;
            request.headers.insert(name, value);
        }
        Ok(())
    }
}
