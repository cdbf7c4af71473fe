//! The accounts' secrets: API keys, cloud identities, and OAuth grants with their rotation and
//! their sign-ins.
//!
//! The [`CredentialStore`] reads and renews credentials, and sends each new one to its account's
//! actor. It reaches the ledger, the providers and the files through [`ports`], so its rules also
//! run in the simulation.

mod account;
mod child;
mod claim;
mod error;
mod feed;
mod grant;
mod identity;
mod identity_manager;
mod issuer;
mod key;
mod ledger;
mod manager;
pub mod ports;
mod seal;
mod secret;
mod sign_in_command;
mod store;
mod text_file;
mod token_history;
mod vault;
mod weles;

pub use self::{
    account::{AccountSetup, Source},
    claim::Claim,
    error::GrantError,
    grant::{Grant, MAX_GRANT, NotAGrant, claims},
    identity::{AzureIdentity, Identity, IdentityError},
    seal::{SealError, Sealer},
    secret::{
        SECRET_RULE, SecretError, SecretSource, fingerprint, generated_secret, well_formed_secret,
    },
    sign_in_command::SignInCommand,
    store::{CredentialStore, GrantAge, Leaving},
    text_file::read_text,
    token_history::TokenHistory,
    vault::Vault,
    weles::{Weles, WelesSignIn},
};
