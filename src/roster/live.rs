//! One consistent state of the roster, and how it is gathered from the config and the ledger.

use std::{collections::BTreeMap, sync::Arc};

use brama_actors::{AccountId, AccountSpec, ProviderId};
use brama_providers::Provider;
use brama_store::{Definition, Holds, Store, state_dir::StateDir};

use super::RosterError;
use crate::{
    Config,
    clients::Keys,
    config,
    credentials::{GrantError, Keyring, Member, Source},
};

/// Swapped whole.
pub struct Live {
    pub config: Arc<Config>,
    /// The configured providers, and the built-in ones that added accounts use.
    pub providers: BTreeMap<ProviderId, Arc<Provider>>,
    pub keys: Keys,
    pub accounts: usize,
    pools: BTreeMap<ProviderId, Pool>,
}

#[derive(Default)]
struct Pool {
    /// In order of id.
    accounts: Vec<AccountSpec>,
    has_plans: bool,
}

impl Live {
    pub fn pool(&self, provider: &ProviderId) -> &[AccountSpec] {
        self.pools.get(provider).map_or(&[], |pool| &pool.accounts)
    }

    /// Some account there pays by plan, not by token.
    pub fn has_plans(&self, provider: &ProviderId) -> bool {
        self.pools.get(provider).is_some_and(|pool| pool.has_plans)
    }

    pub fn specs(&self) -> Vec<AccountSpec> {
        self.pools
            .values()
            .flat_map(|pool| pool.accounts.clone())
            .collect()
    }
}

/// Readies every account's provider and secret. The keyring is changed last, and only on success.
pub async fn gather(
    config: Arc<Config>,
    store: &Store,
    state: &StateDir,
    keyring: &Keyring,
) -> Result<Live, RosterError> {
    let unusable = |account: AccountId, cause| {
        let place = config
            .account(&account)
            .map_or("the ledger".into(), |account| account.place.clone());
        RosterError::Credential {
            place,
            account,
            cause,
        }
    };
    let keys = Keys::new(&config, store.client_keys().await?, state)?;
    let mut providers = config.providers.clone();
    let mut members: Vec<_> = config
        .accounts
        .iter()
        .map(|account| account.member.clone())
        .collect();
    for (id, definition) in store.added_accounts().await? {
        let provider = providers
            .get(&definition.provider)
            .cloned()
            .or_else(|| config.built_in(&definition.provider));
        let Some(provider) = provider.filter(|_| config.account(&id).is_none()) else {
            // It stays stored, and comes back when the config makes room for it.
            tracing::warn!(
                account = &*id,
                provider = &*definition.provider,
                "added_account_left_out"
            );
            continue;
        };
        providers.insert(provider.id.clone(), provider.clone());
        members.push(
            member(&id, definition, provider, &config, keyring)
                .map_err(|cause| unusable(id, cause))?,
        );
    }
    keyring
        .hold(&members)
        .await
        .map_err(|(id, cause)| unusable(id, cause))?;

    members.sort_by(|a, b| a.spec.id.cmp(&b.spec.id));
    let mut pools = BTreeMap::<_, Pool>::new();
    for Member { spec, .. } in members.iter().map(Arc::as_ref) {
        let pool = pools.entry(spec.provider.clone()).or_default();
        pool.has_plans |= spec.holds_grant;
        pool.accounts.push(spec.clone());
    }
    Ok(Live {
        config,
        providers,
        keys,
        accounts: members.len(),
        pools,
    })
}

fn member(
    id: &AccountId,
    definition: Definition,
    provider: Arc<Provider>,
    config: &Config,
    keyring: &Keyring,
) -> Result<Arc<Member>, GrantError> {
    let source = match definition.holds {
        Holds::Nothing => Source::Nothing,
        Holds::SealedKey(sealed) => Source::Key {
            value: keyring.seal().open(id, &sealed)?,
            file: None,
        },
        Holds::Grant => Source::Own,
        Holds::VaultItem(item) => Source::Vault(config.vault.clone(), item),
    };
    let spec = AccountSpec {
        priority: definition.priority,
        max_concurrent: definition.max_concurrent,
        ..config::plain_spec(id, &provider)
    };
    let sign_in = config.default_sign_in(&source);
    Ok(Member::new(spec, provider, source, sign_in))
}
