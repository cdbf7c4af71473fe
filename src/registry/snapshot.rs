//! One consistent state of the registry, and how it is built from the config and the ledger.

use std::{collections::BTreeMap, sync::Arc};

use brama_actors::{AccountId, AccountSpec, Addresses, ProviderId};
use brama_credentials::{AccountSetup, CredentialStore, GrantError, Source};
use brama_protocol::{Dialect, Usd};
use brama_providers::Provider;
use brama_store::{AccountDefinition, Retention, Store, StoredCredential, state_dir::StateDir};
use foldhash::HashMap;
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::RegistryError;
use crate::{
    Config,
    budgets::{Allowance, Budget, OwnerKind},
    clients::{Client, Keys, Teams},
    config,
    resources::Resources,
};

/// It never changes: a reload or an added account makes a new one.
pub struct ConfigSnapshot {
    pub config: Arc<Config>,
    pub resources: Arc<Resources>,
    /// The configured providers, and the built-in ones that added accounts use.
    pub providers: BTreeMap<ProviderId, Arc<Provider>>,
    pub addresses: Arc<Addresses>,
    pub keys: Keys,
    /// The config's, and those that were given a budget at run time.
    pub teams: Teams,
    team_allowances: Vec<Allowance>,
    pub left_out: Vec<LeftOut>,
    accounts: HashMap<AccountId, AccountTerms>,
    pools: BTreeMap<ProviderId, Pool>,
}

/// An added account that the config has no place for. It stays stored, and returns once that is fixed.
#[derive(Clone, Serialize, Deserialize, ToSchema)]
pub struct LeftOut {
    #[schema(value_type = String)]
    pub id: AccountId,
    #[schema(value_type = String)]
    pub provider: ProviderId,
    pub cause: String,
    pub holds_grant: bool,
}

/// How an account is paid for.
pub struct AccountTerms {
    provider: ProviderId,
    /// Its calls cost nothing more than its plan does.
    pub is_plan: bool,
    pub allowance: Allowance,
}

#[derive(Default)]
struct Pool {
    /// In order of id.
    accounts: Vec<AccountSpec>,
    has_plans: bool,
}

impl ConfigSnapshot {
    /// Prepares every account's provider and secret. The credential store is updated last, and only
    /// on success. `providers` stay in use even if they have no account.
    pub async fn gather(
        resources: Arc<Resources>,
        mut providers: BTreeMap<ProviderId, Arc<Provider>>,
        store: &Store,
        state: &StateDir,
        credentials: &CredentialStore,
    ) -> Result<Self, RegistryError> {
        let config = resources.config.clone();
        let unusable = |account: AccountId, cause| {
            let place = config
                .account(&account)
                .map_or("the ledger".into(), |account| account.place.to_string());
            RegistryError::Credential {
                place,
                account,
                cause,
            }
        };
        let (stored, former) = (store.client_keys().await?, store.former_keys().await?);
        let mut teams = Teams::from_iter(store.teams().await?);
        teams.extend(config.teams.clone());
        let keys = Keys::new(&resources.keys, &teams, stored, former, state)?;
        let allowance = |id: &AccountId, budget| Allowance::shared(OwnerKind::Account, id, budget);
        let mut allowances: HashMap<_, _> = config
            .accounts
            .iter()
            .map(|it| (it.spec.id.clone(), allowance(&it.spec.id, it.budget)))
            .collect();
        let mut left_out = Vec::new();
        let mut setups = resources.accounts.clone();
        for (id, definition) in store.added_accounts().await? {
            let provider = providers
                .get(&definition.provider)
                .cloned()
                .or_else(|| resources.built_in(&definition.provider));
            let provider = provider.filter(|it| !config.lacks_address(&it.id));
            let Some(provider) = provider.filter(|_| config.account(&id).is_none()) else {
                tracing::warn!(
                    account = &*id,
                    provider = &*definition.provider,
                    "added_account_left_out"
                );
                left_out.push(LeftOut::new(id, definition, &config));
                continue;
            };
            providers.insert(provider.id.clone(), provider.clone());
            let budget = Budget {
                budget_usd: definition.budget.map(Usd::from_nanos),
                token_budget: None,
                budget_period: definition.budget_period,
            };
            let mut own = allowance(&id, budget);
            if let Some(spender) = &definition.spender {
                own.owner.spender = spender.as_str().into();
            }
            allowances.insert(id.clone(), own);
            setups.push(
                setup(&id, definition, provider, &resources, credentials)
                    .map_err(|cause| unusable(id, cause))?,
            );
        }
        credentials
            .set_accounts(&setups)
            .await
            .map_err(|(id, cause)| unusable(id, cause))?;

        setups.sort_by(|a, b| a.spec.id.cmp(&b.spec.id));
        let mut pools = BTreeMap::<_, Pool>::new();
        let mut accounts = HashMap::default();
        for AccountSetup { spec, .. } in setups.iter().map(Arc::as_ref) {
            let pool = pools.entry(spec.provider.clone()).or_default();
            let is_metered = config
                .providers
                .get(&spec.provider)
                .is_some_and(|it| it.is_metered || it.settings.profile.cloud.is_some());
            let is_plan = spec.holds_grant && !is_metered;
            pool.has_plans |= is_plan;
            pool.accounts.push(spec.clone());
            let unlimited = || allowance(&spec.id, Budget::default());
            let terms = AccountTerms {
                provider: spec.provider.clone(),
                is_plan,
                allowance: allowances.remove(&spec.id).unwrap_or_else(unlimited),
            };
            accounts.insert(spec.id.clone(), terms);
        }
        let mut addresses = Addresses::default();
        for pool in pools.values() {
            let located = pool.accounts.iter().map(|spec| {
                let provider = resources.provider_for(spec);
                (&spec.id, provider.map(|it| (&it.base_url, &it.region)))
            });
            addresses.add(&located.collect::<Vec<_>>());
        }
        store.keep_requests_for(Retention {
            max_age: config.limits.request_log_age,
            max_requests: config.limits.request_log_rows,
        });
        let team =
            |(name, budget): (&String, &Budget)| Allowance::shared(OwnerKind::Team, name, *budget);
        Ok(Self {
            team_allowances: teams.iter().map(team).collect(),
            teams,
            left_out,
            config,
            resources,
            providers,
            addresses: Arc::new(addresses),
            keys,
            accounts,
            pools,
        })
    }

