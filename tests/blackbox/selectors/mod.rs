//! Asking for a model by a name that stands for several routes.

mod allowlist;
mod discovery;
mod discovery_failures;
mod large_pool;
mod ledger;
mod listing;
mod measure;
mod names;
mod sign_ins;
mod walk;

use jiff::Timestamp;

use crate::support::*;

const LEDGER: &str = "every subscription is refused by the ledger before any is read: ";
const UNDISCOVERED: &str = "could not discover native provider models:";
const NO_MODEL: &str = "no model: every member of the subscription pool needs a new sign-in, so \
                        no request was sent: ";

/// The routes `one/m` on the account `a` and `two/n` on `b`.
fn two_routes(provider: &Provider) -> Setup {
    Setup::new()
        .provider("one", provider, "openai", &["a"])
        .provider("two", provider, "openai", &["b"])
        .set("providers.one.models", json!(["m"]))
        .set("providers.two.models", json!(["n"]))
}

/// How the ledger's `message` must read the block of `id`. Its instant may be rounded either way.
#[track_caller]
fn blocked_member(message: &str, report: &Report, id: &str) -> String {
    let block = report.block(id);
    let reason = if block.quota_exhausted {
        "paid balance spent, recorded until"
    } else {
        "rate limited, the block lifts at"
    };
    let [down, up] = [0, 999].map(|extra| {
        let until = Timestamp::from_second((block.blocked_until_ms + extra) / 1000).unwrap();
        format!("{id}: {reason} {until}: {}", block.reason)
    });
    if message.contains(&down) { down } else { up }
}
