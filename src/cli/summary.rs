//! What several commands say about the accounts as a whole.

use std::collections::BTreeMap;

use brama_actors::AccountSpec;

use super::output::counted;

pub const NO_ACCOUNT: &str = "\
There is no account yet. While the gateway runs, add one with

  brama accounts add main --provider openai

or, with no config file, export a key such as OPENAI_API_KEY or ANTHROPIC_API_KEY and start again.";

/// Such as `3 accounts (anthropic: 1, openai: 2)`.
pub fn accounts_by_provider<'a>(accounts: impl Iterator<Item = &'a AccountSpec>) -> String {
    let mut pools = BTreeMap::new();
    for account in accounts {
        *pools.entry(&account.provider).or_insert(0) += 1;
    }
    let total = counted(pools.values().sum(), "account");
    let pools: Vec<_> = pools
        .iter()
        .map(|(provider, size)| format!("{provider}: {size}"))
        .collect();
    format!("{total} ({})", pools.join(", "))
}