    pub fn account_count(&self) -> usize {
        self.accounts.len()
    }

    pub fn provider_of(&self, account: &AccountId) -> Option<&ProviderId> {
        Some(&self.terms(account)?.provider)
    }

    /// The account's provider, at the address that the account uses.
    pub fn provider_for(&self, account: &AccountId) -> Option<&Arc<Provider>> {
        let located = self.resources.located.get(account);
        located.or_else(|| self.providers.get(self.provider_of(account)?))
    }

    /// The field in which a provider takes a Chat request's output limit.
    pub fn chat_limit_field(&self, provider: &str) -> &'static str {
        let field = |provider: &Arc<Provider>| provider.profile.quirks(Dialect::Chat).output_limit;
        self.providers.get(provider).map_or("max_tokens", field)
    }

    pub fn left_out(&self, account: &AccountId) -> Option<&LeftOut> {
        self.left_out.iter().find(|it| it.id == *account)
    }

    pub fn terms(&self, account: &AccountId) -> Option<&AccountTerms> {
        self.accounts.get(account)
    }

    /// Those that a client's call on an account is charged to.
    pub fn allowances<'a>(
        &'a self,
        client: &'a Client,
        account: &AccountId,
    ) -> impl Iterator<Item = &'a Allowance> + Clone + use<'a> {
        client
            .allowances()
            .chain(self.terms(account).map(|terms| &terms.allowance))
    }

    /// Each working key, team and account that has a budget.
    pub fn budgeted(&self) -> impl Iterator<Item = &Allowance> {
        let clients = self
            .keys
            .live()
            .map(|key| &key.client)
            .filter(|client| client.expired().is_none());
        let accounts = self.accounts.values().map(|terms| &terms.allowance);
        let all = clients
            .map(|client| &client.allowance)
            .chain(&self.team_allowances)
            .chain(accounts);
        all.filter(|allowance| allowance.budget.limits().next().is_some())
    }

    pub fn client_warnings(&self, client: &Client) -> Vec<String> {
        self.resources
            .client_warnings(client, &self.providers, &self.teams, |id| {
                self.accounts.contains_key(id)
            })
    }

    pub fn pool(&self, provider: &ProviderId) -> &[AccountSpec] {
        self.pools.get(provider).map_or(&[], |pool| &pool.accounts)
    }

    /// Whether any of the provider's accounts is billed by plan, not by token.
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

impl LeftOut {
    fn new(id: AccountId, definition: AccountDefinition, config: &Config) -> Self {
        let provider = definition.provider;
        let cause = match config.account(&id) {
            Some(other) => format!("an account in the config has its name ({})", other.place),
            None => format!("the config has no address for its provider '{provider}'"),
        };
        Self {
            id,
            provider,
            cause,
            holds_grant: matches!(definition.holds, StoredCredential::Grant),
        }
    }
}

fn setup(
    id: &AccountId,
    definition: AccountDefinition,
    provider: Arc<Provider>,
    resources: &Resources,
    credentials: &CredentialStore,
) -> Result<Arc<AccountSetup>, GrantError> {
    let source = match definition.holds {
        StoredCredential::Nothing => Source::Nothing,
        StoredCredential::SealedKey(sealed) => Source::Key {
            value: credentials.sealer().open(id, &sealed)?,
            file: None,
        },
        StoredCredential::Grant => Source::Own,
        StoredCredential::VaultItem(item) => Source::Vault(resources.vault.clone(), item),
    };
    let spec = AccountSpec {
        priority: definition.priority,
        max_concurrent: definition.max_concurrent,
        ..config::plain_spec(id, &provider)
    };
    let sign_in = resources.weles_for(&provider, &source);
    Ok(AccountSetup::new(spec, provider, source, sign_in))
}
