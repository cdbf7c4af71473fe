//! Identifiers. All are cheap to clone.

use std::{borrow::Borrow, fmt, ops::Deref, sync::Arc};

use serde::{Deserialize, Serialize};

macro_rules! name {
    ($(#[$doc:meta])* $name:ident) => {
        $(#[$doc])*
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
        pub struct $name(Arc<str>);

        impl From<&str> for $name {
            fn from(name: &str) -> Self {
                Self(name.into())
            }
        }

        impl $name {
            pub fn shared(&self) -> Arc<str> {
                self.0.clone()
            }
        }

        impl Deref for $name {
            type Target = str;

            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                f.write_str(&self.0)
            }
        }
    };
}

name! {
    /// One credential at one provider.
    AccountId
}

name! {
    /// A configured provider, and so the pool of its accounts.
    ProviderId
}

/// `provider/model`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Route {
    pub provider: ProviderId,
    pub model: Arc<str>,
}

impl Route {
    /// Splits at the first slash: a model's own name may hold more.
    pub fn parse(text: &str) -> Option<Self> {
        let (provider, model) = text.split_once('/')?;
        (!provider.is_empty() && !model.is_empty()).then(|| Self {
            provider: provider.into(),
            model: model.into(),
        })
    }
}

impl fmt::Display for Route {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.provider, self.model)
    }
}

/// What a provider is asked for. Blocks and evidence cover one of these, or all.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Target<'a> {
    /// The provider's endpoint, which for a translated request is not the caller's.
    pub endpoint: &'a str,
    pub model: &'a str,
}

/// Ties a caller's answer to the log lines and spans about it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct RequestId(u64);

impl RequestId {
    pub fn random() -> Self {
        Self(fastrand::u64(..))
    }

    pub const fn to_bytes(self) -> [u8; 8] {
        self.0.to_be_bytes()
    }

    pub const fn from_bytes(bytes: [u8; 8]) -> Self {
        Self(u64::from_be_bytes(bytes))
    }

    pub fn parse(text: &str) -> Option<Self> {
        u64::from_str_radix(text.strip_prefix("req_")?, 16)
            .ok()
            .map(Self)
    }

    /// The word that looks like an id in pasted text, which may have quotes or a header's name.
    pub fn find_in(text: &str) -> Option<&str> {
        let mut words = text.split(|c: char| !c.is_ascii_alphanumeric() && !"_/-".contains(c));
        words.find(|word| {
            word.strip_prefix("req_")
                .is_some_and(|digits| digits.bytes().all(|digit| digit.is_ascii_alphanumeric()))
        })
    }
}

impl fmt::Display for RequestId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "req_{:016x}", self.0)
    }
}

/// A request's span, for background work that the request set off to point back at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TraceLink {
    pub trace: [u8; 16],
    pub span: [u8; 8],
}
