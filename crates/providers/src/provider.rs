//! A provider that can be called.

use std::{ops::Deref, sync::Arc};

use brama_actors::{Class, Credential, Fault};
use brama_protocol::UpstreamRequest;
use http::HeaderMap;
use jiff::Timestamp;

use crate::{
    ProviderSettings, Redactor,
    auth::sigv4,
    client::{self, Http},
};

/// The credential's, and those that the HTTP client adds.
const ADDED_HEADERS: usize = 6;

#[derive(Debug)]
pub struct Provider {
    pub settings: ProviderSettings,
    /// Sent on every call. Some may be secrets.
    pub headers: HeaderMap,
    pub http: Http,
    pub oauth_http: reqwest::Client,
}

impl Deref for Provider {
    type Target = ProviderSettings;

    fn deref(&self) -> &ProviderSettings {
        &self.settings
    }
}

impl Provider {
    /// Adds the configured headers and the credential. Every provider call goes through here.
    pub fn authenticate(
        &self,
        mut request: UpstreamRequest,
        credential: &Credential,
    ) -> Result<client::Request, Fault> {
        request.headers.reserve(ADDED_HEADERS);
        request.headers.extend(self.headers.clone());
        // The credential decides this, so that no profile can send an AWS secret key as a token.
        if let Some((key, secret)) = credential.aws.as_ref().zip(credential.secret.as_ref()) {
            let region = self.region.as_deref().unwrap_or_default();
            sigv4::sign(&mut request, key, secret, region, Timestamp::now())
                .map_err(|_| Fault::new(Class::BadRequest, "the request cannot be signed"))?;
        } else {
            let authenticator = self.profile.authenticator;
            authenticator.authenticate(&mut request, credential)?;
        }
        client::to_http(request).map_err(|why| {
            Fault::new(
                Class::Outage,
                format!("the provider's URL cannot be called: {why}"),
            )
        })
    }

    /// A redactor for every secret that a call with this credential carries.
    pub fn redactor(&self, credential: &Credential) -> Redactor {
        let configured = self.headers.values().filter(|value| value.is_sensitive());
        let configured = configured.filter_map(|value| Some(Arc::new(value.to_str().ok()?.into())));
        Redactor::of(configured.chain(credential.secrets().cloned()).collect())
    }
}
